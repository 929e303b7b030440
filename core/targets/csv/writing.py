"""Write lines in the format of `base.conversion` as CSV, in the dialect of an existing file.

For speed, a whole chunk of lines is converted at once, with regular expressions.
"""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from ...model.definitions.target import Target
from ...model.errors import TargetError
from ...model.lines import as_line, split_line
from .formulas import escape_formulas
from .reading import EXCERPT_LENGTH, Header, default_separator, interleave

_NULL = b"\\N"
_UNESCAPED = {b"\\\\": b"\\", b"\\t": b"\t", b"\\n": b"\n", b"\\r": b"\r", _NULL: b""}


def new_header(path: Path, target: Target, names: Sequence[str]) -> Header:
    """Make the header for a file that has none yet."""
    separator = target.separator or default_separator(path)
    # A name with any of the usual separators is quoted, so that a reader can detect the real one.
    needs_quotes = re.compile(rf'[",;|\t\r\n{re.escape(separator)}]')
    escapes_formulas = target.formulas == "escape"
    cells = _escape_names(names) if escapes_formulas else names
    fields = [_quote(cell) if needs_quotes.search(cell) else cell for cell in cells]
    raw = (separator.join(fields) + "\n").encode(target.encoding)
    encoding = _without_byte_order_mark(target.encoding)
    return Header(raw, tuple(names), separator, "\n", encoding, escapes_formulas=escapes_formulas)


def to_csv(chunk: bytes, names: Sequence[str], header: Header) -> bytes:
    """Convert whole lines, whose columns are `names`, to rows of the file with that header."""
    if b"\0" in chunk:
        raise _unwritable_row_error(chunk, chunk.index(b"\0"), "the NUL character")
    file_columns = header.names + (None,) * header.unnamed_columns
    if file_columns != tuple(names):
        chunk = _rearrange_columns(chunk, names, file_columns)
    if header.escapes_formulas:
        chunk = escape_formulas(chunk)
    return _encode(_format_rows(chunk, header, len(file_columns)), header.encoding)


def _escape_names(names: Sequence[str]) -> list[str]:
    line = escape_formulas(as_line(names))
    return [cell or "" for cell in split_line(line[:-1])]


def _quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _without_byte_order_mark(encoding: str) -> str:
    """Return the codec for the rows. One that writes a mark would put it before every chunk."""
    byte_order_mark = "".encode(encoding)
    if not byte_order_mark:
        return encoding
    if byte_order_mark == codecs.BOM_UTF8:
        return "utf-8"
    return f"{encoding}-le"


def _rearrange_columns(
    chunk: bytes, names: Sequence[str], file_columns: Sequence[str | None]
) -> bytes:
    """Put the fields in the file's order, with NULL in the columns that the chunk lacks."""
    # Each row gets a NULL as an extra last field, which position -1 selects.
    positions = [names.index(name) if name in names else -1 for name in file_columns]
    rows = ([*line.split(b"\t"), _NULL] for line in chunk[:-1].split(b"\n"))
    return b"".join(b"\t".join(map(row.__getitem__, positions)) + b"\n" for row in rows)


def _format_rows(chunk: bytes, header: Header, column_count: int) -> bytes:
    """Convert lines to CSV in UTF-8.

    Quoted and unquoted text need different replacements. So all the pieces of each sort are joined
    with NUL, which the chunk does not contain, converted in one go, and split again.
    """
    separator = header.separator.encode()
    # The pieces come in threes: unquoted text, a delimiter, and the field to quote after it.
    # With a line break in front, the first field has a delimiter like any other.
    pieces = _field_to_quote(separator, column_count).split(b"\n" + chunk)
    delimiters = [*pieces[1::3], b""]
    unquoted = b"\0".join(map(bytes.__add__, pieces[::3], delimiters))
    unquoted = unquoted.replace(_NULL, b"")[1:]
    unquoted = unquoted.replace(b"\t", separator).replace(b"\n", header.line_end.encode())
    if len(pieces) == 1:
        return unquoted
    quoted = b"\0".join(pieces[2::3]).replace(b'"', b'""')
    quoted = re.sub(rb"\\.", lambda escape: _UNESCAPED.get(escape[0], b""), quoted)
    return b'"'.join(interleave(unquoted.split(b"\0"), quoted.split(b"\0")))


def _field_to_quote(separator: bytes, column_count: int) -> re.Pattern[bytes]:
    """Return a pattern with two groups: a delimiter, and a field after it that needs quotes.

    A field needs quotes if it holds a special character, or only spaces, or nothing. NULL does not,
    unless it is the row's only field: the row would then be a blank line, which readers skip.
    """
    special = rb'"\\' + re.escape(separator.replace(b"\t", b""))
    unless_null = rb"(?!\\N[\t\n])" if column_count > 1 else b""
    with_special = rb"[^\t\n%b]*+[%b][^\t\n]*+" % (special, special)
    blank = rb" *+(?=[\t\n])"
    return re.compile(rb"([\t\n]%b)(%b|%b)" % (unless_null, with_special, blank))


def _encode(content: bytes, encoding: str) -> bytes:
    """Recode UTF-8 to the file's encoding. An error quotes the row that is at fault."""
    try:
        return content.decode().encode(encoding)
    except UnicodeDecodeError as error:
        raise _unwritable_row_error(content, error.start, "text that is not UTF-8") from None
    except UnicodeEncodeError as error:
        text = error.object
        offset = len(text[: error.start].encode())
        problem = f"'{text[error.start]}', which {encoding} has no code for"
        raise _unwritable_row_error(content, offset, problem) from None


def _unwritable_row_error(content: bytes, offset: int, problem: str) -> TargetError:
    """Describe the row that contains the byte at `offset`."""
    row_start = content.rfind(b"\n", 0, offset) + 1
    excerpt = content[row_start : row_start + EXCERPT_LENGTH].decode(errors="replace")
    return TargetError(f"The row '{excerpt.splitlines()[0]}' holds {problem}.")
