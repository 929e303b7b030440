"""An undo hands nothing to a stranger who has been given the id of a row that is gone."""

import pytest

from besom.core.archive.manifest import Manifest
from support.besom import cleaner, counts, load, purge

NUMBERED = {
    "sqlite": "integer PRIMARY KEY",
    "postgresql": "serial PRIMARY KEY",
    "mariadb": "int AUTO_INCREMENT PRIMARY KEY",
}


def customers(db, count, extra=""):
    """Each customer has one job that is done, and with the same id."""
    db.run(
        f"""CREATE TABLE customer (id {NUMBERED[db.engine]}, name varchar(20), email varchar(20),
            country varchar(2), status varchar(9), visits int {extra});
        CREATE TABLE job (id int PRIMARY KEY, status varchar(9), customer_id int,
            FOREIGN KEY (customer_id) REFERENCES customer (id))"""
    )
    add_customers(db, "old", count)
    return db.run("INSERT INTO job SELECT id, 'done', id FROM customer")


def add_customers(db, name, count):
    rows = ", ".join(f"('{name} {n}', '{name}{n}@x', 'de', 'active', 0)" for n in range(count))
    db.run(f"INSERT INTO customer (name, email, country, status, visits) VALUES {rows}")


def remove_customers_above(db, last):
    """SQLite needs no help to give out their ids again."""
    db.run(
        f"DELETE FROM customer WHERE id > {last}",
        postgresql=f"ALTER SEQUENCE customer_id_seq RESTART {last + 1}",
        mariadb="ALTER TABLE customer AUTO_INCREMENT = 1",
    )


@pytest.mark.parametrize("task", [purge(), cleaner("job")], ids=["purge", "cleaner"])
def test_a_stranger_with_the_parents_id_gets_nothing(besom, db, task):
    run = besom.define(customers(db, 3), task).succeed()
    remove_customers_above(db, 2)
    add_customers(db, "new", 1)
    assert db.ids("customer") == [1, 2, 3]

    assert counts(besom.workspace.undo.plan(run.id), "written", "skipped") == {"job": (2, 1)}
    (problem,) = besom.undo(run, "error").errors

    assert "belongs to another row" in problem.message and "--trust-ids" in problem.message
    assert db.ids("job") == [1, 2]
    besom.undo(run, trust_ids=True)
    assert db.ids("job") == [1, 2, 3]


def test_the_rows_that_a_load_cleared_go_to_no_stranger(besom, db):
    customers(db, 3).run("CREATE TABLE fresh AS SELECT * FROM job WHERE id = 1")
    run = besom.define(db, load("job", "clear", ("db", "fresh"), guard="none")).succeed()
    remove_customers_above(db, 2)
    add_customers(db, "new", 1)
    assert "belongs to another row" in besom.undo(run, "error").errors[0].message
    besom.undo(run, trust_ids=True)
    assert db.ids("job") == [1, 2, 3]


def test_a_table_that_was_numbered_anew_gets_nothing(besom, db):
    run = besom.define(customers(db, 100), purge(where="id between 45 and 55")).succeed()
    db.run("DELETE FROM job")
    remove_customers_above(db, 0)
    add_customers(db, "new", 60)
    assert counts(besom.undo(run, "error"), "written", "skipped") == {"job": (0, 11)}


@pytest.mark.engines("sqlite")
def test_a_reused_id_is_noticed_anywhere_in_a_table(besom, db):
    run = besom.define(customers(db, 200), purge()).succeed()
    remove_customers_above(db, 99)
    add_customers(db, "new", 1)
    besom.undo(run, "error")
    assert db.ids("job") == list(range(1, 100))


def test_parents_that_were_edited_get_their_rows(besom, db):
    run = besom.define(customers(db, 4), purge()).succeed()
    db.run(
        """UPDATE customer SET status = 'gone', visits = 7;
        UPDATE customer SET name = 'married', email = 'married@x' WHERE id = 1;
        UPDATE customer SET name = 'renamed' WHERE id = 4;
        ALTER TABLE customer ADD COLUMN phone int"""
    )
    besom.undo(run)
    assert db.ids("job") == [1, 2, 3, 4]


def test_an_anonymised_parent_is_known_by_its_time_of_creation(besom, db):
    customers(db, 1, ", created timestamp NULL").run("UPDATE customer SET created = '2020-01-02'")
    run = besom.define(db, purge()).succeed()
    db.run("UPDATE customer SET name = 'x', email = NULL, country = NULL")
    besom.undo(run)
    assert db.ids("job") == [1]


def test_columns_that_were_dropped_say_nothing(besom, db):
    run = besom.define(customers(db, 2), purge()).succeed()
    for column in ("name", "email", "country"):
        db.run(f"ALTER TABLE customer DROP COLUMN {column}")
    besom.undo(run)
    assert db.ids("job") == [1, 2]


def test_a_stranger_with_the_id_of_an_unlinked_row_is_not_linked(besom, db):
    db.run("CREATE TABLE team (id int PRIMARY KEY, status varchar(9))")
    customers(db, 2, ", team_id int, FOREIGN KEY (team_id) REFERENCES team (id) ON DELETE SET NULL")
    db.run("DELETE FROM job; INSERT INTO team VALUES (1, 'done'); UPDATE customer SET team_id = 1")
    run = besom.define(db, purge("team")).succeed()
    remove_customers_above(db, 1)
    add_customers(db, "new", 1)

    assert counts(besom.undo(run, "error"), "relinked", "skipped") == {"customer": (1, 1)}
    assert db.rows("SELECT id, team_id FROM customer ORDER BY id") == [(1, 1), (2, None)]


@pytest.mark.engines("sqlite")
def test_the_archive_has_no_value_of_a_parent(besom, db):
    besom.define(customers(db, 2), purge()).succeed()
    directory = besom.workspace.undo._directory
    (manifest,) = directory.archives.glob("*/manifest")
    (kept,) = Manifest.read(directory.archive(manifest.parent.name)).targets["db"].kept
    assert kept.ends and "old" not in kept.ends


@pytest.mark.engines("postgresql")
def test_a_purge_needs_no_right_to_read_the_parents(besom, db):
    url = customers(db, 2).account("secret", ["ALL ON job"])
    assert besom.define(url, purge()).succeed().deleted == 2
