"""Undo in a database that has moved on, and the life of an archive."""

import io
import random
import shutil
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

    assert counts(undone, "written", "skipped") == {
        "job": (1, 2),
        "step": (2, 4),
        "log": (4, 8),
        "note": (0, 2),
    }
    assert any(
        "a different row has their id. The first has id = 3" in problem.message
        for problem in undone.errors
    )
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
    db.run(
        "CREATE TABLE job (id integer PRIMARY KEY ON CONFLICT REPLACE, status); INSERT INTO job VALUES (1, 'done')"
    )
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
    assert [tuple(map(str, row)) for row in db.rows("SELECT * FROM job")] == [
        ("1", "done", "7", "1.239")
    ]


@pytest.mark.engines("sqlite")
def test_rows_do_not_follow_a_target_to_another_database(besom, jobs, new_db):
    run = besom.define(db := jobs(), purge()).succeed()
    other = new_db("sqlite")
    db.connection.backup(other.connection)
    assert "No target leads to" in besom.define(other, purge()).undo(run, "error").errors[0].message
    besom.undo(run, into="db")
    assert (db.counts("job"), other.counts("job")) == ([3], [6])


def test_a_cleaner_can_keep_an_archive(besom, jobs):
    serial = {
        "sqlite": "integer PRIMARY KEY AUTOINCREMENT",
        "postgresql": "serial PRIMARY KEY",
        "mariadb": "serial",
    }
    db = jobs()
    db.run(
        f"CREATE TABLE counter (id {serial[db.engine]}, n int); INSERT INTO counter (n) VALUES (1), (2)"
    )
    besom.define(
        db, cleaner({"all": True, "mode": "truncate", "restart_identity": True}, undo="1 day")
    )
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
    assert all(
        path.stat().st_mode & 0o077 == 0 and b"secret" not in path.read_bytes() for path in files
    )
    assert besom.workspace.undo.forget(run.id)
    later = besom.define(db, purge(where="id = 2", undo="50 ms")).succeed()
    time.sleep(0.06)
    Workspace(besom.path).close()
    assert not list((besom.path / "archives").glob("*/"))
    for gone in (run, later):
        with pytest.raises(Refused, match="expired, or was erased"):
            besom.undo(gone)
    with pytest.raises(Refused, match="kept no undo archive"):
        besom.undo(besom.define(db, purge(undo="none")).succeed())


@pytest.mark.engines("sqlite")
def test_nothing_goes_if_the_archive_cannot_be_written(besom, jobs):
    besom.define(db := jobs(), purge())
    shutil.rmtree(besom.path / "archives")
    (besom.path / "archives").symlink_to("/proc")
    assert "Cannot write to" in besom.run().errors[0].message
    assert db.counts("job") == [6]


def test_no_change_to_a_row_file_goes_unseen():
    key, file = Key.generate(), io.BytesIO()
    writer = Writer(file, key)
    writer.write_part({"a": 1}, [b"1\tx\n", b"2\ty\n"])
    writer.end({"done": True})

    def read(content):
        return [
            (heading, b"".join(rows))
            for heading, rows in Reader(io.BytesIO(content), key, "f").parts()
        ]

    good = file.getvalue()
    assert read(good) == [({"a": 1}, b"1\tx\n2\ty\n")]
    for place in range(len(good)):
        for damaged in (good[:place], good[:place] + bytes([good[place] ^ 1]) + good[place + 1 :]):
            with pytest.raises(ArchiveError):
                read(damaged)
    with pytest.raises(ArchiveError, match="newer Besom"):
        read(MAGIC + b"\2" + good[len(MAGIC) + 1 :])


def test_large_values_go_and_come_back_in_good_time(besom, db):
    kind = {"sqlite": "blob", "postgresql": "bytea", "mariadb": "longblob"}[db.engine]
    db.run(f"CREATE TABLE job (id int PRIMARY KEY, status varchar(9), file {kind}, note text)")
    values = [random.Random(4).randbytes(3_000_000), b"'\n" * 4_500_000, b"\\N" * 3000, b"", None]
    for n, value in enumerate(values):
        db.insert(
            "job",
            [
                (
                    n,
                    "done",
                    b"" if n == 1 and db.engine == "mariadb" else value,
                    None if n % 2 else "",
                )
            ],
        )
    db.run(mariadb="UPDATE job SET file = repeat('\\'\\n', 4500000) WHERE id = 1")
    besom.undo(besom.define(db, purge()).succeed())
    assert db.rows("SELECT file, note FROM job ORDER BY id") == [
        (v, None if n % 2 else "") for n, v in enumerate(values)
    ]


