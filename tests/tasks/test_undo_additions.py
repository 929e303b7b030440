"""Undoing a load or an import: what it wrote goes, and what it cleared comes back."""

import pytest

from besom.core.display.confirmation import question
from besom.core.display.outcomes import headline
from besom.core.model.errors import Refused
from besom.core.tasks.load import archiving as load_archiving
from besom.core.tasks.package import archiving as import_archiving
from support.besom import counts, load

TABLES = """CREATE TABLE t (id int PRIMARY KEY, note varchar(20));
    INSERT INTO t VALUES (1, 'old'), (9, 'old');
    CREATE TABLE s (id int PRIMARY KEY, note varchar(20));
    INSERT INTO s VALUES (2, 'a'), (3, 'b')"""
REPLACE = load("t", "clear", ("db", "s"), guard="none")
APPEND = load("t", ("db", "s"))


@pytest.fixture(params=["copy", "checksum"])
def evidence(request, monkeypatch):
    """A table that was empty gets a checksum only for many rows. Here any number is many."""
    if request.param == "checksum":
        for module in (load_archiving, import_archiving):
            monkeypatch.setattr(module, "MOST_ROWS_COPIED", 0)


def refusal(besom, db, run):
    """Return why an undo is refused. Its plan has to foresee that, and nothing may change."""
    before = db.contents()
    (problem,) = besom.workspace.undo.plan(run.id).errors
    assert [error.message for error in besom.undo(run, "error").errors] == [problem.message]
    assert db.contents() == before
    return problem.message


def test_a_replaced_table_gets_its_old_rows_back_once(besom, db, evidence):
    before = db.run(TABLES).contents()
    run = besom.define(db, REPLACE).succeed()
    db.run("UPDATE t SET note = 'edited' WHERE id = 3")
    assert "have changed since" in refusal(besom, db, run)
    db.run("UPDATE t SET note = 'b' WHERE id = 3; INSERT INTO t VALUES (9, 'new')")
    assert "a newer row has its id" in refusal(besom, db, run)
    db.run("UPDATE t SET id = 10 WHERE id = 9")

    plan = besom.workspace.undo.plan(run.id)
    assert question([plan]).startswith("Remove 2 rows of run 1, and put back 2 old rows?")
    undone = besom.undo(run)
    assert headline(undone) == "2 rows of run 1 removed, 2 old rows put back"
    db.run("DELETE FROM t WHERE id = 10")
    assert db.contents() == before

    db.run("DELETE FROM t")
    assert counts(besom.undo(run), "written", "deleted") == {}
    assert db.ids("t") == []


def test_emptying_the_table_lets_the_old_rows_return_despite_changes(besom, new_db):
    db = new_db("sqlite").run(TABLES)
    run = besom.define(db, REPLACE).succeed()
    db.run("DELETE FROM t")
    assert counts(besom.undo(run), "written", "deleted") == {"t": (2, 0)}
    assert db.ids("t") == [1, 9]


def test_loads_are_undone_last_first_and_in_each_database_once(besom, new_db):
    db, copy = new_db("sqlite").run(TABLES), new_db("sqlite")
    before = db.contents()
    besom.define(db, REPLACE, targets=[{"name": "copy", "url": copy.url}])
    first = besom.succeed()
    db.connection.backup(copy.connection)
    db.run("UPDATE s SET note = 'next'")
    second = besom.succeed()
    besom.undo(first, into="copy")
    assert copy.contents() == before
    assert "undo that first" in refusal(besom, db, first)
    besom.undo(second)
    besom.undo(first)
    assert db.contents()["t"] == before["t"]


def test_a_rehearsal_on_the_same_server_leaves_the_original_alone(besom, new_db):
    db, copy = new_db("mariadb").run(TABLES), new_db("mariadb").run(TABLES)
    run = besom.define(db, APPEND, targets=[{"name": "copy", "url": copy.url}]).succeed()
    copy.run("INSERT INTO t SELECT * FROM s")
    besom.undo(run, into="copy")
    assert (db.ids("t"), copy.ids("t")) == ([1, 2, 3, 9], [1, 9])


def test_appended_rows_stay_while_other_rows_point_to_them(besom, db):
    db.run(TABLES).run(
        "CREATE TABLE c (t_id int, FOREIGN KEY (t_id) REFERENCES t (id) ON DELETE CASCADE)"
    )
    db.run("INSERT INTO c VALUES (1)")
    before = db.contents()
    run = besom.define(db, APPEND).succeed()
    db.run("INSERT INTO c VALUES (2)")
    assert "have come to point to" in refusal(besom, db, run)
    db.run("DELETE FROM c WHERE t_id = 2")
    assert counts(besom.undo(run)) == {"t": 2}
    assert db.contents() == before


