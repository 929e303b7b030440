"""Connect to a SQLite file, or to a private database that only holds temporary tables."""

import os
import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar

from ...model.definitions.address import Address
from ...model.definitions.target import Target
from ...model.errors import Contention, Rejected, TargetError
from ...model.schema import Entity
from ..base.capabilities import Capabilities
from ..base.database import Database
from ..base.large_objects import LargeObjects
from ..base.sequences import Sequences
from ..base.sql import Sql, split
from .building import SQLiteBuilder
from .catalog import SQLiteCatalog
from .change_counter import SQLiteChangeCounter
from .conversion import SQLiteConversion
from .dialect import SQLiteDialect
from .file_identity import file_identity
from .paging import SQLitePaging
from .rights import SQLiteRights
from .scratch import SQLiteScratch
from .statements import SQLiteStatements
from .transfer import SQLiteTransfer
from .zones import SQLiteZone

_MIN_VERSION = (3, 37)
"""The catalog needs the pragma `table_list`, which came with this version."""
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
"""Stored text need not be UTF-8. A byte that is not is read as one of these surrogates."""


class SQLite(Database):
    """A connection to an existing SQLite file, with foreign keys enforced."""

    driver_error = sqlite3.Error
    dialect_class: ClassVar[type[SQLiteDialect]] = SQLiteDialect
    capabilities = Capabilities(
        copies_from_snapshot=True,
        checks_links_row_by_row=False,
        hides_what_is_not_granted=False,
        # SQLite speeds up a DELETE without a condition by itself.
        has_truncate=False,
        truncates_referrers=False,
        always_checks_links=False,
        one_writer=True,
        locks_whole_tables=True,
        returns_deleted_rows=False,
        streams_into_tables=False,
        hashes_key_sets=False,
        transactional_ddl=True,
        reads_own_rows_as_any_type=False,
    )

    def _connect(self, address: Address) -> sqlite3.Connection:
        self._path = Path(address.database)
        if sqlite3.sqlite_version_info < _MIN_VERSION:
            raise TargetError(
                f"Besom needs SQLite 3.37 or newer; this Python has {sqlite3.sqlite_version}."
            )
        if not self._path.is_file():
            raise TargetError(f"There is no file {self._path}.")
        # The default mode would create an empty database in place of a missing one.
        mode = "ro" if self.target.read_only else "rw"
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode={mode}",
            uri=True,
            timeout=self.target.lock_timeout.seconds,
            isolation_level=None,  # The driver must not begin transactions of its own.
            check_same_thread=False,
        )
        connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")
        return connection

    def _start(self) -> None:
        self.execute("PRAGMA foreign_keys = ON")
        if not self.value("PRAGMA foreign_keys"):
            raise TargetError("This SQLite cannot enforce foreign keys.")
        # Connecting reads nothing, so this is what fails if the file is not a database.
        self.value("SELECT count(*) FROM sqlite_schema")
        self._identify()
        self.version = f"SQLite {sqlite3.sqlite_version}"
        self.catalog = SQLiteCatalog(self.rows, self.target, "main")
        self.dialect = self.dialect_class(self.catalog)
        self.statements = SQLiteStatements(self, self.dialect)
        self.rights = SQLiteRights(self, self.dialect, self.statements)
        self.paging = SQLitePaging(self, self.dialect)
        self.zone = SQLiteZone(self, self.dialect)
        self.large_objects = LargeObjects(self, self.dialect)
        self.sequences = Sequences(self, self.dialect)
        self.scratch = SQLiteScratch(self, self.dialect)
        self.transfer = SQLiteTransfer(self, self.dialect)
        self.conversion = SQLiteConversion(self, self.dialect, self.transfer)
        self.changes = SQLiteChangeCounter(self, self.dialect)
        self.builder = SQLiteBuilder(self, self.dialect, self.scratch)

    def _identify(self) -> None:
        """Note which file was opened. Its inode is the same under all of its paths."""
        status = self._path.stat()
        self.name = os.path.realpath(self._path)
        self.instance = f"sqlite:{status.st_dev}:{status.st_ino}"
        self._identity = f"sqlite:{file_identity(self._path)}"

    @property
    def server(self) -> str:
        return ""

    @property
    def identity(self) -> str:
        return self._identity

    def _parameters(self, statement: Sql) -> tuple[str, list[Any]]:
        texts, values = split(statement)
        pieces: list[Sql] = [texts[0]]
        parameters: list[Any] = []
        for value, following_text in zip(values, texts[1:], strict=True):
            placeholder = "?"
            if isinstance(value, Decimal):
                value = float(value)
            elif isinstance(value, str) and _UNDECODED_BYTE.search(value):
                placeholder = "CAST(? AS TEXT)"
                value = value.encode(errors="surrogateescape")
            pieces += (placeholder, following_text)
            parameters.append(value)
        return "".join(pieces), parameters

    def _translate_error(self, error: sqlite3.Error) -> TargetError:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return Contention(
                f"{error}: another program held it for more than {self.target.lock_timeout}"
            )
        if isinstance(error, sqlite3.IntegrityError):
            return Rejected(str(error))
        return TargetError(str(error))

    def _begin_statements(self, exclusive: Sequence[Entity]) -> list[Sql]:
        """Take the file's write lock at once, which makes every entity exclusive."""
        return ["BEGIN IMMEDIATE"]

    def cancel(self) -> None:
        with self.translating_errors():
            self.driver_connection.interrupt()


class PrivateSQLite(SQLite):
    """A database for temporary tables, for work on a target that cannot hold any.

    What does not fit in memory goes into a nameless file. All of it is gone once it is closed.
    """

    def __init__(self) -> None:
        target = Target(name="private", url="sqlite:///private")
        super().__init__(target, target.address)

    def _connect(self, address: Address) -> sqlite3.Connection:
        return sqlite3.connect("", isolation_level=None, check_same_thread=False)

    def _identify(self) -> None:
        self.name = self.instance = self._identity = f"private:{id(self)}"


def create_file(path: Path, script: str) -> None:
    """Create a new database file and run a script in it, as the demo needs."""
    path.touch(mode=0o600, exist_ok=False)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"BEGIN; {script} COMMIT;")


DATABASE = SQLite