def test_children_that_an_insert_trigger_makes_give_way_to_the_archived_ones(besom, jobs):
    make = "INSERT INTO step VALUES (2 * new.id, new.id), (1000 + new.id, new.id)"
    db = jobs().run(
        sqlite=f"CREATE TRIGGER t AFTER INSERT ON job BEGIN {make}; END",
        postgresql=f"CREATE FUNCTION t() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {make}; RETURN NULL; END';"
        " CREATE TRIGGER t AFTER INSERT ON job FOR EACH ROW EXECUTE FUNCTION t()",
        mariadb=f"CREATE TRIGGER t AFTER INSERT ON job FOR EACH ROW {make}",
    )
    assert (
        "job: an undo would fire the trigger t."
        in besom.define(db, purge()).round_trip(db)[0].warnings
    )


@pytest.mark.engines("postgresql")
def test_a_trigger_that_insists_never_costs_the_original_values(besom, db):
    db.run(
        """CREATE TABLE job (id serial PRIMARY KEY, status text, at date); INSERT INTO job VALUES (1, 'done', '2020-01-01');
        CREATE FUNCTION t() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.at = now(); RETURN new; END';
        CREATE TRIGGER t BEFORE INSERT OR UPDATE ON job FOR EACH ROW EXECUTE FUNCTION t()"""
    )
    besom.define(db, purge()).round_trip(db)
    before, run = (
        db.contents(),
        besom.define(db.account("secret-1", ["ALL ON job"]), purge()).succeed(),
    )
    assert "a trigger insists on changing at" in besom.undo(run, "error").errors[0].message
    db.run("ALTER TABLE job DISABLE TRIGGER t")
    besom.undo(run)
    assert db.contents() == before


def test_rows_wait_for_the_later_run_that_took_their_parent(besom, jobs):
    db = jobs().run(
        "CREATE TABLE note (id int PRIMARY KEY, step_id int, FOREIGN KEY (step_id) REFERENCES step (id) ON DELETE SET NULL)"
    )
    before = db.run("INSERT INTO note VALUES (1, 4)").contents()
    besom.define(
        db,
        [
            purge("step", "a", where="job_id <= 2"),
            purge("job", "b", where="id = 1"),
            purge("note", "c", where="id = 1"),
        ],
    )
    steps, job, note = besom.run_all()
    db.run("INSERT INTO job VALUES (1, 'stranger')")
    messages = " ".join(problem.message for problem in besom.undo(steps, "error").errors)
    assert f"run {job.id} has since removed their row in job" in messages
    assert f"Undo run {note.id} first" in messages
    assert db.column("SELECT id FROM step WHERE job_id <= 2 ORDER BY id") == [4, 5]
    db.run("DELETE FROM job WHERE id = 1")
    for run in (note, job, steps):
        besom.undo(run)
    assert db.contents() == before


def test_in_a_table_that_points_to_itself_one_bad_row_stays_out_alone(besom, db):
    db.run(
        "CREATE TABLE job (id int PRIMARY KEY, status varchar(9), up int, FOREIGN KEY (up) REFERENCES job (id) ON DELETE SET NULL)"
    )
    db.insert("job", [(n, "done", 20 if n == 30 else None) for n in range(1, 61)])
    run = besom.define(db, purge()).succeed()
    db.run(
        sqlite="CREATE TRIGGER t BEFORE INSERT ON job WHEN new.id = 41 BEGIN SELECT RAISE(ABORT, 'no'); END",
        **dict.fromkeys(["postgresql", "mariadb"], "ALTER TABLE job ADD CHECK (id <> 41)"),
    )
    assert "The first has id = 41" in besom.undo(run, "error").errors[0].message
    assert db.rows("SELECT count(*), max(up) FROM job") == [(59, 20)]


@pytest.mark.engines("sqlite")
def test_a_repeated_undo_leaves_what_the_application_did_since(besom, jobs):
    run = besom.define(db := jobs(), purge()).succeed()
    besom.undo(run)
    db.run("DELETE FROM log WHERE id = 4; UPDATE job SET status = 'new'")
    repeat = besom.undo(run)
    assert (repeat.total("written"), repeat.total("present"), db.counts("log")) == (0, 21, [23])
