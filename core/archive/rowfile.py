"""Read and write the one file format for rows, which undo archives and packages both use.

The format is streamed, compressed and versioned. With a key or a password, it is also encrypted and
authenticated.

    file      = preamble, frame…, checksum
    preamble  = MAGIC, version (1 byte), secret (1 byte), salt (16 bytes)
    secret    = 0: none · 1: the workspace's key · 2: a password
    frame     = length (4 bytes, big-endian), AES-256-GCM of (kind (1 byte), zstd of the content)
    kind      = H: a heading, as JSON · R: whole lines of rows · E: the end, with a summary as JSON
    checksum  = SHA-256 of all that comes before it; only in a file that is not encrypted

A heading and the rows that follow it make up a *part*.

Each file has a key of its own, derived from its salt. A frame's nonce is its number, and the
preamble is its associated data, so no frame can be changed, moved or left out unnoticed.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ..model.errors import BesomError, PasswordNeeded
from ..model.wording import size
from ..targets.base.replacing import sync_folder
from .key import NONCE_BYTES, Key, Password

MAGIC = b"BESOM-ROWS\n"
VERSION = 1
PARTIAL_SUFFIX = ".partial"
"""A file has this suffix while it is being written."""

_SALT_BYTES = 16
_PREAMBLE_BYTES = len(MAGIC) + 2 + _SALT_BYTES
_LENGTH_BYTES = 4
_NO_LIMIT = 1 << 32
_COMPRESSION_LEVEL = 1

# The preamble says which kind of secret encrypts the file.
_NO_SECRET = 0
_WORKSPACE_KEY = 1
_PASSWORD = 2

# These are the kinds of frame.
_HEADING = b"H"
_ROWS = b"R"
_END = b"E"


class ArchiveError(BesomError):
    """A file of rows cannot be written, or is not as it was written."""


@contextmanager
def file_errors(action: str) -> Iterator[None]:
    """Turn an `OSError` into an `ArchiveError` that says "Cannot <action>", and why."""
    try:
        yield
    except OSError as error:
        raise ArchiveError(f"Cannot {action}: {error.strerror}.") from error


def compressed_size(chunk: bytes) -> int:
    """Return how many bytes the chunk takes when it is compressed as in a row file."""
    return len(zstandard.compress(chunk, _COMPRESSION_LEVEL))


class _Encryption:
    """Encrypts or decrypts the frames of one file, which must come in their order."""

    def __init__(self, preamble: bytes, key: Key | Password) -> None:
        self._preamble = preamble
        self._aes = AESGCM(key.derive(preamble))
        self._frame_numbers = count()

    def seal(self, frame: bytes) -> bytes:
        return self._aes.encrypt(self._next_nonce(), frame, self._preamble)

    def unseal(self, frame: bytes) -> bytes:
        return self._aes.decrypt(self._next_nonce(), frame, self._preamble)

    def trailer(self) -> bytes:
        """Return no bytes, since each frame is authenticated by itself."""
        return b""

    def _next_nonce(self) -> bytes:
        return next(self._frame_numbers).to_bytes(NONCE_BYTES)


class _Checksum:
    """Stands in for `_Encryption` where there is no secret. It only hashes the frames."""

    def __init__(self, preamble: bytes) -> None:
        self._hash = hashlib.sha256(preamble)

    def seal(self, frame: bytes) -> bytes:
        self._hash.update(len(frame).to_bytes(_LENGTH_BYTES) + frame)
        return frame

    def unseal(self, frame: bytes) -> bytes:
        return self.seal(frame)

    def trailer(self) -> bytes:
        """Return the checksum that follows the last frame."""
        return self._hash.digest()


def _protection(preamble: bytes, key: Key | Password | None) -> _Encryption | _Checksum:
    return _Checksum(preamble) if key is None else _Encryption(preamble, key)


def _secret_kind(key: Key | Password | None) -> int:
    if key is None:
        return _NO_SECRET
    return _WORKSPACE_KEY if isinstance(key, Key) else _PASSWORD


class Writer:
    """Writes a row file to a stream: call `write_part` any number of times, and then `end`."""

    def __init__(self, file: BinaryIO, key: Key | Password | None) -> None:
        preamble = MAGIC + bytes([VERSION, _secret_kind(key)]) + os.urandom(_SALT_BYTES)
        self._file = file
        self._protection = _protection(preamble, key)
        self._compressor = zstandard.ZstdCompressor(
            level=_COMPRESSION_LEVEL, write_checksum=key is None
        )
        file.write(preamble)

    def write_part(self, heading: dict[str, Any], content: Iterable[bytes] = ()) -> int:
        """Write a heading and its rows, which come in chunks of whole lines. Count the rows."""
        self._write_frame(_HEADING, json.dumps(heading).encode())
        rows = 0
        for chunk in content:
            rows += chunk.count(b"\n")
            self._write_frame(_ROWS, chunk)
        return rows

    def end(self, summary: dict[str, Any] | None = None) -> None:
        """Write the last frame. A reader rejects a file without it as cut short."""
        self._write_frame(_END, json.dumps(summary or {}).encode())
        self._file.write(self._protection.trailer())

    def _write_frame(self, kind: bytes, content: bytes) -> None:
        frame = self._protection.seal(kind + self._compressor.compress(content))
        self._file.write(len(frame).to_bytes(_LENGTH_BYTES))
        self._file.write(frame)


class Reader:
    """Reads a row file from a stream, and raises `ArchiveError` at any sign of damage.

    The reader is always one frame ahead of its caller, which is how it knows where a part ends.
    """

    def __init__(
        self,
        file: BinaryIO,
        key: Key | Password | None,
        name: str,
        max_row_bytes: int = _NO_LIMIT,
        max_json_bytes: int = _NO_LIMIT,
    ) -> None:
        """Check the preamble and read the first frame. Messages call the file `name`.

        The limits apply to the content of one frame, so that a file from elsewhere cannot use up
        the memory. A password is ignored if the file is not encrypted.
        """
        self._file = file
        self._name = name
        self._size_limits = {_ROWS: max_row_bytes, _HEADING: max_json_bytes, _END: max_json_bytes}
        self._decompressor = zstandard.ZstdDecompressor()
        preamble = self._read_preamble()
        secret_kind = preamble[len(MAGIC) + 1]
        key = self._key_to_use(secret_kind, key)
        self._protection = _protection(preamble, key)

        self.identity = preamble[-_SALT_BYTES:].hex()
        """The salt is random, so it tells this file from any other."""
        self.encrypted = secret_kind != _NO_SECRET
        self.summary: dict[str, Any] = {}
        """This is what the writer gave to `end`. It is known once all parts have been read."""

        # A wrong secret looks like damage, and shows in the first frame. Later frames rule it out.
        other_cause = ""
        if isinstance(key, Key):
            other_cause = ", or was written with another key"
        elif isinstance(key, Password):
            other_cause = ", or the password is wrong"
        self._next_kind, self._next_content = self._read_frame(other_cause)

    def read_heading(self) -> dict[str, Any]:
        """Read the heading of the next part."""
        heading = self._parse_next_frame(_HEADING)
        self._advance()
        return heading

    def parts(self) -> Iterator[tuple[dict[str, Any], Iterator[bytes]]]:
        """Yield each remaining part's heading and chunks of rows. Then check the file's end."""
        while self._next_kind == _HEADING:
            yield self.read_heading(), self._read_rows()
            for _chunk in self._read_rows():  # Skip the rows that the caller did not read.
                pass
        self.summary = self._parse_next_frame(_END)
        trailer = self._protection.trailer()
        # Asking for one byte more also finds anything that was appended to the file.
        if self._file.read(len(trailer) + 1) != trailer:
            raise self.damage_error("its checksum is wrong or cut short")

    def damage_error(self, how: str = "") -> ArchiveError:
        """Return an error that says that this file is damaged, and how if that is known."""
        if how:
            return ArchiveError(f"{self._name} is damaged: {how}.")
        return ArchiveError(f"{self._name} is damaged.")

    def _read_preamble(self) -> bytes:
        preamble = self._file.read(_PREAMBLE_BYTES)
        if not preamble or not MAGIC.startswith(preamble[: len(MAGIC)]):
            raise ArchiveError(f"{self._name} is not a file that Besom wrote.")
        if len(preamble) < _PREAMBLE_BYTES:
            raise ArchiveError(f"{self._name} is cut short.")
        version = preamble[len(MAGIC)]
        if version > VERSION:
            raise ArchiveError(
                f"{self._name} was written by a newer Besom. Upgrade Besom to open it."
            )
        return preamble

    def _key_to_use(self, secret_kind: int, key: Key | Password | None) -> Key | Password | None:
        """Return what to decrypt the file with. Raise if the caller lacks the secret it needs."""
        if secret_kind == _PASSWORD and key is None:
            raise PasswordNeeded(f"{self._name} is encrypted, and needs its password.")
        if secret_kind == _WORKSPACE_KEY and not isinstance(key, Key):
            raise ArchiveError(
                f"{self._name} is part of an undo archive, which only its own workspace can read."
            )
        # The workspace's key is never dropped: an unencrypted file must not pass for an archive.
        if secret_kind == _NO_SECRET and isinstance(key, Password):
            return None
        return key

    def _parse_next_frame(self, expected_kind: bytes) -> dict[str, Any]:
        """Return the JSON object in the frame that was read ahead, which must be of that kind."""
        content = None
        if self._next_kind == expected_kind:
            with suppress(ValueError, RecursionError):
                content = json.loads(self._next_content)
        if not isinstance(content, dict):
            raise self.damage_error("a heading cannot be read")
        return content

    def _read_rows(self) -> Iterator[bytes]:
        while self._next_kind == _ROWS:
            chunk = self._next_content
            self._advance()
            yield chunk

    def _advance(self) -> None:
        self._next_kind, self._next_content = self._read_frame()

    def _read_frame(self, other_cause: str = "") -> tuple[bytes, bytes]:
        """Return a frame's kind and content. `other_cause` ends the message if it is unreadable."""
        length = int.from_bytes(self._file.read(_LENGTH_BYTES))
        # Content that cannot be compressed grows a little, by less than 1% and 100 bytes.
        min_content_bytes = length * 99 // 100 - 100
        self._check_size(min_content_bytes, max(self._size_limits.values()))
        frame = self._file.read(length)
        if not frame or len(frame) < length:
            raise ArchiveError(f"{self._name} is cut short.")
        try:
            frame = self._protection.unseal(frame)
            kind = frame[:1]
            compressed = frame[1:]
            self._check_size(zstandard.frame_content_size(compressed), self._size_limits[kind])
            return kind, self._decompressor.decompress(compressed)
        except (InvalidTag, KeyError, zstandard.ZstdError):
            raise ArchiveError(f"{self._name} is damaged{other_cause}.") from None

    def _check_size(self, length: int, limit: int) -> None:
        if length > limit:
            raise ArchiveError(
                f"{self._name} is damaged or too large:"
                f" a part of it is over the limit of {size(limit)}."
            )


