"""Rows that PostgreSQL wrote, for another engine."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ...model.schema import NUMBERS, TIMES, Column, Kind
from ..base.decoding import Converter, Family, PortableType, RowDecoder, as_hex, shape_by_kind

_RARE = {b"b": b"\b", b"f": b"\f", b"v": b"\v"}
_FAMILIES: dict[str, Family] = {
    "smallint": "smallint",
    "integer": "integer",
    "real": "real",
    "json": "json",
    "jsonb": "json",
    "time without time zone": "time",
}


def with_usual_escapes(chunk: bytes) -> bytes:
    rare = any(b"\\" + letter in chunk for letter in _RARE)
    return re.sub(rb"\\(.)", lambda match: _RARE.get(match[1], match[0]), chunk) if rare else chunk


class PostgreSQLRowDecoder(RowDecoder):
    def shape(self, column: Column) -> PortableType:
        if column.type == "money":
            return PortableType("decimal", (19, 2))
        family = _FAMILIES.get(re.sub(r"\([0-9]\)", "", column.type))
        return PortableType(family) if family else shape_by_kind(column)

    def converter(self, column: Column, into: Kind) -> Converter | None:
        if column.kind == "boolean":
            return (
                {b"t": b"true", b"f": b"false"} if into == "text" else {b"t": b"1", b"f": b"0"}
            ).__getitem__
        if column.kind == "instant":
            return lambda field: field.replace(b"+00", b"" if into in TIMES else b"+00:00")
        if column.kind == "text" and into == "binary":
            return as_hex
        if column.type == "money":
            return lambda field: field.translate(None, b"$,")
        if column.type.startswith("bit") and into in NUMBERS:
            return lambda field: b"%d" % int(field or b"0", 2)
        return (
            (lambda field: field.rstrip(b" "))
            if re.fullmatch(r"character\([0-9]+\)", column.type)
            else None
        )

    def as_text(
        self, content: Iterable[bytes], columns: Sequence[Column], into: Sequence[Kind]
    ) -> Iterator[bytes]:
        return super().as_text(map(with_usual_escapes, content), columns, into)


DECODER = PostgreSQLRowDecoder()
