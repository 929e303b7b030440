"""An undo's record stays true when its worker dies, or its server crashes or is copied."""

import multiprocessing
import os
import signal
from unittest import mock

import pytest

from besom.core.archive.record import Record
from besom.core.runs import local
from besom.core.selection import windows
from support.besom import purge
from support.databases import Db
from support.servers import PostgreSQLServer

MOMENTS = ["before the commit", "after the commit", "after counting"]


def undo_until_killed(besom, run, moment, **options):
    """Undo in a fork, which is killed at that moment of its first batch."""

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def undo():
        announce = Record.announce

        def announce_and_prepare_to_die(record, entry):
            announce(record, entry)
            if moment == "before the commit":
                die()
            besom.when("after_commit" if moment == "after the commit" else "after_saving", die)

        with mock.patch.object(Record, "announce", announce_and_prepare_to_die):
            besom.undo(run, **options)

    besom.workspace.close()  # No connection to the store may cross a fork.
    worker = multiprocessing.get_context("fork").Process(target=undo)
    worker.start()
    worker.join()
    assert worker.exitcode == -signal.SIGKILL


@pytest.fixture(autouse=True)
def small_batches_and_no_tidying_process(monkeypatch):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", 2)
    monkeypatch.setattr(local, "launch_tidying", lambda directory: None)


def purged(besom, db, *, keyed):
    db.run(f"CREATE TABLE job (id int {'PRIMARY KEY' if keyed else ''}, status varchar(9))")
    db.insert("job", [(n if keyed else 1, "done") for n in range(7)])
    return besom.define(db, purge()).succeed()


@pytest.mark.parametrize("moment", MOMENTS)
def test_identical_rows_without_a_key_all_come_back_once(besom, db, moment):
    run = purged(besom, db, keyed=False)
    db.run("INSERT INTO job VALUES (1, 'done')")  # The application's own row looks the same.
    undo_until_killed(besom, run, moment)
    back = db.counts("job")[0] - 1

    plan = besom.workspace.undo.plan(run.id)
    repeat = besom.undo(run)

    assert db.counts("job") == [8] and (back == 0) == (moment == "before the commit")
    for outcome in (plan, repeat):
        assert (outcome.total("written"), outcome.total("present")) == (7 - back, back)
    assert besom.workspace.history.get(run.id + 1).total("written") == back


@pytest.mark.parametrize("moment", MOMENTS[:2])
def test_the_task_s_next_run_waits_until_the_doubt_is_settled(besom, db, moment):
    run = purged(besom, db, keyed=True)
    undo_until_killed(besom, run, moment)
    back = db.ids("job")
    assert besom.succeed().deleted == len(back)
    besom.undo(run)
    assert db.ids("job") == [n for n in range(7) if n not in back]


@pytest.mark.engines("postgresql")
def test_postgresql_knows_of_a_commit_whose_rows_are_gone_again(besom, db):
    run = purged(besom, db, keyed=True)
    undo_until_killed(besom, run, "after the commit")
    back = db.ids("job")
    db.run("DELETE FROM job")
    besom.undo(run)
    assert db.ids("job") == [n for n in range(7) if n not in back]


@pytest.mark.engines("postgresql", "mariadb")
def test_a_commit_whose_answer_is_lost_is_counted_and_recorded(besom, db, new_proxy):
    proxy = new_proxy(
        db.run("CREATE TABLE job (id int, status varchar(9)); INSERT INTO job VALUES (1, 'done')")
    )
    run = besom.define(proxy.url, purge()).succeed()
    broken = besom.when("before_commit", proxy.lose_next_commit).undo(run, "error")
    assert (broken.total("written"), besom.undo(run).total("present")) == (1, 1)
    assert db.counts("job") == [1]


@pytest.fixture(scope="module")
def own_server(start_server):
    return start_server(PostgreSQLServer, "wal_writer_delay=10s")


def test_an_id_that_a_crashed_server_gives_out_again_proves_no_commit(besom, own_server):
    db = Db("postgresql", own_server)
    run = purged(besom, db, keyed=True)

    def crash_and_commit_other_work():
        own_server.stop()
        own_server.start()
        db.connection = db.connect()
        for _ in range(200):
            db.run("SELECT txid_current()")

    besom.when("before_commit", crash_and_commit_other_work).undo(run, "error")
    assert (besom.undo(run).total("written"), db.ids("job")) == (7, list(range(7)))


def test_a_rehearsal_on_a_physical_copy_does_not_count_for_its_original(besom, own_server):
    db = Db("postgresql", own_server)
    run = purged(besom, db, keyed=True)
    clone = own_server.replica()
    try:
        with clone.connect() as connection:
            connection.execute("SELECT pg_promote()")
        url = db.url.replace(f":{own_server.port}/", f":{clone.port}/")
        besom.define(db, purge(), targets=[{"name": "copy", "url": url}])
        assert besom.undo(run, into="copy").total("written") == 7
        assert (besom.undo(run).total("written"), db.counts("job")) == (7, [7])
        assert besom.undo(run, into="copy").total("present") == 7
    finally:
        clone.remove()
