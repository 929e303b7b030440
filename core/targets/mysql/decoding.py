"""Rows that MySQL or MariaDB wrote, for another engine."""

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
    shape_by_kind,
    unescaped,
)

_FAMILIES: tuple[tuple[str, Family], ...] = (
    (r"tinyint|smallint(?!.*unsigned)|year|bit\(1\)", "smallint"),
    (r"smallint|mediumint|int(?!.*unsigned)", "integer"),
    ("float", "real"),
    ("json", "json"),
    ("time(?!stamp)", "time"),
)
_CODECS = {"ucs2": "utf-16-be", "utf16": "utf-16-be", "utf16le": "utf-16-le", "utf32": "utf-32-be"}
# MySQL's latin1 is cp1252, with its five gaps filled by control characters.
_LATIN1 = {code: bytes([code]).decode("cp1252", "ignore") or chr(code) for code in range(128, 160)}


def _shortest(field: bytes) -> bytes:
    """A FLOAT comes with all the digits of the DOUBLE that equals it."""
    short = b"%.6g" % float(field)
    return short if struct.pack("f", float(short)) == struct.pack("f", float(field)) else field


class MySQLRowDecoder(RowDecoder):
    def shape(self, column: Column) -> PortableType:
        if re.match(r"bigint.*unsigned|bit\(64\)", column.type):
            return PortableType("decimal", (20, 0))
        family: Family | None = next(
            (each for pattern, each in _FAMILIES if re.match(pattern, column.type)), None
        )
        return PortableType(family) if family else shape_by_kind(column)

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
            return _shortest
        if column.kind in TIMES:
            return lambda field: field.removesuffix(b".000000")
        if column.kind == "integer":
            return (
                (lambda field: b"%d" % int(field))
                if re.search("zerofill|year", column.type)
                else None
            )
        decode = self._decoder(column)
        if column.kind == "text" and into == "binary":
            return (lambda field: as_hex(decode(field))) if decode else as_hex
        return decode

    def _decoder(self, column: Column) -> Converter | None:
        name = (column.collation or "ascii").partition("_")[0]
        if name in ("ascii", "utf8", "utf8mb3", "utf8mb4"):
            return None
        if name == "latin1":
            return unescaped(lambda value: value.decode("latin-1").translate(_LATIN1))
        if not (codec := _CODECS.get(name) or getattr(charset_by_name(name), "encoding", None)):
            raise Refused(
                f"The column '{column.name}' has the character set {name}, which only MySQL can read."
            )
        return unescaped(lambda value: value.decode(codec))


DECODER = MySQLRowDecoder()
