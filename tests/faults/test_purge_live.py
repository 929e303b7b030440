"""A purge beside a running application, under a signal, and at a set pace."""

import multiprocessing
import os
import random
import signal
import threading
import time
from itertools import pairwise

import pytest

from besom.core.selection import windows
from besom.core.writes import pace
from support.besom import counts, purge, until


@pytest.mark.parametrize(
    "change", ["UPDATE job SET status = 'running' WHERE id = 1", "INSERT INTO log VALUES (999, 2)"]
)
def test_a_change_that_commits_while_the_batch_waits_is_seen(besom, jobs, change):
    db = jobs()
    other = db.connect().cursor()

    def begin():
        other.execute("BEGIN")
        other.execute(change)
        threading.Timer(0.3, other.execute, ["COMMIT"]).start()

    besom.when("after_checks", begin)
    run = besom.define(db, purge()).succeed()
    assert (1 in db.ids("job")) == change.startswith("UPDATE")
    besom.undo(run)
    assert db.counts("log") == [24 + change.startswith("INSERT")]


def test_with_an_application_writing_every_child_is_archived_or_kept(besom, jobs):
    db, stop, written, revived = jobs(3000), threading.Event(), [], []

    def application():
        cursor, rng = db.connect().cursor(), random.Random(1)
        while not stop.wait(0.002):
            cursor.execute("SELECT min(id) FROM job WHERE status = 'done'")
            near = (cursor.fetchall()[0][0] or 1) + 2 * rng.randrange(40)
            try:
                cursor.execute(f"INSERT INTO log VALUES ({10**6 + len(written)}, {2 * near})")
                written.append(near)
                cursor.execute(
                    f"UPDATE job SET status = 'running' WHERE id = {near} AND id % 5 = 0"
                )
                revived.extend([near] * cursor.rowcount)
            except Exception as error:
                assert any(word in str(error).lower() for word in ("foreign key", "deadlock"))

    thread = threading.Thread(target=application)
    thread.start()
    run = besom.wait(besom.define(db, purge(pace={"pause": "20 ms"})).start())
    stop.set()
    thread.join()
    assert run.status == "success", run.errors
    assert revived
    assert set(revived) <= set(db.ids("job"))
    besom.undo(run)
    assert db.counts("job", "log") == [3000, 12000 + len(written)]


def test_killed_at_random_points_then_finished_then_undone(besom, jobs):
    db, rng = jobs(12_000), random.Random(2)
    db.run(
        "CREATE TABLE tag (job_id int NOT NULL, FOREIGN KEY (job_id) REFERENCES job (id)); CREATE INDEX tag_job ON tag (job_id)"
    )
    before, runs = db.run("INSERT INTO tag SELECT job_id FROM step").contents(), []
    besom.define(db, purge())
    for _ in range(3):
        runs.append(run := besom.start())
        pid = besom.worker_pid(run)
        until(
            lambda run=run: (
                list((besom.path / "archives").glob("*/0*")) and besom.get(run).started_at
            )
        )
        seen = len(list((besom.path / "archives").glob("*/0*")))
        until(
            lambda seen=seen, run=run: (
                len(list((besom.path / "archives").glob("*/0*"))) > seen
                or not besom.get(run).status.active
            )
        )
        time.sleep(rng.random() * 0.02)
        if besom.get(run).status.active:
            os.kill(pid, signal.SIGKILL)
        besom.wait(run)
        jobs_left, *others = db.counts("job", "step", "log", "tag")
        assert others == [2 * jobs_left, 4 * jobs_left, 2 * jobs_left]
    runs.append(besom.succeed())
    assert besom.get(runs[0]).status == "error"
    assert sum(counts(besom.get(run)).get("job", 0) for run in runs) == 6000
    for run in runs:
        besom.undo(run)
    assert db.contents() == before


def run_until_killed(besom, moment):
    """Run the process in a fork, which is killed at that moment of its first batch."""

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def run():
        if moment == "before the commit":
            besom.when("before_commit", lambda: besom.when("after_saving", die))
        elif moment == "after the commit":
            besom.when("after_commit", die)
        else:
            besom.when("after_commit", lambda: besom.when("after_saving", die))
        besom.run()

    besom.workspace.close()  # No connection to the store may cross a fork.
    worker = multiprocessing.get_context("fork").Process(target=run)
    worker.start()
    worker.join()
    assert worker.exitcode == -signal.SIGKILL


@pytest.mark.parametrize("moment", ["before the commit", "after the commit", "after counting"])
@pytest.mark.parametrize("keyed", [True, False])
def test_an_unmarked_batch_is_settled_against_the_target(besom, db, monkeypatch, moment, keyed):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", 2)
    db.run(f"CREATE TABLE job (id int {'PRIMARY KEY' * keyed}, status varchar(9))")
    db.insert("job", [(n if keyed else 1, "done") for n in range(5)])
    before = db.contents()
    run_until_killed(besom.define(db, purge()), moment)
    second, first = besom.succeed(), besom.workspace.history.get(1)
    assert first.deleted + second.deleted == 5
    assert (first.deleted == 0) == (moment == "before the commit")
    besom.undo(first)
    besom.undo(second)
    assert db.contents() == before


