"""These are the jobs that Besom and a peer both do.

Each side gets a fresh copy of the data, and both must leave the same rows.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from measuring import fill_shop, fresh

from support.besom import COMMAND, Besom, purge, route

HERE = Path(__file__).parent
CUTOFF = "2022-01-01 00:00:00"
_NO_TELEMETRY = {
    "INGESTR_DISABLE_TELEMETRY": "true",
    "DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "1",
}
_PEER_REQUIREMENTS = {
    "django": ["django==5.2.*", "psycopg[binary]"],
    "ingestr": ["ingestr==0.15.9"],
    "db-condenser": ["db-condenser==1.7.1"],
    "harlequin": ["harlequin==2.17.*"],
}
Side = Callable[[Any, Besom], tuple[float, Any]]
"""One side of a contest takes a copy of the data and a new workspace. It returns the seconds that
it took, and a digest of the rows that it left."""


def peer_program(name: str, program: str) -> Path:
    """Return the path of a peer's program. Each peer is installed apart, at its first use."""
    home = HERE / ".peers" / name
    if not (home / "bin" / program).exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run(
            [home / "bin" / "pip", "install", "--quiet", *_PEER_REQUIREMENTS[name]], check=True
        )
    return home / "bin" / program


def timed(besom: Besom, *command: Any) -> float:
    """Run a command in the workspace's environment, and return its seconds. It must succeed."""
    started = time.perf_counter()
    completed = subprocess.run(
        list(map(str, command)),
        env=besom.environment | _NO_TELEMETRY,
        capture_output=True,
        cwd=besom.path.parent,
    )
    seconds = time.perf_counter() - started
    assert completed.returncode == 0, (completed.stdout + completed.stderr).decode()[-3000:]
    return seconds


def digest(db: Any, *tables: str) -> list[Any]:
    """Return a checksum of each table, which does not depend on the order of its rows."""
    if db.engine == "mariadb":
        return [db.rows(f"CHECKSUM TABLE {table}")[0][1] for table in tables]
    return [
        db.rows(f"SELECT count(*), sum(hashtextextended(t::text, 0)) FROM {table} t")
        for table in tables
    ]


@contextmanager
def copy_of(original: Any) -> Iterator[tuple[Any, Besom]]:
    """Yield a copy of a database and a new workspace, with nothing left to flush to disk."""
    with fresh(original.engine, original.server) as (db, besom):
        if db.engine == "mariadb":
            db.run(
                f"CREATE TABLE event LIKE {original.name}.event;"
                f" INSERT INTO event SELECT * FROM {original.name}.event"
            )
            db.run("ANALYZE TABLE event; FLUSH TABLES event FOR EXPORT; UNLOCK TABLES")
        else:
            db.connection.close()
            original.connection.close()
            with db.server.connect() as admin:
                admin.execute(f"DROP DATABASE {db.name}")
                admin.execute(f"CREATE DATABASE {db.name} TEMPLATE {original.name}")
                admin.execute("CHECKPOINT")
            db.connection = db.connect()
            original.connection = original.connect()
        os.sync()
        yield db, besom


def fill_events(db: Any, rows: int = 4_000_000) -> None:
    """Fill MariaDB with one flat table. The oldest 40% of its rows are before the cutoff."""
    first_new_row = rows * 2 // 5 + 1
    db.run(
        f"""CREATE TABLE event (
            id int PRIMARY KEY, created_at datetime NOT NULL, kind varchar(10), note varchar(80));
        INSERT INTO event SELECT seq,
            TIMESTAMP '{CUTOFF}' + INTERVAL CAST(seq AS SIGNED) - {first_new_row} SECOND,
            ELT(1 + seq % 3, 'click', 'view', 'order'), MD5(seq) FROM seq_1_to_{rows}"""
    )


