"""Rows that SQLite wrote, for another engine."""

import re

from ...model.schema import TIMES, Column, Kind
from ..base.decoding import Converter, PortableType, RowDecoder, as_hex, shape_by_kind
from .conversion import in_utc


class SQLiteRowDecoder(RowDecoder):
    def shape(self, column: Column) -> PortableType:
        return shape_by_kind(column)

    def converter(self, column: Column, into: Kind) -> Converter:
        def convert(field: bytes) -> bytes:
            kind, value = field[:1], field[1:]
            if kind == b"b":
                return b"\\\\x" + value.lower()
            if kind == b"t" and into == "binary":
                return as_hex(value)
            zoned = into in TIMES and kind == b"t" and re.search(rb"[-+Zz]", value[10:])
            return in_utc(value.decode()).encode() if zoned else value

        return convert


DECODER = SQLiteRowDecoder()
