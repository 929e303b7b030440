"""This module encrypts what a worker prints into its lock file, since an error may quote a row.

Each piece of output becomes one sealed line. What the interpreter or a C library writes past
`sys.stderr` when it crashes stays plain text.
"""

import fcntl
import io
import os
import sys
from contextlib import suppress
from pathlib import Path

from ..archive.key import Key
from ..model.errors import Refused
from ..store.sealed import is_sealed, seal, unseal

_STDERR = 2


class _SealingStream(io.TextIOBase):
    """A text stream that writes to standard error, encrypted and without a buffer."""

    def __init__(self, key: Key) -> None:
        self._key = key

    def write(self, text: str) -> int:
        # The first line break ends any plain text that came before.
        os.write(_STDERR, f"\n{seal(text, self._key)}\n".encode())
        return len(text)


def seal_own_output(key: Key) -> None:
    """Encrypt all that this process prints from now on."""
    sys.stdout = sys.stderr = _SealingStream(key)


def read_output(content: str, key: Key) -> str:
    """Return what a worker printed, given the content of its lock file."""
    pieces: list[str] = []
    for line in content.split("\n"):
        if is_sealed(line):
            with suppress(Refused):  # The worker died while it wrote this line.
                pieces.append(unseal(line, key))
        elif line:
            pieces.append(f"{line}\n")
    return "".join(pieces)


def seal_plain_output(locks: Path, key: Key) -> None:
    """Encrypt the lock files that dead workers of release 0.1.0 have left."""
    for path in locks.iterdir():
        with (
            suppress(BlockingIOError, FileNotFoundError),  # The worker lives, or has just ended.
            path.open("r+", encoding="utf-8", errors="replace") as file,
        ):
            content = file.read()
            if content:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                file.seek(0)
                file.write(seal(read_output(content, key), key) + "\n")
                file.truncate()
