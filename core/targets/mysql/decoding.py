"""Decode rows that MySQL or MariaDB wrote into a package, so another engine can import them."""

import ipaddress
import re
import struct
import uuid

from pymysql.charset import charset_by_name

from ...model.errors import Refused
from ...model.schema import TIMES, Column, Kind
from ..base.decoding import (
    Converter,
    Family,
    PortableType,
    RowDecoder,
    as_hex,
    portable_type_by_kind,
    unescaped,
)

_FAMILIES_BY_PATTERN: dict[str, Family] = {
    r"tinyint|smallint(?!.*unsigned)|year|bit\(1\)": "smallint",
    r"smallint|mediumint|int(?!.*unsigned)": "integer",
    "float": "real",
    "json": "json",
    "time(?!stamp)": "time",
}
"""The first pattern that matches the start of a type gives its family."""
_UNSIGNED_64_BITS = PortableType("decimal", (20, 0))
_UTF8_CHARACTER_SETS = ("ascii", "utf8", "utf8mb3", "utf8mb4")
_CODECS = {"ucs2": "utf-16-be", "utf16": "utf-16-be", "utf16le": "utf-16-le", "utf32": "utf-32-be"}
_LATIN1_FIXES = {
    code: bytes([code]).decode("cp1252", "ignore") or chr(code) for code in range(128, 160)
}
"""MySQL's latin1 is really cp1252, with its five gaps filled by control characters."""


class MySQLRowDecoder(RowDecoder):
    """Converts the fields of `mysql.transfer`, which hold each value's stored bytes."""

    def portable_type(self, column: Column) -> PortableType:
        if re.match(r"bigint.*unsigned|bit\(64\)", column.type):
            return _UNSIGNED_64_BITS
        for pattern, family in _FAMILIES_BY_PATTERN.items():
            if re.match(pattern, column.type):
                return PortableType(family)
        return portable_type_by_kind(column)

    def converter(self, column: Column, into: Kind) -> Converter | None:
        if column.kind == "binary":
            return as_hex
        if column.type.startswith("bit"):
            return unescaped(lambda value: str(int.from_bytes(value)))
        if column.kind == "uuid":
            return unescaped(lambda value: str(uuid.UUID(bytes=value)))
        if column.type.startswith("inet"):
            return unescaped(lambda value: str(ipaddress.ip_address(value)))
        if column.type.startswith("float"):
            return _shorten_float
        if column.kind in TIMES:
            return lambda field: field.removesuffix(b".000000")
        if column.kind == "integer":
            return _drop_leading_zeros if re.search("zerofill|year", column.type) else None
        to_utf8 = _utf8_converter(column)
        if column.kind == "text" and into == "binary":
            if to_utf8 is None:
                return as_hex
            return lambda field: as_hex(to_utf8(field))
        return to_utf8


def _shorten_float(field: bytes) -> bytes:
    """Write a FLOAT with six digits if they give the same value.

    The field has all the digits of the DOUBLE that equals it, so 0.1 comes as 0.10000000149011612.
    """
    short = b"%.6g" % float(field)
    return short if struct.pack("f", float(short)) == struct.pack("f", float(field)) else field


def _drop_leading_zeros(field: bytes) -> bytes:
    return b"%d" % int(field)


def _utf8_converter(column: Column) -> Converter | None:
    """Return a converter from the column's character set to UTF-8, or None if none is needed."""
    character_set = (column.collation or "ascii").partition("_")[0]
    if character_set in _UTF8_CHARACTER_SETS:
        return None
    if character_set == "latin1":
        return unescaped(lambda value: value.decode("latin-1").translate(_LATIN1_FIXES))
    codec = _CODECS.get(character_set) or getattr(charset_by_name(character_set), "encoding", None)
    if not codec:
        raise Refused(
            f"The column '{column.name}' has the character set {character_set},"
            " which only MySQL can read."
        )
    return unescaped(lambda value: value.decode(codec))


DECODER = MySQLRowDecoder()
