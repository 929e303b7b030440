"""Undo in a database that has moved on, and the life of an archive."""

import io
import time

import pytest

from besom.core.archive.key import Key
from besom.core.archive.rowfile import MAGIC, ArchiveError, Reader, Writer
from besom.core.model.errors import Refused
from besom.core.workspace import Workspace
from support.besom import cleaner, counts, purge


def test_a_family_never_attaches_to_a_stranger(besom, jobs):
    db = jobs().run(
        "CREATE TABLE note (id int PRIMARY KEY, job_id int, FOREIGN KEY (job_id) REFERENCES job (id) ON DELETE SET NULL)"
    )
    before = db.run("INSERT INTO note VALUES (1, 1), (3, 3), (5, 5)").contents()
    run = besom.define(db, purge()).succeed()
    db.run("INSERT INTO job VALUES (3, 'stranger'); INSERT INTO log VALUES (20, 4)")

    undone = besom.undo(run, "error")

    assert counts(undone, "written", "skipped") == {"job": (1, 2), "step": (2, 4), "log": (4, 8), "note": (0, 2)}
    assert any("a different row has their id. The first has id = 3" in problem.message for problem in undone.errors)
    assert db.rows("SELECT * FROM note ORDER BY id") == [(1, 1), (3, None), (5, None)]
    assert db.column("SELECT id FROM step WHERE job_id IN (3, 5)") == []
    db.run("DELETE FROM job WHERE id = 3; DELETE FROM log WHERE id = 20")
    besom.undo(run)
    assert db.contents() == before


def test_a_link_that_was_set_since_is_left_alone(besom, jobs):
    db = jobs().run(
        "CREATE TABLE note (id int PRIMARY KEY, job_id int, FOREIGN KEY (job_id) REFERENCES job (id) ON DELETE SET NULL)"
    )
    run = besom.define(db.run("INSERT INTO note VALUES (1, 1), (3, 3)"), purge()).succeed()
    db.run("UPDATE note SET job_id = 2 WHERE id = 3")
    assert "left alone" in besom.undo(run).warnings[0]
    assert db.rows("SELECT * FROM note ORDER BY id") == [(1, 1), (3, 2)]


def test_a_row_that_the_target_refuses_keeps_only_its_own_family_out(besom, jobs):
    db = jobs(40)
    run = besom.define(db, purge()).succeed()
    db.run(
        sqlite="CREATE TRIGGER t BEFORE INSERT ON log WHEN new.id = 101 BEGIN SELECT RAISE(ABORT, 'no'); END",
        postgresql="ALTER TABLE log ADD CHECK (id <> 101)",
        mariadb="ALTER TABLE log ADD CHECK (id <> 101)",
    )
    assert counts(besom.undo(run, "error"), "skipped") == {"job": 1, "step": 2, "log": 4}
    assert db.ids("job") == [n for n in range(1, 41) if n != 25]


def test_a_row_whose_parent_is_gone_is_reported(besom, jobs):
    db = jobs()
    run = besom.define(db, purge("step", where="job_id <= 2")).succeed()
    db.run("DELETE FROM job WHERE id = 1")
    assert "their row in job is gone" in besom.undo(run, "error").errors[0].message
    assert db.ids("step")[:2] == [4, 5]


@pytest.mark.engines("sqlite")
def test_a_tables_own_replace_clause_overwrites_nothing(besom, db):
    db.run("CREATE TABLE job (id integer PRIMARY KEY ON CONFLICT REPLACE, status); INSERT INTO job VALUES (1, 'done')")
    run = besom.define(db, purge()).succeed()
    db.run("INSERT INTO job (status) VALUES ('new')")
    besom.undo(run, "error")
    assert db.rows("SELECT * FROM job") == [(1, "new")]


