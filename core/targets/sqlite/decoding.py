"""Decode rows that SQLite wrote into a package, so that another engine can import them."""

import re

from ...model.schema import TIMES, Column, Kind
from ..base.decoding import Converter, PortableType, RowDecoder, as_hex, portable_type_by_kind
from .conversion import to_utc

_DATE_LENGTH = len("2026-01-31")
_ZONE_MARK = re.compile(rb"[-+Zz]")


class SQLiteRowDecoder(RowDecoder):
    """Converts the fields of `sqlite.transfer`, each of which starts with a letter for its type."""

    def portable_type(self, column: Column) -> PortableType:
        return portable_type_by_kind(column)

    def converter(self, column: Column, into: Kind) -> Converter:
        def convert(field: bytes) -> bytes:
            type_letter = field[:1]
            value = field[1:]
            if type_letter == b"b":
                return b"\\\\x" + value.lower()
            if type_letter == b"t":
                if into == "binary":
                    return as_hex(value)
                if into in TIMES and _ZONE_MARK.search(value, _DATE_LENGTH):
                    return to_utc(value.decode()).encode()
            return value

        return convert


DECODER = SQLiteRowDecoder()
