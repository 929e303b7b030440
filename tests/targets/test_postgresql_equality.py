"""Keys and links compare as PostgreSQL's own do, whatever their types and collations."""

import pytest

from besom.core.selection import windows
from besom.core.targets.postgresql.database import PostgreSQL
from support.besom import cleaner, counts, purge, route
from support.postgresql import assert_purges_as, needs_version, package_all

pytestmark = pytest.mark.engines("postgresql")

TYPES = """CREATE SCHEMA "Ext"; CREATE EXTENSION citext SCHEMA "Ext";
CREATE DOMAIN address AS "Ext".citext; CREATE DOMAIN email AS address;
CREATE DOMAIN whole AS int; CREATE TYPE mood AS ENUM ('sad', 'glad');
DO $$ BEGIN IF EXISTS (SELECT FROM pg_collation WHERE collprovider = 'i') THEN
CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
END IF; END $$;"""
CITEXT = '"Ext".citext'

# These are the two types, the key that goes, another key, and two ways to write the first one.
KEYS = {
    "citext": (CITEXT, CITEXT, "ann", "bob", ["Ann", "ANN"]),
    "nested domain": ("email", CITEXT, "ann", "bob", ["Ann", "ANN"]),
    "citext to text": ("text", CITEXT, "ann", "Ann", ["ann", "ann"]),
    "text to char": ("char(5)", "text", "a", "b", ["a  ", "a"]),
    "char to varchar": ("varchar(5)", "char(5)", "a", "a ", ["a", "a"]),
    "domain to bigint": ("bigint", "whole", "1", "2", ["1", "1"]),
    "numeric to real": ("real", "numeric", "0.1", "2", ["0.1", "0.1000000001"]),
    "enum": ("mood", "mood", "sad", "glad", ["sad", "sad"]),
    "array": ("int[]", "int[]", "{1,2}", "{2}", ["{1,2}", "{1,2}"]),
    "two collations": ('text COLLATE "C"', 'text COLLATE "POSIX"', "a", "A", ["a", "a"]),
    "blind on both": ("text COLLATE blind", "text COLLATE blind", "a", "b", ["A", "a"]),
    "blind parent": ("text COLLATE blind", 'text COLLATE "C"', "a", "b", ["A", "a"]),
    "blind child": ("text", "text COLLATE blind", "a", "A", ["a", "a"]),
}


def needs_icu_for(db, column_type):
    if "blind" in column_type and not db.rows("SELECT FROM pg_collation WHERE collprovider = 'i'"):
        pytest.skip("this PostgreSQL was built without ICU")


def linked(db, name="citext", rule="CASCADE"):
    """Parent 1 has the children 1 and 2, and parent 2 has child 3."""
    parent_type, child_type, going, staying, spellings = KEYS[name]
    needs_icu_for(db, parent_type + child_type)
    if name in ("blind parent", "blind child"):
        needs_version(db, newest=17)
    return db.run(
        f"""{TYPES} CREATE TABLE p (k {parent_type} PRIMARY KEY, id int);
        CREATE TABLE c (id int PRIMARY KEY, k {child_type} REFERENCES p ON DELETE {rule});
        CREATE INDEX ON c (k); INSERT INTO p VALUES ('{going}', 1), ('{staying}', 2);
        INSERT INTO c VALUES (1, '{spellings[0]}'), (2, '{spellings[1]}'), (3, '{staying}')"""
    )


@pytest.mark.parametrize("name", KEYS)
def test_a_purge_takes_the_rows_that_the_foreign_key_takes(besom, db, name):
    besom.define(linked(db, name), purge("p", where="id = 1"))
    assert_purges_as(besom, db, "DELETE FROM p WHERE id = 1")


@pytest.mark.parametrize("name", ["citext", "text to char"])
def test_rows_in_another_spelling_are_unlinked_and_linked_again(besom, db, name):
    besom.define(linked(db, name, "SET NULL"), purge("p", where="id = 1"))
    assert_purges_as(besom, db, "DELETE FROM p WHERE id = 1")


@pytest.mark.parametrize("name", ["citext", "citext to text", "two collations", "blind parent"])
def test_rows_in_another_spelling_hold_their_roots(besom, db, name):
    besom.define(linked(db, name), purge("p", where="id > 0"), protected=["c"])
    assert counts(besom.succeed(), "deleted", "held") == {"p": (0, 2)}
    assert db.counts("p", "c") == [2, 3]


def test_a_cleaner_sees_rows_in_another_spelling(besom, db):
    linked(db).run("DELETE FROM c WHERE id = 3")
    assert "c(k)" in besom.define(db, cleaner("p")).run().errors[0].message
    assert db.counts("c") == [2]


