"""Replacing a file so that it is the old one or the new one at every instant."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ...model.errors import Contention, TargetError


@contextmanager
def os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TargetError(f"{error.filename or path}: {error.strerror or error}.") from error


def check_replaceable(path: Path) -> list[str]:
    """Returns warnings."""
    with os_errors(path):
        _state(path)
    real = path.resolve()
    if real.exists() and not real.stat().st_mode & 0o222:
        raise TargetError(f"{real} is marked read-only.")
    for each in (real.parent, *[real] * real.exists()):
        if not os.access(each, os.W_OK):
            raise TargetError(f"There is no permission to write {each}.")
    shared = real.exists() and real.stat().st_nlink > 1
    return [f"{real.name} has other hard links, which keep the old content."] * shared


def _state(path: Path) -> tuple[int, ...] | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


@contextmanager
def replacing(path: Path, new_mode: int = 0o666) -> Iterator[BinaryIO]:
    """The new content goes beside the file that the path leads to. What a killed writer left there is reused."""
    real = path.resolve()
    beside = real.with_name(f".{real.name[:200]}.besom")
    with (
        os_errors(real),
        os.fdopen(
            os.open(beside, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, new_mode), "wb"
        ) as file,
    ):
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(file.fileno()), beside.stat()):
                raise BlockingIOError
        except (BlockingIOError, FileNotFoundError):
            raise Contention(f"Another run is replacing {real.name}.") from None
        try:
            file.truncate(0)
            if before := _state(real):
                with suppress(PermissionError):
                    os.fchown(file.fileno(), -1, real.stat().st_gid)
                    os.fchown(file.fileno(), real.stat().st_uid, -1)
                shutil.copymode(real, beside)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if _state(real) != before:
                raise Contention(
                    f"Another program changed {real.name} meanwhile, so it was left as it is."
                )
            beside.replace(real)
        except BaseException:
            beside.unlink(missing_ok=True)
            raise
        folder = os.open(real.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
