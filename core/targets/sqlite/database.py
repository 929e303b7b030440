"""A connection to a SQLite file."""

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
from ..base.sql import Sql, split
from .building import SQLiteBuilder
from .catalog import SQLiteCatalog
from .conversion import SQLiteConversion
from .dialect import SQLiteDialect
from .paging import SQLitePaging
from .rights import SQLiteRights
from .scratch import SQLiteScratch
from .statements import SQLiteStatements
from .transfer import SQLiteTransfer


class SQLite(Database):
    driver_error = sqlite3.Error
    dialect_class: ClassVar[type[SQLiteDialect]] = SQLiteDialect
    capabilities = Capabilities(
        copies_from_snapshot=True,
        checks_links_row_by_row=False,
        hides_what_is_not_granted=False,
        # It speeds up a DELETE without a condition by itself.
        has_truncate=False,
        truncates_referrers=False,
        always_checks_links=False,
        one_writer=True,
        returns_deleted_rows=False,
        streams_into_tables=False,
        hashes_key_sets=False,
        transactional_ddl=True,
        reads_own_rows_as_any_type=False,
    )

    def _connect(self, address: Address) -> sqlite3.Connection:
        self._path = Path(address.database)
        if sqlite3.sqlite_version_info < (3, 37):
            raise TargetError(
                f"Besom needs SQLite 3.37 or newer; this Python has {sqlite3.sqlite_version}."
            )
        if not self._path.is_file():
            raise TargetError(f"There is no file {self._path}.")
        # Never the default mode, which would create an empty database; and never the driver's own transactions.
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode={'ro' if self.target.read_only else 'rw'}",
            uri=True,
            timeout=self.target.lock_timeout.seconds,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")
        return connection

    def _start(self) -> None:
        self.execute("PRAGMA foreign_keys = ON")
        if not self.value("PRAGMA foreign_keys"):
            raise TargetError("This SQLite cannot enforce foreign keys.")
        self.value(
            "SELECT count(*) FROM sqlite_schema"
        )  # Fails here if the file is not a database.
        self.instance = self._instance()
        self.version = f"SQLite {sqlite3.sqlite_version}"
        self.catalog = SQLiteCatalog(self.rows, self.target, "main")
        self.dialect = self.dialect_class(self.catalog)
        self.statements = SQLiteStatements(self, self.dialect)
        self.rights = SQLiteRights(self, self.dialect, self.statements)
        self.paging = SQLitePaging(self, self.dialect)
        self.scratch = SQLiteScratch(self, self.dialect)
        self.transfer = SQLiteTransfer(self, self.dialect)
        self.conversion = SQLiteConversion(self, self.dialect, self.transfer)
        self.builder = SQLiteBuilder(self, self.dialect, self.scratch)

    def _instance(self) -> str:
        status = self._path.stat()
        return f"sqlite:{status.st_dev}:{status.st_ino}"

    @property
    def identity(self) -> str:
        """A file system gives a removed file's number to the next new one."""
        return self.target.address.location

    def _parameters(self, statement: Sql) -> tuple[str, list[Any]]:
        texts, values = split(statement)
        marks = ["?"] * len(values)
        for index, value in enumerate(values):
            if isinstance(value, Decimal):
                values[index] = float(value)
            elif isinstance(value, str) and re.search(
                "[\udc80-\udcff]", value
            ):  # Stored text need not be UTF-8.
                marks[index], values[index] = (
                    "CAST(? AS TEXT)",
                    value.encode(errors="surrogateescape"),
                )
        return "".join(text + mark for text, mark in zip(texts, [*marks, ""], strict=True)), values

    def _error(self, error: sqlite3.Error) -> TargetError:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return Contention(
                f"{error}: another program held it for more than {self.target.lock_timeout}"
            )
        return (Rejected if isinstance(error, sqlite3.IntegrityError) else TargetError)(str(error))

    def _beginning(self, exclusive: Sequence[Entity]) -> list[Sql]:
        return ["BEGIN IMMEDIATE"]

    def cancel(self) -> None:
        with self.translated():
            self.driver_connection.interrupt()


class PrivateSQLite(SQLite):
    """For temporary tables, where a target has none. It spills into a nameless file, and ends when closed."""

    def __init__(self) -> None:
        target = Target(name="private", url="sqlite:///private")
        super().__init__(target, target.address)

    def _connect(self, address: Address) -> sqlite3.Connection:
        return sqlite3.connect("", isolation_level=None, check_same_thread=False)

    def _instance(self) -> str:
        return f"private:{id(self)}"


def create_file(path: Path, script: str) -> None:
    """A new database, for the demo."""
    path.touch(mode=0o600, exist_ok=False)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"BEGIN; {script} COMMIT;")


DATABASE = SQLite
