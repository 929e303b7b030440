"""Each kind of run against each fault, on real servers: a true log, a clear message, and a next run that works."""

import subprocess
from dataclasses import dataclass
from datetime import timedelta

import pytest

from besom.core.model.errors import BesomError, Refused
from besom.core.model.units import now
from besom.core.runs import recovery, scheduler
from besom.core.tasks.purge import work as purging
from besom.core.workspace import Workspace
from support.besom import Besom, cleaner, load, purge, route
from support.databases import Db
from support.servers import MariaDBServer, PostgreSQLServer

pytestmark = pytest.mark.engines("postgresql", "mariadb")
KINDS = ("cleaner", "purge", "load", "route", "export", "import")
ROWS = 6
TASKS = {
    "cleaner": cleaner("subject", undo="1 day"),
    "purge": purge("subject"),
    "load": load("subject", ("db", "origin")),
    "route": route(
        source={"target": "db", "entity": "origin"},
        destination={"target": "db", "entity": "subject"},
    ),
}


@dataclass
class Job:
    """It works on the table `subject`: it empties, fills or exports it."""

    kind: str
    besom: Besom
    db: Db

    def define(self, url=None, **target):
        besom, db, table = (
            self.besom,
            self.db,
            "(id int PRIMARY KEY, status varchar(9), note varchar(9))",
        )
        if not db.tables():
            db.run(f"CREATE TABLE origin {table}; CREATE TABLE subject {table}")
            db.run(
                f"INSERT INTO origin SELECT n, 'done', 'x' FROM {db.numbers(ROWS)}; INSERT INTO subject SELECT * FROM origin"
            )
            if self.kind == "import":
                besom.package(db, entities=["subject"]).export()
            db.run("DELETE FROM subject" * (self.kind in ("load", "route", "import")))
        if self.kind in TASKS:
            besom.define(url or db, TASKS[self.kind], **target)
        else:
            besom.package(url or db, entities=["subject"], target=target)
        return self

    def run(self, status):
        run = {
            "export": self.besom.export,
            "import": lambda status: self.besom.import_("db", status=status),
        }.get(self.kind)
        run = run(status=status) if run else self.besom.run()
        assert run.status == status, (run.errors, run.stack_trace)
        return run

    @property
    def done(self):
        if self.kind == "export":
            return ROWS * self.besom.file.exists()
        (rows,) = self.db.counts("subject")
        return ROWS - rows if self.kind in ("cleaner", "purge") else rows

    def fails(self, *words, in_doubt=False):
        run = self.run("error")
        message = " ".join(problem.message for problem in run.errors)
        assert any(word in message for word in words) and "Error:" not in message, message
        self.db.connection = self.db.connect()
        assert in_doubt or run.deleted + run.total("written") == self.done
        return run

    def at_work(self, action):
        """Call `action` just before the first commit, or before an export reads its first row."""
        self.besom.when("before_export" if self.kind == "export" else "before_commit", action)

    def recovers(self, *failed):
        runs = [*failed, self.run("success")]
        assert self.done == ROWS
        if self.kind in ("cleaner", "purge"):
            for run in reversed(runs):
                self.besom.undo(run)
        assert self.db.rows("SELECT * FROM subject ORDER BY id") == self.db.rows(
            "SELECT * FROM origin ORDER BY id"
        )


@pytest.fixture(params=KINDS)
def job(request, besom, db):
    return Job(request.param, besom, db).define()


@pytest.fixture(scope="module")
def own_servers(start_server):
    made = {}
    return lambda engine: (
        made.get(engine)
        or made.setdefault(
            engine, start_server(PostgreSQLServer if engine == "postgresql" else MariaDBServer)
        )
    )


@pytest.mark.parametrize("kind", KINDS)
def test_the_database_restarts(besom, engine, kind, own_servers):
    job = Job(kind, besom, Db(engine, server := own_servers(engine))).define()
    job.at_work(lambda: (server.stop(), server.start()))
    job.recovers(job.fails("connection", "gone away"))


def test_the_connection_drops_during_the_commit(job, new_proxy):
    proxy = new_proxy(job.db)
    job.define(proxy.url).at_work(proxy.lose_next_commit)
    run = job.fails(
        "may or may not have happened",
        "connection",
        in_doubt=job.kind in ("load", "route", "import"),
    )
    if job.kind == "load":  # It appends, so whoever reads that has to look first.
        job.db.run("DELETE FROM subject")
    job.recovers(run)


def test_a_right_is_revoked(job):
    db = job.db
    everywhere = [f"CREATE TEMPORARY TABLES, REFERENCES ON {db.name}.*"] * (db.engine == "mariadb")
    job.define(url := db.account("password", ["ALL ON origin", "ALL ON subject", *everywhere]))
    account = url.split("//")[1].split(":")[0]
    job.besom.when("after_checks", lambda: db.run(f"REVOKE ALL ON subject FROM {account}"))
    run = job.fails("denied")
    db.run(f"GRANT ALL ON subject TO {account}")
    job.recovers(run)


def test_a_lock_is_held(job):
    holder = job.define(lock_timeout="100 milliseconds").db.connect()
    locking = (
        "BEGIN; LOCK TABLE subject"
        if job.db.engine == "postgresql"
        else "LOCK TABLES subject WRITE"
    )
    job.besom.when("after_checks", lambda: holder.cursor().execute(locking))
    run = job.run("error")
    holder.close()
    assert "holds a lock" in run.errors[0].message and not job.done
    job.recovers(run)


