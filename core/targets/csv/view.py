"""Present a CSV file as a table in a private SQLite database.

Filters and routes then work on the file as on any other table.
"""

import sqlite3
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import NoReturn

from ...model.errors import TargetError
from ...model.schema import Column, Entity, Kind
from ..base.sql import Sql
from ..sqlite.conversion import SQLiteConversion, parse_number
from ..sqlite.database import PrivateSQLite
from ..sqlite.dialect import SQLiteDialect
from .folder import CsvFolder
from .reading import EXCERPT_LENGTH


class _CsvConversion(SQLiteConversion):
    """Passes each value on as the file has it, so that a filter changes no value."""

    def as_text(self, expression: Sql, column: Column, into: Kind) -> Sql:
        return expression


class _CsvDialect(SQLiteDialect):
    """Parses text where a filter needs a number or a time, and fails if it is not one."""

    def as_number(self, expression: Sql) -> Sql:
        return f"besom_must_be_number({expression})"

    def as_untyped(self, expression: Sql) -> Sql:
        return f"besom_number({expression})"

    def compare_time(
        self, expression: Sql, column: Column, operator: Sql, instant: datetime, zone: tzinfo
    ) -> Sql:
        # The comparison is NULL for a value that is no time. That is an error, unless it is blank.
        comparison = super().compare_time(expression, column, operator, instant, zone)
        reject = f"besom_complain({expression}, 'time, written as 2026-01-31')"
        return f"coalesce({comparison}, CASE WHEN trim({expression}) <> '' THEN {reject} END)"


class CsvView(PrivateSQLite):
    """A private database with one table, `entity`, that has the columns of a CSV file.

    The table is empty until `load` is called. Every value in it is text. A value that a filter
    compares with a number or a time has to be one, or the statement fails.
    """

    dialect_class = _CsvDialect

    def __init__(self, folder: CsvFolder, file: Entity) -> None:
        super().__init__()
        self._folder = folder
        self._file = file
        self._bad_value_message = ""
        self.conversion = _CsvConversion(self, self.dialect, self.transfer)
        create_function = self.driver_connection.create_function
        create_function("besom_must_be_number", 1, self._require_number, deterministic=True)
        create_function("besom_complain", 2, self._reject_value)
        columns = folder.table(file).columns
        if not columns:
            raise TargetError(f"{file.name} is empty: it has no header.")
        table = self.catalog.table(self.scratch.create_plain_table(file, columns))
        # Messages should name the file, and not the temporary table.
        entity = replace(table.entity, name=file.name)
        self.entity = self.catalog.register(replace(table, entity=entity))

    def load(self) -> None:
        """Copy the file's rows into the table."""
        names = [column.name for column in self.catalog.table(self.entity).columns]
        self.conversion.write(self.entity, names, self._folder.read(self._file))

    def _require_number(self, text: str | None) -> int | float | None:
        """Return the number in a field, or None if the field is blank. Reject any other text."""
        if text is None:
            return None
        stripped = text.strip()
        if not stripped:
            return None
        number = parse_number(stripped)
        if isinstance(number, str):
            self._reject_value(text, "number, written as 1234.5")
        return number

    def _reject_value(self, text: str, expected: str) -> NoReturn:
        """Make the current statement fail.

        The driver drops the message of an exception from a function, so it is kept for
        `_translate_error`.
        """
        self._bad_value_message = (
            f"{self._file.name}: the filter compares '{text[:EXCERPT_LENGTH]}' with a {expected},"
            " and it is none."
        )
        raise ValueError

    def _translate_error(self, error: sqlite3.Error) -> TargetError:
        if self._bad_value_message:
            return TargetError(self._bad_value_message)
        return super()._translate_error(error)
