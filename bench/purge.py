"""Time, peak memory and longest transaction of a purge with undo: `python bench/purge.py [ENGINE…]`."""

import sys
from typing import Any

from measuring import ENGINES, fresh, measured, server_of

from support.besom import purge

CASES = {
    "1 M rows": (200_000, 0),
    "10 M rows": (2_000_000, 0),
    "one root with 1 M children": (20_000, 1_000_000),
}


def fill(db: Any, jobs: int, crowd: int) -> None:
    """Four steps for each job, of which two in five are done. The `crowd` belongs to one in the middle."""
    numbers = (
        (lambda n: f"(SELECT seq AS n FROM seq_1_to_{n}) AS s")
        if db.engine == "mariadb"
        else db.numbers
    )
    db.run(
        f"""CREATE TABLE job (id int PRIMARY KEY, status varchar(10), note varchar(60));
        CREATE TABLE step (id int PRIMARY KEY, job_id int NOT NULL, note varchar(60){
            ", FOREIGN KEY (job_id) REFERENCES job (id)" * (not db.server)
        });
        INSERT INTO job SELECT n, CASE WHEN n % 5 < 2 THEN 'done' ELSE 'running' END, 'a job of some kind' FROM {
            numbers(jobs)
        };
        INSERT INTO step SELECT n, (n + 3 - (n + 3) % 4) / 4, 'one of the steps of a job' FROM {
            numbers(4 * jobs)
        }"""
    )
    if crowd:
        db.run(
            f"INSERT INTO step SELECT {4 * jobs} + n, {jobs // 2}, 'one of very many' FROM {numbers(crowd)}"
        )
    linking = "ALTER TABLE step ADD FOREIGN KEY (job_id) REFERENCES job (id)"
    db.run(
        "CREATE INDEX step_job ON step (job_id)",
        postgresql=linking,
        mariadb=f"SET foreign_key_checks = 0; {linking}",
    )
    db.run(postgresql="VACUUM ANALYZE", mariadb="ANALYZE TABLE job, step")


def main(engines: list[str]) -> None:
    print(
        "| Engine | Data | Deleted | Time | Peak memory | Longest transaction |\n|---|---|---|---|---|---|"
    )
    for engine in engines:
        with server_of(engine) as server:
            for name, (jobs, crowd) in CASES.items():
                with fresh(engine, server) as (db, besom):
                    fill(db, jobs, crowd)
                    run = measured(besom.define(db, purge()))
                    assert db.counts("job", "step") == [jobs * 3 // 5, jobs * 12 // 5]
                    figures = (
                        f"{run['seconds']:.1f} s | {run['mb']:.0f} MB | {run['longest']:.2f} s"
                    )
                    print(f"| {engine} | {name} | {run['deleted']:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(ENGINES))
