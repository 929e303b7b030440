"""An undo writes only into the database, or the schema, that its target stands for."""

import pytest

from besom.core.archive.manifest import TargetManifest
from support.besom import counts, purge

TABLES = """CREATE TABLE job (id int PRIMARY KEY, status varchar(9));
    CREATE TABLE step (id int PRIMARY KEY, job_id int NOT NULL,
        FOREIGN KEY (job_id) REFERENCES job (id) ON DELETE CASCADE);
    CREATE TABLE note (id int PRIMARY KEY, job_id int,
        FOREIGN KEY (job_id) REFERENCES job (id) ON DELETE SET NULL);"""
ROWS = """INSERT INTO job VALUES (1, 'done'), (2, 'open');
    INSERT INTO step VALUES (1, 1), (2, 2); INSERT INTO note VALUES (1, 1);"""
LEFT = """INSERT INTO job VALUES (2, 'open');
    INSERT INTO step VALUES (2, 2); INSERT INTO note VALUES (1, NULL);"""


@pytest.mark.parametrize("read_only", [False, True])
def test_only_the_copy_gets_the_rows(besom, db, new_db, read_only):
    before = db.run(TABLES + ROWS).contents()
    copy = new_db(db.engine).run(TABLES + LEFT)
    targets = [{"name": "copy", "url": copy.url}]
    run = besom.define(db, purge(), targets=targets).succeed()
    purged = db.contents()
    besom.define(db, purge(), targets=targets, read_only=read_only)

    assert counts(besom.workspace.undo.plan(run.id, "copy"), "written") == counts(run)
    besom.undo(run, into="copy")

    assert (db.contents(), copy.contents()) == (purged, before)
    besom.define(db, purge(), targets=targets).undo(run)
    assert db.contents() == before


@pytest.mark.engines("mariadb")
def test_an_archive_without_its_default_schema_goes_into_the_copy(besom, db, new_db, monkeypatch):
    before = db.run(TABLES + ROWS).contents()
    copy = new_db(db.engine).run(TABLES + LEFT)
    describe = TargetManifest.of
    with monkeypatch.context() as patch:
        patch.setattr(
            TargetManifest,
            "of",
            lambda *given: describe(*given).replace(identity=None, default_schema=None),
        )
        run = besom.define(db, purge(), targets=[{"name": "copy", "url": copy.url}]).succeed()
    besom.undo(run, into="copy")
    assert db.ids("job") == [2] and copy.contents() == before


@pytest.mark.engines("mariadb")
def test_the_triggers_of_a_copy_write_into_the_copy(besom, db, new_db):
    trail = """CREATE TABLE trail (id int);
        CREATE TRIGGER t AFTER INSERT ON job FOR EACH ROW INSERT INTO trail VALUES (new.id)"""
    db.run(TABLES + ROWS + trail)
    copy = new_db(db.engine).run(TABLES + LEFT + trail)
    targets = [{"name": "copy", "url": copy.url}]
    run = besom.define(db, purge(), targets=targets).succeed()
    besom.define(db, purge(), targets=targets, read_only=True).undo(run, into="copy")
    assert (db.ids("trail"), copy.ids("trail")) == ([], [1])


@pytest.mark.engines("mariadb")
def test_one_copy_cannot_stand_in_for_two_databases(besom, db, new_db):
    db.run(TABLES + ROWS)
    other = new_db(db.engine).run(
        f"""CREATE TABLE far (id int PRIMARY KEY, job_id int,
            FOREIGN KEY (job_id) REFERENCES {db.name}.job (id) ON DELETE CASCADE);
        INSERT INTO far VALUES (1, 1)"""
    )
    copy = new_db(db.engine).run(TABLES + LEFT)
    run = besom.define(db, purge(), targets=[{"name": "copy", "url": copy.url}]).succeed()

    (problem,) = besom.undo(run, "error", into="copy").errors

    assert other.name in problem.message and "would go elsewhere" in problem.message
    assert (db.ids("job"), copy.ids("job"), other.ids("far")) == ([2], [2], [])
    besom.undo(run, into="db")
    assert other.ids("far") == [1]


def in_schema(db, schema):
    return {"name": "copy", "url": f"{db.url}?options=-csearch_path%3D{schema}"}


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("same_database", [True, False])
def test_a_copy_in_another_schema_gets_the_rows(besom, db, new_db, same_database):
    db.run(TABLES + ROWS)
    copy = db if same_database else new_db(db.engine)
    copy.run(f"CREATE SCHEMA mine; SET search_path = mine; {TABLES} {LEFT} RESET search_path")
    run = besom.define(db, purge(), targets=[in_schema(copy, "mine")]).succeed()

    assert "rehearsal" in besom.undo(run, into="copy").warnings[0]

    assert (db.ids("job"), copy.ids("mine.job")) == ([2], [1, 2])
    assert copy.rows("SELECT * FROM mine.note") == [(1, 1)]
    besom.undo(run)
    assert db.ids("job") == [1, 2]


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("tables", ["", "CREATE TABLE mine.job (LIKE job)"])
def test_a_schema_that_lacks_a_table_does_not_fall_back_on_the_original(besom, db, tables):
    db.run(f"{TABLES} {ROWS} CREATE SCHEMA mine; {tables}")
    run = besom.define(db, purge(), targets=[in_schema(db, "mine")]).succeed()
    assert "mine" in besom.undo(run, "error", into="copy").errors[0].message
    assert db.ids("job") == [2]
