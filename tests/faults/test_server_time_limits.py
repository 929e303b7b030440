"""Runs under the time limits that a server sets for statements and for idle sessions."""

import threading
import time

import pytest

from support.besom import purge, until

pytestmark = pytest.mark.engines("postgresql", "mariadb")


@pytest.fixture
def limit(db):
    """Set a limit for the sessions that start from now on."""
    changed = []

    def set_limit(name, value):
        if db.engine == "postgresql":
            if db.column(f"SELECT current_setting('{name}', true)") == [None]:
                pytest.skip(f"this version of PostgreSQL has no {name}")
            db.run(f"ALTER DATABASE {db.name} SET {name} = {value}")
        else:
            changed.append(name)
            db.run(f"SET GLOBAL {name} = {value}")

    yield set_limit
    for name in changed:
        db.run(f"SET GLOBAL {name} = DEFAULT")


def limit_statements(db, limit, postgresql="statement_timeout"):
    """The limit is below the time for which a batch waits for a lock."""
    if db.engine == "postgresql":
        limit(postgresql, 400)
    elif db.server.mysqld:
        limit("max_execution_time", 700)
    else:
        limit("max_statement_time", 0.7)


def purge_past_a_lock(besom, db):
    """The lock is held by the test's own session, which is older than the limit."""
    release = threading.Timer(1.1, db.run, ["COMMIT"])

    def lock():
        db.run("BEGIN").run("SELECT * FROM job WHERE id = 1 FOR UPDATE")
        release.start()

    besom.define(db, purge()).when("after_checks", lock).succeed()
    release.join()
    assert db.ids("job") == [2, 4, 6]


def test_a_batch_that_times_out_on_a_lock_is_tried_again(besom, db, jobs, limit):
    jobs()
    limit_statements(db, limit)
    purge_past_a_lock(besom, db)


@pytest.mark.engines("postgresql")
def test_a_limit_on_transactions_does_not_end_the_session(besom, db, jobs, limit):
    jobs()
    limit_statements(db, limit, "transaction_timeout")
    purge_past_a_lock(besom, db)


@pytest.mark.engines("postgresql")
def test_a_batch_that_is_too_slow_is_made_smaller(besom, db, limit):
    db.run(
        f"""CREATE TABLE job AS SELECT n AS id, 'done' AS status FROM {db.numbers(9)};
        ALTER TABLE job ADD PRIMARY KEY (id);
        CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_sleep(9) FROM gone HAVING count(*) > 2; RETURN NULL; END';
        CREATE TRIGGER slow AFTER DELETE ON job REFERENCING OLD TABLE AS gone
            EXECUTE FUNCTION slow()"""
    )
    limit_statements(db, limit)
    besom.define(db, purge()).succeed()
    assert db.ids("job") == []


def test_a_statement_that_somebody_cancels_ends_the_run(besom, db, jobs, limit):
    jobs().slow_deletes("job", 5)
    if db.engine == "postgresql":
        limit("statement_timeout", 30_000)
        sleeping = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        cancelling = "SELECT pg_cancel_backend({})"
    else:
        sleeping = "SELECT id FROM information_schema.processlist WHERE state = 'User sleep'"
        cancelling = "KILL QUERY {}"
    dba = threading.Thread(
        target=lambda: db.run(cancelling.format(*until(lambda: db.column(sleeping))))
    )
    run = besom.define(db, purge()).when("after_checks", dba.start).run()
    dba.join()
    assert run.status == "error"
    assert db.counts("job") == [6]


def test_a_run_outlasts_the_limits_on_idling(besom, db, jobs, limit):
    jobs(3)
    if db.engine == "postgresql":
        limit("idle_session_timeout", 200)
        limit("idle_in_transaction_session_timeout", 200)
        seconds = 0.3
    else:
        limit("wait_timeout", 1)
        if not db.server.mysqld:
            limit("idle_transaction_timeout", 1)
        seconds = 1.1
    besom.define(db, purge(pace={"pause": f"{round(seconds * 1000)} milliseconds"}))
    besom.when("before_commit", lambda *_: time.sleep(seconds)).succeed()
    assert db.ids("job") == [2]