def fill_processes(db: Any, roots: int, indexed: bool = True) -> None:
    """Fill PostgreSQL with processes, their steps and their logs, in the ratio 1:4:8.

    The oldest 40% of the processes are before the cutoff, and 95% of all are done.
    """
    first_new_root = roots * 2 // 5 + 1
    indexes = "CREATE INDEX ON step (process_id); CREATE INDEX ON log (step_id);" if indexed else ""
    db.run(
        f"""CREATE TABLE process (
            id int PRIMARY KEY, created_at timestamp NOT NULL, status text NOT NULL, name text);
        CREATE TABLE step (id int PRIMARY KEY, process_id int NOT NULL, name text);
        CREATE TABLE log (id int PRIMARY KEY, step_id int NOT NULL, line text);
        INSERT INTO process SELECT n,
            TIMESTAMP '{CUTOFF}' + (n - {first_new_root}) * INTERVAL '1 minute',
            CASE WHEN n % 20 = 0 THEN 'running' ELSE 'done' END, 'Process ' || n
            FROM {db.numbers(roots)};
        INSERT INTO step SELECT n, (n + 3) / 4, 'Step ' || n FROM {db.numbers(4 * roots)};
        INSERT INTO log SELECT n, (n + 1) / 2, md5(n::text) FROM {db.numbers(8 * roots)};
        {indexes}
        ALTER TABLE step ADD FOREIGN KEY (process_id) REFERENCES process;
        ALTER TABLE log ADD FOREIGN KEY (step_id) REFERENCES step"""
    )
    db.run("VACUUM ANALYZE")


def purge_of_old_rows(entity: str, **fields: Any) -> dict[str, Any]:
    """Define a purge of the rows before the cutoff. The guard counts them, and lets them go."""
    return purge(
        entity,
        older_than={"column": "created_at", "before": f"{CUTOFF}Z"},
        guard={"share": "50%"},
        related={"step": "delete", "log": "delete"} if entity == "process" else {},
        **fields,
    )


def _besom_purge(entity: str, db: Any, besom: Besom, **fields: Any) -> tuple[float, Any]:
    besom.define(db, purge_of_old_rows(entity, **fields))
    seconds = timed(besom, COMMAND, "run", "p", "--yes")
    return seconds, digest(db, *db.tables())


def _pt_archiver(db: Any, besom: Besom, to_file: bool) -> tuple[float, Any]:
    source = f"h=127.0.0.1,P={db.server.port},u=root,D={db.name},t=event"
    command = ["pt-archiver", "--source", source, "--where", f"created_at < '{CUTOFF}'"]
    if to_file:
        command += ["--file", "archive.tsv", "--buffer"]
    else:
        command += ["--purge", "--primary-key-only"]
    command += ["--bulk-delete", "--limit", "10000", "--commit-each"]
    command += ["--no-version-check", "--no-check-charset"]
    seconds = timed(besom, *command)
    return seconds, digest(db, "event")


def _django(db: Any, besom: Besom) -> tuple[float, Any]:
    script = HERE / "rivals" / "django_delete.py"
    seconds = timed(
        besom, peer_program("django", "python"), script, db.server.port, db.name, CUTOFF
    )
    return seconds, digest(db, *db.tables())


def _loop(db: Any, besom: Besom) -> tuple[float, Any]:
    seconds = timed(besom, sys.executable, HERE / "rivals" / "loop.py", db.url, CUTOFF)
    return seconds, digest(db, *db.tables())


_PRICE_TABLE = (
    "CREATE TABLE price (id int PRIMARY KEY, list_id int, sku varchar(20), amount decimal(10, 2))"
)


def fill_prices(db: Any, rows: int = 2_000_000) -> None:
    """Fill the table that the route contests copy."""
    db.run(
        f"{_PRICE_TABLE}; INSERT INTO price SELECT n, n % 7, 'SKU-' || n, n % 1000 + 0.25"
        f" FROM {db.numbers(rows)}"
    )
    db.run("VACUUM ANALYZE")


def _copy_prices(db: Any, besom: Besom, by_besom: bool, second_run: bool) -> tuple[float, Any]:
    """Copy the prices to another database. With `second_run`, time a repeat with no changes."""
    with fresh("postgresql", db.server) as (shop, _):
        shop.run(_PRICE_TABLE)
        besom.define(db, route(), targets=[{"name": "shop", "url": shop.url}])
        command = [COMMAND, "run", "p", "--yes"] if by_besom else _ingestr_command(db, shop)
        seconds = timed(besom, *command)
        if second_run:
            shop.run("VACUUM ANALYZE").run("CHECKPOINT")
            seconds = timed(besom, *command)
        return seconds, digest(shop, "(SELECT id, list_id, sku, amount FROM price)")


def _ingestr_command(source: Any, destination: Any) -> list[Any]:
    command = [peer_program("ingestr", "ingestr"), "ingest"]
    command += ["--source-uri", source.url, "--dest-uri", destination.url, "--yes"]
    command += ["--source-table", "public.price", "--dest-table", "public.price"]
    command += ["--primary-key", "id", "--incremental-strategy", "merge", "--progress", "log"]
    return command


