"""Write the fixtures of one release, by running that release's own `besom` command.

    PYTHONPATH=tests .venv/bin/python tests/data/released/make.py /path/to/release/bin/besom

The new folder is named after the release's version. Never change or remake the folder of a release
that people have used: tests/workspace/test_released_formats.py holds every later Besom to it.

    workspace/      The workspace, as the release left it.
    databases/      NAME.left.sql is a database as the release left it. NAME.restored.sql is what
                    it must hold once every run is undone, and what its packages hold.
    packages/       A plain and an encrypted package from each engine.
    tasks/          An exported task: plain, and encrypted with its target and password.
    recorded.json   The ids of the runs, and what the release printed about the workspace.

The key and the passwords in these files protect nothing but the made-up rows below.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from support.databases import Db
from support.released import FILE_PASSWORD, HOME, RELEASES, TARGET_PASSWORD, at_home, sqlite_db
from support.servers import MariaDBServer, PostgreSQLServer, program

AWKWARD = Path(__file__).parents[1] / "awkward"
FOREVER = "900 years"

SHOP = """
CREATE TABLE orders (id int PRIMARY KEY, status varchar(10) NOT NULL, total decimal(8, 2));
CREATE TABLE line (id int PRIMARY KEY, order_id int NOT NULL, item varchar(20),
    FOREIGN KEY (order_id) REFERENCES orders (id));
CREATE TABLE remark (id int PRIMARY KEY, order_id int, body varchar(20),
    FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE SET NULL);
