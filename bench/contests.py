"""The jobs that Besom and a peer both do. Each gets a fresh copy of the data, and must leave the same rows."""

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
_QUIET = {"INGESTR_DISABLE_TELEMETRY": "true", "DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1"}
_PEERS = {
    "django": ["django==5.2.*", "psycopg[binary]"],
    "ingestr": ["ingestr==0.15.9"],
    "db-condenser": ["db-condenser==1.7.1"],
    "harlequin": ["harlequin==2.17.*"],
}
Side = Callable[[Any, Besom], tuple[float, Any]]
"""Given a copy of the data and a new workspace, it returns its seconds and what it left."""


def peer(name: str, program: str) -> Path:
    """Each has an environment of its own, made at first use."""
    home = HERE / ".peers" / name
    if not (home / "bin" / program).exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "--quiet", *_PEERS[name]], check=True)
    return home / "bin" / program


def timed(besom: Besom, *command: Any) -> float:
    started = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)),
        env=besom.environment | _QUIET,
        capture_output=True,
        cwd=besom.path.parent,
    )
    seconds = time.perf_counter() - started
    assert done.returncode == 0, (done.stdout + done.stderr).decode()[-3000:]
    return seconds


def digest(db: Any, *tables: str) -> list[Any]:
    if db.engine == "mariadb":
        return [db.rows(f"CHECKSUM TABLE {table}")[0][1] for table in tables]
    return [
        db.rows(f"SELECT count(*), sum(hashtextextended(t::text, 0)) FROM {table} t")
        for table in tables
    ]


@contextmanager
def copy_of(original: Any) -> Iterator[tuple[Any, Besom]]:
    """With nothing left to flush from making it."""
    with fresh(original.engine, original.server) as (db, besom):
        if db.engine == "mariadb":
            db.run(
                f"CREATE TABLE event LIKE {original.name}.event; INSERT INTO event SELECT * FROM {original.name}.event"
            )
            db.run("ANALYZE TABLE event; FLUSH TABLES event FOR EXPORT; UNLOCK TABLES")
        else:
            db.connection.close()
            original.connection.close()
            with db.server.connect() as admin:
                admin.execute(f"DROP DATABASE {db.name}")
                admin.execute(f"CREATE DATABASE {db.name} TEMPLATE {original.name}")
                admin.execute("CHECKPOINT")
            db.connection, original.connection = db.connect(), original.connect()
        os.sync()
        yield db, besom


def fill_events(db: Any, rows: int = 4_000_000) -> None:
    db.run(
        f"""CREATE TABLE event (id int PRIMARY KEY, created_at datetime NOT NULL, kind varchar(10), note varchar(80));
        INSERT INTO event SELECT seq, TIMESTAMP '{CUTOFF}' + INTERVAL CAST(seq AS SIGNED) - {rows * 2 // 5 + 1} SECOND,
            ELT(1 + seq % 3, 'click', 'view', 'order'), MD5(seq) FROM seq_1_to_{rows}"""
    )


def fill_processes(db: Any, roots: int, indexed: bool = True) -> None:
    """Three levels, 1:4:8. The oldest 40% are before the cutoff, and 95% of all are done."""
    db.run(
        f"""CREATE TABLE process (id int PRIMARY KEY, created_at timestamp NOT NULL, status text NOT NULL, name text);
        CREATE TABLE step (id int PRIMARY KEY, process_id int NOT NULL, name text);
        CREATE TABLE log (id int PRIMARY KEY, step_id int NOT NULL, line text);
        INSERT INTO process SELECT n, TIMESTAMP '{CUTOFF}' + (n - {roots * 2 // 5 + 1}) * INTERVAL '1 minute',
            CASE WHEN n % 20 = 0 THEN 'running' ELSE 'done' END, 'Process ' || n FROM {db.numbers(roots)};
        INSERT INTO step SELECT n, (n + 3) / 4, 'Step ' || n FROM {db.numbers(4 * roots)};
        INSERT INTO log SELECT n, (n + 1) / 2, md5(n::text) FROM {db.numbers(8 * roots)};
        {"CREATE INDEX ON step (process_id); CREATE INDEX ON log (step_id);" * indexed}
        ALTER TABLE step ADD FOREIGN KEY (process_id) REFERENCES process;
        ALTER TABLE log ADD FOREIGN KEY (step_id) REFERENCES step"""
    ).run("VACUUM ANALYZE")


def old_rows(entity: str, **keys: Any) -> dict[str, Any]:
    """The guard counts, and lets this share pass."""
    return purge(
        entity,
        older_than={"column": "created_at", "before": f"{CUTOFF}Z"},
        guard={"share": "50%"},
        **keys,
    )


def _purging(entity: str, db: Any, besom: Besom, **keys: Any) -> tuple[float, Any]:
    besom.define(db, old_rows(entity, **keys))
    return timed(besom, COMMAND, "run", "p", "--yes"), digest(db, *db.tables())


def _pt_archiver(db: Any, besom: Besom, file: bool) -> tuple[float, Any]:
    source = f"h=127.0.0.1,P={db.server.port},u=root,D={db.name},t=event"
    how = ["--file", "archive.tsv", "--buffer"] if file else ["--purge", "--primary-key-only"]
    how += [
        "--bulk-delete",
        "--limit",
        "10000",
        "--commit-each",
        "--no-version-check",
        "--no-check-charset",
    ]
    return timed(
        besom, "pt-archiver", "--source", source, "--where", f"created_at < '{CUTOFF}'", *how
    ), digest(db, "event")


