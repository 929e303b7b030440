"""The one file format for rows: streaming, compressed, versioned and, given a key, encrypted and authenticated.

    file   = MAGIC, version (1 byte), lock (1 byte), salt (16 bytes), frame…, and with no lock the SHA-256 of all that
    lock   = 0: none · 1: the workspace's key · 2: a password
    frame  = length (4 bytes, big-endian), AES-256-GCM of (kind (1 byte), zstd of the content)
    kind   = H: a heading, as JSON · R: whole lines of rows, under the last heading · E: the end, with JSON

Each file has a key of its own, derived from its salt. A frame's nonce is its number, and the file's first bytes are
its associated data, so no frame can be changed, moved or left out unseen.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ..model.errors import BesomError, PasswordNeeded
from ..model.wording import size
from .key import Key, Password

MAGIC = b"BESOM-ROWS\n"
VERSION = 1
_LEVEL = 1
_START = len(MAGIC) + 18
_LOCKS = (type(None), Key, Password)
_UNLIMITED = 1 << 32


class ArchiveError(BesomError):
    """A file of rows cannot be written, or is not as it was written."""


@contextmanager
def file_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ArchiveError(f"Cannot {doing}: {error.strerror}.") from error


class _Cipher:
    def __init__(self, start: bytes, key: Key | Password | None) -> None:
        self._start, self._numbers = start, count()
        self._aes = key and AESGCM(key.derive(start))
        self._sum = hashlib.sha256(start)

    def seal(self, frame: bytes) -> bytes:
        if self._aes:
            return self._aes.encrypt(next(self._numbers).to_bytes(12), frame, self._start)
        self._sum.update(len(frame).to_bytes(4) + frame)
        return frame

    def unseal(self, frame: bytes) -> bytes:
        return (
            self._aes.decrypt(next(self._numbers).to_bytes(12), frame, self._start)
            if self._aes
            else self.seal(frame)
        )

    @property
    def ending(self) -> bytes:
        return b"" if self._aes else self._sum.digest()


def packed_size(chunk: bytes) -> int:
    return len(zstandard.compress(chunk, _LEVEL))


class Writer:
    def __init__(self, file: BinaryIO, key: Key | Password | None) -> None:
        start = MAGIC + bytes([VERSION, _LOCKS.index(type(key))]) + os.urandom(16)
        self._file, self._cipher = file, _Cipher(start, key)
        self._compressor = zstandard.ZstdCompressor(level=_LEVEL, write_checksum=key is None)
        file.write(start)

    def part(self, heading: dict[str, Any], content: Iterable[bytes] = ()) -> int:
        """Returns the number of rows."""
        self._frame(b"H", json.dumps(heading).encode())
        rows = 0
        for chunk in content:
            rows += chunk.count(b"\n")
            self._frame(b"R", chunk)
        return rows

    def end(self, summary: dict[str, Any] | None = None) -> None:
        self._frame(b"E", json.dumps(summary or {}).encode())
        self._file.write(self._cipher.ending)

    def _frame(self, kind: bytes, content: bytes) -> None:
        frame = self._cipher.seal(kind + self._compressor.compress(content))
        self._file.write(len(frame).to_bytes(4))
        self._file.write(frame)


class Reader:
    def __init__(
        self,
        file: BinaryIO,
        key: Key | Password | None,
        name: str,
        most_rows: int = _UNLIMITED,
        most_json: int = _UNLIMITED,
    ) -> None:
        """The limits are bytes in one frame, for a file from elsewhere. A file with no lock needs no password."""
        self._file, self._name, self._most = (
            file,
            name,
            {b"R": most_rows, b"H": most_json, b"E": most_json},
        )
        start = file.read(_START)
        if len(start) < _START or not start.startswith(MAGIC):
            cut = start and MAGIC.startswith(start[: len(MAGIC)])
            raise ArchiveError(
                f"{name} is {'cut short' if cut else 'not a file that Besom wrote'}."
            )
        version, lock = start[len(MAGIC) : len(MAGIC) + 2]
        if version > VERSION:
            raise ArchiveError(f"{name} was written by a newer Besom. Upgrade Besom to open it.")
        self.identity, self.encrypted = start[-16:].hex(), bool(lock)
        if lock == _LOCKS.index(Password) and key is None:
            raise PasswordNeeded(f"{name} is encrypted, and needs its password.")
        if lock == _LOCKS.index(Key) and not isinstance(key, Key):
            raise ArchiveError(
                f"{name} is part of an undo archive, which only its own workspace can read."
            )
        key = key if lock or isinstance(key, Key) else None
        self._cipher = _Cipher(start, key)
        self._decompressor = zstandard.ZstdDecompressor()
        self._doubt = {
            Key: ", or was written with another key",
            Password: ", or the password is wrong",
        }.get(type(key))  # pyright: ignore
        self._kind, self._content = self._frame()
        self._doubt = None
        self.summary: dict[str, Any] = {}
        """Known once all parts have been read."""

    def heading(self) -> dict[str, Any]:
        """The next part's."""
        heading = self._json(b"H")
        self._kind, self._content = self._frame()
        return heading

    def parts(self) -> Iterator[tuple[dict[str, Any], Iterator[bytes]]]:
        while self._kind == b"H":
            yield self.heading(), self._rows()
            for _ in self._rows():
                pass
        self.summary = self._json(b"E")
        if self._file.read(len(self._cipher.ending) + 1) != self._cipher.ending:
            raise self.damaged("its checksum is wrong or cut short")

    def damaged(self, how: str = "") -> ArchiveError:
        return ArchiveError(f"{self._name} is damaged{f': {how}' if how else self._doubt or ''}.")

    def _json(self, kind: bytes) -> dict[str, Any]:
        try:
            content = json.loads(self._content) if self._kind == kind else None
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict):
            raise self.damaged("a heading cannot be read")
        return content

    def _rows(self) -> Iterator[bytes]:
        while self._kind == b"R":
            chunk = self._content
            self._kind, self._content = self._frame()
            yield chunk

    def _frame(self) -> tuple[bytes, bytes]:
        length = int.from_bytes(self._file.read(4))
        self._check_size(
            length * 99 // 100 - 100, max(self._most.values())
        )  # What does not shrink, grows a little.
        frame = self._file.read(length)
        if not frame or len(frame) < length:
            raise ArchiveError(f"{self._name} is cut short.")
        try:
            frame = self._cipher.unseal(frame)
            kind, packed = frame[:1], frame[1:]
            self._check_size(zstandard.frame_content_size(packed), self._most[kind])
            return kind, self._decompressor.decompress(packed)
        except (InvalidTag, KeyError, zstandard.ZstdError):
            raise self.damaged() from None

    def _check_size(self, length: int, most: int) -> None:
        if length > most:
            raise ArchiveError(
                f"{self._name} is damaged or too large: a part of it is over the limit of {size(most)}."
            )


@contextmanager
def reading(path: Path, key: Key) -> Iterator[Reader]:
    with file_errors(f"read {path}"), path.open("rb") as file:
        yield Reader(file, key, str(path))


@contextmanager
def writing(path: Path, key: Key) -> Iterator[Writer]:
    """The file appears, private and on the disk, only if the block ends well. The block calls `end`."""
    partial = path.with_suffix(".partial")
    with file_errors(f"write to {path.parent}"):
        if not path.parent.exists():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            _sync(path.parent.parent)
        try:
            with os.fdopen(
                os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb"
            ) as file:
                yield Writer(file, key)
                file.flush()
                os.fsync(file.fileno())
            partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)
        _sync(path.parent)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
