"""Purging the PostgreSQL tables that inherit from the entity."""

import pytest

from besom.core.display.evidence import plan_facts, tree_grid
from besom.core.model.errors import Invalid
from besom.core.selection import windows
from support.besom import counts, purge
from support.postgresql import assert_purges_as

pytestmark = pytest.mark.engines("postgresql")


@pytest.fixture
def logs(db):
    """The weeks repeat each other's ids. The first has a key, and the second an heir of its own."""
    return db.run(
        """CREATE TABLE log (id int, age int);
        CREATE TABLE log_w1 (extra text, PRIMARY KEY (id)) INHERITS (log);
        CREATE TABLE log_w2 () INHERITS (log); CREATE TABLE log_w2a (PRIMARY KEY (id)) INHERITS (log_w2);
        CREATE TABLE note (id int PRIMARY KEY, log_id int REFERENCES log_w1 ON DELETE CASCADE);
        CREATE TABLE mark (id int PRIMARY KEY, log_id int REFERENCES log_w1 ON DELETE SET NULL);
        CREATE TABLE flag (id int PRIMARY KEY, log_id int REFERENCES log_w2a ON DELETE SET NULL);
        INSERT INTO log VALUES (9, 90); INSERT INTO log_w1 VALUES (1, 80, 'x'), (2, 1, 'y');
        INSERT INTO log_w2 VALUES (1, 2), (2, 70); INSERT INTO log_w2a VALUES (3, 60);
        INSERT INTO note VALUES (1, 1), (2, 2); INSERT INTO mark VALUES (1, 1); INSERT INTO flag VALUES (1, 3)"""
    )


def old_logs(**keys):
    return purge("log", where="age > 30", **{"inherited": True, **keys})


def test_by_default_the_plan_counts_the_rows_that_heirs_keep(besom, logs):
    besom.define(logs, old_logs(inherited=False))
    plan = assert_purges_as(besom, logs, "DELETE FROM ONLY log")
    assert "left there: 3 rows. To take them too, add 'inherited: true'." in plan.warnings[-1]


def test_heirs_lose_their_rows_along_their_own_links(besom, logs):
    plan = assert_purges_as(besom.define(logs, old_logs()), logs, "DELETE FROM log WHERE age > 30")
    assert ("Roots", "4 of 6 in log and 3 tables below it") in plan_facts(plan)
    assert [row[0] for row in tree_grid(plan).rows] == [
        *("log", "log_w1", "├ mark(log_id)", "└ note(log_id)"),
        *("log_w2", "log_w2a", "└ flag(log_id)"),
    ]
    assert not any("inherit" in warning for warning in plan.warnings)


def test_several_workers_purge_each_heir(besom, db, monkeypatch):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", 5)
    db.run("CREATE TABLE log (id int, age int)")
    for heir in ("a", "b"):
        db.run(f"CREATE TABLE {heir} (PRIMARY KEY (id)) INHERITS (log)")
        db.run(f"INSERT INTO {heir} SELECT n, 2 * n FROM {db.numbers(30)}")
    besom.define(db, old_logs(pace={"workers": 2}))
    assert_purges_as(besom, db, "DELETE FROM log WHERE age > 30")


def test_a_choice_applies_to_the_link_of_one_heir(besom, logs):
    run = besom.define(logs, old_logs(related={"note": "keep"})).succeed()
    assert (counts(run, "held"), logs.ids("log_w1")) == ({"log_w1": 1}, [1, 2])


def test_the_last_rows_are_those_of_all_tables_together(besom, logs):
    besom.define(logs, old_logs(keep_last={"count": 2, "by": "age"}))
    assert_purges_as(besom, logs, "DELETE FROM log WHERE age IN (60, 70)")


def test_the_guard_counts_all_tables_and_releases_only_what_it_counted(besom, logs):
    notice = besom.define(logs, old_logs(guard={"min_rows": 2})).run().notice
    assert (notice.rows, notice.total) == (4, 6)
    logs.run("INSERT INTO log_w2 VALUES (7, 77)")
    assert besom.release(notice).status == "success"
    assert logs.column("SELECT age FROM log ORDER BY 1") == [1, 2, 77]


def test_rows_that_an_undo_gave_back_to_an_heir_wait_for_a_release(besom, logs):
    logs.run("DELETE FROM ONLY log")
    besom.undo(besom.define(logs, old_logs(guard={"share": "90%"})).succeed())
    assert besom.run().notice.rows == 3


@pytest.mark.parametrize(
    "script, target, message",
    [
        ("", {"protected": ["log_w2a"]}, "protected"),
        ("ALTER TABLE note ADD FOREIGN KEY (id) REFERENCES log_w2a NOT VALID", {}, "change note"),
        (
            "CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER far FOREIGN DATA WRAPPER nothing;"
            " CREATE FOREIGN TABLE away () INHERITS (log_w2) SERVER far",
            {},
            "inherit from it: away",
        ),
    ],
)
def test_heirs_that_cannot_be_purged_stop_the_whole_purge(besom, logs, script, target, message):
    run = besom.define(logs.run(script), old_logs(), **target).run()
    assert message in run.errors[0].message
    assert logs.counts("ONLY log", "log_w1") == [1, 2]


def test_orphans_are_not_combined_with_heirs(besom, db):
    with pytest.raises(Invalid, match="'orphans' cannot be combined with 'inherited'"):
        besom.define(db, old_logs(orphans=["note"]))


def test_a_one_off_purge_takes_heirs(besom, logs):
    flags = ("--where", "age > 30", "--inherited", "--guard", "none", "--yes")
    done = besom.cli("purge", logs.url, "log", *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    assert logs.column("SELECT age FROM log ORDER BY 1") == [1, 2]


def test_the_monthly_payments_of_sakila(besom, db):
    db.load("sakila").run(
        """INSERT INTO payment_p2007_01 SELECT payment_id, customer_id, staff_id, rental_id, amount,
        '2007-01-15' FROM ONLY payment WHERE customer_id IN (1, 2)"""
    )
    due = db.column("SELECT count(*) FROM payment WHERE customer_id = 1")[0]
    (before,) = db.counts("payment")
    run = besom.define(db, purge("payment", where="customer_id = 1", inherited=True)).succeed()
    assert counts(run) == {"payment": due // 2, "payment_p2007_01": due // 2}
    besom.undo(run)
    assert db.counts("payment") == [before]


def test_a_release_does_not_cover_the_same_key_in_another_heir(besom, db):
    db.run(
        """CREATE TABLE log (id int PRIMARY KEY, age int);
        CREATE TABLE log_w1 () INHERITS (log); CREATE TABLE log_w2 () INHERITS (log);
        INSERT INTO log_w1 VALUES (1, 80), (2, 80); INSERT INTO log_w2 VALUES (1, 5)"""
    )
    notice = besom.define(db, old_logs(guard={"min_rows": 2})).run().notice
    db.run("UPDATE log_w2 SET age = 40")
    assert "More rows are due than the notice counted" in besom.release(notice).errors[0].message
    assert db.counts("log") == [3]
    assert besom.release(besom.run().notice).deleted == 3