@contextmanager
def reading(path: Path, key: Key) -> Iterator[Reader]:
    """Open one of the workspace's own row files."""
    with file_errors(f"read {path}"), path.open("rb") as file:
        yield Reader(file, key, str(path))


@contextmanager
def writing(path: Path, key: Key) -> Iterator[Writer]:
    """Create a row file that only its owner can read. The block must call the writer's `end`.

    The file appears under its name only if the block ends without an error, and is then on the
    disk. Its folder is created if necessary.
    """
    folder = path.parent
    partial = path.with_suffix(PARTIAL_SUFFIX)
    with file_errors(f"write to {folder}"):
        if not folder.exists():
            folder.mkdir(mode=0o700, exist_ok=True)
            sync_folder(folder.parent)
        try:
            descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
            with os.fdopen(descriptor, "wb") as file:
                yield Writer(file, key)
                file.flush()
                os.fsync(file.fileno())
            partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)
        sync_folder(folder)


def write_summary(path: Path, key: Key, summary: dict[str, Any]) -> None:
    """Store a JSON object, as the summary of a row file that has no rows."""
    with writing(path, key) as writer:
        writer.end(summary)


def read_summary(path: Path, key: Key) -> dict[str, Any]:
    """Read the summary of one of the workspace's own row files."""
    with reading(path, key) as reader:
        for _part in reader.parts():  # The summary is known only at the end of the file.
            pass
        return reader.summary
