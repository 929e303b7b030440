"""Measure what the default undo archive costs: `python bench/archives.py [ROWS [ENGINE…]]`.

Each task runs with `undo: none` and with the default, on a quarter of the rows and on all of them,
which shows whether memory stays flat. The default is a million rows on each engine.
"""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from measuring import ENGINES, fresh, measured, numbers_sql, print_header, print_row, server_of

from support.besom import Besom, cleaner, load

_COLUMNS = "id bigint PRIMARY KEY, customer varchar(60), amount integer, note varchar(60)"
_DEFAULT_ROWS = 1_000_000


class Case(NamedTuple):
    title: str
    task: dict[str, Any]
    starts_full: bool


_CASES = (
    Case("Cleaner", cleaner("sale"), starts_full=True),
    Case("Load with `clear`", load("sale", "clear", ("db", "source")), starts_full=True),
    Case("Load into an empty table", load("sale", "clear", ("db", "source")), starts_full=False),
)


def archive_megabytes(besom: Besom) -> float:
    files = (besom.path / "archives").glob("*/*")
    return sum(file.stat().st_size for file in files) / 10**6


def measure(db: Any, besom: Besom, case: Case) -> Iterator[str]:
    """Yield the cells for one case: without an archive, with one, and the archive's size."""
    for undo in ("none", "auto"):
        db.run(f"DROP TABLE IF EXISTS sale; CREATE TABLE sale ({_COLUMNS})")
        if case.starts_full:
            db.run("INSERT INTO sale SELECT * FROM source")
        besom.define(db, case.task | {"undo": undo})
        run = measured(besom)
        yield f"{run.seconds:.2f} s, {run.peak_megabytes:.0f} MB"
    yield f"{archive_megabytes(besom):.1f} MB"


def main(most_rows: int, engines: list[str]) -> None:
    print_header("Task", "Engine", "Rows", "`undo: none`", "By default", "Archive")
    for engine in engines:
        with server_of(engine) as server:
            for case in _CASES:
                for rows in (most_rows // 4, most_rows):
                    with fresh(engine, server) as (db, besom):
                        db.run(
                            f"CREATE TABLE source ({_COLUMNS}); INSERT INTO source"
                            " SELECT n, n % 9973, n % 5000, 'Delivered in good order'"
                            f" FROM {numbers_sql(db, rows)}"
                        )
                        print_row(case.title, engine, f"{rows:,}", *measure(db, besom, case))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else _DEFAULT_ROWS, sys.argv[2:] or list(ENGINES))
