"""Convert SQLite's values to text for other engines, and their text to SQLite's values.

What SQLite's own functions cannot do exactly is done by Python functions, which the SQL calls
under names that start with `besom_`.
"""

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
from .dialect import has_time_zone
from .transfer import escape_sql, insert_rows, join_with_tabs, read_lines

_TRUTH_VALUES = {"true": 1, "false": 0, "t": 1, "f": 0}
_NUMERIC_KINDS: tuple[Kind, ...] = (*NUMBERS, "boolean")
_FLOAT_EXACT_LIMIT = 2**53
"""A float holds every whole number up to this one."""
_INTEGER_LIMIT = 2**63


class SQLiteConversion(Conversion):
    """Converts between SQLite's values and the text that all drivers share."""

    def __init__(self, connection: Connection, dialect: Dialect, transfer: Transfer) -> None:
        super().__init__(connection, dialect, transfer)
        create_function = connection.driver_connection.create_function
        create_function("besom_in_utc", 1, to_utc, deterministic=True)
        create_function("besom_number", 1, parse_number, deterministic=True)
        create_function("besom_bytes", 1, _parse_bytes, deterministic=True)
        create_function("besom_is_kept", 2, _number_equals_text, deterministic=True)

    def as_text(self, expression: Sql, column: Column, into: Kind) -> Sql:
        as_hex = f"'\\x' || lower(hex({expression}))"
        if into == "binary":
            text = as_hex
        elif into in TIMES:  # Another engine would drop an offset, or refuse it.
            text = (
                f"CASE WHEN {has_time_zone(expression)} THEN besom_in_utc({expression})"
                f" ELSE {expression} END"
            )
        else:
            text = expression
        return (
            f"CASE typeof({expression}) WHEN 'text' THEN {text}"
            f" WHEN 'real' THEN besom_real({expression})"
            f" WHEN 'blob' THEN {as_hex} ELSE {expression} END"
        )

    def read(
        self, entity: Entity, fields: Sequence[Field], into: Sequence[Kind], condition: Sql
    ) -> Iterator[bytes]:
        """Build the lines here, because those of `SQLiteTransfer` tag each field with its type."""
        texts: list[Sql] = [
            f"coalesce({escape_sql(self.as_text(expression, column, kind))}, '\\N')"
            for (expression, column), kind in zip(fields, into, strict=True)
        ]
        source = self.dialect.rows_where(entity, condition)
        return read_lines(self.connection, join_with_tabs(texts), source)

    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        placeholders: list[Sql] = ["?" for _ in columns]
        insert_rows(self, entity, columns, placeholders, rows_of(content))

    def from_text(self, raw: Sql, column: Column, was: Kind) -> Sql:
        """Let SQLite parse only integers, since its reading of a real can be off by one bit."""
        if was == "binary" or column.kind == "binary":
            return f"besom_bytes({raw})"
        if _takes_number(column, was):
            is_integer = f"CAST(CAST({raw} AS INTEGER) AS TEXT) = {raw}"
            return f"CASE WHEN {is_integer} THEN {raw} + 0 ELSE besom_number({raw}) END"
        return raw

    def is_lossless(self, typed: Sql, raw: Sql, column: Column, was: Kind) -> Sql:
        """Check for SQLite's one conversion: a column may turn numeric text into a number.

        Text and binary columns never do that.
        """
        if was == "binary" or column.kind in ("text", "binary"):
            return TRUE
        same_text = f"CAST({typed} AS TEXT) = {raw}"
        if column.kind == "any" and not _takes_number(column, was):
            return same_text
        if column.kind in NUMBERS:
            has_exact_type = f"typeof({typed}) = 'integer'"
        else:
            has_exact_type = f"typeof({typed}) <> 'real'"
        return f"({has_exact_type} AND {same_text}) OR besom_is_kept({typed}, {raw})"

    def same_type(self, one: Column, other: Column) -> bool:
        if one.kind == other.kind and one.kind != "any":
            return True
        return one.type.upper() == other.type.upper()


def to_utc(text: str) -> str:
    """Rewrite a time that has an offset as a time in UTC that has none.

    Any other text is returned as it is. So is a time that is finer than a microsecond, because
    Python would cut its digits off.
    """
    if re.search(r"\.[0-9]{6}0*[1-9]", text):
        return text
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(text.upper())
        if time.tzinfo:
            return time.astimezone(UTC).replace(tzinfo=None).isoformat(" ")
    return text


def parse_number(text: str | None) -> int | float | str | None:
    """Return the number that the text stands for, 1 or 0 for a truth value, or else the text.

    A number is a float, unless it is whole and only a 64-bit integer can hold it exactly.
    """
    if text is None:
        return None
    number = _parse_decimal(text)
    if number is None or number.is_nan():
        return _TRUTH_VALUES.get(text.lower(), text)
    if _FLOAT_EXACT_LIMIT < abs(number) < _INTEGER_LIMIT and number == number.to_integral_value():
        return int(number)
    return float(number)


def _takes_number(column: Column, was: Kind) -> bool:
    """Tell whether text from a column of the kind `was` should be stored here as a number."""
    return column.kind in _NUMERIC_KINDS or (column.kind == "any" and was in _NUMERIC_KINDS)


def _parse_decimal(text: str) -> Decimal | None:
    """Parse a number, but without the underscores and non-ASCII digits that Python allows."""
    if not text.isascii() or "_" in text:
        return None
    try:
        return Decimal(text)
    except InvalidOperation:
        return None


def _parse_bytes(text: str | None) -> bytes | None:
    r"""Return the bytes that `\x` and hex digits stand for. Any other text gives its UTF-8."""
    if text is None:
        return None
    if text.startswith("\\x"):
        with suppress(ValueError):
            return bytes.fromhex(text[2:])
    return text.encode()


def _number_equals_text(value: object, text: str) -> bool:
    """Tell whether a stored value is a number that says all that its text said."""
    if not isinstance(value, int | float):
        return False
    return text.lower() in _TRUTH_VALUES or Decimal(repr(value)) == _parse_decimal(text)
