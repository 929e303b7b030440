"""Data of other shapes, each purged and undone through the command: `python bench/shapes.py [ENGINE…]`."""

import hashlib
import random
import sys
import uuid
from typing import Any

from contests import timed
from measuring import ENGINES, fresh, server_of

from support.besom import COMMAND, purge

ROOTS = 100_000
_WIDE = [f"c{n} varchar(40)" for n in range(40)]
SHAPES = {
    "Whole-number keys, old rows scattered": (["id int"], lambda n: (n,), []),
    "UUID keys": (
        ["id char(36)"],
        lambda n: (str(uuid.UUID(bytes=hashlib.md5(b"%d" % n).digest())),),
        [],
    ),
    "Composite keys": (["region varchar(8)", "id int"], lambda n: (f"r{n % 50}", n // 50), []),
    "Rows of 42 columns": (["id int"], lambda n: (n,), _WIDE),
}


def fill(db: Any, key: list[str], key_of: Any, more: list[str]) -> None:
    """A third of the jobs are done, and each job has three steps."""
    names, chance = ", ".join(each.split()[0] for each in key), random.Random(1)
    own = ", ".join(f"{each} NOT NULL" for each in key)
    db.run(
        f"""CREATE TABLE job ({", ".join([*key, "status varchar(9)", *more])}, PRIMARY KEY ({names}));
        CREATE TABLE step ({own}, number int PRIMARY KEY, FOREIGN KEY ({names}) REFERENCES job ({names}));
        CREATE INDEX step_of_job ON step ({names})"""
    )
    filling = ["some text that fills a column"] * len(more)
    db.insert(
        "job", ((*key_of(n), chance.choice(["done", "new", "new"]), *filling) for n in range(ROOTS))
    )
    db.insert("step", ((*key_of(n // 3), n) for n in range(3 * ROOTS)))
    db.run(postgresql="VACUUM ANALYZE", mariadb="ANALYZE TABLE job, step")


def main(engines: list[str]) -> None:
    print("| Engine | Data | Plan | Run | Undo |\n|---|---|---|---|---|")
    for engine in engines:
        with server_of(engine) as server:
            for name, shape in SHAPES.items():
                with fresh(engine, server) as (db, besom):
                    fill(db, *shape)
                    besom.define(db, purge())
                    commands = (["plan", "p"], ["run", "p", "--yes"], ["undo", 1, "--yes"])
                    times = " | ".join(f"{timed(besom, COMMAND, *each):.1f} s" for each in commands)
                    assert db.counts("job", "step") == [ROOTS, 3 * ROOTS]
                    print(f"| {engine} | {name} | {times} |", flush=True)
            with fresh(engine, server) as (db, besom):
                for n in range(2000):
                    link = f", FOREIGN KEY (up) REFERENCES t{n // 4} (id)" * bool(n)
                    db.run(
                        f"CREATE TABLE t{n} (id int PRIMARY KEY, up int{link});"
                        f" INSERT INTO t{n} VALUES (1, {'1' if n else 'NULL'})"
                    )
                besom.define(
                    db,
                    {"name": "t", "kind": "cleaner", "entities": [{"target": "db", "all": True}]},
                )
                times = " | ".join(
                    f"{timed(besom, COMMAND, *each):.1f} s"
                    for each in (["plan", "p"], ["run", "p", "--yes"])
                )
                print(f"| {engine} | A cleaner of 2,000 linked tables | {times} | |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(ENGINES))