@pytest.mark.engines("postgresql")
def test_a_commit_in_doubt_is_settled_before_the_run_ends(besom, jobs, new_proxy):
    proxy = new_proxy(jobs())
    run = besom.define(proxy.url, purge()).when("before_commit", proxy.lose_next_commit).run()
    assert (run.status, run.deleted) == ("error", 7)
    assert besom.undo(run).total("written") == 7


@pytest.mark.engines("sqlite", "postgresql")
def test_a_temporary_index_is_dropped_after_a_crash(besom, jobs):
    db = jobs().run("DROP INDEX step_job")
    structure = db.structure()
    run = besom.define(db, purge(temporary_indexes=True, pace={"pause": "1 minute"})).start()
    until(lambda: besom.get(run).deleted)
    assert db.structure() != structure
    os.kill(besom.worker_pid(run), signal.SIGKILL)
    besom.wait(run)
    until(lambda: db.structure() == structure)


@pytest.mark.parametrize(
    "ddl",
    [
        "ALTER TABLE log ADD extra int DEFAULT 1",
        "CREATE TABLE late (job_id int, FOREIGN KEY (job_id) REFERENCES job (id) ON DELETE CASCADE)",
    ],
)
def test_a_change_of_structure_ends_the_run(besom, jobs, ddl):
    db = jobs()
    besom.when("after_commit", lambda: db.run(ddl))
    run = besom.define(db, purge()).run()
    assert "changed during the run" in run.errors[0].message
    assert db.counts("job") == [5]


@pytest.mark.engines("sqlite")
def test_a_flood_of_new_matches_does_not_pass_the_guard(besom, jobs):
    db = jobs(200).run("UPDATE job SET status = 'running' WHERE id > 6")
    besom.when("after_commit", lambda: db.run("UPDATE job SET status = 'done'"))
    besom.define(db, purge(guard={}, related={"step": "delete"}))
    assert "More rows have come to match" in besom.succeed().warnings[0]
    assert db.counts("job")[0] >= 187
    assert besom.run().status == "suspended"


def test_a_lock_is_waited_for_and_then_reported(besom, jobs):
    db = jobs()
    other = db.connect().cursor()
    other.execute("BEGIN")
    other.execute("UPDATE job SET status = 'done' WHERE id = 1")
    besom.define(db, purge(), lock_timeout="100 ms")
    assert "It was tried again for" in besom.run().errors[0].message
    threading.Timer(1.3, other.execute, ["COMMIT"]).start()
    assert besom.define(db, purge(), lock_timeout="1 second").succeed().deleted == 21


@pytest.mark.engines("sqlite")
def test_max_runtime_ends_it_cleanly_and_a_stop_ends_a_pause(besom, jobs):
    db = jobs(40)
    run = besom.define(db, purge(pace={"pause": "1 hour", "max_runtime": "1 second"})).succeed()
    assert (counts(run)["job"], "max_runtime" in run.warnings[0]) == (1, True)
    run = besom.define(db, purge(pace={"pause": "1 hour"})).start()
    until(lambda: besom.get(run).deleted)
    besom.workspace.runs.stop([run.id])
    assert (besom.wait(run).status, db.counts("job")) == ("stopped", [38])


@pytest.mark.engines("postgresql", "mariadb")
def test_several_workers_share_the_windows(besom, jobs, monkeypatch):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", 50)
    db = jobs(1000)
    assert besom.define(db, purge(pace={"workers": 3})).round_trip(db)[0].deleted == 3500


@pytest.mark.engines("sqlite")
def test_a_batch_is_sized_by_all_its_rows(besom, jobs, monkeypatch):
    db = jobs(2000)
    db.run(f"INSERT INTO log SELECT 10000 + n, 2 * (1801 + 2 * (n % 50)) FROM {db.numbers(50_000)}")
    monkeypatch.setattr(pace, "MOST_BATCH_ROWS", 2000)
    rows_left = []

    def count_rows():
        rows_left.append(sum(db.counts("job", "step", "log")))

    count_rows()
    run = besom.define(db, purge()).whenever("after_commit", count_rows).succeed()
    sizes = [before - after for before, after in pairwise(rows_left)]
    assert run.deleted == sum(sizes) == 57_000
    assert max(sizes) < 6000


@pytest.mark.engines("postgresql")
def test_it_waits_for_a_replica(besom, jobs, start_server):
    db = jobs(40)
    assert (
        "not a replica"
        in besom.define(db, purge(pace={"replicas": ["db"]})).run().errors[0].message
    )
    replica = start_server(db.server.replica)
    control = replica.connect()
    control.execute("SELECT pg_wal_replay_pause()")
    standby = {"name": "standby", "url": db.url.replace(str(db.server.port), str(replica.port))}
    run = besom.define(
        db, purge(pace={"replicas": ["standby"], "max_lag": "1 ms"}), targets=[standby]
    ).start()
    until(lambda: "Waiting for standby" in str(besom.get(run).progress))
    assert db.counts("job")[0] >= 39
    control.execute("SELECT pg_wal_replay_resume()")
    assert besom.wait(run).deleted == 140


@pytest.mark.engines("sqlite")
def test_new_matches_never_add_up_to_what_the_guard_would_suspend(besom, jobs):
    db = jobs(19).run("UPDATE job SET status = 'running' WHERE id = 19; DELETE FROM step")
    besom.when("after_commit", lambda: db.run("UPDATE job SET status = 'done'"))
    assert counts(besom.define(db, purge(guard={})).succeed())["job"] <= 9
