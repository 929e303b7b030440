"""Replace a file atomically, so that it has either the old or the new content at every instant."""

import fcntl
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ...model.errors import Contention, TargetError

_ANY_WRITE_PERMISSION = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_MAX_NAME_LENGTH = 200
"""A temporary file takes this much of the real file's name, which leaves room for its suffix."""


class _FileVersion(NamedTuple):
    """These facts change when another program writes to a file or replaces it."""

    inode: int
    size: int
    modified_ns: int


@contextmanager
def os_errors(path: Path) -> Iterator[None]:
    """Turn an `OSError` into a `TargetError` that names the file, or else `path`."""
    try:
        yield
    except OSError as error:
        raise TargetError(f"{error.filename or path}: {error.strerror or error}.") from error


def check_replaceable(path: Path) -> list[str]:
    """Raise if the file cannot be replaced or created. Otherwise return any warnings."""
    with os_errors(path):
        _version_of(path)  # This fails if the path cannot be followed, as in a loop of links.
    real_path = path.resolve()
    if not real_path.exists():
        _check_write_permission(real_path.parent)
        return []
    status = real_path.stat()
    if not status.st_mode & _ANY_WRITE_PERMISSION:
        raise TargetError(f"{real_path} is marked read-only.")
    _check_write_permission(real_path.parent)
    _check_write_permission(real_path)
    if status.st_nlink > 1:
        return [f"{real_path.name} has other hard links, which keep the old content."]
    return []


def temporary_path(real_path: Path) -> Path:
    """Return where the new content of a file is written before it takes that file's place."""
    return real_path.with_name(f".{real_path.name[:_MAX_NAME_LENGTH]}.besom")


@contextmanager
def replacing(path: Path, new_mode: int = 0o666, *, remove: bool = False) -> Iterator[BinaryIO]:
    """Yield a file for the new content, and put it in place if the block ends without an error.

    The content goes into a temporary file beside the one that `path` leads to, so symbolic links
    stay as they are. Its name is fixed, so what a killed writer left there is reused. An existing
    file keeps its mode and, where that is allowed, its owner. A new file gets `new_mode`.

    With `remove`, the file is removed instead, under the same lock and the same check for changes.
    """
    real_path = path.resolve()
    temporary = temporary_path(real_path)
    flags = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW
    with os_errors(real_path), os.fdopen(os.open(temporary, flags, new_mode), "wb") as file:
        if not _try_lock(file, temporary):
            raise Contention(f"Another run is replacing {real_path.name}.")
        try:
            file.truncate(0)
            old_version = _version_of(real_path)
            if old_version is not None:
                _copy_owner(real_path, file)
                shutil.copymode(real_path, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if _version_of(real_path) != old_version:
                raise Contention(
                    f"Another program changed {real_path.name} meanwhile, so it was left as it is."
                )
            if remove:
                temporary.unlink()
                real_path.unlink()
            else:
                temporary.replace(real_path)
        except BaseException:
            temporary.unlink(missing_ok=True)
            raise
        sync_folder(real_path.parent)


def sync_folder(folder: Path) -> None:
    """Flush a folder's entries to the disk, so that a new or renamed file survives a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _check_write_permission(path: Path) -> None:
    if not os.access(path, os.W_OK):
        raise TargetError(f"There is no permission to write {path}.")


def _version_of(path: Path) -> _FileVersion | None:
    """Return the file's current version, or None if there is no such file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return _FileVersion(status.st_ino, status.st_size, status.st_mtime_ns)


def _try_lock(file: BinaryIO, path: Path) -> bool:
    """Lock the open file. Return False if another writer has the lock, or has moved the file.

    A writer that finished between our opening and our locking has renamed the file, and what we
    hold is then no longer the file at `path`.
    """
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except (BlockingIOError, FileNotFoundError):
        return False


def _copy_owner(original: Path, file: BinaryIO) -> None:
    """Give the file the original's group and owner, as far as this account may.

    The group comes first, since an ordinary account may often change the group but not the owner.
    """
    status = original.stat()
    with suppress(PermissionError):
        os.fchown(file.fileno(), -1, status.st_gid)
        os.fchown(file.fileno(), status.st_uid, -1)
