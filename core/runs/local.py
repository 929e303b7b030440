"""This module starts workers on this machine, detached from the terminal that asked for them.

A worker holds a lock on a file for as long as it lives. The kernel drops the lock when the worker
dies, however that happens. So a dead worker is seen at once, and a reused process id cannot
mislead.
"""

import fcntl
import io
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
from .worker_output import read_output
from .workspace_directory import WorkspaceDirectory

HOST = socket.gethostname()

_STDIN = 0
_STDOUT = 1
_STDERR = 2
_MAX_OUTPUT_CHARACTERS = 8000


@contextmanager
def launching(
    directory: WorkspaceDirectory, parent_task_id: str, worker_input: WorkerInput | None = None
) -> Iterator[Callable[[], None]]:
    """Take a new worker's lock, and yield a function that starts the worker.

    The lock is held from before the runs are queued until the worker has inherited it, so the
    runs never look as if their worker had died.
    """
    worker_input = worker_input or WorkerInput()
    path = directory.locks / parent_task_id
    lock = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    fcntl.flock(lock, fcntl.LOCK_EX)

    def launch() -> None:
        # The worker's output goes into the locked file. That hands the lock on to the worker, and
        # keeps whatever it prints when it crashes.
        if directory.forked_worker and sys.platform == "linux" and threading.active_count() == 1:
            work = partial(directory.forked_worker, parent_task_id, worker_input)
            _fork(directory, work, lock, worker_input)
        else:
            _spawn(directory, [parent_task_id], lock, worker_input)

    try:
        yield launch
    except BaseException:
        path.unlink()
        raise
    finally:
        os.close(lock)


@contextmanager
def try_lock(directory: WorkspaceDirectory, name: str) -> Iterator[bool]:
    """Hold the lock of a single run, for a Celery worker, which inherits no lock from Besom.

    Yield False if another worker has the lock.
    """
    descriptor = os.open(directory.locks / name, os.O_WRONLY | os.O_CREAT, 0o600)
    with os.fdopen(descriptor, "wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
            return
        try:
            yield True
        finally:
            release(directory, name)


def release(directory: WorkspaceDirectory, name: str) -> None:
    """Remove the lock file of a worker that has ended."""
    (directory.locks / name).unlink(missing_ok=True)


def dead_worker_output(directory: WorkspaceDirectory, name: str) -> str | None:
    """Return the end of what the worker with this lock printed, or None if it is still alive."""
    try:
        with (directory.locks / name).open(encoding="utf-8", errors="replace") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return read_output(file.read(), directory.key)[-_MAX_OUTPUT_CHARACTERS:]
    except BlockingIOError:
        return None
    except FileNotFoundError:
        return ""


def launch_tidying(directory: WorkspaceDirectory) -> None:
    """Start a worker that has no runs, and only does the housekeeping."""
    _spawn(directory, [], subprocess.DEVNULL, WorkerInput())


def _fork(
    directory: WorkspaceDirectory, work: Callable[[], None], output: int, worker_input: WorkerInput
) -> None:
    """Do the work in a fork. That saves starting an interpreter, which is half of a small run."""
    # No connection may cross a fork. The store connects again when it is needed.
    directory.store.close()
    worker_pid = os.fork()
    if worker_pid:
        threading.Thread(target=os.waitpid, args=[worker_pid, 0], daemon=True).start()
        return
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
        os.dup2(output, _STDOUT)
        os.dup2(output, _STDERR)
        if isinstance(sys.stderr, io.TextIOWrapper):
            sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
        # Close all other descriptors, except the one that an export is written to.
        last_kept = worker_input.output or _STDERR
        os.closerange(_STDERR + 1, last_kept)
        os.closerange(last_kept + 1, os.sysconf("SC_OPEN_MAX"))
        work()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _spawn(
    directory: WorkspaceDirectory, arguments: list[str], output: int, worker_input: WorkerInput
) -> None:
    """Start a worker in a new interpreter.

    Its input goes through a pipe, so that a password is in no argument, variable or file.
    """
    worker = subprocess.Popen(
        [sys.executable, "-P", "-m", "besom.core.workspace.worker", directory.path, *arguments],
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},  # Its output is read back as that.
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        start_new_session=True,
        pass_fds=[] if worker_input.output is None else [worker_input.output],
    )
    # The pipe breaks if the worker has died already. Recovery sees that from the worker's lock.
    with suppress(BrokenPipeError), cast(IO[bytes], worker.stdin) as pipe:
        pipe.write(json.dumps(asdict(worker_input)).encode())
    threading.Thread(target=worker.wait, daemon=True).start()
