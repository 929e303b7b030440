"""A Celery worker on a real RabbitMQ."""

import os
import signal
import subprocess
from contextlib import suppress

import pytest

from besom.core.workspace import Workspace
from support.besom import COMMAND, cleaner, until
from support.services import RabbitMQServer


@pytest.fixture
def rabbitmq(start_server):
    return start_server(RabbitMQServer, "{consumer_timeout, 1500}", "{channel_tick_interval, 300}")


@pytest.fixture
def worker(besom, rabbitmq, monkeypatch):
    monkeypatch.setenv("BESOM_BROKER_URL", rabbitmq.url)
    besom.workspace.close()
    besom.workspace = Workspace(besom.path)
    command = [COMMAND, "worker", "--concurrency", "1"]
    process = subprocess.Popen(command, env=besom.environment, start_new_session=True)
    yield process
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def test_a_worker_outlives_the_time_out_of_a_message_that_waits_behind_a_long_run(
    besom, shop, new_db, rabbitmq, worker
):
    other = new_db("sqlite").run("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    besom.define(
        shop,
        cleaner("line", name="long"),
        cleaner({"target": "other", "entity": "t"}, name="waiting"),
        targets=[{"name": "other", "url": other.url}],
        lock_timeout="2 minutes",
    )
    shop.connection.execute("BEGIN IMMEDIATE")
    long = besom.start("p/long")
    until(lambda: besom.get(long).status == "running")
    waiting = besom.start("p/waiting")
    until(lambda: "has timed out waiting for delivery ack" in rabbitmq.log)
    assert (besom.get(long).status, besom.get(waiting).status) == ("running", "queued")

    shop.connection.execute("ROLLBACK")
    until(lambda: worker.poll() is not None or not besom.get(waiting).status.active)
    assert worker.poll() is None
    assert (besom.wait(long).deleted, besom.get(waiting).deleted) == (4, 1)
