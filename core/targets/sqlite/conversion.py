"""SQLite's values as text for others, and others' text as its values."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation

from ...model.lines import rows_of
from ...model.schema import NUMBERS, TIMES, Column, Entity, Kind
from ..base.connection import Connection
from ..base.conversion import Conversion
from ..base.dialect import Dialect, Field
from ..base.sql import TRUE, Sql
from ..base.transfer import Transfer
from .transfer import escaped, joined, lines

_TRUTH = {"true": 1, "false": 0, "t": 1, "f": 0}
_NUMERIC: tuple[Kind, ...] = (*NUMBERS, "boolean")


class SQLiteConversion(Conversion):
    def __init__(self, connection: Connection, dialect: Dialect, transfer: Transfer) -> None:
        super().__init__(connection, dialect, transfer)
        for name, function in {
            "in_utc": in_utc,
            "number": as_number,
            "bytes": _bytes,
            "is_kept": _is_kept,
        }.items():
            self.connection.driver_connection.create_function(
                f"besom_{name}", -1, function, deterministic=True
            )

    def as_text(self, expression: Sql, column: Column, into: Kind) -> Sql:
        as_hex = f"'\\x' || lower(hex({expression}))"
        text = as_hex if into == "binary" else expression
        if into in TIMES:  # Another engine would drop an offset, or refuse it.
            text = f"CASE WHEN substr({expression}, 11) GLOB '*[-+Zz]*' THEN besom_in_utc({expression}) ELSE {text} END"
        return (
            f"CASE typeof({expression}) WHEN 'text' THEN {text} WHEN 'real' THEN besom_real({expression})"
            f" WHEN 'blob' THEN {as_hex} ELSE {expression} END"
        )

    def read(
        self, entity: Entity, fields: Sequence[Field], into: Sequence[Kind], condition: Sql
    ) -> Iterator[bytes]:
        texts = [
            f"coalesce({escaped(self.as_text(*field, kind))}, '\\N')"
            for field, kind in zip(fields, into, strict=True)
        ]
        return lines(self.connection, joined(texts), self.dialect.rows_where(entity, condition))

    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        marks = ", ".join("?" * len(columns))
        insert = f"INSERT INTO {self.dialect.name(entity)} ({', '.join(map(self.dialect.quote, columns))}) VALUES ({marks})"
        with self.connection.savepoint(), self.connection.translated():
            self.connection.driver_connection.executemany(insert, rows_of(content))

    def _is_number(self, column: Column, was: Kind) -> bool:
        return column.kind in _NUMERIC or (column.kind == "any" and was in _NUMERIC)

    def from_text(self, raw: Sql, column: Column, was: Kind) -> Sql:
        """SQLite's own reading of a real can be off in the last bit."""
        if was == "binary" or column.kind == "binary":
            return f"besom_bytes({raw})"
        if self._is_number(column, was):
            return f"CASE WHEN CAST(CAST({raw} AS INTEGER) AS TEXT) = {raw} THEN {raw} + 0 ELSE besom_number({raw}) END"
        return raw

    def kept(self, typed: Sql, raw: Sql, column: Column, was: Kind) -> Sql:
        """A column of any type but text turns what looks like a number into one."""
        if was == "binary" or column.kind in ("text", "binary"):
            return TRUE
        if not self._is_number(column, was) and column.kind == "any":
            return f"CAST({typed} AS TEXT) = {raw}"
        as_it_was = (
            f"typeof({typed}) = 'integer'"
            if column.kind in NUMBERS
            else f"typeof({typed}) <> 'real'"
        )
        return f"({as_it_was} AND CAST({typed} AS TEXT) = {raw}) OR besom_is_kept({typed}, {raw})"

    def same_type(self, one: Column, other: Column) -> bool:
        return one.kind == other.kind != "any" or one.type.upper() == other.type.upper()


def in_utc(text: str) -> str:
    with suppress(ValueError, OverflowError):
        if (
            not re.search(r"\.[0-9]{6}0*[1-9]", text)
            and (time := datetime.fromisoformat(text.upper())).tzinfo
        ):
            return time.astimezone(UTC).replace(tzinfo=None).isoformat(" ")
    return text


def _decimal(text: str) -> Decimal | None:
    try:
        return Decimal(text) if text.isascii() and "_" not in text else None
    except InvalidOperation:
        return None


def as_number(text: str | None) -> int | float | str | None:
    number = None if text is None else _decimal(text)
    if number is None or number.is_nan():
        return _TRUTH.get(str(text).lower(), text)
    whole = abs(number) < 2**63 and number == number.to_integral_value() and abs(number) > 2**53
    return int(number) if whole else float(number)


def _bytes(text: str | None) -> bytes | None:
    with suppress(ValueError):
        if text and text.startswith("\\x"):
            return bytes.fromhex(text[2:])
    return None if text is None else text.encode()


def _is_kept(value: object, text: str) -> bool:
    return isinstance(value, int | float) and (
        text.lower() in _TRUTH or Decimal(repr(value)) == _decimal(text)
    )
