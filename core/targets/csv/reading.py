"""Read a CSV file as lines in the format of `base.conversion`: UTF-8, with tabs between fields.

An empty field is NULL, and `""` is empty text. Rows with nothing in them are skipped.

For speed, nothing here loops over rows. A whole block of the file is converted at once, with
regular expressions and `bytes.replace`.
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
from .formulas import unescape_formulas

_MEGABYTE = 1 << 20
BLOCK_BYTES = _MEGABYTE
_MAX_LINE_BYTES = 64 * _MEGABYTE
EXCERPT_LENGTH = 60
"""An error message quotes this much of a row."""

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_DOS_END_OF_FILE = b"\x1a"

_HEADER = re.compile(
    r"\ufeff?"  # The file may start with a byte order mark,
    r'(?:"?sep=(?P<separator>.)"?[,;]*(?:\r\n?|\n))?'  # Excel's line that names the separator,
    r"(?:[ \t,;|]*+(?:\r\n?|\n))*+"  # and rows with nothing in them.
    r'(?P<names>(?:"[^"]*+"|[^\r\n])*+)'
    r"(?P<line_end>\r\n?|\n|\Z)"
)
_QUOTED_TEXT = rb'[^"]*+(?:""[^"]*+)*+'
"""This matches what stands between a field's quotes, where a quote is written twice."""
_CLOSED_QUOTE = re.compile(b'"%b"' % _QUOTED_TEXT)
_ALL_BUT_TAB_AND_NEWLINE = bytes(byte for byte in range(256) if byte not in b"\t\n")


@dataclass(frozen=True)
class Header:
    """The start of a CSV file, which gives its column names and its dialect."""

    raw: bytes
    """These are all the bytes of the file before its first row."""
    names: tuple[str, ...]
    separator: str
    line_end: str
    encoding: str
    """The rows are in this encoding. Its codec neither expects nor writes a byte order mark."""
    unnamed_columns: int = 0
    """This many columns at the end have no name. Spreadsheets often leave such columns."""
    escapes_formulas: bool = True
    """Whether a cell that would be a formula has an apostrophe in front of it in the file."""


def default_separator(path: Path) -> str:
    """Return the separator for a file where neither the target nor the header gives one."""
    return "\t" if path.suffix.lower() == ".tsv" else ","


def read_header(path: Path, target: Target) -> Header | None:
    """Read and check a file's header. Return None if the file is missing or blank."""
    with os_errors(path):
        if not path.exists():
            return None
        with path.open("rb") as file:
            first_block = file.read(BLOCK_BYTES)
    encoding = _exact_encoding(target.encoding, first_block)
    text = first_block.decode(encoding, "replace")
    match = _HEADER.match(text)
    if not match or not match["names"].strip():
        return None
    header_text = match[0]
    if "\0" in header_text or "\N{REPLACEMENT CHARACTER}" in header_text:
        raise _encoding_error(path, target.encoding)
    if match.end() == len(text) and len(first_block) == BLOCK_BYTES:
        raise TargetError(
            f"{path.name} has no header:"
            f" its first line is longer than {BLOCK_BYTES // _MEGABYTE} MB."
        )
    separator = target.separator or match["separator"] or _detect_separator(path, match["names"])
    escapes_formulas = target.formulas == "escape"
    names = _split_names(path, match["names"], separator, escapes_formulas)
    unnamed_columns = 0
    while names and not names[-1]:
        names.pop()
        unnamed_columns += 1
    _check_names(path, names)
    return Header(
        raw=first_block[: len(header_text.encode(encoding))],
        names=tuple(names),
        separator=separator,
        line_end=match["line_end"] or "\n",
        encoding=encoding,
        unnamed_columns=unnamed_columns,
        escapes_formulas=escapes_formulas,
    )


