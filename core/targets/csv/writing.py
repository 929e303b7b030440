"""From lines as in `conversion` to CSV in a file's own dialect, a chunk at a time."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...model.definitions.target import Target
from ...model.errors import TargetError
from .reading import Header

_UNESCAPED = {b"\\\\": b"\\", b"\\t": b"\t", b"\\n": b"\n", b"\\r": b"\r"}


def new_header(path: Path, target: Target, names: Sequence[str]) -> Header:
    separator, encoding = (
        target.separator or ("\t" if path.suffix.lower() == ".tsv" else ","),
        target.encoding,
    )
    special = re.compile(rf'[",;|\t\r\n{re.escape(separator)}]')
    quoted = (
        '"' + name.replace('"', '""') + '"' if special.search(name) else name for name in names
    )
    raw = (separator.join(quoted) + "\n").encode(encoding)
    if "".encode(encoding):  # It would put a byte order mark before every piece.
        encoding = "utf-8" if raw.startswith(b"\xef") else f"{encoding}-le"
    return Header(raw, tuple(names), separator, "\n", encoding)


def as_csv(chunk: bytes, names: Sequence[str], header: Header) -> bytes:
    if b"\0" in chunk:
        raise _misfit(chunk, chunk.index(b"\0"), "the NUL character")
    if (wanted := (*header.names, *[None] * header.unnamed)) != tuple(names):
        places = [names.index(name) if name in names else -1 for name in wanted]
        rows = ([*line.split(b"\t"), b"\\N"] for line in chunk[:-1].split(b"\n"))
        chunk = b"".join(b"\t".join(map(row.__getitem__, places)) + b"\n" for row in rows)
    separator = header.separator.encode()
    special = rb'"\\' + re.escape(separator.replace(b"\t", b""))
    # Quotes go around a field that holds something special, or only spaces, or nothing. A lone NULL is no blank row.
    null = rb"(?!\\N[\t\n])" * (len(wanted) > 1)
    pieces = re.split(
        rb"([\t\n]%b)([^\t\n%b]*+[%b][^\t\n]*+| *+(?=[\t\n]))" % (null, special, special),
        b"\n" + chunk,
    )
    plain = b"\0".join(map(bytes.__add__, pieces[::3], [*pieces[1::3], b""])).replace(b"\\N", b"")[
        1:
    ]
    plain = plain.replace(b"\t", separator).replace(b"\n", header.line_end.encode())
    quoted = re.sub(
        rb"\\.",
        lambda match: _UNESCAPED.get(match[0], b""),
        b"\0".join(pieces[2::3]).replace(b'"', b'""'),
    )
    merged = [b""] * (len(pieces) // 3 * 2 + 1)
    merged[::2], merged[1::2] = plain.split(b"\0"), quoted.split(b"\0") if pieces[1:] else []
    content = b'"'.join(merged)
    try:
        return content.decode().encode(header.encoding)
    except UnicodeDecodeError as error:
        raise _misfit(content, error.start, "text that is not UTF-8") from None
    except UnicodeEncodeError as error:
        text = error.object
        what = f"'{text[error.start]}', which {header.encoding} has no code for"
        raise _misfit(content, len(text[: error.start].encode()), what) from None


def _misfit(content: bytes, offset: int, what: str) -> TargetError:
    line = (
        content[content.rfind(b"\n", 0, offset) + 1 :][:60].decode(errors="replace").splitlines()[0]
    )
    return TargetError(f"The row '{line}' holds {what}.")
