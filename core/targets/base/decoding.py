"""Rows as one engine stored them, for another. The engine that wrote them is not there to convert them."""

import importlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from ...model.lines import escape, unescape
from ...model.schema import Column, Kind

Family: TypeAlias = Literal[
    "smallint", "integer", "bigint", "decimal", "real", "double", "boolean", "text", "uuid", "binary", "date",
    "timestamp", "instant", "time", "json",
]  # fmt: skip
Converter: TypeAlias = Callable[[bytes], bytes]
_BY_KIND: dict[Kind, Family] = {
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


class PortableType(NamedTuple):
    """A type that every engine has a counterpart of."""

    family: Family
    sizes: tuple[int, ...] = ()
    """The characters of a text, or the digits and the scale of a decimal."""


def shape_by_kind(column: Column) -> PortableType:
    family = _BY_KIND.get(column.kind, "text")
    sized = re.fullmatch(r"[\w ]+\(([1-9][0-9]{0,6})(?:, ?([0-9]{1,4}))?\)[a-z ]*", column.type)
    if sized and column.kind in ("text", "decimal"):
        return PortableType(
            family, (int(sized[1]), int(sized[2] or 0))[: 1 + (family == "decimal")]
        )
    return PortableType(family)


def as_hex(field: bytes) -> bytes:
    return b"\\\\x" + unescape(field).hex().encode()


def unescaped(convert: Callable[[bytes], str]) -> Converter:
    return lambda field: escape(convert(unescape(field)).encode())


class RowDecoder(ABC):
    @staticmethod
    def of(driver: str) -> "RowDecoder":
        return importlib.import_module(f"..{driver}.decoding", __package__).DECODER

    @abstractmethod
    def shape(self, column: Column) -> PortableType: ...

    @abstractmethod
    def converter(self, column: Column, into: Kind) -> Converter | None:
        """From a field of `transfer` that is not NULL, to one of `conversion`. None where they are the same."""

    def as_text(
        self, content: Iterable[bytes], columns: Sequence[Column], into: Sequence[Kind]
    ) -> Iterator[bytes]:
        converters = [
            (n, each) for n, each in enumerate(map(self.converter, columns, into)) if each
        ]
        width = len(columns)
        for chunk in content:
            if converters:
                fields = chunk[:-1].replace(b"\n", b"\t").split(b"\t")
                for n, convert in converters:
                    fields[n::width] = [
                        field if field == b"\\N" else convert(field) for field in fields[n::width]
                    ]
                chunk = (
                    b"\n".join(map(b"\t".join, zip(*[iter(fields)] * width, strict=True))) + b"\n"
                )
            yield chunk
