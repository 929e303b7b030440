"""From a CSV file to lines as in `conversion`, a block at a time, with no look at single rows.

An empty field is NULL, and `""` is empty text. Rows with nothing in them are passed over.
"""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...model.definitions.target import Target
from ...model.errors import TargetError
from ...model.lines import split_line
from ..base.replacing import os_errors

BLOCK = 1 << 20
LONGEST = 64 << 20
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_HEAD = re.compile(
    r'\ufeff?(?:"?sep=(.)"?[,;]*(?:\r\n?|\n))?(?:[ \t,;|]*+(?:\r\n?|\n))*+((?:"[^"]*+"|[^\r\n])*+)(\r\n?|\n|\Z)'
)
_BODY = rb'[^"]*+(?:""[^"]*+)*+'
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - {9, 10})


@dataclass(frozen=True)
class Header:
    raw: bytes
    """All of the file up to its first row."""
    names: tuple[str, ...]
    separator: str
    line_end: str
    encoding: str
    """Of what follows the header, with no byte order mark."""
    unnamed: int = 0
    """Columns at the end that have no name, as spreadsheets leave them."""


def _undecodable(path: Path, encoding: str) -> TargetError:
    return TargetError(
        f"{path.name} is not text in {encoding}. Set the target's 'encoding', such as cp1252 or utf-16."
    )


def header_of(path: Path, target: Target) -> Header | None:
    """None for a file that is missing or blank."""
    with os_errors(path):
        if not path.exists():
            return None
        with path.open("rb") as file:
            start = file.read(BLOCK)
    encoding = codecs.lookup(target.encoding).name.removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-be" if start.startswith("\ufeff".encode(f"{encoding}-be")) else "-le"
    found = _HEAD.match(text := start.decode(encoding, "replace"))
    if not found or not found[2].strip():
        return None
    if "\0" in found[0] or "\ufffd" in found[0]:
        raise _undecodable(path, target.encoding)
    if found.end() == len(text) and len(start) == BLOCK:
        raise TargetError(
            f"{path.name} has no header: its first line is longer than {BLOCK >> 20} MB."
        )
    separator = target.separator or found[1] or _separator(path, found[2])
    line, rest = _Converter(separator).convert(found[2].encode() + b"\n")
    if rest:
        raise TargetError(f"{path.name}: a quote in the header is never closed.")
    names = [(name or "").strip() for name in split_line(line[:-1])]
    unnamed = next(n for n, name in enumerate([*reversed(names), "-"]) if name)
    names = names[: len(names) - unnamed]
    if "" in names:
        raise TargetError(
            f"{path.name}: column {names.index('') + 1} has no name. The first line must be the header."
        )
    if twice := [
        name for name, times in Counter(name.casefold() for name in names).items() if times > 1
    ]:
        raise TargetError(f"{path.name}: the header names '{twice[0]}' twice.")
    return Header(
        start[: len(found[0].encode(encoding))],
        tuple(names),
        separator,
        found[3] or "\n",
        encoding,
        unnamed,
    )


def _separator(path: Path, header: str) -> str:
    used = [each for each in _SEPARATORS if each in re.sub(r'"[^"]*"', "", header)]
    if len(used) > 1:
        both = " and ".join(_SEPARATORS[each] for each in used)
        raise TargetError(
            f"{path.name}: its header holds {both}, so either could part the columns. Set the target's 'separator'."
        )
    return used[0] if used else "\t" if path.suffix.lower() == ".tsv" else ","