def _django(db: Any, besom: Besom) -> tuple[float, Any]:
    script = HERE / "rivals" / "django_delete.py"
    return timed(besom, peer("django", "python"), script, db.server.port, db.name, CUTOFF), digest(
        db, *db.tables()
    )


def _loop(db: Any, besom: Besom) -> tuple[float, Any]:
    return timed(besom, sys.executable, HERE / "rivals" / "loop.py", db.url, CUTOFF), digest(
        db, *db.tables()
    )


_PRICE = (
    "CREATE TABLE price (id int PRIMARY KEY, list_id int, sku varchar(20), amount decimal(10, 2))"
)


def fill_prices(db: Any, rows: int = 2_000_000) -> None:
    db.run(
        f"{_PRICE}; INSERT INTO price SELECT n, n % 7, 'SKU-' || n, n % 1000 + 0.25 FROM {db.numbers(rows)}"
    )
    db.run("VACUUM ANALYZE")


def _routing(db: Any, besom: Besom, own: bool, again: bool) -> tuple[float, Any]:
    with fresh("postgresql", db.server) as (shop, _):
        besom.define(db, route(), targets=[{"name": "shop", "url": shop.run(_PRICE).url}])
        command = [COMMAND, "run", "p", "--yes"]
        if not own:
            command = [
                peer("ingestr", "ingestr"),
                "ingest",
                "--source-uri",
                db.url,
                "--dest-uri",
                shop.url,
                "--yes",
            ]
            command += [
                "--source-table",
                "public.price",
                "--dest-table",
                "public.price",
                "--primary-key",
                "id",
            ]
            command += ["--incremental-strategy", "merge", "--progress", "log"]
        seconds = timed(besom, *command)
        if again:
            shop.run("VACUUM ANALYZE").run("CHECKPOINT")
            seconds = timed(besom, *command)
        return seconds, digest(shop, "(SELECT id, list_id, sku, amount FROM price)")


def _subsetting(db: Any, besom: Besom, own: bool) -> tuple[float, Any]:
    """Products belong to no tenant, so both take them all."""
    with fresh("postgresql", db.server) as (to, _):
        if own:
            besom.package(db, {"to": to}, tenancy={"column": "tenant_id"})
            seconds = timed(besom, COMMAND, "export", "k", "--tenant", "1", "-o", besom.file)
            seconds += timed(besom, COMMAND, "import", besom.file, "--target", "to", "--yes")
        else:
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
                "destination_db_connection_info": server | {"db_name": to.name},
            }
            (file := besom.path.with_name("config.json")).write_text(json.dumps(config))
            seconds = timed(besom, peer("db-condenser", "subset"), "--config", file, "-y")
        return seconds, digest(to, *db.tables())


@dataclass(frozen=True)
class Contest:
    job: str
    engine: str
    fill: Callable[[Any], None]
    peer: str
    theirs: Side
    ours: Side
    target: float


_done = partial(_purging, "process", where="status = 'done'")
CONTESTS = {
    "flat": Contest(
        "MariaDB, 1.6 M of 4 M rows, no undo",
        "mariadb",
        fill_events,
        "pt-archiver `--purge`",
        partial(_pt_archiver, file=False),
        partial(_purging, "event", undo="none"),
        2.5,
    ),
    "flat-undo": Contest(
        "The same, with undo",
        "mariadb",
        fill_events,
        "pt-archiver `--file`",
        partial(_pt_archiver, file=True),
        partial(_purging, "event"),
        2,
    ),
    "tree": Contest(
        "PostgreSQL, three levels, 38% of 3.9 M rows, with undo",
        "postgresql",
        partial(fill_processes, roots=300_000),
        "Django",
        _django,
        _done,
        2.5,
    ),
    "workers": Contest(
        "The same at 5.2 M rows, no undo, two workers",
        "postgresql",
        partial(fill_processes, roots=400_000),
        "A loop",
        _loop,
        partial(_done, undo="none", pace={"workers": 2}),
        1.5,
    ),
    "unindexed": Contest(
        "The same with 10,000 roots, unindexed links and `temporary_indexes`",
        "postgresql",
        partial(fill_processes, roots=10_000, indexed=False),
        "That loop",
        _loop,
        partial(_done, undo="none", temporary_indexes=True),
        20,
    ),
    "unchanged": Contest(
        "Route, 2 M rows, PostgreSQL to PostgreSQL, unchanged",
        "postgresql",
        fill_prices,
        "ingestr",
        partial(_routing, own=False, again=True),
        partial(_routing, own=True, again=True),
        2,
    ),
    "first-load": Contest(
        "The same, first load",
        "postgresql",
        fill_prices,
        "ingestr",
        partial(_routing, own=False, again=False),
        partial(_routing, own=True, again=False),
        1,
    ),
    "subset": Contest(
        "One tenant, 1 M of 10 M rows, exported and imported",
        "postgresql",
        partial(fill_shop, scale=10),
        "db-condenser",
        partial(_subsetting, own=False),
        partial(_subsetting, own=True),
        1,
    ),
}
