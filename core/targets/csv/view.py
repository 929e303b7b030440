"""A CSV file as a table in a private database, so that filters and routes work on it as on any other."""

import sqlite3
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from ...model.errors import TargetError
from ...model.schema import Column, Entity, Kind
from ..base.sql import Sql
from ..sqlite.conversion import SQLiteConversion, as_number
from ..sqlite.database import PrivateSQLite
from ..sqlite.dialect import SQLiteDialect
from .folder import CsvFolder


class _Conversion(SQLiteConversion):
    def as_text(self, expression: Sql, column: Column, into: Kind) -> Sql:
        """As the file has it, so that a filter changes no value."""
        return expression


class _Dialect(SQLiteDialect):
    def as_number(self, expression: Sql) -> Sql:
        return f"besom_must_be_number({expression})"

    def as_untyped(self, expression: Sql) -> Sql:
        return f"besom_number({expression})"

    def compare_time(
        self, expression: Sql, column: Column, operator: Sql, instant: datetime, zone: ZoneInfo
    ) -> Sql:
        complaint = f"CASE WHEN trim({expression}) <> '' THEN besom_complain({expression}, 'time, written as 2026-01-31') END"
        return f"coalesce({super().compare_time(expression, column, operator, instant, zone)}, {complaint})"


class CsvView(PrivateSQLite):
    """Every value is text. One that a filter compares as a number or a time has to be one."""

    dialect_class = _Dialect

    def __init__(self, folder: CsvFolder, file: Entity) -> None:
        super().__init__()
        self._folder, self._file, self._complaint = folder, file, ""
        self.conversion = _Conversion(self, self.dialect, self.transfer)
        self.driver_connection.create_function(
            "besom_must_be_number", 1, self._number, deterministic=True
        )
        self.driver_connection.create_function("besom_complain", 2, self._complain)
        if not (columns := folder.table(file).columns):
            raise TargetError(f"{file.name} is empty: it has no header.")
        table = self.catalog.table(self.scratch.plain(file, columns))
        self.entity = self.catalog.adopt(
            replace(table, entity=replace(table.entity, name=file.name))
        )

    def load(self) -> None:
        names = [column.name for column in self.catalog.table(self.entity).columns]
        self.conversion.write(self.entity, names, self._folder.read(self._file))

    def _number(self, text: str | None) -> int | float | None:
        number = as_number(text.strip()) if text and text.strip() else None
        return (
            self._complain(text, "number, written as 1234.5") if isinstance(number, str) else number
        )

    def _complain(self, text: str | None, what: str) -> None:
        self._complaint = f"{self._file.name}: the filter compares '{str(text)[:60]}' with a {what}, and it is none."
        raise ValueError

    def _error(self, error: sqlite3.Error) -> TargetError:
        return TargetError(self._complaint) if self._complaint else super()._error(error)
