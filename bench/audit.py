"""Measure what the audit costs a purge: `python bench/audit.py [ENGINE…]`.

The difference between two whole runs would drown in their noise. So this adds up the time that one
run spends counting its changes, apart from the statements that make them. On SQLite that leaves out
the temporary triggers, which only a statement that writes to three tables or more needs.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest import mock

from measuring import ENGINES, fresh, print_header, print_row, server_of
from purge import fill

from besom.core.targets.base.connection import Connection
from besom.core.targets.mysql.change_counter import MySQLChangeCounter
from besom.core.targets.postgresql.change_counter import PostgreSQLChangeCounter
from besom.core.targets.sqlite.change_counter import SQLiteChangeCounter
from besom.core.writes.audit import Audit
from support.besom import Besom, purge

JOBS = 500_000
OTHER_TABLES = 2000
COUNTERS = {
    "sqlite": SQLiteChangeCounter,
    "postgresql": PostgreSQLChangeCounter,
    "mariadb": MySQLChangeCounter,
}


def add_audit_trigger(db: Any) -> None:
    """Have a trigger write one row to an audit table for each job that goes."""
    insert = "INSERT INTO trail VALUES (old.id)"
    trigger = "CREATE TRIGGER trail AFTER DELETE ON job FOR EACH ROW"
    db.run(
        "CREATE TABLE trail (job_id int)",
        sqlite=f"{trigger} BEGIN {insert}; END",
        mariadb=f"{trigger} {insert}",
        postgresql="CREATE FUNCTION trail() RETURNS trigger LANGUAGE plpgsql"
        f" AS 'BEGIN {insert}; RETURN NULL; END'; {trigger} EXECUTE FUNCTION trail()",
    )


def add_other_tables(db: Any) -> None:
    for number in range(OTHER_TABLES):
        db.run(f"CREATE TABLE other_{number} (id int)")


def time_purge(besom: Besom, counter: type) -> tuple[float, float]:
    """Run the purge. Return its seconds, and those of them that went into the audit."""
    seconds = Counter[str]()
    last_statement: list[str] = [""]

    def timed(method: Callable[..., Any], name: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            if name == "audited statements":
                last_statement[0] = arguments[1]
            started = time.perf_counter()
            try:
                return method(*arguments)
            finally:
                if name != "statements" or arguments[1] == last_statement[0]:
                    seconds[name] += time.perf_counter() - started

        return call

    with ExitStack() as patches:
        for owner, method, name in [
            (counter, "begin", "counting"),
            (Audit, "check", "counting"),
            (counter, "execute", "audited statements"),
            (Connection, "execute", "statements"),
        ]:
            wrapper = timed(getattr(owner, method), name)
            patches.enter_context(mock.patch.object(owner, method, wrapper))
        started = time.perf_counter()
        besom.succeed()
        whole = time.perf_counter() - started
    return whole, seconds["counting"] + seconds["audited statements"] - seconds["statements"]


def main(engines: list[str]) -> None:
    cases: dict[str, Callable[[Any], None] | None] = {
        "Two tables": None,
        "With an audit trigger": add_audit_trigger,
        f"Among {OTHER_TABLES:,} tables": add_other_tables,
    }
    print_header("Engine", "Schema", "Purge", "Audit", "Share")
    for engine in engines:
        with server_of(engine) as server:
            for name, prepare in cases.items():
                with fresh(engine, server) as (db, besom):
                    fill(db, JOBS, 0)
                    if prepare:
                        prepare(db)
                    whole, audit = time_purge(besom.define(db, purge()), COUNTERS[engine])
                    print_row(
                        engine,
                        name,
                        f"{whole:.1f} s",
                        f"{audit * 1000:.0f} ms",
                        f"{audit / whole:.1%}",
                    )


if __name__ == "__main__":
    main(sys.argv[1:] or list(ENGINES))
