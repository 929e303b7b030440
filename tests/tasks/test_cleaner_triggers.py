"""What a cleaner's deletions can set off must not reach what is protected or spared."""

import pytest

from support.besom import cleaner


def wiping(db, table, victim, event="DELETE"):
    return db.run(
        sqlite=f"CREATE TRIGGER wipe AFTER {event} ON {table} BEGIN DELETE FROM {victim}; END",
        postgresql=f"CREATE FUNCTION wipe() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM {victim}; RETURN NULL; END';"
        f" CREATE TRIGGER wipe AFTER {event} ON {table} FOR EACH ROW EXECUTE FUNCTION wipe()",
        mariadb=f"CREATE TRIGGER wipe AFTER {event} ON {table} FOR EACH ROW DELETE FROM {victim}",
    )


@pytest.fixture
def ledger(db):
    return db.run(
        """CREATE TABLE t (id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES t (id), CHECK (id = 1 OR boss IS NOT NULL));
        CREATE TABLE mid (id int PRIMARY KEY); CREATE TABLE ledger (id int, FOREIGN KEY (id) REFERENCES mid (id) ON DELETE CASCADE);
        INSERT INTO t VALUES (1, NULL), (2, 1); INSERT INTO mid VALUES (1); INSERT INTO ledger VALUES (1)"""
    )


def test_a_triggers_write_is_followed_through_links(besom, ledger, engine):
    row = {"entity": "t", "mode": "truncate" if engine == "sqlite" else "delete"}
    run = besom.define(wiping(ledger, "t", "mid"), cleaner(row), protected=["ledger"]).run()
    assert "changes ledger, which is protected" in run.errors[0].message
    run = besom.define(ledger, cleaner({"all": True, "except": ["ledger", "mid"]})).run()
    assert "which 'except' spares" in run.errors[0].message
    assert ledger.counts("t", "ledger") == [2, 1]


def test_a_cycle_goes_without_an_update_that_a_trigger_or_a_check_would_see(besom, ledger):
    besom.define(
        wiping(ledger, "t", "ledger", "UPDATE"), cleaner("t"), protected=["ledger"]
    ).succeed()
    assert ledger.counts("t", "ledger") == [0, 1]


@pytest.mark.engines("mariadb")
def test_a_trigger_that_cannot_be_read_is_not_taken_for_harmless(besom, ledger):
    url = wiping(ledger, "t", "ledger").account("secret-1", [f"SELECT, DELETE ON {ledger.name}.*"])
    assert (
        "TRIGGER right"
        in besom.define(url, cleaner("t"), protected=["ledger"]).run().errors[0].message
    )


@pytest.mark.engines("mariadb")
def test_a_protection_in_a_database_out_of_sight_blocks_nothing(besom, ledger, new_db):
    other = new_db("mariadb").run("CREATE TABLE x (id int)")
    url = other.account("secret-1", [f"ALL ON {other.name}.*"])
    run = besom.define(
        url,
        cleaner({"all": True}),
        targets=[{"name": "far", "url": ledger.url, "protected": ["ledger"]}],
    ).succeed()
    assert not run.warnings


@pytest.mark.engines("mariadb")
def test_truncating_keeps_the_counter_as_it_is_then(besom, db):
    db.run("CREATE TABLE t (id serial); INSERT INTO t VALUES (1), (2)")
    besom.when("after_checks", lambda: db.run("INSERT INTO t VALUES (5)"))
    besom.define(db, cleaner({"entity": "t", "mode": "truncate"})).succeed()
    assert db.run("INSERT INTO t VALUES ()").ids("t") == [6]


@pytest.mark.engines("postgresql")
def test_a_named_row_says_how_an_entity_of_all_goes(besom, db):
    db.run("CREATE TABLE t (id serial)")
    plan = besom.define(
        db, cleaner({"all": True}, {"entity": "t", "mode": "truncate", "restart_identity": True})
    ).plan()
    assert [statement.split()[0] for statement in plan.sql] == ["TRUNCATE", "ALTER"]
