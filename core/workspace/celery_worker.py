"""The same runner under Celery. Each message is one step: the check of a whole process, or one run."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from ..model.errors import BesomError
from ..runs import broker, local, presence
from ..runs.queue_order import next_in_turn
from ..runs.recovery import recover
from ..runs.runner import Runner
from ..runs.tidying import tidy
from ..runs.workspace_directory import WorkspaceDirectory
from ..store.runs import Runs
from ..tasks.base import WorkerInput


@contextmanager
def _opened(path: Path) -> Iterator[WorkspaceDirectory]:
    """Anew each time: no connection may cross a fork."""
    directory = WorkspaceDirectory(path, create=False)
    try:
        yield directory
    finally:
        directory.store.close()


def step(directory: WorkspaceDirectory, run_id: int, message_id: str) -> None:
    """A message that comes twice, or is another workspace's, runs nothing."""
    with directory.store.reading() as connection:
        record = Runs(connection).find(run_id)
    if record is None or message_id not in (record.task_id, record.parent_task_id):
        return
    runner = Runner(directory, parent := record.parent_task_id, threading.Event(), WorkerInput())
    if message_id == parent:
        with runner.watching():
            runner.check()
    elif (turn := next_in_turn(directory, parent)) and turn.id == run_id:
        with runner.watching():
            runner.take_turn(turn)
    elif record.holds_task is not None:
        return
    if next_in_turn(directory, parent):
        with broker.sending(directory) as send:
            send(parent)
    tidy(directory, notify=False)


def serve(path: Path, queues: Sequence[str], concurrency: int) -> int:
    """Until it is told to stop, and its runs have ended. Returns an exit status."""
    name, queues = f"besom-{os.getpid()}@{local.HOST}", queues or [broker.DEFAULT_QUEUE]
    with _opened(path) as directory:
        app = broker.application(directory)
        with broker.sending(directory):
            pass

    def take(task: Any, run_id: int) -> None:
        with _opened(path) as directory:
            step(directory, run_id, task.request.id)

    def report(lasting: timedelta = presence.LASTING) -> None:
        with suppress(BesomError), _opened(path) as directory:
            presence.announce(directory, "workers", name, lasting, queues)
            recover(directory)
            broker.resend(directory)

    def ready(sender: Any, **_: Any) -> None:
        report()
        sender.timer.call_repeatedly(presence.EVERY, report)

    from celery import signals

    for kind in (broker.CHECK, broker.RUN):
        app.task(name=kind, bind=True)(take)
    signals.worker_ready.connect(ready, weak=False)
    quiet = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    worker: Any = app.Worker(
        hostname=name, queues=list(queues), concurrency=concurrency, loglevel="INFO", **quiet
    )  # pyright: ignore
    try:
        worker.start()
    finally:
        report(timedelta(0))
    return worker.exitcode or 0
