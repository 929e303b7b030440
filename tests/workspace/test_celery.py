"""The runner under Celery: a real Redis, two real workers, and a store in PostgreSQL."""

import base64
import json
import os
import signal
import subprocess
from contextlib import suppress
from datetime import timedelta

import pytest
import redis

from besom.core.runs import broker, recovery
from besom.core.workspace import Workspace
from support.besom import COMMAND, cleaner, purge, until
from support.servers import RedisServer, free_port

pytestmark = [pytest.mark.store, pytest.mark.engines("postgresql")]


@pytest.fixture(scope="module")
def redis_server(start_server):
    return start_server(RedisServer)


@pytest.fixture
def queues(besom, redis_server, monkeypatch):
    monkeypatch.setenv("BESOM_BROKER_URL", redis_server.url)
    besom.workspace.close()
    besom.workspace = Workspace(besom.path)
    with redis.Redis.from_url(redis_server.url) as client:
        client.flushall()
        yield client


@pytest.fixture
def workers(besom, queues, tmp_path):
    started = []

    def start(*queue_names):
        for queue in queue_names:
            command = [COMMAND, "worker", "--queue", queue, "--concurrency", "1"]
            log = (tmp_path / f"worker-{len(started)}.log").open("w")
            started.append(
                subprocess.Popen(
                    command, env=besom.environment, stdout=log, stderr=log, start_new_session=True
                )
            )
        until(lambda: len(besom.workspace.operations.health().workers) == len(started))
        return started

    yield start
    for worker in started:
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()


def log_of(tmp_path, number):
    return (tmp_path / f"worker-{number}.log").read_text()


def holder(workers, tmp_path, run):
    return next(
        worker for number, worker in enumerate(workers) if run.task_id in log_of(tmp_path, number)
    )


def test_each_task_goes_to_its_target_s_queue_under_celery_s_ids(
    besom, shop, jobs, queues, workers, tmp_path
):
    db = jobs()
    besom.define(
        shop,
        cleaner("line"),
        purge(name="u", target="far"),
        cleaner("orders", name="v"),
        targets=[{"name": "far", "url": db.url, "queue": "far"}],
    )
    workers("besom", "far")
    runs = besom.json("run", "p", "--yes")["runs"]
    assert [run["status"] for run in runs] == ["success"] * 3 and db.counts("job") == [3]
    assert [run["task_id"] in log_of(tmp_path, 1) for run in runs] == [False, True, False]
    assert f"besom.check[{runs[0]['parent_task_id']}]" in log_of(tmp_path, 0)
    assert "s3cret" not in log_of(tmp_path, 0)
    purged = besom.workspace.history.get(runs[1]["id"])
    assert besom.wait(besom.undo(purged, status="queued", where="id = 3")).total("written") == 7
    besom.undo(purged, status="queued")
    until(lambda: db.counts("job") == [6])
    until(lambda: not besom.workspace.history.get(runs[2]["id"] + 1).status.active)
    undos = besom.json("undo", runs[0]["id"], "--whole-process", "--yes")["runs"]
    assert [undo["undoes"] for undo in undos] == [run["id"] for run in reversed(runs)]
    assert undos[1]["task_id"] in log_of(tmp_path, 1) and shop.counts("orders", "line") == [3, 4]


def test_a_message_holds_no_secret_and_runs_once_however_often_it_comes(
    besom, jobs, queues, workers, monkeypatch
):
    db = jobs()
    db.slow_deletes("job", 0.4)
    run = besom.define(
        db.account("hunter22", ["ALL ON ALL TABLES IN SCHEMA public"]), purge()
    ).start()
    assert "No worker is alive for the queue besom" in run.warnings[0]
    message = queues.lpop("besom")
    headers, body = (
        json.loads(message)["headers"],
        json.loads(base64.b64decode(json.loads(message)["body"])),
    )
    assert (headers["id"], headers["parent_id"], body[:2]) == (
        run.task_id,
        run.parent_task_id,
        [[run.id], {}],
    )
    assert b"hunter22" not in message
    monkeypatch.setattr(broker, "LOST_AFTER", timedelta(0))
    besom.workspace.schedules.start_due()
    assert queues.rpush("besom", message, message) == 3
    workers("besom", "besom")
    assert besom.wait(run).deleted == 21
    queues.rpush("besom", message)
    until(lambda: not queues.llen("besom"))
    assert [(each.status, each.deleted) for each in besom.workspace.history.page()] == [
        ("success", 21)
    ]


