"""SQLite's rowids come back with their rows, since a full-text index finds rows by them."""

from dataclasses import replace

import pytest

from besom.core.targets.sqlite.catalog import SQLiteCatalog
from support.besom import cleaner, counts, load, purge

pytestmark = pytest.mark.engines("sqlite")

JOBS = """INSERT INTO job (_rowid_, name, status)
    VALUES (3, 'apple', 'done'), (5, 'pear', 'open'), (8, 'plum', 'done'), (9, 'fig', 'done');"""
INDEX = """CREATE VIRTUAL TABLE words USING fts5(name, content='job');
    INSERT INTO words (words) VALUES ('rebuild');"""
TRIGGERS = """
    CREATE TRIGGER i AFTER INSERT ON job BEGIN
        INSERT INTO words (rowid, name) VALUES (new.rowid, new.name); END;
    CREATE TRIGGER d AFTER DELETE ON job BEGIN
        INSERT INTO words (words, rowid, name) VALUES ('delete', old.rowid, old.name); END;"""


def rowids(db, table="job"):
    return dict(db.rows(f"SELECT name, _rowid_ FROM {table}"))


def found(db, word):
    return db.column(f"SELECT name FROM words WHERE words MATCH '{word}'")


@pytest.mark.parametrize(
    "definition",
    [
        "TABLE job (name, status)",
        "TABLE job (name text PRIMARY KEY, status)",
        "TABLE job (name, status, ROWID DEFAULT 'mine')",
        "VIRTUAL TABLE job USING fts5(name, status)",
        "VIRTUAL TABLE job USING fts4(name, status)",
    ],
)
@pytest.mark.parametrize("task", [purge(), cleaner("job", undo="1 day")], ids=["purge", "cleaner"])
def test_rows_get_their_rowids_back(besom, db, definition, task):
    before = rowids(db.run(f"CREATE {definition}; {JOBS}"))
    run = besom.define(db, task).succeed()
    assert counts(besom.undo(run), "written") == counts(run)
    assert rowids(db) == before


@pytest.mark.parametrize("triggers", ["", TRIGGERS], ids=["bare", "with triggers"])
def test_a_full_text_index_finds_the_same_rows_again(besom, db, triggers):
    db.run(f"CREATE TABLE job (name, status); {JOBS} {INDEX} {triggers}")
    besom.undo(besom.define(db, purge()).succeed())
    for word in ("apple", "pear", "plum", "fig"):
        assert found(db, word) == [word]


@pytest.mark.parametrize("triggers", ["", TRIGGERS], ids=["bare", "with triggers"])
def test_only_a_row_whose_rowid_is_taken_gets_a_new_one(besom, db, triggers):
    db.run(f"CREATE TABLE job (name, status); {JOBS} {INDEX} {triggers}")
    run = besom.define(db, purge()).succeed()
    db.run("INSERT INTO job (rowid, name) VALUES (3, 'stranger')")

    warnings = besom.undo(run).warnings

    assert rowids(db) == {"stranger": 3, "pear": 5, "plum": 8, "fig": 9, "apple": 10}
    assert any("Rebuild the full-text index words" in w for w in warnings) == (not triggers)
    if triggers:
        assert found(db, "apple") == ["apple"]


def test_a_text_whose_rowid_is_taken_is_held_back(besom, db):
    db.run(f"CREATE VIRTUAL TABLE job USING fts5(name, status); {JOBS}")
    run = besom.define(db, purge()).succeed()
    db.run("INSERT INTO job (rowid, name) VALUES (8, 'stranger')")
    assert "a different row has their rowid" in besom.undo(run, "error").errors[0].message
    assert rowids(db) == {"apple": 3, "pear": 5, "stranger": 8, "fig": 9}


def test_texts_that_a_trigger_copies_come_back_once(besom, db):
    db.run(
        f"""CREATE TABLE job (name, status); CREATE VIRTUAL TABLE words USING fts5(name);
        CREATE TRIGGER i AFTER INSERT ON job BEGIN
            INSERT INTO words (rowid, name) VALUES (new.rowid, new.name); END;
        CREATE TRIGGER d AFTER DELETE ON job BEGIN DELETE FROM words WHERE rowid = old.rowid; END;
        {JOBS}"""
    )
    before = rowids(db)
    besom.undo(besom.define(db, cleaner("job", "words", undo="1 day")).succeed())
    assert rowids(db) == rowids(db, "words") == before
    assert db.counts("words") == [4]


@pytest.mark.parametrize(
    "definition", ["TABLE job (name, status)", "VIRTUAL TABLE job USING fts5(name, status)"]
)
def test_an_archive_without_rowids_still_undoes(besom, db, definition, monkeypatch):
    read_table = SQLiteCatalog._read_table

    def without_rowid(catalog, entity):
        table = read_table(catalog, entity)
        return replace(table, columns=table.columns[:2], indexes=(), hidden_rowid=None)

    db.run(f"CREATE {definition}; {JOBS}")
    with monkeypatch.context() as patch:
        patch.setattr(SQLiteCatalog, "_read_table", without_rowid)
        run = besom.define(db, purge()).succeed()
    besom.undo(run)
    assert sorted(db.column("SELECT name FROM job")) == ["apple", "fig", "pear", "plum"]


@pytest.mark.parametrize("exists", [True, False])
def test_a_package_keeps_the_rowids_of_a_full_text_table(besom, db, new_db, exists):
    definition = "CREATE VIRTUAL TABLE job USING fts5(name, status);"
    other = new_db("sqlite").run(definition if exists else "")
    besom.package(db.run(definition + JOBS), {"to": other}).export()
    besom.import_()
    assert rowids(other) == rowids(db)


def test_a_load_sends_no_rowid_unasked(besom, db):
    db.run(f"CREATE VIRTUAL TABLE job USING fts5(name, status); {JOBS}")
    db.run("CREATE TABLE plain (name, status); CREATE VIRTUAL TABLE again USING fts5(name, status)")
    steps = [load("plain", ("db", "job")), load("again", "clear", ("db", "plain"), name="u")]
    for _ in range(2):
        assert [run.status for run in besom.define(db, *steps).run_all()] == ["success"] * 2
    assert db.counts("plain", "again") == [8, 8]
