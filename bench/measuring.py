"""What the benchmarks share: throwaway servers that write durably, and a run that is measured from inside."""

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
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from besom.core.targets.base.database import Database
from support.besom import Besom

ENGINES = ("sqlite", "postgresql", "mariadb")


@contextmanager
def server_of(engine: str) -> Iterator[Any]:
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
    """On PostgreSQL: customers, orders and lines of ten tenants, a million rows for each unit of `scale`."""
    script = (Path(__file__).parent / "shop.postgres.sql").read_text()
    script = re.sub(r"\b(20000|200000|800000)\b", lambda match: str(int(match[1]) * scale), script)
    db.run(script.replace("VACUUM ANALYZE;", "")).run("VACUUM ANALYZE")


@contextmanager
def fresh(engine: str, server: Any) -> Iterator[tuple[Any, Besom]]:
    from support.databases import Db

    with tempfile.TemporaryDirectory() as folder:
        db = Db(engine, server, Path(folder))
        try:
            yield db, Besom(Path(folder) / "workspace")
        finally:
            db.drop()


def measured(besom: Besom, action: str = "succeed", **options: Any) -> dict[str, Any]:
    """A method of `besom` that runs a worker, in a process of its own: seconds, peak megabytes, longest transaction."""
    command = [sys.executable, __file__, str(besom.path), action, json.dumps(options)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _work(path: str, action: str, options: str) -> None:
    lengths, transaction = [0.0], Database.transaction

    @contextmanager
    def timed(*arguments: Any, **options: Any) -> Iterator[None]:
        started = time.perf_counter()
        try:
            with transaction(*arguments, **options):
                yield
        finally:
            lengths.append(time.perf_counter() - started)

    Database.transaction = timed
    besom, started = Besom(Path(path)), time.perf_counter()
    run = getattr(besom, action)(**json.loads(options))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    counts = {"id": run.id, "deleted": run.deleted, "written": run.total("written")}
    print(
        json.dumps(
            counts | {"seconds": time.perf_counter() - started, "mb": peak, "longest": max(lengths)}
        )
    )


if __name__ == "__main__":
    _work(*sys.argv[1:])
