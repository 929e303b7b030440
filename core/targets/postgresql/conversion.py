"""PostgreSQL's values as text for others, and others' text as its values."""

import re
from collections.abc import Iterator, Sequence

from ...model.schema import NUMBERS, TIMES, Column, Entity, Kind
from ..base.conversion import Conversion
from ..base.dialect import Field
from ..base.sql import TRUE, Sql
from .decoding import with_usual_escapes


class PostgreSQLConversion(Conversion):
    def as_text(self, expression: Sql, column: Column, into: Kind) -> Sql:
        if column.kind == "boolean":
            return f"{expression}::text" if into == "text" else f"{expression}::int"
        if column.kind == "instant" and into in TIMES:
            return f"{expression} AT TIME ZONE 'UTC'"
        if column.kind == "instant":
            return f"{expression}::text || CASE WHEN {expression}::text LIKE '%+00' THEN ':00' ELSE '' END"
        if column.kind == "text" and into == "binary":
            return f"convert_to({expression}, 'UTF8')"
        if column.type == "money":
            return f"{expression}::numeric"
        if column.type.startswith("bit") and into in NUMBERS:
            as_number = f"lpad({expression}::text, 64, '0')::bit(64)::bigint"
            return f"CASE WHEN length({expression}) > 63 THEN 'b' || {expression}::text ELSE {as_number}::text END"
        return f"{expression}::text" if column.kind == "text" else expression

    def read(
        self, entity: Entity, fields: Sequence[Field], into: Sequence[Kind], condition: Sql
    ) -> Iterator[bytes]:
        return map(with_usual_escapes, super().read(entity, fields, into, condition))

    def unfit(self, chunk: bytes) -> tuple[list[str | None], str] | None:
        if b"\0" in chunk:
            return self._line_at(
                chunk, chunk.index(b"\0")
            ), "PostgreSQL's text cannot hold the NUL character"
        return super().unfit(chunk)

    def from_text(self, raw: Sql, column: Column, was: Kind) -> Sql:
        """A number goes by way of numeric, so that 2.0 fits an integer."""
        through = "::numeric" if column.kind == "integer" and was != "integer" else ""
        if column.type.startswith("bit(") and was == "integer":
            through = "::bigint"
        elif (
            column.kind == "timestamp"
        ):  # So that an offset is converted: the connection's zone is UTC.
            through = "::timestamptz"
        return f"{raw}{through}::{column.type}"

    def kept(self, typed: Sql, raw: Sql, column: Column, was: Kind) -> Sql:
        if (
            column.kind in NUMBERS
        ):  # A real may come with all the digits of the double that equals it.
            exactly = f" OR {typed}::float8::text = {raw}" * (column.type == "real")
            return f"{typed}::text::numeric = {raw}::numeric{exactly}"
        if column.type.startswith("bit(") and was == "integer":
            return f"{typed}::bigint = {raw}::bigint"
        if column.type.startswith("time") and column.kind == "other":
            zone = "" if "without" in column.type else "(Z|[-+][:0-9]+)?"
            whole = re.sub(r"\(.*?\)", "", column.type)
            return f"{typed} = {raw}::{whole} AND {raw} ~ '^ *[0-9]+:[:0-9]+([.][0-9]{{1,6}}0*)?{zone} *$'"
        if column.type == "money":
            return f"{typed}::numeric = {raw}::numeric"
        if (
            column.kind in TIMES
        ):  # The connection's zone is UTC. Digits after the sixth are rounded away.
            iso = f"{raw} ~ '^ *([0-9]{{4,}}-[0-9]|-?infinity)' AND {raw} !~ '[.][0-9]{{6}}0*[1-9]'"
            return f"{typed}::timestamptz = {raw}::timestamptz AND {iso}"
        if column.kind == "text" or column.type == '"char"':
            return f"{typed}::text = {f'rtrim({raw})' if column.type.startswith('character(') else raw}"
        if column.type.startswith("interval"):
            return f"{typed}::text = {raw}::interval::text"
        if "(" in column.type:
            unsized = re.sub(
                r"\(.*?\)",
                "",
                column.type.replace("character(", "bpchar(").replace("bit(", "varbit("),
            )
            return f"{typed}::{unsized} = {raw}::{unsized}"
        return TRUE

    def plainly_fitting(self, columns: Sequence[Column]) -> re.Pattern[bytes] | None:
        patterns = [_plain(column) for column in columns]
        if not any(patterns):
            return None
        ends = [*[r"\t"] * (len(columns) - 1), r"\n"]
        line = "".join(
            (rf"(?:{each}|\\N)" if each else f"[^{end}]*+") + end
            for each, end in zip(patterns, ends, strict=True)
        )
        return re.compile(f"(?:{line})*+".encode())


def _plain(column: Column) -> str | None:
    """None for a type that never alters a value."""
    sizes = [int(size) for size in re.findall(r"-?[0-9]+", column.type.partition("(")[2])]
    day = "[0-9]{4}-[0-9][0-9]-[0-9][0-9]"
    if (
        column.kind == "decimal"
        and column.type.startswith("numeric")
        and min(sizes, default=0) >= 0
    ):
        return rf"-?[0-9]++(?:\.[0-9]{{0,{sizes[1]}}}+0*+)?+" if sizes else None
    if column.kind == "float":  # So few digits always survive.
        return rf"-?[.0-9]{{1,{6 if column.type != 'double precision' else 15}}}+"
    if column.kind == "date":
        return day
    if column.kind in TIMES and column.type.startswith("timestamp"):
        zone = "(?:Z|[-+][0-9][0-9](?::?[0-9][0-9])?+)?+" * (column.kind == "instant")
        return rf"{day}(?:[ T][0-2][0-9]:[0-5][0-9]:[0-5][0-9](?:\.[0-9]{{0,{sizes[0] if sizes else 6}}}+)?+{zone})?+"
    if column.type.startswith("character varying("):  # Spaces beyond its length are cut in silence.
        return r"[^\t\n]*+(?<! )"
    safe = ("text", "character varying", "json", "jsonb", "bytea")
    return (
        None
        if column.kind in ("integer", "boolean", "uuid", "enum") or column.type in safe
        else "(?!)"
    )
