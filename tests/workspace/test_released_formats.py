"""What a released Besom wrote still opens, whole: its workspace, archives, packages and tasks.

Every test runs for each folder of tests/data/released/, where make.py says what a folder holds.
When one fails, mend the code or add a migration. Never change a fixture.
"""

import json
import shutil

import pytest

from besom.core.model.base import validate
from besom.core.model.definitions.file import Definitions
from support.besom import Besom, counts
from support.released import FILE_PASSWORD, HOME, RELEASES, TARGET_PASSWORD, at_home, sqlite_db

VERSIONS = sorted(path.parent.name for path in RELEASES.glob("*/recorded.json"))
assert VERSIONS, f"{RELEASES} holds no release"


class Release:
    """The files that one release wrote."""

    def __init__(self, version):
        self.folder = RELEASES / version
        self.recorded = json.loads((self.folder / "recorded.json").read_text())

    def load(self, db, dump):
        return db.run((self.folder / "databases" / f"{dump}.sql").read_bytes().decode())


class Installation(Besom):
    """A copy of a release's workspace and SQLite databases, opened by today's Besom."""

    def __init__(self, release):
        self._run_ids = release.recorded["runs"]
        path = shutil.copytree(release.folder / "workspace", HOME / "workspace")
        for item in [path, *path.rglob("*")]:  # Git does not keep these modes.
            item.chmod(0o700 if item.is_dir() else 0o600)
        self.databases = {
            name: release.load(sqlite_db(name), f"{name}.left")
            for name in ("sqlite", "support", "logs", "erp", "webshop")
        }
        super().__init__(path)

    def last_run(self, task):
        return self.workspace.history.get(self._run_ids[task])

    def close(self):
        self.workspace.close()
        for db in self.databases.values():
            db.drop()


@pytest.fixture(params=VERSIONS)
def release(request):
    return Release(request.param)


@pytest.fixture
def old(release):
    with at_home():
        installation = Installation(release)
        yield installation
        installation.close()


@pytest.fixture
def restored(release, new_db):
    """Gives the exact contents that a database had before the release removed rows from it."""
    return lambda name, engine="sqlite": release.load(new_db(engine), f"{name}.restored").contents()


def shaped_like(recorded, printed):
    """Return `printed` without the keys that later versions have added."""
    if isinstance(recorded, dict) and isinstance(printed, dict):
        return {key: shaped_like(recorded[key], printed[key]) for key in recorded if key in printed}
    if isinstance(recorded, list) and isinstance(printed, list) and len(recorded) == len(printed):
        return list(map(shaped_like, recorded, printed))
    return printed


def without_cause(value):
    """A notice's `cause` is not stored. It is worded when it is shown, and may be worded better."""
    if isinstance(value, dict):
        return {key: without_cause(item) for key, item in value.items() if key != "cause"}
    return list(map(without_cause, value)) if isinstance(value, list) else value


def apply(besom, **definitions):
    besom.workspace.definitions.apply(validate(Definitions, definitions))


def stored_password(besom, task):
    export, _ = besom.workspace.task_exports.prepare_export(task, with_targets=True, encrypted=True)
    (password,) = export.passwords.values()
    return password.get_secret_value()


def test_definitions_history_people_and_notices_read_as_they_did(old, release):
    for command, printed in release.recorded["printed"].items():
        recorded = without_cause(printed)
        assert recorded, command
        assert shaped_like(recorded, old.json(*command.split())) == recorded, command


def test_a_stored_password_is_still_known(old):
    assert stored_password(old, "postgresql/orders") == TARGET_PASSWORD


def test_the_draft_and_the_pause_are_kept(old):
    processes = old.workspace.processes
    (nightly,) = [process for process in processes.overview().processes if process.has_draft]
    assert {task.definition.name: (task.has_draft, task.paused) for task in nightly.tasks} == {
        "old-events": (False, False),
        "tickets": (False, True),
        "prices": (False, False),
        "old-events-copy": (True, False),
    }
    processes.activate("nightly")
    assert counts(old.plan("nightly/old-events-copy")) == {"event": 30}


def undo_the_shop(old, engine, **options):
    undone = [
        old.undo(old.last_run(f"{engine}/{task}"), **options)
        for task in ("staged", "values", "orders")
    ]
    assert counts(undone[0], "written") == {"staged": 3}
    assert counts(undone[1], "written") == {"every_type": 6}
    assert counts(undone[2], "written", "relinked") == {
        "orders": (18, 0),
        "line": (36, 0),
        "remark": (0, 6),
    }


def test_purges_and_a_cleaner_are_undone_exactly(old, restored):
    undo_the_shop(old, "sqlite")
    assert old.databases["sqlite"].contents() == restored("sqlite")


def test_they_are_undone_exactly_into_a_database_that_has_moved(
    old, release, new_db, engine, restored
):
    # The database keeps its name: on MariaDB, an archive names its tables by their database.
    db = release.load(new_db(engine, name="shop"), f"{engine}.left")
    apply(old, targets=[{"name": engine, "url": db.url}])
    undo_the_shop(old, engine, into=engine)
    assert db.contents() == restored(engine, engine)


