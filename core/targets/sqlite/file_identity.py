"""Telling a file from every other, even after it was renamed or another took its name."""

import ctypes
import os
import struct
from pathlib import Path

# These come from statx(2). Their values are the same on every architecture.
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX = struct.Struct("=I76xqI164x")
"""This reads from `struct statx` its mask, and the seconds and nanoseconds of the birth."""


def file_identity(path: Path) -> str:
    """Return a value that stays the same while the file is changed, renamed or mounted anew.

    An inode alone will not do, because a new file often gets that of a removed one. Where the file
    system does not record when a file was created, the path has to stand in for that.
    """
    status = path.stat()
    birth = getattr(status, "st_birthtime", None) or _birth_on_linux(path)
    return f"{status.st_ino}:{birth or os.path.realpath(path)}"


def _birth_on_linux(path: Path) -> str | None:
    """Return when the file was created, which Python's `stat` does not tell on Linux."""
    statx = getattr(ctypes.CDLL(None), "statx", None)
    buffer = ctypes.create_string_buffer(_STATX.size)
    if not statx or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, buffer) != 0:
        return None
    mask, seconds, nanoseconds = _STATX.unpack(buffer.raw)
    return f"{seconds}.{nanoseconds:09}" if mask & _STATX_BTIME else None