def read_rows(path: Path, header: Header) -> Iterator[bytes]:
    """Yield the file's rows in chunks of whole lines. Raise at a row that is malformed."""
    converter = _BlockConverter(header.separator)
    rows_read = 0
    # A block can end inside a quoted field. The fields before that one are converted already, and
    # wait in `partial_line`. The text from the quote on is converted again with the next block.
    partial_line = b""
    unconverted = b""
    for block in _read_blocks(path, header):
        converted, unconverted = converter.convert(unconverted + block)
        converted = partial_line + converted
        end_of_lines = converted.rfind(b"\n") + 1
        lines = converted[:end_of_lines]
        partial_line = converted[end_of_lines:]
        if header.unnamed_columns:
            lines = lines.replace(b"\t\\N" * header.unnamed_columns + b"\n", b"\n")
        rows_read += _check_and_count(path, header, lines, rows_read)
        if _CLOSED_QUOTE.match(unconverted):
            raise TargetError(
                f"{path.name}, row {rows_read + 1:,}: text follows a closing quote."
                " Inside quotes, write a quote twice."
            )
        if len(unconverted) > _MAX_LINE_BYTES:
            break
        if lines:
            yield unescape_formulas(lines) if header.escapes_formulas else lines
    if unconverted:
        raise TargetError(f"{path.name}, row {rows_read + 1:,}: a quote is never closed.")


class _BlockConverter:
    """Converts blocks of CSV text with one separator to lines.

    Quoted and unquoted text need different replacements. So all the pieces of each sort are joined
    with NUL, which no block contains, converted in one go, and split again.
    """

    def __init__(self, separator: str) -> None:
        self._separator = separator.encode()
        field_edge = re.escape(self._separator) + rb"\r\n"
        # A quote opens a field only at the field's start. The first group is the text of a field
        # that is closed at its end. For any other quote, the second group takes all that is left.
        self._quoted_field = re.compile(
            rb'"(?<![^%b]")(?:(%b)"(?=[%b])|(?s:(.*)))' % (field_edge, _QUOTED_TEXT, field_edge)
        )

    def convert(self, block: bytes) -> tuple[bytes, bytes]:
        """Return the converted block, and the rest of it from a quote that it does not close."""
        if b'"' not in block:
            return self._convert_unquoted(block), b""
        # The pieces come in threes: unquoted text, and then the two groups of the pattern.
        pieces = self._quoted_field.split(block)
        unconverted = b""
        if len(pieces) > 1 and pieces[-2] is not None:
            unconverted = b'"' + pieces[-2]
            del pieces[-3:]
        unquoted = self._convert_unquoted(b"\0".join(pieces[::3]))
        if len(pieces) == 1:
            return unquoted, unconverted
        quoted = self._convert_quoted(b"\0".join(pieces[1::3]))
        return b"".join(interleave(unquoted.split(b"\0"), quoted.split(b"\0"))), unconverted

    def _convert_unquoted(self, text: bytes) -> bytes:
        text = text.replace(b"\\", b"\\\\")
        if self._separator != b"\t":
            text = text.replace(b"\t", b"\\t").replace(self._separator, b"\t")
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        # With a line break in front, the first row needs no patterns of its own.
        text = b"\n" + text
        text = re.sub(rb"\n[\t ]*+(?=\n)", b"", text)  # Drop the rows with nothing in them.
        text = re.sub(rb"\t(?=[\t\n])", rb"\t\\N", text)  # An empty field is NULL,
        text = text.replace(b"\n\t", b"\n\\N\t")  # also at the start of a row.
        return text[1:]

    @staticmethod
    def _convert_quoted(text: bytes) -> bytes:
        text = text.replace(b'""', b'"').replace(b"\\", b"\\\\")
        return text.replace(b"\t", b"\\t").replace(b"\n", b"\\n").replace(b"\r", b"\\r")


def interleave(outer: list[bytes], inner: list[bytes]) -> list[bytes]:
    """Put one item of `inner` between each two of `outer`, which must have one item more."""
    merged = [b""] * (len(outer) + len(inner))
    merged[::2] = outer
    merged[1::2] = inner
    return merged


def _exact_encoding(declared: str, first_block: bytes) -> str:
    """Return a codec that treats a byte order mark as an ordinary character.

    The rows are decoded apart from the header, so the codec has to know the byte order by itself.
    """
    encoding = codecs.lookup(declared).name.removesuffix("-sig")
    if encoding not in ("utf-16", "utf-32"):
        return encoding
    big_endian = f"{encoding}-be"
    if first_block.startswith("\N{BYTE ORDER MARK}".encode(big_endian)):
        return big_endian
    return f"{encoding}-le"