@pytest.mark.parametrize(
    "columns",
    [
        "note varchar(20)",
        "note varchar(20), state int DEFAULT 5",
        "id {numbered} PRIMARY KEY, note varchar(20)",
    ],
)
def test_appended_rows_are_told_from_identical_older_ones(besom, db, columns):
    numbered = {"sqlite": "integer", "postgresql": "serial", "mariadb": "int AUTO_INCREMENT"}
    db.run(f"CREATE TABLE t ({columns.format(numbered=numbered[db.engine])})")
    db.run("CREATE TABLE s (note varchar(20)); INSERT INTO s VALUES ('a'), ('a'), (NULL), ('b')")
    db.run("INSERT INTO t (note) VALUES ('a'), (NULL), ('c')")
    before = db.contents()
    run = besom.define(db, APPEND).succeed()
    assert counts(besom.undo(run)) == {"t": 4}
    assert counts(besom.undo(run)) == {}
    assert db.contents() == before


def test_a_change_to_a_column_that_a_default_filled_is_noticed(besom, db, evidence):
    db.run(TABLES).run("DELETE FROM t; ALTER TABLE t ADD state int DEFAULT 5")
    run = besom.define(db, APPEND).succeed()
    db.run("UPDATE t SET state = 6 WHERE id = 2")
    assert "have changed since" in refusal(besom, db, run)
    db.run("UPDATE t SET state = 5")
    assert counts(besom.undo(run)) == {"t": 2}


def test_a_large_load_into_an_empty_table_keeps_no_undo_unless_it_insists(
    besom, new_db, tmp_path, monkeypatch
):
    monkeypatch.setattr(load_archiving, "MOST_ROWS_COPIED", 0)
    monkeypatch.setattr(load_archiving, "MOST_ROWS_READ_UNASKED", 1)
    db = new_db("postgresql").run(TABLES).run("DELETE FROM t")
    (tmp_path / "drop").mkdir()
    (tmp_path / "drop" / "in.csv").write_text("id,note\n1,a\n2,b\n")
    targets = [{"name": "drop", "url": f"csv:///{tmp_path}/drop"}]

    assert besom.define(db, APPEND).plan().undo is None
    besom.undo(
        besom.define(db, load("t", ("drop", "in.csv"), undo="1 day"), targets=targets).succeed()
    )
    assert besom.define(db, load("t", ("drop", "in.csv")), targets=targets).plan().undo is None
    run = besom.succeed()
    with pytest.raises(Refused, match="only fills an empty table"):
        besom.workspace.undo.start(run.id)


def test_large_objects_are_cleared_without_undo_unless_the_load_insists(besom, new_db):
    db = new_db("postgresql").run(TABLES).run("CREATE EXTENSION lo; ALTER TABLE t ADD body oid")
    db.run("UPDATE t SET body = lo_from_bytea(0, 'x')")
    db.run(
        "CREATE TRIGGER manage BEFORE UPDATE OR DELETE ON t"
        " FOR EACH ROW EXECUTE FUNCTION lo_manage(body)"
    )
    task = load("t", "clear")
    assert "large objects" in str(besom.define(db, task | {"undo": "1 day"}).plan().errors[0])
    assert "large objects" in besom.define(db, task).succeed().entities[0].no_undo


FAMILY = """CREATE TABLE p (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES p (id));
    CREATE TABLE c (p_id int, note varchar(9), FOREIGN KEY (p_id) REFERENCES p (id))"""
FAMILY_ROWS = "INSERT INTO p VALUES (1, NULL), (2, 1); INSERT INTO c VALUES (2, 'x'), (2, 'x')"


def test_an_import_into_new_tables_is_undone_and_the_tables_stay(besom, db, new_db, evidence):
    to = new_db(db.engine)
    besom.package(db.run(FAMILY).run(FAMILY_ROWS), {"to": to}).export()
    run = besom.import_()
    to.run("INSERT INTO p VALUES (3, 2)")
    assert "have come to point to" in refusal(besom, to, run)
    to.run("UPDATE p SET up = NULL WHERE id = 3")
    undone = besom.undo(run)
    assert (counts(undone), to.ids("p"), to.counts("c")) == ({"p": 2, "c": 2}, [3], [0])
    assert "created stay" in undone.warnings[0]


def test_a_large_import_into_new_tables_has_an_undo_only_if_it_reads_nothing_back(
    besom, new_db, monkeypatch
):
    monkeypatch.setattr(import_archiving, "MOST_NEW_ROWS_READ_BACK", 1)
    targets = {"same": new_db("sqlite"), "other": new_db("postgresql")}
    besom.package(new_db("sqlite").run(FAMILY).run(FAMILY_ROWS), targets).export()
    assert besom.import_("same", preview=True).undo_until
    run = besom.import_("other", preview=True)
    assert (run.undo_until, "only fills new tables" in run.warnings[-1]) == (None, True)


def test_the_undo_of_an_import_leaves_the_rows_that_were_there(besom, db, new_db, evidence):
    source = new_db("sqlite").run(FAMILY).run(FAMILY_ROWS)
    db.run(FAMILY).run("INSERT INTO p VALUES (1, NULL)")
    before = db.contents()
    besom.package(source, {"to": db}).export()
    assert counts(besom.undo(besom.import_())) == {"p": 1, "c": 2}
    assert db.contents() == before
