"""Short sequences of purges, writes, kills and undos in which an undo could go wrong."""

import pytest

from besom.core.runs import local
from besom.core.selection import windows
from support.besom import cleaner, counts, purge
from support.deaths import Death

JOBS = """CREATE TABLE job (id int PRIMARY KEY, status varchar(9));
    INSERT INTO job VALUES (1, 'done'), (2, 'done')"""
TO_JOB = "FOREIGN KEY (job_id) REFERENCES job (id)"


@pytest.fixture(autouse=True)
def no_tidying_process(monkeypatch):
    monkeypatch.setattr(local, "launch_tidying", lambda directory: None)


@pytest.mark.parametrize("key", ["", "PRIMARY KEY (job_id, name),"], ids=["keyless", "keyed"])
def test_a_stranger_s_child_does_not_stand_for_the_archived_one(besom, db, key):
    db.run(JOBS).run(f"CREATE TABLE tag (job_id int NOT NULL, name varchar(9), {key} {TO_JOB})")
    db.run("INSERT INTO tag VALUES (1, 'red')")
    before, run = db.contents(), besom.define(db, purge()).succeed()
    db.run("INSERT INTO job VALUES (1, 'new'), (2, 'done'); INSERT INTO tag VALUES (1, 'red')")

    refused = besom.undo_as_planned(run, "error")
    db.run("DELETE FROM tag; DELETE FROM job WHERE id = 1")
    besom.undo_as_planned(run)

    assert db.contents() == before
    assert counts(refused, "present", "skipped") == {"job": (1, 1), "tag": (0, 1)}


def test_a_link_waits_for_a_parent_that_a_later_run_removed_again(besom, db):
    db.run(JOBS).run(
        f"""CREATE TABLE note (id int PRIMARY KEY, job_id int, {TO_JOB} ON DELETE SET NULL);
        INSERT INTO note VALUES (1, 1)"""
    )
    before, first = db.contents(), besom.define(db, purge()).succeed()
    of_notes = besom.define(db, purge("note", where="id = 1")).succeed()
    besom.undo(first, "error")  # The jobs come back, and the link waits for its note.
    last = besom.define(db, purge()).succeed()
    besom.undo(of_notes)
    db.run("INSERT INTO job VALUES (1, 'new')")

    refused = besom.undo_as_planned(first, "error")

    assert db.rows("SELECT * FROM note") == [(1, None)]
    assert f"run {last.id} has since removed their row in job" in refused.errors[0].message
    db.run("DELETE FROM job")
    besom.undo(last)
    besom.undo_as_planned(first)
    assert db.contents() == before


def test_a_dry_run_does_not_count_a_batch_that_a_killed_purge_rolled_back(besom, db, monkeypatch):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", 1)
    with Death("before the commit", commit=2).awaiting(undo=False):
        run = besom.define(db.run(JOBS), purge()).run()

    plan = besom.workspace.undo.plan(run.id)

    for outcome in (plan, besom.undo(run)):
        assert counts(outcome, "written", "present") == {"job": (1, 0)}


@pytest.mark.parametrize(
    ("moment", "change", "ids"),
    [
        ("before the commit", "INSERT INTO job VALUES (1, 'done')", [1, 2, 3]),
        ("after the commit", "DELETE FROM job WHERE id = 1", [2, 3]),
        ("after the commit", "UPDATE job SET status = 'new' WHERE id < 3", [1, 2, 3]),
    ],
)
def test_a_write_before_recovery_does_not_decide_an_undo_s_doubt(besom, db, moment, change, ids):
    db.run(JOBS).run("INSERT INTO job VALUES (3, 'done')")
    run = besom.define(db, cleaner("job")).succeed()  # It makes a single batch.
    with Death(moment, commit=1).awaiting(undo=True):
        besom.undo(run, "error")
    db.run(change)
    besom.undo_as_planned(run)
    assert db.ids("job") == ids
