"""Measure a route's time and peak memory: `python bench/route.py [SOURCE DESTINATION ROWS]`."""

import sys
from contextlib import ExitStack
from typing import Any, NamedTuple

from measuring import Measurement, fresh, measured, numbers_sql, print_header, print_row, server_of

from support.besom import Besom, route


class Case(NamedTuple):
    """A case routes a number of rows from one engine to another."""

    source_engine: str
    destination_engine: str
    rows: int


CASES = [
    Case("postgresql", "postgresql", 500_000),
    Case("postgresql", "postgresql", 5_000_000),
    Case("postgresql", "mariadb", 1_000_000),
    Case("mariadb", "sqlite", 1_000_000),
]
TABLE = (
    "CREATE TABLE price (id int PRIMARY KEY, list_id int, sku varchar(20), amount decimal(10, 2))"
)


def measure_runs(source: Any, shop: Any, besom: Besom, rows: int) -> list[Measurement]:
    """Measure a first load, a run with nothing changed, and a run after a few changes."""
    source.run(
        f"{TABLE}; INSERT INTO price SELECT n, n % 7, 'a stock number', n % 1000 + 0.25"
        f" FROM {numbers_sql(source, rows)}"
    )
    source.run(postgresql="VACUUM ANALYZE")
    shop.run(TABLE)
    besom.define(source, route(), targets=[{"name": "shop", "url": shop.url}])
    runs = [measured(besom)]
    shop.run(postgresql="VACUUM ANALYZE")
    runs.append(measured(besom))
    source.run(
        "UPDATE price SET amount = 0 WHERE id <= 1000;"
        " DELETE FROM price WHERE id BETWEEN 5001 AND 5100"
    )
    runs.append(measured(besom))
    assert [(run.written, run.deleted) for run in runs] == [(rows, 0), (0, 0), (1000, 100)]
    return runs


def main(cases: list[Case]) -> None:
    print_header(
        "From", "To", "Rows", "First load", "Unchanged", "1,000 changed, 100 gone", "Peak memory"
    )
    for source_engine, destination_engine, rows in cases:
        with ExitStack() as stack:
            servers = {
                engine: stack.enter_context(server_of(engine))
                for engine in {source_engine, destination_engine}
            }
            source, besom = stack.enter_context(fresh(source_engine, servers[source_engine]))
            shop, _ = stack.enter_context(fresh(destination_engine, servers[destination_engine]))
            runs = measure_runs(source, shop, besom, rows)
        times = [f"{run.seconds:.1f} s" for run in runs]
        peak_megabytes = max(run.peak_megabytes for run in runs)
        print_row(
            source_engine, destination_engine, f"{rows:,}", *times, f"{peak_megabytes:.0f} MB"
        )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main([Case(sys.argv[1], sys.argv[2], int(sys.argv[3]))])
    else:
        main(CASES)
