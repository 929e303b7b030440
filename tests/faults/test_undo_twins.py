"""When a live row without a key stands for an archived one, and when it is just another row."""

import pytest

from support.besom import cleaner, counts, purge

TABLES = """CREATE TABLE job (id int PRIMARY KEY, status varchar(9));
    CREATE TABLE tag (job_id int, name varchar(9), FOREIGN KEY (job_id) REFERENCES job (id));
    INSERT INTO job VALUES (1, 'done'), (2, 'done');
    INSERT INTO tag VALUES (2, 'red'), (2, 'red')"""


def test_a_restored_twin_does_not_stand_for_the_missing_one(besom, new_db):
    db = new_db("sqlite").run(TABLES)
    before, run = db.contents(), besom.define(db, cleaner("tag", "job")).succeed()
    db.run("INSERT INTO job VALUES (1, 'new'); CREATE UNIQUE INDEX once ON tag (job_id, name)")
    besom.undo(run, "error")
    assert db.rows("SELECT * FROM tag") == [(2, "red")]
    db.run("DROP INDEX once; UPDATE job SET status = 'done'")

    undo = besom.undo_as_planned(run)

    assert db.contents() == before
    assert counts(undo, "written", "present") == {"job": (0, 2), "tag": (1, 1)}


@pytest.mark.parametrize(
    "task", [cleaner("tag", "job"), purge(related={"tag": "delete"})], ids=["cleaner", "purge"]
)
def test_children_that_came_back_with_their_parent_are_not_doubled(besom, db, task):
    db.run(TABLES).run("INSERT INTO tag VALUES (1, 'red'), (1, 'red')")
    before, run = db.contents(), besom.define(db, task).succeed()
    db.run("INSERT INTO job VALUES (1, 'done'); INSERT INTO tag VALUES (1, 'red')")

    undo = besom.undo_as_planned(run)

    assert db.contents() == before
    assert counts(undo, "written", "present") == {"job": (1, 1), "tag": (3, 1)}