CREATE TABLE staged (position int, body varchar(20));
INSERT INTO staged VALUES (1, 'twin'), (1, 'twin'), (2, NULL);
"""
SUPPORT = """
CREATE TABLE ticket (id int PRIMARY KEY, status text NOT NULL, title text);
CREATE TABLE reply (id int PRIMARY KEY, ticket_id int NOT NULL REFERENCES ticket);
"""

# The command line cannot save a draft, so this goes through the workspace as the app does.
SAVE_A_DRAFT = """
from besom.core.workspace import Workspace
Workspace().processes.duplicate("nightly", "tidy", "old-events")
"""


class Release:
    """A release's `besom` command, run on the workspace in `HOME` under a neutral name."""

    def __init__(self, command):
        self.command = command
        self.run_ids = {}
        startup = HOME / "startup"
        startup.mkdir()
        (startup / "sitecustomize.py").write_text(
            "import socket\nsocket.gethostname = lambda: 'ops1'\n"
        )
        self.environment = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "LOGNAME": "dba",
            "PYTHONPATH": str(startup),
            "BESOM_WORKSPACE": str(HOME / "workspace"),
        }

    def _call(self, command, status=0, **variables):
        done = subprocess.run(
            command,
            env=self.environment | variables,
            cwd=HOME,
            input="",
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, (command, done.stdout, done.stderr)
        return done.stdout

    def besom(self, arguments, status=0):
        variables = {"BESOM_FILE_PASSWORD": FILE_PASSWORD} if "--encrypt" in arguments else {}
        return self._call([self.command, *arguments.split()], status, **variables)

    def json(self, arguments, status=0):
        return json.loads(self.besom(f"{arguments} --json", status))

    def python(self, script):
        self._call([self.command.with_name("python"), "-c", script])

    def apply(self, definitions):
        (HOME / "besom.yaml").write_text(json.dumps(definitions))
        self.besom("apply besom.yaml")

    def run(self, job, status=0):
        """Run a process or a task, and remember each task's run as its latest."""
        runs = self.json(f"run {job} --yes", status)["runs"]
        self.run_ids |= {run["task"]: run["id"] for run in runs}
        return runs[0]


def purge(name, target, entity, where, **keys):
    return {
        "name": name,
        "kind": "purge",
        "target": target,
        "entity": entity,
        "where": where,
        "undo": FOREVER,
        **keys,
    }


def process(name, *tasks, **keys):
    return {"name": name, "steps": [{"name": "tidy", "tasks": tasks}], **keys}


def shop_process(engine):
    cleaner = {
        "name": "staged",
        "kind": "cleaner",
        "entities": [{"target": engine, "entity": "staged"}],
        "undo": FOREVER,
        "after": ["values"],
    }
    return process(
        engine,
        purge("orders", engine, "orders", "status = 'done'", guard="none"),
        purge("values", engine, "every_type", "id <= 5", guard="none", after=["orders"]),
        cleaner,
    )


def nightly_process(old_events):
    route = {
        "name": "prices",
        "kind": "route",
        "source": {"target": "erp", "entity": "price"},
        "destination": {"target": "webshop", "entity": "price"},
        "columns": {"id": "id", "amount": "net"},
        "on_missing": {"deactivate": {"column": "active", "value": False}},
        "undo": FOREVER,
    }
    return process(
        "nightly",
        purge("old-events", "logs", "event", old_events),
        purge("tickets", "support", "ticket", "status = 'closed'", guard="none"),
        route,
        description="Räumt auf",
        schedule={"cron": "0 3 * * *"},
    )


def fill_shop(db):
    db.run(SHOP).run((AWKWARD / f"{db.engine}.sql").read_text())
    db.insert("orders", [(n, "open" if n % 4 == 0 else "done", n + 0.25) for n in range(1, 25)])
    db.insert("line", [(n, (n + 1) // 2, f"item {n}") for n in range(1, 49)])
    db.insert("remark", [(n, 3 * n, f"remark {n}") for n in range(1, 9)])
    return db


def create_sqlite_databases():
    support = sqlite_db("support").run(SUPPORT)
    support.insert("ticket", [(n, "closed" if n <= 15 else "open", f"#{n}") for n in range(1, 21)])
    support.insert("reply", [(n, (n + 1) // 2) for n in range(1, 41)])
    logs = sqlite_db("logs").run("CREATE TABLE event (id int PRIMARY KEY, day int)")
    logs.insert("event", [(n, n) for n in range(1, 41)])
    erp = sqlite_db("erp").run("CREATE TABLE price (id int PRIMARY KEY, net int)")
    erp.insert("price", [(n, 10 * n) for n in range(1, 21)])
    webshop = sqlite_db("webshop").run(
        "CREATE TABLE price (id int PRIMARY KEY, amount int, active boolean);"
        "INSERT INTO price VALUES (100, 1, true)"
    )
    return {"support": support, "logs": logs, "erp": erp, "webshop": webshop}


def dump_sqlite(db):
    """Python's own dump would spoil text that holds a NUL or is not UTF-8."""
    statements = ["PRAGMA foreign_keys = OFF", *db.column("SELECT sql FROM sqlite_schema")]
    for table in db.tables():
        names = db.column(f"SELECT name FROM pragma_table_info('{table}')")
        columns = ['"{}"'.format(name.replace('"', '""')) for name in names]
        literals = [
            f"CASE WHEN typeof({column}) = 'text'"
            f" AND ({column} GLOB '*[^ -~]*' OR instr({column}, char(0)))"
            f" THEN 'CAST(x''' || hex({column}) || ''' AS TEXT)'"
            f" WHEN typeof({column}) = 'real' THEN replace(quote({column}), 'Inf', '9e999')"
            f" ELSE quote({column}) END"
            for column in columns
        ]
        for row in db.rows(f"SELECT {', '.join(literals)} FROM {table}"):
            values = ", ".join(row)
            statements.append(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values})")
    statements.append("PRAGMA foreign_keys = ON")
    return "".join(f"{statement};\n" for statement in statements if statement)


def dump_postgresql(db):
    """Leaves out comments, and the lines that only psql or one version of the server knows."""
    command = [db.server.tool("pg_dump"), "--rows-per-insert=100", "--no-owner", db.url]
    dump = subprocess.run(command, check=True, capture_output=True).stdout.decode()
    dump = dump.replace(", -0,", ", '-0',")  # Unquoted, a negative zero loses its sign.
    return re.sub(
        r"(?m)^(--.*|SET .*|\\(un)?restrict .*|SELECT pg_catalog.set_config.*|)\n", "", dump
    )


def dump_mariadb(db):
    address = ["-h", "127.0.0.1", "-P", str(db.server.port), "-u", db.server.admin, db.name]
    command = [program("mariadb-dump"), "--no-defaults", "--compact", "--hex-blob", *address]
    dump = subprocess.run(command, check=True, capture_output=True).stdout.decode()
    # mariadb-dump rounds a FLOAT to six digits.
    floats = db.rows("SELECT id, CAST(flt AS DOUBLE) FROM every_type WHERE flt IS NOT NULL")
    return (
        "SET foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES';\n"
        + re.sub(r"(?m)^/\*.*\n", "", dump)
        + "".join(
            f"UPDATE every_type SET flt = {value!r}, touched = touched WHERE id = {key};\n"
            for key, value in floats
        )
        + "SET foreign_key_checks = 1;\n"
    )


def save_dump(db, path):
    """Write the database as SQL, and prove that this SQL gives every value back."""
    dumpers = {"sqlite": dump_sqlite, "postgresql": dump_postgresql, "mariadb": dump_mariadb}
    dump = dumpers[db.engine](db)
    copy = Db(db.engine, db.server, HOME).run(dump)
    assert copy.contents() == db.contents(), f"{path.name} is not exact"
    copy.drop()
    path.write_bytes(dump.encode())


def use(release, shops, others, output):
    """Do with the release all that leaves something behind."""
    databases = shops | others
    release.apply(
        {
            "settings": {"keep_history": "none"},
            "targets": [{"name": name, "url": db.url} for name, db in databases.items()],
            "processes": [*map(shop_process, shops), nightly_process("day <= 3")],
            "packages": [{"name": engine, "target": engine} for engine in shops],
        }
    )
    release.besom("user grant alice execution_full editing")
    release.besom("user grant bob execution_read")
    release.run("nightly/prices")
    others["erp"].run("DELETE FROM price WHERE id IN (19, 20)")
    for name, db in databases.items():
        save_dump(db, output / "databases" / f"{name}.restored.sql")

    release.run("nightly/prices")
    for engine in shops:
        release.besom(f"export {engine} -o packages/{engine}.plain.besom")
        release.besom(f"export {engine} -o packages/{engine}.encrypted.besom --encrypt")
        release.run(engine)

    # A stranger takes the id of ticket 15, so the undo cannot put that one family back.
    tickets = release.run("nightly/tickets")
    others["support"].run("INSERT INTO ticket VALUES (15, 'open', 'a stranger')")
    release.besom(f"undo {tickets['id']} --yes", status=1)

    # A wider filter makes a second snapshot and a notice. That is discarded, and raised again.
    release.apply({"processes": [nightly_process("day <= 30")]})
    notice = release.run("nightly/old-events", status=3)["notice"]
    release.besom(f"--as alice decide {notice['id']} discard --yes --reason unsure")
    release.run("nightly/old-events", status=3)
    for name, db in databases.items():
        save_dump(db, output / "databases" / f"{name}.left.sql")

    # The servers move to hosts that cannot exist, so that nothing ever tries their old ports.
    moved = [
        {"name": engine, "url": f"{engine}://besom:{TARGET_PASSWORD}@{engine}.invalid/shop"}
        for engine in ("postgresql", "mariadb")
    ]
    release.apply({"targets": moved})
    release.besom("pause nightly/tickets")
    release.besom("task export postgresql/orders -o tasks/plain.besom")
    release.besom("task export postgresql/orders -o tasks/encrypted.besom --with-targets --encrypt")
    release.python(SAVE_A_DRAFT)


def record(release):
    (notice,) = release.json("notices")
    commands = [
        "dump",
        "runs",
        "audit",
        "user list",
        "notices --all",
        f"notices {notice['id']}",
        "snapshots nightly/old-events",
        "snapshots nightly/old-events 1 2",
    ]
    printed = {command: release.json(command) for command in commands}
    return {"runs": release.run_ids, "notice": notice["id"], "printed": printed}


def keep_files(output):
    with closing(sqlite3.connect(HOME / "workspace" / "store.db")) as store:
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    transient = shutil.ignore_patterns("locks", "store.db-*")
    for folder in ("workspace", "packages", "tasks"):
        shutil.copytree(HOME / folder, output / folder, ignore=transient)


def main(command):
    with ExitStack() as stack:
        stack.enter_context(at_home())
        output = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "release"
        release = Release(command)
        destination = RELEASES / release.besom("--version").split()[-1]
        if destination.exists():
            sys.exit(f"{destination} exists already.")
        for folder in (output / "databases", HOME / "packages", HOME / "tasks"):
            folder.mkdir(parents=True)
        shops = {"sqlite": fill_shop(sqlite_db("sqlite"))}
        for engine, kind in (("postgresql", PostgreSQLServer), ("mariadb", MariaDBServer)):
            server = kind()
            stack.callback(server.remove)
            shops[engine] = fill_shop(Db(engine, server, name="shop"))
        use(release, shops, create_sqlite_databases(), output)
        (output / "recorded.json").write_text(json.dumps(record(release), indent=1) + "\n")
        keep_files(output)
        shutil.copytree(output, destination)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
