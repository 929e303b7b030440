"""A cleaner keeps an undo archive wherever it can, and says where it cannot."""

import pytest

from besom.core.display.confirmation import question
from besom.core.model.errors import Invalid, Refused
from support.besom import cleaner, counts

TWO_TABLES = """CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1), (2);
    CREATE TABLE b (id int, note text); INSERT INTO b VALUES (3, 'x'), (3, 'x')"""


def reasons(outcome):
    return {tally.entity: tally.no_undo for tally in outcome.entities if tally.no_undo}


def test_a_cleaner_can_be_undone_without_asking_for_it(besom, db):
    before = db.run(TWO_TABLES).contents()
    plan = besom.define(db, cleaner("a", "b")).plan()
    assert (plan.undo, reasons(plan)) == ("7 days", {})
    assert counts(besom.undo(besom.succeed()), "written") == {"a": 2, "b": 2}
    assert db.contents() == before


def test_truncating_opts_one_table_out_and_none_opts_all_out(besom, db):
    db.run(TWO_TABLES)
    plan = besom.define(db, cleaner({"entity": "a", "mode": "truncate"}, "b")).plan()
    assert reasons(plan) == {"a": "its mode is truncate"}
    assert "cannot be undone" in question([plan])
    assert counts(besom.undo(besom.succeed()), "written") == {"b": 2}
    assert db.counts("a", "b") == [0, 2]

    assert besom.define(db, cleaner("b", undo="none")).plan().undo is None
    assert besom.succeed().undo_until is None


def test_a_table_that_cannot_roll_back_is_emptied_without_undo_unless_one_was_asked_for(
    besom, new_db
):
    db = new_db("mariadb").run(TWO_TABLES).run("ALTER TABLE a ENGINE = MyISAM")
    assert "cannot roll back" in str(besom.define(db, cleaner("a", undo="7 days")).plan().errors[0])
    plan = besom.define(db, cleaner("a")).plan()
    assert (plan.undo, reasons(plan)) == (None, {"a": "its engine cannot roll back"})
    run = besom.succeed()
    assert db.ids("a") == []
    with pytest.raises(Refused, match="kept no undo archive of a, as its engine cannot roll back"):
        besom.workspace.undo.start(run.id)


def test_the_default_archive_asks_for_no_further_rights(besom, new_db):
    db = new_db("postgresql").run(TWO_TABLES)
    db.run("CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree)")
    db.run("INSERT INTO tree VALUES (1, NULL), (2, 1)")
    url = db.account("pw", ["SELECT, DELETE ON tree", "SELECT (id), DELETE ON b"])
    assert besom.define(url, cleaner("b", undo="1 day")).plan().errors
    run = besom.define(url, cleaner("tree", "b")).succeed()
    assert reasons(run) == {"b": "the account may not read all its columns"}
    assert db.counts("tree", "b") == [0, 0]
    assert run.undo_until


def test_only_the_last_two_archives_are_kept(besom, new_db):
    db = new_db("sqlite").run(TWO_TABLES)
    besom.define(db, cleaner("a"))
    runs = []
    for number in (7, 8, 9):
        db.run(f"INSERT INTO a VALUES ({number})")
        runs.append(besom.succeed())
    besom.succeed()  # This run deletes nothing, so it displaces no archive.
    assert [bool(besom.get(run).undo_until) for run in runs] == [False, True, True]
    assert len(list((besom.path / "archives").glob("*/manifest"))) == 2
    with pytest.raises(Refused, match="at most its last 2 archives"):
        besom.workspace.undo.start(runs[0].id)


def test_a_blank_undo_is_refused(besom, new_db):
    with pytest.raises(Invalid, match="give it a value"):
        besom.define(new_db("sqlite"), cleaner("a", undo=None))
