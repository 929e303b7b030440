"""The workspace's folder: its key, its store and its other files, all private to their owner."""

import fcntl
import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from ..archive.key import SIZE, Key
from ..model.cancellation import Cancellation
from ..model.errors import Invalid, Refused
from ..store.definitions import Definitions
from ..store.store import Store, put_setting, setting
from ..targets.connections import Connections

if TYPE_CHECKING:
    from ..archive.undo import Archive

_STORE = "store.db"


class Folder:
    def __init__(self, path: Path, *, create: bool, person: str | None = None) -> None:
        self.path = path.expanduser().resolve()
        self.person = person or _account()
        self.key_file = self.path / "key"
        self.locks = self.path / "locks"
        self.archives = self.path / "archives"
        try:
            if create:
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            elif not (self.path / _STORE).exists():
                raise Refused(f"There is no workspace in {self.path}.")
            with self._alone():
                self._open(create)
        except OSError as error:
            raise Refused(f"The workspace {self.path} cannot be opened: {error.strerror}.") from error

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Two first starts at once must not make two keys."""
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _open(self, create: bool) -> None:
        if not any(self.path.iterdir()):
            self.path.chmod(0o700)  # A folder that holds other things is not Besom's to lock.
        for folder in (self.locks, self.archives):
            folder.mkdir(mode=0o700, exist_ok=True)
        if not (self.path / _STORE).exists():
            (self.path / _STORE).touch(mode=0o600)  # SQLite gives its journal files the same mode.
        self.store = Store(sa.URL.create("sqlite", database=str(self.path / _STORE)))
        with self.store.reading() as connection:
            expected = setting(connection, "key")
        if expected is None and create and not self.key_file.exists():
            with os.fdopen(os.open(self.key_file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(Key.generate().secret)
                file.flush()
                os.fsync(file.fileno())
        if not self.key_file.exists():
            raise Refused(f"The key {self.key_file} is missing. Restore it: passwords and undo archives need it.")
        self.key = Key(self.key_file.read_bytes())
        if len(self.key.secret) != SIZE or expected not in (None, self.key.fingerprint):
            raise Refused(f"The key {self.key_file} does not belong to this workspace. Restore the right one.")
        if expected is None:
            with self.store.writing() as connection:
                put_setting(connection, "key", self.key.fingerprint)

    def definitions(self, connection: sa.Connection) -> Definitions:
        return Definitions(connection, self.key, self.person)

    def connections(self, cancellation: Cancellation | None = None) -> Connections:
        with self.store.reading() as connection:
            return Connections(self.definitions(connection).targets(), self.owns, cancellation)

    def archive(self, name: str) -> "Archive":
        from ..archive.undo import Archive

        return Archive(self.archives / name, self.key)

    def outside(self, name: str) -> Path:
        """A file that a person names, to be read or written."""
        if not name.strip() or "\0" in name:
            raise Invalid([("file", "give the name of a file")])
        path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111
        if self.owns(path):
            raise Invalid([("file", f"{path} is one of the workspace's own files")])
        return path

    def owns(self, path: Path) -> bool:
        """Whether a file is one of the workspace's own, under any name."""
        resolved = Path(os.path.realpath(path))
        for own in (self.key_file, *(self.path / f"{_STORE}{ending}" for ending in ("", "-wal", "-shm"))):
            with suppress(OSError):
                if resolved == own or resolved.samefile(own):
                    return True
        return resolved.is_relative_to(self.locks) or resolved.is_relative_to(self.archives)


def _account() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return f"uid {os.getuid()}"
