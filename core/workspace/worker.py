"""The entry point of a local worker: `python -m besom.core.workspace.worker WORKSPACE PARENT_TASK_ID`."""

import signal
import sys
import threading
from pathlib import Path

from ..runs import local
from ..runs.folder import Folder
from ..runs.runner import Runner


def work(folder: Folder, parent_task_id: str, stopping: threading.Event | None = None) -> None:
    Runner(folder, parent_task_id, stopping or threading.Event()).run()
    local.release(folder, parent_task_id)


def main(path: str, parent_task_id: str) -> None:
    # A handler would not run until the main thread came back from a long statement.
    stopping, stops = threading.Event(), {signal.SIGTERM, signal.SIGINT}
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    threading.Thread(target=lambda: signal.sigwait(stops) and stopping.set(), daemon=True).start()
    work(Folder(Path(path), create=False), parent_task_id, stopping)


if __name__ == "__main__":
    main(*sys.argv[1:])