@pytest.mark.engines("postgresql", "mariadb")
def test_a_changed_table_takes_rows_only_if_they_fit(besom, db):
    db.run(
        "CREATE TABLE job (id int PRIMARY KEY, status varchar(9), price decimal(6, 3)); INSERT INTO job VALUES (1, 'done', 1.239)"
    )
    run = besom.define(db, purge()).succeed()
    db.run(
        postgresql="ALTER TABLE job ALTER price TYPE decimal(6, 2)",
        mariadb="ALTER TABLE job MODIFY price decimal(6, 2)",
    )
    assert "would alter the values" in besom.undo(run, "error").errors[0].message
    db.run("ALTER TABLE job DROP price")
    assert "no longer has the column 'price'" in besom.undo(run, "error").errors[0].message
    db.run("ALTER TABLE job ADD extra int DEFAULT 7; ALTER TABLE job ADD price decimal(9, 3)")
    besom.undo(run)
    assert [tuple(map(str, row)) for row in db.rows("SELECT * FROM job")] == [("1", "done", "7", "1.239")]


@pytest.mark.engines("sqlite")
def test_rows_do_not_follow_a_target_to_another_database(besom, jobs, new_db):
    run = besom.define(db := jobs(), purge()).succeed()
    other = new_db("sqlite")
    db.connection.backup(other.connection)
    assert "No target leads to" in besom.define(other, purge()).undo(run, "error").errors[0].message
    besom.undo(run, into="db")
    assert (db.counts("job"), other.counts("job")) == ([3], [6])


def test_a_cleaner_can_keep_an_archive(besom, jobs):
    serial = {"sqlite": "integer PRIMARY KEY AUTOINCREMENT", "postgresql": "serial PRIMARY KEY", "mariadb": "serial"}
    db = jobs()
    db.run(f"CREATE TABLE counter (id {serial[db.engine]}, n int); INSERT INTO counter (n) VALUES (1), (2)")
    besom.define(db, cleaner({"all": True, "mode": "truncate", "restart_identity": True}, undo="1 day"))
    assert not any(besom.round_trip(db)[1].values())
    assert db.run("INSERT INTO counter (n) VALUES (3)").ids("counter") == [1, 2, 3]


@pytest.mark.engines("postgresql", "mariadb")
def test_all_of_sakila_comes_back(besom, db):
    besom.define(db.load("sakila"), cleaner({"all": True}, undo="1 day"))
    before, run = db.contents(), besom.succeed()
    besom.undo(run)
    assert db.contents() == before


@pytest.mark.engines("sqlite")
def test_an_archive_is_private_unreadable_and_goes_when_it_is_forgotten_or_expires(besom, jobs):
    db = jobs().run("UPDATE job SET status = 'done-secret' WHERE id < 3")
    run = besom.define(db, purge(where="id = 1")).succeed()
    files = list((besom.path / "archives").glob("*/*"))
    assert files
    assert all(path.stat().st_mode & 0o077 == 0 and b"secret" not in path.read_bytes() for path in files)
    assert besom.workspace.undo.forget(run.id)
    later = besom.define(db, purge(where="id = 2", undo="50 ms")).succeed()
    time.sleep(0.06)
    Workspace(besom.path).close()
    assert not list((besom.path / "archives").iterdir())
    for gone in (run, later):
        with pytest.raises(Refused, match="expired, or was erased"):
            besom.undo(gone)
    with pytest.raises(Refused, match="kept no undo archive"):
        besom.undo(besom.define(db, purge(undo="none")).succeed())


@pytest.mark.engines("sqlite")
def test_nothing_goes_if_the_archive_cannot_be_written(besom, jobs):
    besom.define(db := jobs(), purge())
    (besom.path / "archives").rmdir()
    (besom.path / "archives").symlink_to("/proc")
    assert "Cannot write to" in besom.run().errors[0].message
    assert db.counts("job") == [6]


def test_no_change_to_a_row_file_goes_unseen():
    key, file = Key.generate(), io.BytesIO()
    writer = Writer(file, key)
    writer.part({"a": 1}, [b"1\tx\n", b"2\ty\n"])
    writer.end({"done": True})

    def read(content):
        return [(heading, b"".join(rows)) for heading, rows in Reader(io.BytesIO(content), key, "f").parts()]

    good = file.getvalue()
    assert read(good) == [({"a": 1}, b"1\tx\n2\ty\n")]
    for place in range(len(good)):
        for damaged in (good[:place], good[:place] + bytes([good[place] ^ 1]) + good[place + 1 :]):
            with pytest.raises(ArchiveError):
                read(damaged)
    with pytest.raises(ArchiveError, match="newer Besom"):
        read(MAGIC + b"\2" + good[len(MAGIC) + 1 :])
