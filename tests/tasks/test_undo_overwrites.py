"""A route archives the rows that it overwrites for the first time."""

import pytest

from besom.core.display.confirmation import question
from support.besom import counts, route

PRICE = "CREATE TABLE price (id int PRIMARY KEY, amount int)"
ROWS = "SELECT * FROM price ORDER BY id"


@pytest.fixture
def define(besom, db, new_db):
    """The route has sent row 1. The source now also has 2 and 3, which strangers wrote in `db`."""
    source = new_db("sqlite").run(PRICE).run("INSERT INTO price VALUES (1, 10)")
    db.run("CREATE TABLE price (id int PRIMARY KEY, amount int, note varchar(9))")
    db.run("INSERT INTO price VALUES (2, 2, 'own'), (3, NULL, 'own')")

    def define(**keys):
        besom.define(source, route(**keys), targets=[{"name": "shop", "url": db.url}]).succeed()
        source.run("UPDATE price SET amount = 11; INSERT INTO price VALUES (2, 20), (3, 30)")
        return source

    return define


def test_an_undo_restores_the_rows_that_still_hold_what_the_route_wrote(besom, db, define):
    define(on_missing="keep")
    plan, run = besom.plan(), besom.succeed()
    for outcome in (plan, run):
        assert counts(outcome, "written", "overwritten") == {"price": (3, 2)}
    db.run("UPDATE price SET amount = 21 WHERE id = 2; UPDATE price SET note = 'new' WHERE id = 3")

    plan = besom.workspace.undo.plan(run.id)
    assert question([plan]) == "Put back 1 row? Only values that the route wrote are overwritten."
    undone = besom.undo(run)
    assert counts(undone, "written") == {"price": 1}
    assert "left alone" in undone.warnings[0]
    assert db.rows(ROWS) == [(1, 11, None), (2, 21, "own"), (3, None, "new")]


def test_after_an_undo_the_route_asks_before_it_overwrites_them_again(besom, db, define):
    source = define()
    besom.undo(besom.succeed())
    restored = db.rows(ROWS)
    source.run("DELETE FROM price WHERE id = 3")  # That row is no longer the route's to delete.
    suspended = besom.run()
    assert (suspended.status, suspended.notice.rows, db.rows(ROWS)) == ("suspended", 1, restored)
    assert suspended.notice.undo == "7 days"

    released = besom.release(suspended.notice)
    assert db.rows(ROWS)[1:] == [(2, 20, "own"), (3, None, "own")]
    besom.undo(released)
    assert db.rows(ROWS) == restored


@pytest.mark.engines("sqlite")
def test_one_undo_reverses_the_overwrites_and_the_cleanup_of_a_run(besom, db, define):
    source = define(guard="none")
    before = db.contents()
    source.run("DELETE FROM price WHERE id = 1")
    run = besom.succeed()
    assert counts(besom.undo(run, where="id = 2"), "written") == {"price": 1}
    assert counts(besom.undo(run), "written", "present") == {"price": (2, 1)}
    assert db.contents() == before
