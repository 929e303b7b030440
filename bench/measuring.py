"""The benchmarks share these throwaway servers, and this way to measure a run from inside.

Importing this module also puts the tests' `support` package on the path.
"""

import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from besom.core.targets.base.database import Database
from support.besom import Besom

ENGINES = ("sqlite", "postgresql", "mariadb")


class Measurement(NamedTuple):
    """This is what one run did, and what it cost."""

    deleted: int
    written: int
    seconds: float
    peak_megabytes: float
    longest_transaction: float
    """The seconds for which the longest transaction on a target was open."""


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table at once, since the next may take minutes."""
    print("|" + "".join(f" {cell} |" if cell != "" else " |" for cell in cells), flush=True)


def print_header(*titles: str) -> None:
    """Print the head of a Markdown table."""
    print_row(*titles)
    print("|" + "---|" * len(titles))


def numbers_sql(db: Any, count: int) -> str:
    """Return SQL for a table of the numbers 1 to `count`, as column `n`, for millions of rows."""
    if db.engine == "mariadb":
        return f"(SELECT seq AS n FROM seq_1_to_{count}) AS s"
    return db.numbers(count)


@contextmanager
def server_of(engine: str) -> Iterator[Any]:
    """Yield a throwaway server that syncs every commit, or None for SQLite."""
    from support.servers import MariaDBServer, PostgreSQLServer

    if engine == "sqlite":
        yield None
        return
    if engine == "postgresql":
        server = PostgreSQLServer("shared_buffers=1GB", "max_wal_size=8GB", durable=True)
    else:
        server = MariaDBServer(
            "innodb-buffer-pool-size=2G", "innodb-log-file-size=1G", durable=True
        )
    try:
        yield server
    finally:
        server.remove()


def fill_shop(db: Any, scale: int) -> None:
    """Fill PostgreSQL with ten tenants' customers, orders and lines: `scale` million rows."""
    script = (Path(__file__).parent / "shop.postgres.sql").read_text()
    script = re.sub(r"\b(20000|200000|800000)\b", lambda match: str(int(match[1]) * scale), script)
    db.run(script.replace("VACUUM ANALYZE;", "")).run("VACUUM ANALYZE")


@contextmanager
def fresh(engine: str, server: Any) -> Iterator[tuple[Any, Besom]]:
    """Yield an empty database and an empty workspace, and remove both afterwards."""
    from support.databases import Db

    with tempfile.TemporaryDirectory() as folder:
        db = Db(engine, server, Path(folder))
        try:
            yield db, Besom(Path(folder) / "workspace")
        finally:
            db.drop()


def measured(besom: Besom, action: str = "succeed", **options: Any) -> Measurement:
    """Call the method `action` of `besom`, which runs a worker, and measure it.

    It runs in a process of its own, so that the peak memory is that of this one run.
    """
    command = [sys.executable, __file__, str(besom.path), action, json.dumps(options)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return Measurement(**json.loads(output))


def _measure_in_this_process(path: str, action: str, options: str) -> None:
    """Do the work of `measured` in the child process, and print the measurement as JSON."""
    transaction_seconds = [0.0]
    untimed_transaction = Database.transaction

    @contextmanager
    def timed_transaction(*arguments: Any, **keywords: Any) -> Iterator[None]:
        started = time.perf_counter()
        try:
            with untimed_transaction(*arguments, **keywords):
                yield
        finally:
            transaction_seconds.append(time.perf_counter() - started)

    Database.transaction = timed_transaction
    besom = Besom(Path(path))
    started = time.perf_counter()
    run = getattr(besom, action)(**json.loads(options))
    measurement = Measurement(
        deleted=run.deleted,
        written=run.total("written"),
        seconds=time.perf_counter() - started,
        peak_megabytes=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        longest_transaction=max(transaction_seconds),
    )
    print(json.dumps(measurement._asdict()))


if __name__ == "__main__":
    _measure_in_this_process(*sys.argv[1:])
