"""One row as a line of text, in the format of PostgreSQL's COPY. For the few places that must look into a row."""

import re
from collections.abc import Iterable, Iterator

NULL = "\\N"
_UNESCAPED = {"t": "\t", "n": "\n", "r": "\r", "\\": "\\"}
_ESCAPED = str.maketrans({plain: f"\\{letter}" for letter, plain in _UNESCAPED.items()})


def split_line(line: bytes) -> list[str | None]:
    return _fields(line.decode(errors="replace"))


def rows_of(content: Iterable[bytes]) -> Iterator[list[str | None]]:
    return (_fields(line) for chunk in content for line in chunk[:-1].decode().split("\n"))


def _fields(line: str) -> list[str | None]:
    if "\\" not in line:
        return [*line.split("\t")]
    return [
        None if field == NULL else re.sub(r"\\(.)", lambda match: _UNESCAPED.get(match[1], match[1]), field)
        for field in line.split("\t")
    ]


def as_line(values: Iterable[str | None]) -> bytes:
    return ("\t".join(NULL if value is None else value.translate(_ESCAPED) for value in values) + "\n").encode()
