"""The entry point of a local worker: `python -m besom.core.workspace.worker WORKSPACE PARENT_TASK_ID`."""

import signal
import sys
from pathlib import Path

from ..runs import local
from ..runs.folder import Folder
from ..runs.runner import Runner


def main(path: str, parent_task_id: str) -> None:
    folder = Folder(Path(path), create=False)
    runner = Runner(folder, parent_task_id)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: runner.stop())
    runner.run()
    local.release(folder, parent_task_id)


if __name__ == "__main__":
    main(*sys.argv[1:])
