"""Reads and writes rows as lines of text, in the format of PostgreSQL's COPY.

Rows travel through Besom as chunks of such lines. Only a few places need to look into a row.
"""

import re
from collections.abc import Iterable, Iterator

NULL = "\\N"
_CHARACTER_BY_LETTER = {"t": "\t", "n": "\n", "r": "\r", "\\": "\\"}
_ESCAPES = str.maketrans({plain: f"\\{letter}" for letter, plain in _CHARACTER_BY_LETTER.items()})
_BYTE_BY_LETTER = {b"t": b"\t", b"n": b"\n", b"r": b"\r", b"b": b"\b", b"f": b"\f", b"v": b"\v"}
_ALL_BUT_SEPARATORS = bytes(set(range(256)) - set(b"\t\n"))


def split_line(line: bytes) -> list[str | None]:
    """Return the values of a line that has no line feed. Bytes that are not UTF-8 are replaced."""
    return _values(line.decode(errors="replace"))


def rows_of(content: Iterable[bytes]) -> Iterator[list[str | None]]:
    """Yield the values of each row in the chunks. Every chunk must end with a line feed."""
    return (_values(line) for chunk in content for line in chunk[:-1].decode().split("\n"))


def _values(line: str) -> list[str | None]:
    if "\\" not in line:
        return [*line.split("\t")]
    return [
        None if field == NULL else re.sub(r"\\(.)", _escaped_character, field)
        for field in line.split("\t")
    ]


def _escaped_character(match: re.Match[str]) -> str:
    return _CHARACTER_BY_LETTER.get(match[1], match[1])


def as_line(values: Iterable[str | None]) -> bytes:
    """Return the line for a row, with its line feed."""
    fields = (NULL if value is None else value.translate(_ESCAPES) for value in values)
    return ("\t".join(fields) + "\n").encode()


def escape(value: bytes) -> bytes:
    """Return a value as a field of a line, which holds no tab and no line break."""
    return (
        value.replace(b"\\", b"\\\\")
        .replace(b"\t", b"\\t")
        .replace(b"\n", b"\\n")
        .replace(b"\r", b"\\r")
    )


def unescape(field: bytes) -> bytes:
    """Return the value that a field stands for. The caller has to test for NULL first."""
    if b"\\" not in field:
        return field
    return re.sub(rb"\\(.)", lambda match: _BYTE_BY_LETTER.get(match[1], match[1]), field)


def well_formed(chunk: bytes, width: int) -> bool:
    """Return whether a chunk is whole lines of `width` fields, with no unknown escapes.

    The drivers rely on that.
    """
    separators = chunk.translate(None, _ALL_BUT_SEPARATORS)
    line_count, remainder = divmod(len(separators), width)
    if remainder or not chunk.endswith(b"\n"):
        return False
    if separators != (b"\t" * (width - 1) + b"\n") * line_count:
        return False
    return not re.search(rb"\\[^tnrbfvN]", chunk.replace(b"\\\\", b"_"))
