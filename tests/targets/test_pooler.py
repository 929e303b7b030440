"""Besom behind a real PgBouncer, in each of its modes."""

import threading
from contextlib import ExitStack, contextmanager

import pytest

from besom.core.model.definitions.target import Target
from besom.core.model.errors import Refused, TargetError
from besom.core.targets.connections import Connections
from support.besom import counts, purge
from support.servers import PgBouncer

pytestmark = pytest.mark.engines("postgresql")

SESSION_STATE = (
    "SELECT current_setting('row_security'), current_setting('lock_timeout'),"
    " (SELECT count(*) FROM pg_class WHERE relpersistence = 't')"
)
UNTOUCHED = ("on", "0", 0)


@pytest.fixture
def new_pooler(start_server, db):
    """Its one pool is `app`. It resets no session, so whatever Besom leaves behind shows."""

    def start(mode, size, *settings):
        pools = {"app": f"dbname={db.name} pool_size={size}"}
        settings = (f"pool_mode = {mode}", "server_reset_query =", *settings)
        return start_server(PgBouncer, db.server, pools, *settings)

    return start


@contextmanager
def opened(url):
    with Connections({"db": Target(name="db", url=url)}, lambda path: False) as connections:
        yield connections.open("db")


def states_of_backends(pooler, size):
    """Hold that many backends at once, and return what a client finds in each."""
    with ExitStack() as stack:
        clients = [stack.enter_context(pooler.connect("app")) for _ in range(size)]
        for client in clients:
            client.execute("BEGIN")
        return [client.execute(SESSION_STATE).fetchone() for client in clients]


@pytest.mark.parametrize(
    ("size", "round_robin"), [(1, 0), (2, 0), (2, 1)], ids=["one", "last used", "round robin"]
)
def test_an_idle_pool_in_transaction_mode_is_refused_untouched(
    besom, jobs, new_pooler, size, round_robin
):
    db = jobs()
    pooler = new_pooler("transaction", size, f"server_round_robin = {round_robin}")
    states_of_backends(pooler, size)
    besom.define(pooler.url("app"), purge())
    for outcome in (besom.plan(), besom.run()):
        assert "transaction or statement mode" in outcome.errors[0].message
        assert "pool_mode = session" in outcome.errors[0].message
    assert db.counts("job") == [6]
    assert states_of_backends(pooler, size) == [UNTOUCHED] * size


def test_statement_mode_is_refused(new_pooler):
    url = new_pooler("statement", 2).url("app")
    with pytest.raises(Refused, match="statement mode"), opened(url):
        pass


def test_a_busy_pool_in_transaction_mode_is_refused_every_time(new_pooler):
    pooler, done, seen = new_pooler("transaction", 3), threading.Event(), set()

    def traffic():
        with pooler.connect("app") as client:
            while not done.is_set():
                seen.add(client.execute(f"{SESSION_STATE}, pg_sleep(0.002)").fetchone()[:3])

    clients = [threading.Thread(target=traffic) for _ in range(2)]
    for client in clients:
        client.start()
    try:
        for _ in range(25):
            with pytest.raises(Refused, match="transaction"), opened(pooler.url("app")):
                pass
    finally:
        done.set()
        for client in clients:
            client.join()
    assert seen == {UNTOUCHED}


def test_session_mode_works_and_leaves_nothing_for_the_next_client(besom, jobs, new_pooler):
    db, pooler = jobs(), new_pooler("session", 4)
    run, _ = besom.define(pooler.url("app"), purge()).round_trip(db)
    assert counts(run) == {"job": 3, "step": 6, "log": 12}
    assert states_of_backends(pooler, 4) == [UNTOUCHED] * 4


def test_the_last_backend_of_a_pool_in_session_mode_is_enough(new_pooler):
    with opened(new_pooler("session", 1).url("app")) as database:
        assert database.value("SELECT current_setting('row_security')") == "off"


def test_no_transaction_runs_after_a_change_of_backend(jobs, new_pooler):
    db, pooler = jobs(), new_pooler("session", 2, "server_round_robin = 1")
    with ExitStack() as stack:

        def take_besom_s_backend():
            """Let go of the backend, as a pooler does once its mode is changed, and take it."""
            pooler.set("pool_mode = 'transaction'")
            database.value("SELECT 1")
            while True:
                client = stack.enter_context(pooler.connect("app"))
                client.execute("BEGIN")
                if client.execute(SESSION_STATE).fetchone()[0] == "off":
                    return
                client.execute("COMMIT")

        database = stack.enter_context(opened(pooler.url("app")))
        take_besom_s_backend()
        with pytest.raises(TargetError, match="another backend"), database.transaction():
            database.execute("DELETE FROM log")
    assert db.counts("log") == [24]


@pytest.mark.engines("sqlite", "postgresql", "mariadb")
def test_two_connections_never_name_a_temporary_table_alike(jobs):
    names, url = set(), jobs().url
    for _ in range(2):
        with opened(url) as database:
            table = database.catalog.table(database.catalog.entity("job"))
            names.add(database.scratch.create_staging_table(table.entity, table.columns).table)
    assert len(names) == 2
