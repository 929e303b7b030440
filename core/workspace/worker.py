"""This is the entry point of a local worker.

Run it as `python -m besom.core.workspace.worker WORKSPACE [PARENT_TASK_ID]`, with the worker's
input as JSON on standard input. Without a parent task id, it only tidies up.
"""

import json
import os
import signal
import sys
import threading
from pathlib import Path

from ..runs import local
from ..runs.runner import Runner
from ..runs.tidying import tidy
from ..runs.worker_output import seal_own_output
from ..runs.workspace_directory import WorkspaceDirectory
from ..tasks.base import WorkerInput
from ..tasks.observer import RunObserver


def work(
    directory: WorkspaceDirectory,
    parent_task_id: str,
    stopping: threading.Event | None = None,
    worker_input: WorkerInput | None = None,
    observer: RunObserver | None = None,
) -> None:
    """Carry out, in this process, the runs that were queued together under `parent_task_id`."""
    runner = Runner(
        directory,
        parent_task_id,
        stopping or threading.Event(),
        worker_input or WorkerInput(),
        observer,
    )
    runner.run()
    local.release(directory, parent_task_id)


def main(path: Path, parent_task_id: str | None, worker_input: WorkerInput) -> None:
    """Carry out the runs under `parent_task_id`, if it is given, and then tidy the workspace."""
    stopping = _listen_for_stop_signals()
    directory = WorkspaceDirectory(path, create=False)
    seal_own_output(directory.key)
    if parent_task_id:
        work(directory, parent_task_id, stopping, worker_input)
    if worker_input.output is not None:
        os.close(worker_input.output)  # The reader of the output must not wait for the tidying.
    # Runs that have just ended have already tried to send the pending notifications.
    tidy(directory, notify=not parent_task_id)


def _listen_for_stop_signals() -> threading.Event:
    """Return an event that SIGTERM or SIGINT sets.

    A thread waits for the signals, because a handler would not run until the main thread came back
    from a long statement.
    """
    stopping = threading.Event()
    stop_signals = {signal.SIGTERM, signal.SIGINT}
    signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)

    def wait_for_signal() -> None:
        signal.sigwait(stop_signals)
        stopping.set()

    threading.Thread(target=wait_for_signal, daemon=True).start()
    return stopping


if __name__ == "__main__":
    main(
        Path(sys.argv[1]),
        sys.argv[2] if len(sys.argv) > 2 else None,
        WorkerInput(**json.loads(sys.stdin.buffer.read() or "{}")),
    )
