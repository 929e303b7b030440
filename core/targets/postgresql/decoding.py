"""Reading rows that PostgreSQL wrote, on behalf of another engine."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ...model.schema import NUMBERS, TIMES, Column, Kind
from ..base.decoding import (
    Converter,
    Family,
    PortableType,
    RowDecoder,
    as_hex,
    portable_type_by_kind,
)

_RARE_ESCAPES = {b"b": b"\b", b"f": b"\f", b"v": b"\v"}
_FAMILY_BY_TYPE: dict[str, Family] = {
    "smallint": "smallint",
    "integer": "integer",
    "real": "real",
    "json": "json",
    "jsonb": "json",
    "time without time zone": "time",
}
_MONEY = PortableType("decimal", (19, 2))
_BOOLEAN_AS_WORD = {b"t": b"true", b"f": b"false"}
_BOOLEAN_AS_DIGIT = {b"t": b"1", b"f": b"0"}


def with_usual_escapes(chunk: bytes) -> bytes:
    r"""Replace `\b`, `\f` and `\v`, which only PostgreSQL writes, with the plain characters."""
    if not any(b"\\" + letter in chunk for letter in _RARE_ESCAPES):
        return chunk
    return re.sub(rb"\\(.)", lambda match: _RARE_ESCAPES.get(match[1], match[0]), chunk)


class PostgreSQLRowDecoder(RowDecoder):
    """Decodes the output of COPY, which was written in UTC and with the C locale's money."""

    def portable_type(self, column: Column) -> PortableType:
        if column.type == "money":
            return _MONEY
        without_precision = re.sub(r"\([0-9]\)", "", column.type)
        family = _FAMILY_BY_TYPE.get(without_precision)
        return PortableType(family) if family else portable_type_by_kind(column)

    def converter(self, column: Column, into: Kind) -> Converter | None:
        if column.kind == "boolean":
            spellings = _BOOLEAN_AS_WORD if into == "text" else _BOOLEAN_AS_DIGIT
            return spellings.__getitem__
        if column.kind == "instant":
            offset = b"" if into in TIMES else b"+00:00"
            return lambda field: field.replace(b"+00", offset)
        if column.kind == "text" and into == "binary":
            return as_hex
        if column.type == "money":
            return lambda field: field.translate(None, delete=b"$,")
        if column.type.startswith("bit") and into in NUMBERS:
            return lambda field: b"%d" % int(field or b"0", base=2)
        if re.fullmatch(r"character\([0-9]+\)", column.type):
            return lambda field: field.rstrip(b" ")
        return None

    def as_text(
        self, content: Iterable[bytes], columns: Sequence[Column], into: Sequence[Kind]
    ) -> Iterator[bytes]:
        return super().as_text(map(with_usual_escapes, content), columns, into)


DECODER = PostgreSQLRowDecoder()
