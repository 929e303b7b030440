"""Measure purges and undos of data in other shapes: `python bench/shapes.py [ENGINE…]`.

It times whole commands, start-up included.
"""

import hashlib
import random
import sys
import uuid
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from contests import timed
from measuring import ENGINES, fresh, print_header, print_row, server_of

from support.besom import COMMAND, Besom, purge

ROOTS = 100_000
_LINKED_TABLES = 2000


class Shape(NamedTuple):
    """A shape gives the table of jobs its key and its other columns, as SQL declares them."""

    key_columns: Sequence[str]
    key_of: Callable[[int], tuple[Any, ...]]
    """This returns the key of the job with a given number."""
    extra_columns: Sequence[str] = ()


def _uuid_key(number: int) -> tuple[str]:
    return (str(uuid.UUID(bytes=hashlib.md5(b"%d" % number).digest())),)


SHAPES = {
    "Whole-number keys, old rows scattered": Shape(["id int"], lambda number: (number,)),
    "UUID keys": Shape(["id char(36)"], _uuid_key),
    "Composite keys": Shape(
        ["region varchar(8)", "id int"], lambda number: (f"r{number % 50}", number // 50)
    ),
    "Rows of 42 columns": Shape(
        ["id int"], lambda number: (number,), [f"c{number} varchar(40)" for number in range(40)]
    ),
}


def fill_jobs(db: Any, shape: Shape) -> None:
    """Create jobs with three steps each. A third of the jobs are done."""
    key = ", ".join(column.split()[0] for column in shape.key_columns)
    job_columns = ", ".join([*shape.key_columns, "status varchar(9)", *shape.extra_columns])
    link_columns = ", ".join(f"{column} NOT NULL" for column in shape.key_columns)
    db.run(
        f"""CREATE TABLE job ({job_columns}, PRIMARY KEY ({key}));
        CREATE TABLE step ({link_columns}, number int PRIMARY KEY,
            FOREIGN KEY ({key}) REFERENCES job ({key}));
        CREATE INDEX step_of_job ON step ({key})"""
    )
    generator = random.Random(1)
    extra_values = ["some text that fills a column"] * len(shape.extra_columns)
    jobs = (
        (*shape.key_of(number), generator.choice(["done", "new", "new"]), *extra_values)
        for number in range(ROOTS)
    )
    db.insert("job", jobs)
    db.insert("step", ((*shape.key_of(number // 3), number) for number in range(3 * ROOTS)))
    db.run(postgresql="VACUUM ANALYZE", mariadb="ANALYZE TABLE job, step")


def fill_linked_tables(db: Any) -> None:
    """Create a tree of tables with one row each, in which up to four tables refer to each."""
    db.run("CREATE TABLE t0 (id int PRIMARY KEY, up int); INSERT INTO t0 VALUES (1, NULL)")
    for number in range(1, _LINKED_TABLES):
        db.run(
            f"CREATE TABLE t{number} (id int PRIMARY KEY, up int,"
            f" FOREIGN KEY (up) REFERENCES t{number // 4} (id));"
            f" INSERT INTO t{number} VALUES (1, 1)"
        )


def time_commands(besom: Besom, *commands: str) -> list[str]:
    """Run `besom` commands in turn, and return the time of each as a cell of the table."""
    return [f"{timed(besom, COMMAND, *command.split()):.1f} s" for command in commands]


def main(engines: list[str]) -> None:
    print_header("Engine", "Data", "Plan", "Run", "Undo")
    for engine in engines:
        with server_of(engine) as server:
            for name, shape in SHAPES.items():
                with fresh(engine, server) as (db, besom):
                    fill_jobs(db, shape)
                    besom.define(db, purge())
                    times = time_commands(besom, "plan p", "run p --yes", "undo 1 --yes")
                    assert db.counts("job", "step") == [ROOTS, 3 * ROOTS]
                    print_row(engine, name, *times)
            with fresh(engine, server) as (db, besom):
                fill_linked_tables(db)
                cleaner = {
                    "name": "t",
                    "kind": "cleaner",
                    "entities": [{"target": "db", "all": True}],
                }
                besom.define(db, cleaner)
                times = time_commands(besom, "plan p", "run p --yes")
                print_row(engine, f"A cleaner of {_LINKED_TABLES:,} linked tables", *times, "")


if __name__ == "__main__":
    main(sys.argv[1:] or list(ENGINES))
