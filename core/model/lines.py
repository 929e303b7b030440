"""One row as a line of text, in the format of PostgreSQL's COPY. For the few places that must look into a row."""

import re
from collections.abc import Iterable, Iterator

NULL = "\\N"
_UNESCAPED = {"t": "\t", "n": "\n", "r": "\r", "\\": "\\"}
_ESCAPED = str.maketrans({plain: f"\\{letter}" for letter, plain in _UNESCAPED.items()})
_BYTES = {b"t": b"\t", b"n": b"\n", b"r": b"\r", b"b": b"\b", b"f": b"\f", b"v": b"\v"}
_OTHER_BYTES = bytes(set(range(256)) - {9, 10})


def split_line(line: bytes) -> list[str | None]:
    return _fields(line.decode(errors="replace"))


def rows_of(content: Iterable[bytes]) -> Iterator[list[str | None]]:
    return (_fields(line) for chunk in content for line in chunk[:-1].decode().split("\n"))


def _fields(line: str) -> list[str | None]:
    if "\\" not in line:
        return [*line.split("\t")]
    return [
        None
        if field == NULL
        else re.sub(r"\\(.)", lambda match: _UNESCAPED.get(match[1], match[1]), field)
        for field in line.split("\t")
    ]


def as_line(values: Iterable[str | None]) -> bytes:
    return (
        "\t".join(NULL if value is None else value.translate(_ESCAPED) for value in values) + "\n"
    ).encode()


def escape(value: bytes) -> bytes:
    return (
        value.replace(b"\\", b"\\\\")
        .replace(b"\t", b"\\t")
        .replace(b"\n", b"\\n")
        .replace(b"\r", b"\\r")
    )


def unescape(field: bytes) -> bytes:
    return (
        re.sub(rb"\\(.)", lambda match: _BYTES.get(match[1], match[1]), field)
        if b"\\" in field
        else field
    )


def well_formed(chunk: bytes, width: int) -> bool:
    """Whether it is whole lines of that many fields, with known escapes alone. Drivers rely on that."""
    separators = chunk.translate(None, _OTHER_BYTES)
    lines, rest = divmod(len(separators), width)
    if rest or not chunk.endswith(b"\n") or separators != (b"\t" * (width - 1) + b"\n") * lines:
        return False
    return not re.search(rb"\\[^tnrbfvN]", chunk.replace(b"\\\\", b"_"))