@pytest.mark.parametrize(
    ("change", "back", "word"),
    [
        ("RENAME COLUMN note TO remark", "subject RENAME COLUMN remark TO note", "note"),
        ("RENAME TO gone", "gone RENAME TO subject", "subject"),
    ],
    ids=["column", "table"],
)
def test_the_table_changes_between_plan_and_run(job, change, back, word):
    job.besom.when("after_checks", lambda: job.db.run(f"ALTER TABLE subject {change}"))
    run = job.run("error")
    job.db.run(f"ALTER TABLE {back}")
    assert word in run.errors[0].message and not job.done
    job.recovers(run)


@pytest.mark.engines("postgresql", "mariadb", "sqlite")
@pytest.mark.parametrize("task", ["cleaner", "purge"])
def test_a_column_that_is_added_meanwhile_is_never_lost(besom, db, task):
    job = Job(task, besom, db).define()
    besom.when(
        "after_checks",
        lambda: db.run("ALTER TABLE subject ADD more int; UPDATE subject SET more = id"),
    )
    assert "was changed" in job.run("error").errors[0].message
    besom.undo(job.run("success"))
    assert db.column("SELECT sum(more) FROM subject") == [21]


@pytest.fixture
def small_disk(tmp_path):
    """A file system of a few megabytes, and a function that fills it to the last byte."""
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder], capture_output=True
    ).returncode:
        pytest.skip("mounting a small file system takes root")

    def fill():
        with (
            (folder / "filler").open("wb", buffering=0) as filler,
            pytest.raises(OSError, match="No space"),
        ):
            while filler.write(bytes(4096)):
                pass

    yield folder, fill
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("kind", ["cleaner", "purge", "route", "export"])
def test_the_disk_fills_under_the_archive(besom, db, kind, small_disk, monkeypatch):
    folder, fill = small_disk
    subprocess.run(["mv", besom.path / "archives", folder], check=True)
    (besom.path / "archives").symlink_to(folder / "archives")
    monkeypatch.setattr(Besom, "file", folder / "k.besom")
    job = Job(kind, besom, db).define()
    besom.when("after_checks", fill)
    run = job.fails("No space left")
    (folder / "filler").unlink()
    job.recovers(run)


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("kind", KINDS)
def test_the_disk_fills_under_the_store(db, kind, small_disk, monkeypatch, tmp_path):
    folder, fill = small_disk
    monkeypatch.setattr(Besom, "file", tmp_path / "k.besom")
    job = Job(kind, besom := Besom(folder / "workspace"), db).define()
    besom.when("before_commit", fill)
    with pytest.raises(BesomError, match="disk is full"):
        job.run("error")
    assert not job.done
    (folder / "filler").unlink()
    run = besom.workspace.history.page()[0]
    assert run.status == "error" and not run.deleted
    job.recovers()
    besom.workspace.close()


@pytest.mark.engines("postgresql")
def test_the_clock_jumps_during_a_run(job, monkeypatch):
    def jump():
        monkeypatch.setattr(recovery, "now", lambda: now() + timedelta(days=1))
        assert job.besom.workspace.history.page()[0].status == "running"

    job.at_work(jump)
    job.recovers()


def test_a_clock_that_is_ahead_makes_no_row_older(besom, db, monkeypatch):
    db.run(
        "CREATE TABLE job (id int PRIMARY KEY, at timestamp NULL); INSERT INTO job VALUES (1, '2001-01-01'), (2, now())"
    )
    monkeypatch.setattr(purging, "now", lambda: now() + timedelta(days=3650))
    run = besom.define(db, purge(older_than={"column": "at", "age": "1 year"})).succeed()
    assert db.ids("job") == [2] and "clock is ahead" in run.warnings[0]


def test_a_schedule_that_was_set_by_a_clock_far_ahead_comes_back(besom, shop, monkeypatch):
    schedules = besom.define(
        shop, cleaner("line"), process={"schedule": {"every": "1 day"}}
    ).workspace.schedules
    with monkeypatch.context() as patch:
        patch.setattr(scheduler, "now", lambda: now() + timedelta(days=3650))
        assert besom.finish(schedules.start_due)
    schedules.start_due()
    assert besom.workspace.processes.overview().processes[0].due_at <= now() + timedelta(days=1)


@pytest.mark.engines("postgresql")
def test_the_key_file_is_missing(job):
    key, aside = job.besom.path / "key", job.besom.path / "aside"
    key.rename(aside)
    with pytest.raises(Refused, match="Restore it"):
        Workspace(job.besom.path)
    assert not key.exists() and not job.done
    aside.rename(key)
    job.recovers()


@pytest.mark.engines("postgresql", "mariadb", "sqlite")
@pytest.mark.parametrize(
    "task",
    [cleaner("subject"), purge("subject"), load("subject", "clear")],
    ids=lambda task: task["kind"],
)
def test_a_cascade_that_is_added_meanwhile_is_never_set_off(besom, db, task):
    Job("cleaner", besom, db).define().besom.define(db, task)
    linked = "CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES subject (id) ON DELETE CASCADE); INSERT INTO child VALUES (1)"
    besom.when("after_checks", lambda: db.run(linked))
    assert "was changed" in besom.run().errors[0].message and db.counts("child", "subject") == [
        1,
        ROWS,
    ]
