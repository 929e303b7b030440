"""The workspace's folder: its key, its store and its other files, all private to their owner."""

import fcntl
import getpass
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from ..archive.key import SIZE, Key
from ..model.cancellation import Cancellation
from ..model.errors import Forbidden, Invalid, Refused
from ..model.people import check_person
from ..store.definitions import DefinitionStore
from ..store.moving import MOVED
from ..store.store import Store, put_setting, server_url, setting
from ..targets.connections import Connections

if TYPE_CHECKING:
    from ..archive.undo import Archive

_STORE = "store.db"
_MARK = "workspace"
DEMO_MARK = ".besom-demo"


class WorkspaceDirectory:
    def __init__(
        self, path: Path, *, create: bool, guest: str | None = None, apart: bool = False
    ) -> None:
        """A `guest` came in with --as; anyone else owns it. One that is `apart` uses no store or broker elsewhere."""
        self.path = path.expanduser().resolve()
        self.guest = None if guest is None else check_person(guest)
        self.person = guest or account()
        self.in_place: Callable[[str, Any], None] | None = None
        """A worker's entry point, given where this process may be forked for one."""
        self.key_file = self.path / "key"
        self.locks = self.path / "locks"
        self.archives = self.path / "archives"
        self.exchange = self.path / "exchange" / self.person
        apart = apart or (self.path / DEMO_MARK).exists()
        self.store_url = None if apart else os.environ.get("BESOM_STORE_URL")
        self.broker_url = None if apart else os.environ.get("BESOM_BROKER_URL")
        try:
            if create:
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            elif not any((self.path / name).exists() for name in (_STORE, "key", "archives")):
                raise Refused(f"There is no workspace in {self.path}.")
            with self._alone():
                self._open(create)
        except OSError as error:
            raise Refused(
                f"The workspace {self.path} cannot be opened: {error.strerror}."
            ) from error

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
        self.store = self._open_store()
        with self.store.reading() as connection:
            expected, identity = setting(connection, "key"), setting(connection, "workspace")
        if expected is None and not create:
            raise Refused(f"There is no workspace in {self.path}: its store is empty.")
        if expected is None and not self.key_file.exists():
            _write_new(self.key_file, Key.generate().secret)
        if not self.key_file.exists():
            raise Refused(
                f"The key {self.key_file} is missing. Restore it: passwords and undo archives need it."
            )
        self.key = Key(self.key_file.read_bytes())
        if len(self.key.secret) != SIZE or expected not in (None, self.key.fingerprint):
            raise Refused(
                f"The key {self.key_file} does not belong to this workspace. Restore the right one."
            )
        self._check_archives(identity)
        self.locks.mkdir(mode=0o700, exist_ok=True)

    def _open_store(self) -> Store:
        """It refuses to start on an empty store where the workspace has another."""
        file, known = self.path / _STORE, (self.archives / _MARK).exists()
        if not file.exists() and not self.store_url:
            if known:
                raise Refused(
                    f"{self.path} has no {_STORE}. If its store is in PostgreSQL, set BESOM_STORE_URL."
                )
            file.touch(mode=0o600)  # SQLite gives its journal files the same mode.
        if file.exists():
            own = Store(sa.URL.create("sqlite", database=str(file)))
            with own.reading() as connection:
                moved = setting(connection, MOVED)
            if not moved and not self.store_url:
                return own
            own.close()
            if not moved:
                raise Refused(
                    f"BESOM_STORE_URL is set, but the store is still in {file}. Move it: besom store move"
                )
            if not self.store_url:
                raise Refused(
                    f"The store of {self.path} has moved to PostgreSQL already. Set BESOM_STORE_URL to use it."
                )
        return Store(server_url(str(self.store_url)))

    def _check_archives(self, identity: str | None) -> None:
        """A worker with an archive folder of its own would keep rows where no undo finds them."""
        mark = self.archives / _MARK
        if not mark.exists() and (identity is None or not self.store_url):
            self.archives.mkdir(mode=0o700, exist_ok=True)
            if identity is None:
                with self.store.writing() as connection:
                    put_setting(connection, "key", self.key.fingerprint)
                    put_setting(connection, "workspace", identity := str(uuid.uuid4()))
            _write_new(mark, identity.encode())
        if identity is None:
            raise Refused(
                f"The store is empty, but {self.archives} belongs to one that is not. Check BESOM_STORE_URL."
            )
        if not mark.exists() or mark.read_bytes().strip() != identity.encode():
            raise Refused(
                f"{self.archives} is not the archive folder of this store. All machines must share the one folder."
                f" If that is lost for good, write {identity} into {mark}."
            )

    def definitions(self, connection: sa.Connection) -> DefinitionStore:
        return DefinitionStore(connection, self.key, self.person)

    def connections(self, cancellation: Cancellation | None = None) -> Connections:
        with self.store.reading() as connection:
            return Connections(self.definitions(connection).targets(), self.owns, cancellation)

    def archive(self, name: str) -> "Archive":
        from ..archive.undo import Archive

        return Archive(self.archives / name, self.key)

    def outside(self, name: str | Path) -> Path:
        """A file that a person names, to be read or written. A guest's lie in their exchange folder."""
        if not str(name).strip() or "\0" in str(name):
            raise Invalid([("file", "give the name of a file")])
        if self.guest:
            for folder in (self.exchange.parent, self.exchange):
                folder.mkdir(mode=0o700, exist_ok=True)
            path = Path(os.path.realpath(self.exchange / name))
            if not path.is_relative_to(self.exchange):
                raise Forbidden(
                    f"'{name}' lies outside your exchange folder, which is all that you can read or write."
                )
            return path
        path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111
        if self.owns(path):
            raise Invalid([("file", f"{path} is one of the workspace's own files")])
        return path

    def owns(self, path: Path) -> bool:
        """Whether a file is one of the workspace's own, under any name."""
        resolved = Path(os.path.realpath(path))
        for own in (
            self.key_file,
            *(self.path / f"{_STORE}{ending}" for ending in ("", "-wal", "-shm")),
        ):
            with suppress(OSError):
                if resolved == own or resolved.samefile(own):
                    return True
        return resolved.is_relative_to(self.locks) or resolved.is_relative_to(self.archives)


def _write_new(path: Path, content: bytes) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def account() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return f"uid {os.getuid()}"
