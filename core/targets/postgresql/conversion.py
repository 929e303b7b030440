"""PostgreSQL's values as text for others, and others' text as its values."""

import re
from collections.abc import Iterator, Sequence

from ...model.schema import NUMBERS, TIMES, Column, Entity, Kind
from ..conversion import Conversion
from ..database import Field
from ..sql import TRUE

_RARE = {b"b": b"\b", b"f": b"\f", b"v": b"\v"}


class PostgreSQLConversion(Conversion):
    def as_text(self, expression: str, column: Column, into: Kind) -> str:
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
        return f"{expression}::text" if column.kind == "text" else expression

    def read(self, entity: Entity, fields: Sequence[Field], into: Sequence[Kind], condition: str) -> Iterator[bytes]:
        for chunk in super().read(entity, fields, into, condition):
            rare = any(b"\\" + letter in chunk for letter in _RARE)
            yield re.sub(rb"\\(.)", lambda match: _RARE.get(match[1], match[0]), chunk) if rare else chunk

    def unfit(self, chunk: bytes) -> tuple[list[str | None], str] | None:
        if b"\0" in chunk:
            return self._line_at(chunk, chunk.index(b"\0")), "PostgreSQL's text cannot hold the NUL character"
        return super().unfit(chunk)

    def from_text(self, raw: str, column: Column, was: Kind) -> str:
        """A number goes by way of numeric, so that 2.0 fits an integer."""
        through = "::numeric" if column.kind == "integer" and was != "integer" else ""
        return f"{raw}{through}::{column.type}"

    def kept(self, typed: str, raw: str, column: Column, was: Kind) -> str:
        if column.kind in NUMBERS:
            return f"{typed}::text::numeric = {raw}::numeric"
        if column.type == "money":
            return f"{typed}::numeric = {raw}::numeric"
        if column.kind in TIMES:  # The connection's zone is UTC. Digits after the sixth are rounded away.
            return f"{typed}::timestamptz = {raw}::timestamptz AND {raw} !~ '[.][0-9]{{6}}0*[1-9]'"
        if column.kind == "text":
            return f"{typed}::text = {f'rtrim({raw})' if column.type.startswith('character(') else raw}"
        if "(" in column.type:
            unsized = re.sub(r"\(.*?\)", "", column.type.replace("character(", "bpchar(").replace("bit(", "varbit("))
            return f"{typed}::{unsized} = {raw}::{unsized}"
        return TRUE