def _besom_subset(db: Any, besom: Besom) -> tuple[float, Any]:
    """Export one tenant and import it into another database."""
    with fresh("postgresql", db.server) as (destination, _):
        besom.package(
            db, {"to": destination}, tenancy={"column": "tenant_id", "shared": ["products"]}
        )
        seconds = timed(besom, COMMAND, "export", "k", "--tenant", "1", "-o", besom.file)
        seconds += timed(besom, COMMAND, "import", besom.file, "--target", "to", "--yes")
        return seconds, digest(destination, *db.tables())


def _db_condenser(db: Any, besom: Besom) -> tuple[float, Any]:
    """Copy one tenant. Products belong to no tenant, so this takes them all, as Besom does."""
    with fresh("postgresql", db.server) as (destination, _):
        server = {
            "user_name": "postgres",
            "password": "none",
            "host": "127.0.0.1",
            "port": db.server.port,
        }
        config = {
            "db_type": "postgres",
            "initial_targets": [{"table": "public.customers", "where": "tenant_id = 1"}],
            "passthrough_tables": ["public.products"],
            "source_db_connection_info": server | {"db_name": db.name},
            "destination_db_connection_info": server | {"db_name": destination.name},
        }
        config_file = besom.path.with_name("config.json")
        config_file.write_text(json.dumps(config))
        program = peer_program("db-condenser", "subset")
        seconds = timed(besom, program, "--config", config_file, "-y")
        return seconds, digest(destination, *db.tables())


@dataclass(frozen=True)
class Contest:
    """A contest is one job on one set of data, done by a peer and by Besom."""

    job: str
    engine: str
    fill: Callable[[Any], None]
    peer: str
    run_peer: Side
    run_besom: Side
    target_ratio: float
    """Besom is meant to be at least this many times as fast as the peer."""


_besom_purge_processes = partial(_besom_purge, "process", where="status = 'done'")
CONTESTS = {
    "flat": Contest(
        job="MariaDB, 1.6 M of 4 M rows, no undo",
        engine="mariadb",
        fill=fill_events,
        peer="pt-archiver `--purge`",
        run_peer=partial(_pt_archiver, to_file=False),
        run_besom=partial(_besom_purge, "event", undo="none"),
        target_ratio=2.5,
    ),
    "flat-undo": Contest(
        job="The same, with undo",
        engine="mariadb",
        fill=fill_events,
        peer="pt-archiver `--file`",
        run_peer=partial(_pt_archiver, to_file=True),
        run_besom=partial(_besom_purge, "event"),
        target_ratio=2,
    ),
    "tree": Contest(
        job="PostgreSQL, three levels, 38% of 3.9 M rows, with undo",
        engine="postgresql",
        fill=partial(fill_processes, roots=300_000),
        peer="Django",
        run_peer=_django,
        run_besom=_besom_purge_processes,
        target_ratio=2.5,
    ),
    "workers": Contest(
        job="The same at 5.2 M rows, no undo, two workers",
        engine="postgresql",
        fill=partial(fill_processes, roots=400_000),
        peer="A loop",
        run_peer=_loop,
        run_besom=partial(_besom_purge_processes, undo="none", pace={"workers": 2}),
        target_ratio=1.5,
    ),
    "unindexed": Contest(
        job="The same with 10,000 roots, unindexed links and `temporary_indexes`",
        engine="postgresql",
        fill=partial(fill_processes, roots=10_000, indexed=False),
        peer="That loop",
        run_peer=_loop,
        run_besom=partial(_besom_purge_processes, undo="none", temporary_indexes=True),
        target_ratio=20,
    ),
    "unchanged": Contest(
        job="Route, 2 M rows, PostgreSQL to PostgreSQL, unchanged",
        engine="postgresql",
        fill=fill_prices,
        peer="ingestr",
        run_peer=partial(_copy_prices, by_besom=False, second_run=True),
        run_besom=partial(_copy_prices, by_besom=True, second_run=True),
        target_ratio=2,
    ),
    "first-load": Contest(
        job="The same, first load",
        engine="postgresql",
        fill=fill_prices,
        peer="ingestr",
        run_peer=partial(_copy_prices, by_besom=False, second_run=False),
        run_besom=partial(_copy_prices, by_besom=True, second_run=False),
        target_ratio=1,
    ),
    "subset": Contest(
        job="One tenant, 1 M of 10 M rows, exported and imported",
        engine="postgresql",
        fill=partial(fill_shop, scale=10),
        peer="db-condenser",
        run_peer=_db_condenser,
        run_besom=_besom_subset,
        target_ratio=1,
    ),
}
