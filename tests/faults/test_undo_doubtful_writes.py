"""A load, an import, a route's overwrite and their undos, when the commit's outcome is unknown."""

import pytest

from besom.core.model.errors import InDoubt
from besom.core.targets.base.database import Database
from support.besom import counts, load, route

KEYED = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)"
KEYLESS = "CREATE TABLE t (id int, n int); INSERT INTO t VALUES (2, 2), (3, 3), (3, 3)"
SOURCE = "CREATE TABLE s (id int, n int); INSERT INTO s VALUES (2, 2), (3, 3)"


@pytest.fixture(params=[True, False], ids=["committed", "rolled-back"])
def committed(request):
    return request.param


@pytest.fixture
def lose_commit(besom, monkeypatch, committed):
    """Have the next commit end in doubt, after it has really been committed or rolled back."""
    execute = Database.execute
    armed = []

    def execute_in_doubt(database, statement):
        if statement == "COMMIT" and armed:
            armed.clear()
            execute(database, "COMMIT" if committed else "ROLLBACK")
            raise InDoubt("The connection was lost.")
        return execute(database, statement)

    monkeypatch.setattr(Database, "execute", execute_in_doubt)
    return lambda: besom.when("before_commit", lambda: armed.append(True))


@pytest.mark.parametrize(
    ("table", "inputs"), [(KEYED, ["clear"]), (KEYLESS, [])], ids=["clear", "twins"]
)
def test_a_load_and_its_undo_are_reconciled(besom, db, lose_commit, committed, table, inputs):
    before = db.run(table).run(SOURCE).contents()
    besom.define(db, load("t", *inputs, ("db", "s"), guard="none"))
    run = lose_commit().run()
    assert (run.status, run.total("written")) == ("error", 2 if committed else 0)
    assert bool(run.undo_until) == committed
    if not committed:
        run = besom.succeed()

    doubtful = lose_commit().undo(run, "error")
    assert (doubtful.deleted, besom.undo(run).deleted) == ((2, 0) if committed else (0, 2))
    assert db.contents() == before


@pytest.mark.engines("sqlite", "postgresql")
def test_an_import_into_new_tables_is_reconciled(besom, db, new_db, lose_commit, committed):
    besom.package(db.run(KEYLESS), {"to": new_db(db.engine)}).export()
    run = lose_commit().import_(status="error")
    assert run.total("written") == (3 if committed else 0)
    assert besom.undo(run).deleted == run.total("written")


@pytest.mark.engines("sqlite")
def test_no_overwrite_escapes_the_archive(besom, db, new_db, lose_commit, committed):
    price = "CREATE TABLE price (id int PRIMARY KEY, n int); INSERT INTO price VALUES (1, {})"
    shop = new_db("sqlite").run(price.format(1))
    besom.define(db.run(price.format(2)), route(), targets=[{"name": "shop", "url": shop.url}])
    run = lose_commit().run()
    if not committed:
        run = besom.succeed()
    assert counts(besom.undo(run), "written") == {"price": 1}
    assert shop.rows("SELECT * FROM price") == [(1, 1)]
