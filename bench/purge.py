"""Measure a purge with undo: `python bench/purge.py [ENGINE…]`.

It reports the time, the peak memory and the longest transaction.
"""

import sys
from typing import Any

from measuring import ENGINES, fresh, measured, numbers_sql, print_header, print_row, server_of

from support.besom import purge

# Each case has a number of jobs, and a number of extra steps for one job.
CASES = {
    "1 M rows": (200_000, 0),
    "10 M rows": (2_000_000, 0),
    "one root with 1 M children": (20_000, 1_000_000),
}


def fill(db: Any, jobs: int, extra_steps: int) -> None:
    """Create jobs with four steps each. Two in five of the jobs are done.

    The `extra_steps` all belong to one job in the middle.
    """
    foreign_key = "FOREIGN KEY (job_id) REFERENCES job (id)"
    # A server gets the foreign key after the rows, which is quicker. SQLite cannot add one later.
    inline_foreign_key = "" if db.server else f", {foreign_key}"
    db.run(
        f"""CREATE TABLE job (id int PRIMARY KEY, status varchar(10), note varchar(60));
        CREATE TABLE step (
            id int PRIMARY KEY, job_id int NOT NULL, note varchar(60){inline_foreign_key});
        INSERT INTO job SELECT n, CASE WHEN n % 5 < 2 THEN 'done' ELSE 'running' END,
            'a job of some kind' FROM {numbers_sql(db, jobs)};
        INSERT INTO step SELECT n, (n + 3 - (n + 3) % 4) / 4, 'one of the steps of a job'
            FROM {numbers_sql(db, 4 * jobs)}"""
    )
    if extra_steps:
        db.run(
            f"INSERT INTO step SELECT {4 * jobs} + n, {jobs // 2}, 'one of very many'"
            f" FROM {numbers_sql(db, extra_steps)}"
        )
    add_foreign_key = f"ALTER TABLE step ADD {foreign_key}"
    db.run(
        "CREATE INDEX step_job ON step (job_id)",
        postgresql=add_foreign_key,
        mariadb=f"SET foreign_key_checks = 0; {add_foreign_key}",
    )
    db.run(postgresql="VACUUM ANALYZE", mariadb="ANALYZE TABLE job, step")


def main(engines: list[str]) -> None:
    print_header("Engine", "Data", "Deleted", "Time", "Peak memory", "Longest transaction")
    for engine in engines:
        with server_of(engine) as server:
            for name, (jobs, extra_steps) in CASES.items():
                with fresh(engine, server) as (db, besom):
                    fill(db, jobs, extra_steps)
                    run = measured(besom.define(db, purge()))
                    assert db.counts("job", "step") == [jobs * 3 // 5, jobs * 12 // 5]
                    print_row(
                        engine,
                        name,
                        f"{run.deleted:,}",
                        f"{run.seconds:.1f} s",
                        f"{run.peak_megabytes:.0f} MB",
                        f"{run.longest_transaction:.2f} s",
                    )


if __name__ == "__main__":
    main(sys.argv[1:] or list(ENGINES))