def test_a_half_undone_purge_is_undone_to_the_end(old, restored):
    support, run = old.databases["support"], old.last_run("nightly/tickets")
    left = support.contents()
    refused = old.undo(run, status="error")
    assert counts(refused, "skipped") == {"ticket": 1, "reply": 2}
    assert support.contents() == left

    support.run("DELETE FROM ticket WHERE title = 'a stranger'")
    old.undo(run)
    assert support.contents() == restored("support")


def test_what_the_release_put_back_is_not_put_back_again(old):
    support = old.databases["support"].run(
        "DELETE FROM ticket WHERE title = 'a stranger';"
        "DELETE FROM reply WHERE ticket_id = 1; DELETE FROM ticket WHERE id = 1"
    )
    old.undo(old.last_run("nightly/tickets"))
    assert support.ids("ticket") == list(range(2, 21))
    assert support.ids("reply") == list(range(3, 41))


def test_the_open_notice_releases_the_rows_that_it_counted_and_no_others(old, release):
    logs = old.databases["logs"].run("INSERT INTO event VALUES (41, 1)")
    run = old.release(old.workspace.notices.get(release.recorded["notice"]))
    assert (run.status, counts(run)) == ("success", {"event": 30})
    assert logs.ids("event") == list(range(31, 42))
    assert old.workspace.notices.waiting() == []


def test_the_guard_still_knows_the_rows_that_nobody_released(old):
    # Three rows of thirteen would be too few to ask about, had the notice not counted them.
    logs = old.databases["logs"].run("DELETE FROM event WHERE id BETWEEN 4 AND 30")
    run = old.run("nightly/old-events")
    assert (run.status, run.notice.rows) == ("suspended", 3)
    assert logs.counts("event") == [13]


def test_the_route_still_knows_what_it_sent(old):
    old.databases["erp"].run("DELETE FROM price WHERE id = 5")
    assert counts(old.succeed("nightly/prices"), "written", "deactivated") == {"price": (0, 1)}
    inactive = old.databases["webshop"].column("SELECT id FROM price WHERE NOT active ORDER BY id")
    assert inactive == [5, 19, 20]  # The route never sent row 100, so that stays active.


def test_what_the_route_sent_is_bound_to_its_database_by_the_next_run(old):
    old.succeed("nightly/prices")
    webshop = old.databases["webshop"].path
    shutil.copy(webshop, webshop.with_suffix(".copy")).replace(webshop)
    old.databases["erp"].run("DELETE FROM price WHERE id = 5")
    run = old.succeed("nightly/prices")
    assert run.removed == 0
    assert any("cleanup is refused" in warning for warning in run.warnings)


def test_the_route_s_deactivations_are_undone(old, restored):
    assert counts(old.undo(old.last_run("nightly/prices")), "written") == {"price": 2}
    assert old.databases["webshop"].contents() == restored("webshop")


@pytest.mark.parametrize(("kind", "password"), [("plain", None), ("encrypted", FILE_PASSWORD)])
def test_a_package_imports_its_exact_rows_and_its_links(
    besom, release, db, restored, kind, password
):
    expected = restored(db.engine, db.engine)
    apply(besom, targets=[{"name": "to", "url": db.url}])
    shutil.copy(release.folder / "packages" / f"{db.engine}.{kind}.besom", besom.file)
    besom.import_(password=password)
    assert db.contents() == expected

    db.run("DELETE FROM line WHERE order_id = 3; DELETE FROM orders WHERE id = 3")
    assert db.column("SELECT id FROM remark WHERE order_id IS NULL") == [1]


def import_task(besom, release, name):
    """Import the file, and check that its task is the one that the release exported."""
    file = release.folder / "tasks" / f"{name}.besom"
    besom.json("task", "import", file, "--process", "weekly", "--step", "tidy")
    (exported,) = [
        process["steps"][0]["tasks"][0]
        for process in release.recorded["printed"]["dump"]["processes"]
        if process["name"] == "postgresql"
    ]
    dump = besom.json("dump")
    assert dump["processes"][0]["steps"][0]["tasks"] == [exported]
    return dump


def test_an_exported_task_imports_and_runs(besom, release, new_db):
    db = release.load(new_db("sqlite"), "sqlite.restored")
    apply(besom, targets=[{"name": "postgresql", "url": db.url}])
    import_task(besom, release, "plain")
    assert counts(besom.succeed("weekly/orders")) == {"orders": 18, "line": 36}


def test_an_encrypted_task_brings_its_target_and_password(besom, release, monkeypatch):
    monkeypatch.setenv("BESOM_FILE_PASSWORD", FILE_PASSWORD)
    dump = import_task(besom, release, "encrypted")
    assert dump["targets"] == [
        {"name": "postgresql", "url": "postgresql://besom@postgresql.invalid/shop"}
    ]
    assert stored_password(besom, "weekly/orders") == TARGET_PASSWORD
