"""PostgreSQL's values as text for other engines, and their text as PostgreSQL's values."""

import re
from collections.abc import Iterator, Sequence

from ...model.schema import NUMBERS, TIMES, Column, Entity, Kind
from ..base.conversion import Conversion
from ..base.dialect import Field
from ..base.sql import TRUE, Sql, trusted
from .decoding import with_usual_escapes
from .plain_values import plain_lines_pattern


class PostgreSQLConversion(Conversion):
    """Converts with casts. The connection's time zone is UTC, which the casts of times rely on."""

    def as_text(self, expression: Sql, column: Column, into: Kind) -> Sql:
        text = f"{expression}::text"
        if column.kind == "boolean":
            return text if into == "text" else f"{expression}::int"
        if column.kind == "instant" and into in TIMES:
            return f"{expression} AT TIME ZONE 'UTC'"
        if column.kind == "instant":
            return f"{text} || CASE WHEN {text} LIKE '%+00' THEN ':00' ELSE '' END"
        if column.kind == "text" and into == "binary":
            return f"convert_to({expression}, 'UTF8')"
        if column.type == "money":
            return f"{expression}::numeric"
        if column.type.startswith("bit") and into in NUMBERS:
            # More than 63 bits do not fit a bigint, so they become text that is no number.
            as_number = f"lpad({text}, 64, '0')::bit(64)::bigint::text"
            return f"CASE WHEN length({expression}) > 63 THEN 'b' || {text} ELSE {as_number} END"
        return text if column.kind == "text" else expression

    def read(
        self, entity: Entity, fields: Sequence[Field], into: Sequence[Kind], condition: Sql
    ) -> Iterator[bytes]:
        return map(with_usual_escapes, super().read(entity, fields, into, condition))

    def find_unstorable_line(self, chunk: bytes) -> tuple[list[str | None], str] | None:
        if b"\0" in chunk:
            line = self._line_at(chunk, chunk.index(b"\0"))
            return line, "PostgreSQL's text cannot hold the NUL character"
        return super().find_unstorable_line(chunk)

    def from_text(self, raw: Sql, column: Column, was: Kind) -> Sql:
        declared = _declared_type(column)
        if column.type.startswith("bit(") and was == "integer":
            return f"{raw}::bigint::{declared}"
        if column.kind == "timestamp":
            # Going by way of timestamptz converts an offset to UTC, where a cast would drop it.
            return f"{raw}::timestamptz::{declared}"
        if column.kind == "integer" and was != "integer":
            # Going by way of numeric lets 2.0 fit an integer.
            return f"{raw}::numeric::{declared}"
        return f"{raw}::{declared}"

    def is_lossless(self, typed: Sql, raw: Sql, column: Column, was: Kind) -> Sql:
        if column.kind in NUMBERS:
            return _number_is_kept(typed, raw, column)
        if column.type.startswith("bit(") and was == "integer":
            return f"{typed}::bigint = {raw}::bigint"
        if column.type.startswith("time") and column.kind == "other":
            return _time_of_day_is_kept(typed, raw, column)
        if column.type == "money":
            return f"{typed}::numeric = {raw}::numeric"
        if column.kind in TIMES:
            return _timestamp_is_kept(typed, raw)
        if column.kind == "text" or column.type == '"char"':
            expected = f"rtrim({raw})" if column.type.startswith("character(") else raw
            return f"{typed}::text = {expected}"
        if column.type.startswith("interval"):
            return f"{typed}::text = {raw}::interval::text"
        if "(" in column.type:
            unlimited = _unlimited_type(column)
            return f"{typed}::{unlimited} = {raw}::{unlimited}"
        return TRUE

    def plain_lines_pattern(self, columns: Sequence[Column]) -> re.Pattern[bytes] | None:
        return plain_lines_pattern(columns)


def _declared_type(column: Column) -> Sql:
    """Return a destination column's type, which the catalog gave or the table builder checked."""
    return trusted(column.type)


def _unlimited_type(column: Column) -> Sql:
    """Return the column's type without its length or precision."""
    # Without a length, `character` and `bit` would mean a length of one.
    declared = _declared_type(column).replace("character(", "bpchar(").replace("bit(", "varbit(")
    return trusted(re.sub(r"\(.*?\)", "", declared))


def _number_is_kept(typed: Sql, raw: Sql, column: Column) -> Sql:
    condition = f"{typed}::text::numeric = {raw}::numeric"
    if column.type == "real":
        # A real may come with all the digits of the double that equals it.
        condition += f" OR {typed}::float8::text = {raw}"
    return condition


def _time_of_day_is_kept(typed: Sql, raw: Sql, column: Column) -> Sql:
    zone = "" if "without" in column.type else "(Z|[-+][:0-9]+)?"
    pattern = "^ *[0-9]+:[:0-9]+([.][0-9]{1,6}0*)?" + zone + " *$"
    return f"{typed} = {raw}::{_unlimited_type(column)} AND {raw} ~ '{pattern}'"


def _timestamp_is_kept(typed: Sql, raw: Sql) -> Sql:
    is_iso = raw + " ~ '^ *([0-9]{4,}-[0-9]|-?infinity)'"
    # Digits after the sixth are rounded away on both sides, so the comparison would miss them.
    fits_microseconds = raw + " !~ '[.][0-9]{6}0*[1-9]'"
    return f"{typed}::timestamptz = {raw}::timestamptz AND {is_iso} AND {fits_microseconds}"
