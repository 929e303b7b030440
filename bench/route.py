"""Time and peak memory of a route: `python bench/route.py [SOURCE DESTINATION ROWS]`."""

import sys
from contextlib import ExitStack
from typing import Any

from measuring import fresh, measured, server_of

from support.besom import route

CASES = [
    ("postgresql", "postgresql", 500_000),
    ("postgresql", "postgresql", 5_000_000),
    ("postgresql", "mariadb", 1_000_000),
    ("mariadb", "sqlite", 1_000_000),
]
TABLE = (
    "CREATE TABLE price (id int PRIMARY KEY, list_id int, sku varchar(20), amount decimal(10, 2))"
)


def timings(source: Any, shop: Any, besom: Any, rows: int) -> list[dict[str, Any]]:
    numbers = (
        f"(SELECT seq AS n FROM seq_1_to_{rows}) AS s"
        if source.engine == "mariadb"
        else source.numbers(rows)
    )
    source.run(
        f"{TABLE}; INSERT INTO price SELECT n, n % 7, 'a stock number', n % 1000 + 0.25 FROM {numbers}"
    )
    source.run(postgresql="VACUUM ANALYZE")
    besom.define(source, route(), targets=[{"name": "shop", "url": shop.run(TABLE).url}])
    runs = [measured(besom)]
    shop.run(postgresql="VACUUM ANALYZE")
    runs.append(measured(besom))
    source.run(
        "UPDATE price SET amount = 0 WHERE id <= 1000; DELETE FROM price WHERE id BETWEEN 5001 AND 5100"
    )
    runs.append(measured(besom))
    assert [(run["written"], run["deleted"]) for run in runs] == [(rows, 0), (0, 0), (1000, 100)]
    return runs


def main(cases: list[tuple[str, str, int]]) -> None:
    print("| From | To | Rows | First load | Unchanged | 1,000 changed, 100 gone | Peak memory |")
    print("|---|---|---|---|---|---|---|")
    for origin, goal, rows in cases:
        with ExitStack() as stack:
            servers = {engine: stack.enter_context(server_of(engine)) for engine in {origin, goal}}
            (source, besom), (shop, _) = (
                stack.enter_context(fresh(e, servers[e])) for e in (origin, goal)
            )
            runs = timings(source, shop, besom, rows)
        times = " | ".join(f"{run['seconds']:.1f} s" for run in runs)
        print(
            f"| {origin} | {goal} | {rows:,} | {times} | {max(run['mb'] for run in runs):.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main([(sys.argv[1], sys.argv[2], int(sys.argv[3]))] if sys.argv[1:] else CASES)
