"""The entry point of a local worker: `python -m besom.core.workspace.worker WORKSPACE [PARENT_TASK_ID]`.

Without runs to work on, it only tidies up.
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
from ..runs.workspace_directory import WorkspaceDirectory
from ..tasks.base import WorkerInput


def work(
    directory: WorkspaceDirectory,
    parent_task_id: str,
    stopping: threading.Event | None = None,
    worker_input: WorkerInput | None = None,
) -> None:
    Runner(
        directory, parent_task_id, stopping or threading.Event(), worker_input or WorkerInput()
    ).run()
    local.release(directory, parent_task_id)


def main(path: Path, parent_task_id: str | None, worker_input: WorkerInput) -> None:
    # A handler would not run until the main thread came back from a long statement.
    stopping, stops = threading.Event(), {signal.SIGTERM, signal.SIGINT}
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    threading.Thread(target=lambda: signal.sigwait(stops) and stopping.set(), daemon=True).start()
    directory = WorkspaceDirectory(path, create=False)
    if parent_task_id:
        work(directory, parent_task_id, stopping, worker_input)
    if worker_input.output is not None:
        os.close(worker_input.output)  # Its reader must not wait for the tidying.
    tidy(directory, notify=not parent_task_id)  # Its runs have just tried.


if __name__ == "__main__":
    main(
        Path(sys.argv[1]),
        (*sys.argv[2:], None)[0],
        WorkerInput(**json.loads(sys.stdin.read() or "{}")),
    )