class _Converter:
    def __init__(self, separator: str) -> None:
        self._separator = separator.encode()
        edge = re.escape(self._separator) + rb"\r\n"
        # A quote opens a field only at its start. One that is not closed at a field's end takes all that is left.
        self._quoted = re.compile(rb'"(?<![^%b]")(?:(%b)"(?=[%b])|(?s:(.*)))' % (edge, _BODY, edge))

    def convert(self, block: bytes) -> tuple[bytes, bytes]:
        """The block as lines, and what is left of it from a quote that it does not close."""
        pieces, rest = self._quoted.split(block) if b'"' in block else [block], b""
        if len(pieces) > 1 and pieces[-2] is not None:
            rest = b'"' + pieces[-2]
            del pieces[-3:]
        outside = b"\0".join(pieces[::3]).replace(b"\\", b"\\\\")
        if self._separator != b"\t":
            outside = outside.replace(b"\t", b"\\t").replace(self._separator, b"\t")
        if b"\r" in outside:
            outside = outside.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        outside = re.sub(rb"\n[\t ]*+(?=\n)", b"", b"\n" + outside + b"\1" * bool(rest))
        outside = re.sub(rb"\t(?=[\t\n])", rb"\t\\N", outside).replace(b"\n\t", b"\n\\N\t")[
            1 : -1 if rest else None
        ]
        if len(pieces) == 1:
            return outside, rest
        inside = b"\0".join(pieces[1::3]).replace(b'""', b'"').replace(b"\\", b"\\\\")
        inside = inside.replace(b"\t", b"\\t").replace(b"\n", b"\\n").replace(b"\r", b"\\r")
        merged = [b""] * (len(pieces) // 3 * 2 + 1)
        merged[::2], merged[1::2] = outside.split(b"\0"), inside.split(b"\0")
        return b"".join(merged), rest


def _blocks(path: Path, header: Header) -> Iterator[bytes]:
    """In UTF-8, each ending with a line break."""
    decoder, left = codecs.getincrementaldecoder(header.encoding)(), b""
    with os_errors(path), path.open("rb") as file:
        file.seek(len(header.raw))
        while True:
            raw = file.read(BLOCK)
            try:
                as_it_is = (
                    header.encoding == "utf-8"
                    and raw.isascii()
                    and raw
                    and not decoder.getstate()[0]
                )
                block = left + (raw if as_it_is else decoder.decode(raw, final=not raw).encode())
            except UnicodeError:
                raise _undecodable(path, header.encoding) from None
            if b"\0" in block:
                raise TargetError(
                    f"{path.name} holds a NUL character, so it is not text in {header.encoding}."
                )
            if not raw:
                yield block.removesuffix(b"\x1a") + b"\n"
                return
            end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
            if len(left := block[end:]) > LONGEST:
                raise TargetError(f"{path.name} has a line of more than {LONGEST >> 20} MB.")
            yield block[:end]


def read(path: Path, header: Header) -> Iterator[bytes]:
    converter, rows = _Converter(header.separator), 0
    shape = b"\t" * (len(header.names) - 1) + b"\n"
    begun = rest = b""
    for block in _blocks(path, header):
        lines, rest = converter.convert(rest + block)
        lines = begun + lines
        end = lines.rfind(b"\n") + 1
        lines, begun = lines[:end], lines[end:]
        if header.unnamed:
            lines = lines.replace(b"\t\\N" * header.unnamed + b"\n", b"\n")
        structure = lines.translate(None, _ALL_BUT_STRUCTURE)
        count = structure.count(b"\n")
        if structure != shape * count:
            raise _misshapen(path, header, lines, rows)
        rows += count
        if re.match(b'"%b"' % _BODY, rest):
            raise TargetError(
                f"{path.name}, row {rows + 1:,}: text follows a closing quote. Inside quotes, write a quote twice."
            )
        if len(rest) > LONGEST:
            break
        if lines:
            yield lines
    if rest:
        raise TargetError(f"{path.name}, row {rows + 1:,}: a quote is never closed.")


def _misshapen(path: Path, header: Header, lines: bytes, before: int) -> TargetError:
    wanted = len(header.names)
    number, fields = next(
        (n, f)
        for n, f in enumerate(map(split_line, lines.split(b"\n")), before + 1)
        if len(f) != wanted
    )
    start = header.separator.join(field or "" for field in fields)[:60]
    return TargetError(
        f"{path.name}, row {number:,} ({start}): it has {len(fields)} fields, where the header"
        f" ({header.separator.join(header.names)[:60]}) has {wanted}."
    )