def test_a_composite_key_takes_the_operator_of_each_column(besom, db):
    db.run(
        f"""{TYPES} CREATE TABLE p (t int, k email, id int, PRIMARY KEY (t, k));
        CREATE TABLE c (t bigint, k {CITEXT}, FOREIGN KEY (t, k) REFERENCES p ON DELETE CASCADE);
        INSERT INTO p VALUES (1, 'ann', 1), (2, 'ann', 2); INSERT INTO c VALUES (1, 'Ann'), (2, 'Ann')"""
    )
    besom.define(db, purge("p", where="id = 1"))
    assert_purges_as(besom, db, "DELETE FROM p WHERE id = 1")


@pytest.mark.parametrize("name", ["citext", "domain to bigint", "two collations", "blind on both"])
def test_children_are_found_through_their_index(besom, db, name, monkeypatch):
    plans = []
    execute = PostgreSQL.execute

    def explain_and_execute(database, statement):
        if statement.startswith('DELETE FROM ONLY "public"."c"') and database.uses_index_lookups:
            plans.append(str(database.rows(f"EXPLAIN {statement}")))
        return execute(database, statement)

    monkeypatch.setattr(PostgreSQL, "execute", explain_and_execute)
    besom.define(linked(db, name), purge("p", where="id = 1", undo="none")).succeed()
    (plan,) = plans
    assert "Index Cond" in plan and "ANY" in plan


def test_batches_of_a_key_with_its_own_order_take_each_row_once(besom, db, monkeypatch):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", 2)
    db.run(
        f"""{TYPES} CREATE TABLE p (k {CITEXT} COLLATE "C" PRIMARY KEY, id int);
        INSERT INTO p SELECT k, 1 FROM unnest('{{a,b,C,D,e,f,G,H}}'::text[]) k"""
    )
    besom.define(db, purge("p", where="id = 1"))
    assert_purges_as(besom, db, "DELETE FROM p")


def test_an_undo_sees_that_a_key_is_taken_in_another_spelling(besom, db):
    run = besom.define(linked(db), purge("p", where="id = 1")).succeed()
    db.run("INSERT INTO p VALUES ('ANN', 7)")
    messages = [error.message for error in besom.undo(run, "error").errors]
    assert any("a different row has their k" in message for message in messages)
    assert db.ids("c") == [3]


def test_a_route_finds_its_row_in_another_spelling(besom, db, new_db):
    source = new_db("sqlite").run(
        "CREATE TABLE price (k text PRIMARY KEY, n int); INSERT INTO price VALUES ('Ann', 2), ('Bob', 3)"
    )
    db.run(
        f"{TYPES} CREATE TABLE price (k email PRIMARY KEY, n int); INSERT INTO price VALUES ('ann', 1)"
    )
    besom.define(source, route(guard="none"), targets=[{"name": "shop", "url": db.url}]).succeed()
    assert db.column("SELECT n FROM price ORDER BY n") == [2, 3]
    source.run("DELETE FROM price WHERE n = 2")
    besom.succeed()
    assert db.column("SELECT n FROM price") == [3]


@pytest.mark.parametrize("name", ["citext", "blind on both"])
def test_an_export_and_its_import_keep_rows_in_another_spelling(besom, db, new_db, name):
    to = new_db("postgresql").run(TYPES)
    package_all(besom, linked(db, name), to, ("p", "id = 1")).export(custom="one")
    besom.import_()
    assert (to.ids("p"), to.ids("c")) == ([1], [1, 2])


@pytest.mark.parametrize(
    "column, index", [(CITEXT, "k text_ops"), ("text COLLATE blind", 'k COLLATE "C"')]
)
def test_a_unique_index_that_tells_more_apart_than_its_column_is_no_key(besom, db, column, index):
    needs_icu_for(db, column)
    db.run(
        f"""{TYPES} CREATE TABLE p (k {column} NOT NULL, id int UNIQUE); CREATE UNIQUE INDEX ON p ({index});
        CREATE TABLE c (id int REFERENCES p (id) ON DELETE CASCADE);
        INSERT INTO p VALUES ('a', 1), ('A', 2); INSERT INTO c VALUES (1), (2)"""
    )
    besom.define(db, purge("p", where="id = 1"))
    assert_purges_as(besom, db, "DELETE FROM p WHERE id = 1")

    db.run(f"CREATE TABLE d (k {column} CONSTRAINT odd REFERENCES p (k))")
    besom.define(db, purge("p", where="id = 1", related={"d": "keep"}))
    assert "The foreign key odd rests on a unique index" in besom.run().errors[0].message
