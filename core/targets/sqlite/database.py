"""A connection to a SQLite file."""

import os
import re
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from ...model.definitions.address import Address
from ...model.definitions.target import Target
from ...model.errors import Contention, Rejected, TargetError
from ...model.schema import TIMES, Column, Entity, Link
from ..base.database import Database
from ..base.dialect import Field
from ..base.sql import bound, split
from .building import SQLiteBuilder
from .catalog import SQLiteCatalog
from .conversion import SQLiteConversion
from .scratch import SQLiteScratch
from .transfer import SQLiteTransfer


class SQLite(Database):
    driver_error = sqlite3.Error
    for_update = ""
    has_truncate = False  # It speeds up a DELETE without a condition by itself.
    always_checks_links = False
    one_writer = True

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
        self.scratch, self.transfer = SQLiteScratch(self), SQLiteTransfer(self)
        self.conversion, self.builder = SQLiteConversion(self), SQLiteBuilder(self)

    def _instance(self) -> str:
        status = self._path.stat()
        return f"sqlite:{status.st_dev}:{status.st_ino}"

    @property
    def identity(self) -> str:
        """A file system gives a removed file's number to the next new one."""
        return self.target.address.location

    def _parameters(self, statement: str) -> tuple[str, list[Any]]:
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

    def _beginning(self, exclusive: Sequence[Entity]) -> list[str]:
        return ["BEGIN IMMEDIATE"]

    def cancel(self) -> None:
        with self.translated():
            self.connection.interrupt()

    def name(self, entity: Entity) -> str:
        return self.quote(entity.table)

    def _address_of_rows(self, entity: Entity) -> list[Field]:
        table = self.catalog.table(entity)
        if self.value(
            f"SELECT wr FROM pragma_table_list WHERE schema = 'main' AND name = {bound(entity.table)}"
        ):
            return self.fields(entity, table.key)
        free = [
            name
            for name in ("_rowid_", "rowid", "oid")
            if name not in {c.name.lower() for c in table.columns}
        ]
        return [
            (f"{self.name(entity)}.{name}", Column(name, "INTEGER", "integer", False))
            for name in free[:1]
        ]

    def drop_index(self, index: Entity) -> None:
        self.execute(f"DROP INDEX IF EXISTS {self.quote(index.name)}")

    def check_writable(self) -> None:
        for path in (self._path, self._path.resolve().parent):  # The journal goes beside the file.
            if not os.access(path, os.W_OK):
                raise TargetError(f"There is no permission to write {path}.")

    def deleting(self, conditions: Mapping[Entity, str], cycle: Sequence[Link] = ()) -> list[str]:
        if not cycle:
            return super().deleting(conditions)
        # A cascade recurses, and fails on a chain of a thousand rows.
        cascades = [link for link in cycle if link.on_delete == "cascade" and self._can_cut(link)]
        return [
            "PRAGMA defer_foreign_keys = ON",
            *self._cutting(cascades, conditions),
            *super().deleting(conditions),
        ]

    def restarting_identity(self, entity: Entity) -> list[str]:
        if not self.rows("SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence'"):
            return []
        return [f"DELETE FROM main.sqlite_sequence WHERE name = {bound(entity.table)}"]

    def referring(self, link: Link, qualifier: str) -> list[str]:
        """A foreign key compares by its parent's collation."""
        parent = self.catalog.table(link.parent)
        return [
            f"{column} COLLATE {self.quote(collation)}"
            if (collation := parent.column(name).collation)
            else column
            for column, name in zip(
                self.columns(qualifier, link.columns), link.references, strict=True
            )
        ]

    # Any column can hold any type, and every number sorts below every text. So values of another type become NULL.

    def as_number(self, expression: str) -> str:
        return f"CASE WHEN typeof({expression}) IN ('integer', 'real') THEN {expression} END"

    def exactly(self, text: str) -> str:
        return f"{text} COLLATE BINARY"

    def like(self, text: str, pattern: str, exact: bool) -> str:
        if not exact:
            return f"{text} LIKE {bound(pattern)} ESCAPE '\\'"

        def glob(match: re.Match[str]) -> str:
            character = match[0][-1]
            return {"%": "*", "_": "?"}.get(match[0]) or (
                f"[{character}]" if character in "*?[" else character
            )

        return f"{text} GLOB " + bound(re.sub(r"(?s)\\?.", glob, pattern))

    def holds_times(self, column: Column) -> bool:
        return column.kind in (*TIMES, "text", "any")

    def holds_numbers(self, column: Column) -> bool:
        return column.kind != "text"

    def as_time(self, expression: str, column: Column) -> str:
        """julianday alone would take '10:00', 0 and 30 February for dates."""
        day = f"substr({expression}, 1, 10)"
        return f"CASE WHEN date({day}, '+0 days') = {day} AND {day} > '0001' THEN julianday({expression}) END"

    def as_seconds(self, expression: str, column: Column) -> str:
        return f"({self.as_time(expression, column)} - 2440587.5) * 86400"

    def compare_time(
        self, expression: str, column: Column, operator: str, instant: datetime, zone: ZoneInfo
    ) -> str:
        in_utc, local = (
            f"julianday({bound(instant.astimezone(z).replace(tzinfo=None).isoformat())})"
            for z in (UTC, zone)
        )
        if local != in_utc:
            has_zone = f"substr({expression}, 11) GLOB '*[-+Zz]*'"
            in_utc = f"CASE WHEN {has_zone} THEN {in_utc} ELSE {local} END"
        return f"{self.as_time(expression, column)} {operator} {in_utc}"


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
