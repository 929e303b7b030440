"""This worker takes its runs from Celery, and uses the same runner as a local worker.

Each message is one step: either the check of a whole process, or one run.
"""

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
def _open_directory(path: Path) -> Iterator[WorkspaceDirectory]:
    """Open the workspace anew for each use, because no connection may cross a fork."""
    directory = WorkspaceDirectory(path, create=False)
    try:
        yield directory
    finally:
        directory.store.close()


def handle_message(directory: WorkspaceDirectory, run_id: int, message_id: str) -> None:
    """Carry out the step that a message asks for, and send the message for the next step.

    A message that comes twice, or that belongs to another workspace, runs nothing.
    """
    with directory.store.reading() as connection:
        record = Runs(connection).find(run_id)
    if record is None or message_id not in (record.task_id, record.parent_task_id):
        return
    parent_task_id = record.parent_task_id
    runner = Runner(directory, parent_task_id, threading.Event(), WorkerInput())
    if message_id == parent_task_id:
        with runner.watching():
            runner.check()
    else:
        next_run = next_in_turn(directory, parent_task_id)
        if next_run and next_run.id == run_id:
            with runner.watching():
                runner.take_turn(next_run)
        elif record.holds_task is not None:
            return  # The run has not ended, so its own message or worker sends the next one.
    if next_in_turn(directory, parent_task_id):
        with broker.sending(directory) as send:
            send(parent_task_id)
    tidy(directory, notify=False)


def serve(path: Path, queues: Sequence[str], concurrency: int) -> int:
    """Run a Celery worker until it is told to stop and its runs end. Return an exit status."""
    worker_name = f"besom-{os.getpid()}@{local.HOST}"
    queues = queues or [broker.DEFAULT_QUEUE]
    with _open_directory(path) as directory:
        app = broker.application(directory)
        with broker.sending(directory):
            pass  # Connecting now refuses at once if the broker cannot be reached.

    def on_message(task: Any, run_id: int) -> None:
        with _open_directory(path) as directory:
            handle_message(directory, run_id, task.request.id)

    def heartbeat(valid_for: timedelta = presence.VALID_FOR) -> None:
        """Say that this worker is alive, and pick up after workers and messages that were lost."""
        with suppress(BesomError), _open_directory(path) as directory:
            presence.announce(directory, "workers", worker_name, valid_for, queues)
            recover(directory)
            broker.resend(directory)

    def on_ready(sender: Any, **_: Any) -> None:
        heartbeat()
        sender.timer.call_repeatedly(presence.INTERVAL_SECONDS, heartbeat)

    from celery import signals

    for message_name in (broker.CHECK, broker.RUN):
        app.task(name=message_name, bind=True)(on_message)
    signals.worker_ready.connect(on_ready, weak=False)
    worker: Any = app.Worker(  # pyright: ignore
        hostname=worker_name,
        queues=list(queues),
        concurrency=concurrency,
        loglevel="INFO",
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    try:
        worker.start()
    finally:
        heartbeat(valid_for=timedelta(0))
    return worker.exitcode or 0
