"""The commands around purges, as scripts use them."""

import pytest

from support.besom import purge

pytestmark = pytest.mark.engines("sqlite")


def test_a_one_off_purge_is_guarded_released_undone_and_forgotten(besom, jobs):
    db = jobs(40)
    command = ("purge", db.url, "job", "--where", "status = 'done'")
    planned = besom.json(*command, "--dry-run")["runs"][0]
    assert (planned["status"], planned["notice"]["rows"], planned["entities"][0]["deleted"]) == (
        "planned",
        20,
        20,
    )
    assert "add --yes" in besom.json(*command, status=2)["error"]
    done = besom.cli(*command, "--yes")
    assert (done.returncode, "besom decide 1 release" in done.stdout) == (3, True)
    (notice,) = besom.json("notices")
    assert (
        notice.items()
        >= {"id": 1, "rows": 20, "total": 40, "first_cleanup": True, "source_shrank": False}.items()
    )
    assert "first cleanup" in besom.cli("notices", 1).stdout
    released = besom.json("decide", 1, "release", "--yes", "--reason", "agreed")["runs"][0]
    assert (released["notice"], db.counts("job")) == (None, [20])
    assert "agreed" in besom.cli("notices", "--all").stdout
    assert besom.json("undo", released["id"], "--yes")["runs"][0]["entities"][0]["written"] == 20
    assert besom.json("forget", released["id"], "--yes")["erased"]
    assert "erased" in besom.json("undo", released["id"], "--yes", status=2)["error"]


def test_a_url_brings_no_password_and_lifts_no_protection(besom, jobs):
    db, where = jobs(), ("--where", "id = 1", "--yes")
    done = besom.cli("purge", "postgresql://me:hunter2@127.0.0.1:1/x", "job", *where)
    assert (done.returncode, "holds a password" in done.stderr, "hunter2" in done.stderr) == (
        2,
        True,
        False,
    )
    besom.define(db, purge(), protected=["job"])
    assert (
        "protected"
        in besom.json("purge", db.url, "job", *where, status=1)["runs"][0]["errors"][0]["message"]
    )
    besom.define(db, purge(), read_only=True)
    assert "read-only" in besom.json("purge", db.url, "job", *where, status=2)["error"]
    assert db.counts("job") == [6]


def test_a_discard_holds_under_another_name_for_the_same_table(besom, jobs):
    db, where = jobs(40), ("--where", "status = 'done'", "--yes")
    besom.define(db, purge()).json("purge", "db", "job", *where, status=3)
    besom.workspace.notices.discard(1)
    db.run(f"INSERT INTO job SELECT n + 100, 'running' FROM {db.numbers(1000)}")
    assert (
        besom.json("purge", db.url, "main.JOB", *where, status=3)["runs"][0]["notice"]["rows"] == 20
    )
