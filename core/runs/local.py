"""Workers on this machine, detached from the terminal that asked for them.

A worker holds a lock on a file for as long as it lives. The kernel drops it at the worker's death, however that
comes, so a dead worker is seen at once, and a reused process id cannot mislead.
"""

import fcntl
import json
import os
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from typing import IO, cast

from ..tasks.base import WorkerInput
from .workspace_directory import WorkspaceDirectory

HOST = socket.gethostname()


@contextmanager
def launching(
    folder: WorkspaceDirectory, parent_task_id: str, worker_input: WorkerInput | None = None
) -> Iterator[Callable[[], None]]:
    """Holds the worker's lock from before its runs are queued until the worker has inherited it."""
    path = folder.locks / parent_task_id
    lock = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    fcntl.flock(lock, fcntl.LOCK_EX)

    def launch() -> None:
        # Its output goes into the locked file, which both hands the lock on and keeps the last words of a crash.
        if folder.in_place and sys.platform == "linux" and threading.active_count() == 1:
            _fork(
                folder,
                partial(folder.in_place, parent_task_id, worker_input or WorkerInput()),
                lock,
                worker_input,
            )
        else:
            _detach(folder, [parent_task_id], lock, worker_input or WorkerInput())

    try:
        yield launch
    except BaseException:
        path.unlink()
        raise
    finally:
        os.close(lock)


@contextmanager
def holding(folder: WorkspaceDirectory, name: str) -> Iterator[bool]:
    """For a worker that others started: the same kind of lock, for one run. Gives False if another worker has it."""
    with os.fdopen(os.open(folder.locks / name, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
            return
        try:
            yield True
        finally:
            release(folder, name)


def launch_tidying(folder: WorkspaceDirectory) -> None:
    _detach(folder, [], subprocess.DEVNULL, WorkerInput())


def _fork(
    folder: WorkspaceDirectory,
    work: Callable[[], None],
    output: int,
    worker_input: WorkerInput | None,
) -> None:
    """Saves the start of an interpreter, which is half of a small run."""
    folder.store.close()  # No connection may cross a fork. It opens again when it is needed.
    if worker := os.fork():
        threading.Thread(target=os.waitpid, args=[worker, 0], daemon=True).start()
        return
    try:
        os.setsid()
        for number, source in enumerate([os.open(os.devnull, os.O_RDONLY), output, output]):
            os.dup2(source, number)
        kept = (worker_input and worker_input.output) or 2
        os.closerange(3, kept)
        os.closerange(kept + 1, os.sysconf("SC_OPEN_MAX"))
        work()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _detach(
    folder: WorkspaceDirectory, arguments: list[str], output: int, worker_input: WorkerInput
) -> None:
    """The handover goes through a pipe, so that a password is in no argument, variable or file."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "besom.core.workspace.worker",
        str(folder.path),
        *arguments,
    ]
    kept = [] if worker_input.output is None else [worker_input.output]
    worker = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        start_new_session=True,
        pass_fds=kept,
    )
    with (
        suppress(BrokenPipeError),
        cast(IO[bytes], worker.stdin) as pipe,
    ):  # Its death is seen by its lock.
        pipe.write(json.dumps(asdict(worker_input)).encode())
    threading.Thread(target=worker.wait, daemon=True).start()


def last_words(folder: WorkspaceDirectory, name: str) -> str | None:
    """What a dead worker printed, or None while it lives."""
    try:
        with (folder.locks / name).open(errors="replace") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return file.read()[-8000:]
    except BlockingIOError:
        return None
    except FileNotFoundError:
        return ""


def release(folder: WorkspaceDirectory, name: str) -> None:
    (folder.locks / name).unlink(missing_ok=True)