def _detect_separator(path: Path, header_line: str) -> str:
    """Return the separator that the header uses outside quotes. Raise if it uses several."""
    unquoted = re.sub(r'"[^"]*"', "", header_line)
    candidates = [separator for separator in _SEPARATOR_NAMES if separator in unquoted]
    if not candidates:
        return default_separator(path)
    if len(candidates) > 1:
        names = " and ".join(_SEPARATOR_NAMES[separator] for separator in candidates)
        raise TargetError(
            f"{path.name}: its header holds {names}, so either could part the columns."
            " Set the target's 'separator'."
        )
    return candidates[0]


def _split_names(path: Path, header_line: str, separator: str, escapes_formulas: bool) -> list[str]:
    line, unconverted = _BlockConverter(separator).convert(header_line.encode() + b"\n")
    if unconverted:
        raise TargetError(f"{path.name}: a quote in the header is never closed.")
    if escapes_formulas:
        line = unescape_formulas(line)
    return [(name or "").strip() for name in split_line(line[:-1])]


def _check_names(path: Path, names: list[str]) -> None:
    if "" in names:
        raise TargetError(
            f"{path.name}: column {names.index('') + 1} has no name."
            " The first line must be the header."
        )
    for name, occurrences in Counter(map(str.casefold, names)).items():
        if occurrences > 1:
            raise TargetError(f"{path.name}: the header names '{name}' twice.")


def _read_blocks(path: Path, header: Header) -> Iterator[bytes]:
    """Yield the text after the header in UTF-8, in blocks that each end with a line break."""
    decoder = codecs.getincrementaldecoder(header.encoding)()
    partial_line = b""
    with os_errors(path), path.open("rb") as file:
        file.seek(len(header.raw))
        while True:
            raw = file.read(BLOCK_BYTES)
            try:
                block = partial_line + _to_utf8(raw, decoder, header.encoding)
            except UnicodeError:
                raise _encoding_error(path, header.encoding) from None
            if b"\0" in block:
                raise TargetError(
                    f"{path.name} holds a NUL character, so it is not text in {header.encoding}."
                )
            if not raw:
                yield block.removesuffix(_DOS_END_OF_FILE) + b"\n"
                return
            end_of_lines = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
            partial_line = block[end_of_lines:]
            if len(partial_line) > _MAX_LINE_BYTES:
                raise TargetError(
                    f"{path.name} has a line of more than {_MAX_LINE_BYTES // _MEGABYTE} MB."
                )
            yield block[:end_of_lines]


def _to_utf8(raw: bytes, decoder: codecs.IncrementalDecoder, encoding: str) -> bytes:
    """Recode the next bytes of a file. Empty `raw` marks the end of the file."""
    if encoding == "utf-8" and raw and raw.isascii():
        unfinished_character, _ = decoder.getstate()
        if not unfinished_character:
            return raw  # ASCII is valid UTF-8, so decoding it would only cost time.
    return decoder.decode(raw, final=not raw).encode()


def _check_and_count(path: Path, header: Header, lines: bytes, rows_before: int) -> int:
    """Return the number of lines. Raise unless each has as many fields as the header."""
    delimiters = lines.translate(None, _ALL_BUT_TAB_AND_NEWLINE)
    row_count = delimiters.count(b"\n")
    delimiters_of_one_row = b"\t" * (len(header.names) - 1) + b"\n"
    if delimiters != delimiters_of_one_row * row_count:
        raise _field_count_error(path, header, lines, rows_before)
    return row_count


def _field_count_error(path: Path, header: Header, lines: bytes, rows_before: int) -> TargetError:
    """Describe the first of the lines that has too many or too few fields."""
    expected = len(header.names)
    numbered_rows = enumerate(map(split_line, lines.split(b"\n")), rows_before + 1)
    number, fields = next((number, row) for number, row in numbered_rows if len(row) != expected)
    row_excerpt = header.separator.join(field or "" for field in fields)[:EXCERPT_LENGTH]
    header_excerpt = header.separator.join(header.names)[:EXCERPT_LENGTH]
    return TargetError(
        f"{path.name}, row {number:,} ({row_excerpt}): it has {len(fields)} fields,"
        f" where the header ({header_excerpt}) has {expected}."
    )


def _encoding_error(path: Path, encoding: str) -> TargetError:
    return TargetError(
        f"{path.name} is not text in {encoding}."
        " Set the target's 'encoding', such as cp1252 or utf-16."
    )