def deleting(db):
    return db.column(
        "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    )[0]


def test_a_killed_worker_s_run_is_an_error_and_the_next_run_finishes(
    besom, jobs, workers, tmp_path
):
    db = jobs()
    db.slow_deletes("job", 0.5)
    two = workers("besom", "besom")
    run, follower = besom.define(db, purge(), cleaner("log", name="u")).workspace.runs.start("p")
    until(lambda: deleting(db))
    os.killpg(holder(two, tmp_path, run).pid, signal.SIGKILL)
    assert (
        "The worker died" in besom.wait(run).errors[0].message
        and "had not started" in besom.get(follower).errors[0].message
    )
    assert db.counts("job", "log") == [6, 24]
    assert besom.wait(besom.start("p/t")).deleted == 21


def test_a_frozen_worker_that_wakes_after_losing_its_run_commits_nothing(
    besom, jobs, workers, tmp_path, monkeypatch
):
    db = jobs()
    db.slow_deletes("job", 0.4)
    two = workers("besom", "besom")
    run = besom.define(db, purge()).start()
    until(lambda: deleting(db))
    os.killpg((frozen := holder(two, tmp_path, run)).pid, signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr(recovery, "SILENCE", timedelta(seconds=1))
        assert "no sign of life" in besom.wait(run).errors[0].message
    os.killpg(frozen.pid, signal.SIGCONT)
    until(lambda: f"{run.task_id}] succeeded" in log_of(tmp_path, two.index(frozen)))
    assert (db.counts("job"), besom.get(run).status, besom.get(run).deleted) == ([6], "error", 0)
    assert besom.wait(besom.start()).deleted == 21


def test_a_broker_that_is_down_is_a_clear_refusal(besom, shop, monkeypatch):
    besom.define(shop, cleaner("line"))
    for url in (
        f"redis://:s3cret@127.0.0.1:{free_port()}/0",
        f"amqp://ann:s3cret@127.0.0.1:{free_port()}//",
    ):
        monkeypatch.setenv("BESOM_BROKER_URL", url)
        for command in (("run", "p", "--yes"), ("worker",)):
            error = besom.json(*command, status=2)["error"]
            assert "cannot be reached" in error and "s3cret" not in error
    monkeypatch.setenv("BESOM_BROKER_URL", "redis://:s3cret/x@127.0.0.1:1/0")
    assert (
        "%2F" in besom.json("worker", status=2)["error"]
        and "s3cret" not in besom.cli("worker").stderr
    )
    assert not besom.workspace.history.page()


def test_stopping_a_run_that_waits_for_a_worker_lets_the_others_go_on(besom, shop, workers):
    far = {"name": "far", "url": shop.url, "queue": "far"}
    besom.define(
        shop,
        [cleaner({"target": "far", "entity": "line"}), cleaner("line", name="u")],
        targets=[far],
    )
    workers("besom")
    stuck, other = besom.workspace.runs.start("p")
    besom.workspace.runs.stop([stuck.id])
    assert besom.wait(other).status == "success" and not besom.get(stuck).warnings


def test_a_worker_takes_only_a_workspace_that_is_whole(besom, queues, tmp_path):
    other = tmp_path / "other"
    assert (
        "no workspace" in besom.json("worker", "--workspace", other, status=2)["error"]
        and not other.exists()
    )
    other.mkdir()
    (other / "key").write_bytes(bytes(32))
    assert "does not belong" in besom.json("worker", "--workspace", other, status=2)["error"]
    (other / "key").write_bytes((besom.path / "key").read_bytes())
    assert (
        "not the archive folder of this store"
        in besom.json("worker", "--workspace", other, status=2)["error"]
    )
