"""A workspace's directory holds its key, its store and its other files, private to their owner."""

import fcntl
import getpass
import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from ..archive.key import KEY_BYTES, Key
from ..model.cancellation import Cancellation
from ..model.definitions.target import Target
from ..model.errors import Forbidden, Invalid, Refused
from ..model.people import check_person_name
from ..store.definitions import DefinitionStore
from ..store.moving import empty_moved_store
from ..store.sealing import is_all_sealed, mark_all_sealed, seal_plain_values
from ..store.store import Store, put_setting, server_url, setting
from ..targets.connections import Connections
from .trust import StoredTrust
from .worker_output import seal_plain_output

if TYPE_CHECKING:
    from ..archive.undo import Archive
    from ..tasks.base import WorkerInput

_STORE_FILE = "store.db"
_WORKSPACE_ID_FILE = "workspace"
"""This file in the archive directory says which store the archives belong to."""
DEMO_MARK = ".besom-demo"
"""A workspace that holds a file of this name is the demo."""


class WorkspaceDirectory:
    """An open workspace, whose key, store and archives have been found to belong together."""

    def __init__(
        self,
        path: Path,
        *,
        create: bool,
        guest: str | None = None,
        ignore_environment: bool = False,
    ) -> None:
        """Open the workspace at `path`, or raise `Refused`.

        `guest` is the person named by --as. Without one, the caller is the workspace's owner.
        With `ignore_environment`, a store or a broker that the environment names is ignored.
        """
        self.path = path.expanduser().resolve()
        self.guest = None if guest is None else check_person_name(guest)
        self.person = guest or current_user()
        self.forked_worker: Callable[[str, WorkerInput], None] | None = None
        """The entry point of a worker. It is set only if this process may be forked to run one."""
        self.key_file = self.path / "key"
        self.locks = self.path / "locks"
        self.archives = self.path / "archives"
        self.exchange = self.path / "exchange" / self.person
        """The only directory whose files a guest may read and write."""
        is_isolated = ignore_environment or (self.path / DEMO_MARK).exists()
        self.store_url = None if is_isolated else os.environ.get("BESOM_STORE_URL")
        self.broker_url = None if is_isolated else os.environ.get("BESOM_BROKER_URL")
        try:
            if create:
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            elif not any((self.path / name).exists() for name in (_STORE_FILE, "key", "archives")):
                raise Refused(f"There is no workspace in {self.path}.")
            with self._opening_lock():
                self._open(create)
        except OSError as error:
            raise Refused(
                f"The workspace {self.path} cannot be opened: {error.strerror}."
            ) from error

    @contextmanager
    def _opening_lock(self) -> Iterator[None]:
        """Lock the directory, so that two first starts at once do not make two keys."""
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _open(self, create: bool) -> None:
        # A directory that already holds other files is not Besom's to make private.
        if not any(self.path.iterdir()):
            self.path.chmod(0o700)
        self.store = self._open_store()
        with self.store.reading() as connection:
            key_fingerprint = setting(connection, "key")
            workspace_id = setting(connection, "workspace")
        if key_fingerprint is None and not create:
            raise Refused(f"There is no workspace in {self.path}: its store is empty.")
        self.key = self._load_key(key_fingerprint)
        self.store.unlock(self.key)
        self._open_archives(workspace_id)
        self.locks.mkdir(mode=0o700, exist_ok=True)
        self._remove_plain_values(workspace_id)

    def _remove_plain_values(self, workspace_id: str | None) -> None:
        """Encrypt or erase the values that release 0.1.0 kept as plain text."""
        with self.store.reading() as connection:
            is_done = is_all_sealed(connection)
        if not is_done:
            seal_plain_output(self.locks, self.key)
            seal_plain_values(self.store, self.key)
        if self.store_url and (self.path / _STORE_FILE).exists():
            with closing(self._open_store_file()) as moved_store:
                empty_moved_store(moved_store, workspace_id)

    def _open_store_file(self) -> Store:
        return Store(sa.URL.create("sqlite", database=str(self.path / _STORE_FILE)))

    def _open_store(self) -> Store:
        """Open the store's SQLite file, or the PostgreSQL database that BESOM_STORE_URL names.

        Besom refuses to start on an empty store if the workspace already has another.
        """
        file = self.path / _STORE_FILE
        if not file.exists() and not self.store_url:
            if (self.archives / _WORKSPACE_ID_FILE).exists():
                raise Refused(
                    f"{self.path} has no {_STORE_FILE}."
                    " If its store is in PostgreSQL, set BESOM_STORE_URL."
                )
            file.touch(mode=0o600)  # SQLite gives its journal files the same mode.
        if file.exists():
            sqlite_store = self._open_store_file()
            has_moved = sqlite_store.has_moved()
            if not has_moved and not self.store_url:
                return sqlite_store
            sqlite_store.close()
            if not has_moved:
                raise Refused(
                    f"BESOM_STORE_URL is set, but the store is still in {file}."
                    " Move it: besom store move"
                )
            if not self.store_url:
                raise Refused(
                    f"The store of {self.path} has moved to PostgreSQL already."
                    " Set BESOM_STORE_URL to use it."
                )
        return Store(server_url(str(self.store_url)))

    def _load_key(self, expected_fingerprint: str | None) -> Key:
        """Read the key and check that it is the store's. A new store has none, and gets one."""
        if not self.key_file.exists():
            if expected_fingerprint is not None:
                raise Refused(
                    f"The key {self.key_file} is missing."
                    " Restore it: the store and the undo archives need it."
                )
            _create_private_file(self.key_file, Key.generate().secret)
        key = Key(self.key_file.read_bytes())
        if len(key.secret) != KEY_BYTES or expected_fingerprint not in (None, key.fingerprint):
            raise Refused(
                f"The key {self.key_file} does not belong to this workspace. Restore the right one."
            )
        return key

    def _open_archives(self, workspace_id: str | None) -> None:
        """Create the archive directory if need be, and check that it belongs to the store.

        A worker with an archive directory of its own would keep rows where no undo finds them.
        """
        id_file = self.archives / _WORKSPACE_ID_FILE
        if not id_file.exists() and (workspace_id is None or not self.store_url):
            self.archives.mkdir(mode=0o700, exist_ok=True)
            if workspace_id is None:
                workspace_id = str(uuid.uuid4())
                with self.store.writing() as connection:
                    put_setting(connection, "key", self.key.fingerprint)
                    put_setting(connection, "workspace", workspace_id)
                    mark_all_sealed(connection)
            _create_private_file(id_file, workspace_id.encode())
        if workspace_id is None:
            raise Refused(
                f"The store is empty, but {self.archives} belongs to one that is not."
                " Check BESOM_STORE_URL."
            )
        if not id_file.exists() or id_file.read_bytes().strip() != workspace_id.encode():
            raise Refused(
                f"{self.archives} is not the archive folder of this store."
                " All machines must share the one folder."
                f" If that is lost for good, write {workspace_id} into {id_file}."
            )

    def definitions(self, connection: sa.Connection) -> DefinitionStore:
        """Return the stored definitions, as seen in the given transaction of the store."""
        return DefinitionStore(connection, self.key, self.person)

    def connections(self, cancellation: Cancellation | None = None) -> Connections:
        """Return connections to the saved targets. Each is opened when it is first needed."""
        with self.store.reading() as connection:
            return self.connections_to(self.definitions(connection).targets(), cancellation)

    def connections_to(
        self, targets: Mapping[str, Target], cancellation: Cancellation | None = None
    ) -> Connections:
        """Return connections to these targets, which refuse any database that is not trusted."""
        return Connections(targets, self.owns, cancellation, StoredTrust(self.store))

    def archive(self, name: str) -> "Archive":
        """Return the undo archive with this name, which need not exist yet."""
        from ..archive.undo import Archive

        return Archive(self.archives / name, self.key)

    def user_file(self, name: str | Path) -> Path:
        """Return the path of a file that a person has named, if they may read or write it.

        A guest is kept to their exchange directory, and nobody may name the workspace's own files.
        """
        if not str(name).strip() or "\0" in str(name):
            raise Invalid([("file", "give the name of a file")])
        if self.guest:
            return self._exchange_file(name)
        path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111
        if self.owns(path):
            raise Invalid([("file", f"{path} is one of the workspace's own files")])
        return path

    def _exchange_file(self, name: str | Path) -> Path:
        self.exchange.parent.mkdir(mode=0o700, exist_ok=True)
        self.exchange.mkdir(mode=0o700, exist_ok=True)
        path = Path(os.path.realpath(self.exchange / name))
        if not path.is_relative_to(self.exchange):
            raise Forbidden(
                f"'{name}' lies outside your exchange folder,"
                " which is all that you can read or write."
            )
        return path

    def owns(self, path: Path) -> bool:
        """Return whether a path leads to one of the workspace's own files, even through a link."""
        resolved = Path(os.path.realpath(path))
        store_files = [self.path / f"{_STORE_FILE}{suffix}" for suffix in ("", "-wal", "-shm")]
        for private_file in (self.key_file, *store_files):
            with suppress(OSError):
                if resolved == private_file or resolved.samefile(private_file):
                    return True
        return resolved.is_relative_to(self.locks) or resolved.is_relative_to(self.archives)


def _create_private_file(path: Path, content: bytes) -> None:
    """Write a new file that only its owner can read, and wait until it is on the disk."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(descriptor, "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def current_user() -> str:
    """Return the name of the operating system's user who runs this process."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a user id that has no name.
        return f"uid {os.getuid()}"
