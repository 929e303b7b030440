"""Reading rows that one engine stored, on behalf of another engine.

When a package is imported, the engine that wrote it is not there to convert its rows. So this is
done in Python.
"""

import importlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from ...model.lines import escape, unescape
from ...model.schema import Column, Kind

Family: TypeAlias = Literal[
    "smallint",
    "integer",
    "bigint",
    "decimal",
    "real",
    "double",
    "boolean",
    "text",
    "uuid",
    "binary",
    "date",
    "timestamp",
    "instant",
    "time",
    "json",
]
Converter: TypeAlias = Callable[[bytes], bytes]
"""A converter turns one field in the format of `transfer` into the format of `conversion`."""

_FAMILY_BY_KIND: dict[Kind, Family] = {
    "integer": "bigint",
    "decimal": "decimal",
    "float": "double",
    "boolean": "boolean",
    "uuid": "uuid",
    "binary": "binary",
    "date": "date",
    "timestamp": "timestamp",
    "instant": "instant",
}
_SIZED_TYPE = re.compile(r"[\w ]+\((?P<size>[1-9][0-9]{0,6})(?:, ?(?P<scale>[0-9]{1,4}))?\)[a-z ]*")
_NULL = rb"\N"


class PortableType(NamedTuple):
    """A type that every engine has a counterpart of."""

    family: Family
    sizes: tuple[int, ...] = ()
    """A text may have a length in characters. A decimal may have a precision and a scale."""


def portable_type_by_kind(column: Column) -> PortableType:
    """Choose a portable type by the column's kind, with the sizes that its type declares."""
    family = _FAMILY_BY_KIND.get(column.kind, "text")
    sized = _SIZED_TYPE.fullmatch(column.type)
    if sized and column.kind == "text":
        return PortableType(family, (int(sized["size"]),))
    if sized and column.kind == "decimal":
        return PortableType(family, (int(sized["size"]), int(sized["scale"] or 0)))
    return PortableType(family)


def as_hex(field: bytes) -> bytes:
    """Convert a field's bytes to the text that stands for them in a binary column."""
    return rb"\\x" + unescape(field).hex().encode()


def unescaped(convert: Callable[[bytes], str]) -> Converter:
    """Make a converter of a function that takes and returns a value without the line's escapes."""
    return lambda field: escape(convert(unescape(field)).encode())


class RowDecoder(ABC):
    """Knows the types of one engine, and what the fields that it wrote mean."""

    @staticmethod
    def of(driver: str) -> "RowDecoder":
        """Return the decoder for the rows that the named driver wrote."""
        return importlib.import_module(f"..{driver}.decoding", __package__).DECODER

    @abstractmethod
    def portable_type(self, column: Column) -> PortableType:
        """Return the portable type that is closest to the column's type."""

    @abstractmethod
    def converter(self, column: Column, into: Kind) -> Converter | None:
        """Return the converter for the column's fields, or None if they need no conversion.

        `into` is the kind of the column that they are meant for. A converter is never given NULL.
        """

    def as_text(
        self, content: Iterable[bytes], columns: Sequence[Column], into: Sequence[Kind]
    ) -> Iterator[bytes]:
        """Convert chunks in the format of `transfer` to chunks in the format of `conversion`."""
        converters = {
            position: converter
            for position, converter in enumerate(map(self.converter, columns, into))
            if converter
        }
        for chunk in content:
            yield _convert_chunk(chunk, converters, len(columns)) if converters else chunk


def _convert_chunk(chunk: bytes, converters: dict[int, Converter], width: int) -> bytes:
    """Convert a chunk a column at a time, so that Python does not touch the other columns."""
    fields = chunk[:-1].replace(b"\n", b"\t").split(b"\t")
    columns = [fields[position::width] for position in range(width)]
    for position, convert in converters.items():
        columns[position] = [
            field if field == _NULL else convert(field) for field in columns[position]
        ]
    return b"\n".join(map(b"\t".join, zip(*columns, strict=True))) + b"\n"
