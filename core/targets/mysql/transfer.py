"""MySQL's rows as lines. A field holds the value's bytes, in its column's character set.

The server builds a short row's line. Its REPLACE takes quadratic time, so a long row comes unescaped, as `_framed`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from pymysql.cursors import SSCursor

from ...model.errors import TargetError
from ...model.lines import escape, unescape
from ...model.schema import Column, Entity
from ..base.connection import Connection
from ..base.dialect import Dialect, Field
from ..base.sql import Sql
from ..base.transfer import CHUNK, SHOWN, Transfer, chunks

SQL_MODE = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"
_PLAIN = ("integer", "decimal", "float", "date", "timestamp", "instant")
_SHORT = 4096
_WIDTH = 10
_NULL = b"\\N"


def _bytes(expression: Sql, column: Column) -> str:
    """As text, a FLOAT is cut to six digits."""
    return f"CAST({f'CAST({expression} AS DOUBLE)' if column.kind == 'float' else expression} AS BINARY)"


def _or_null(expression: Sql, column: Column, null: str, value: str) -> str:
    """Not IFNULL: a value that outgrows max_allowed_packet becomes NULL too. And IS NULL is true of a zero date."""
    return f"IF({expression} <=> NULL, _binary'{null}', {value})" if column.nullable else value


def _may_be_long(column: Column) -> bool:
    return column.kind not in _PLAIN and not re.match(
        r"(var)?(char|binary)\(\d{1,3}\)|enum|uuid", column.type
    )


def _escaped(expression: Sql, column: Column) -> str:
    value = _bytes(expression, column)
    if column.kind not in _PLAIN or column.type.startswith("bit"):
        for plain, written in ((r"\\", r"\\\\"), (r"\t", r"\\t"), (r"\n", r"\\n"), (r"\r", r"\\r")):
            value = f"REPLACE({value}, '{plain}', '{written}')"
    return _or_null(expression, column, r"\\N", value)


def _framed(expression: Sql, column: Column) -> str:
    value = _bytes(expression, column)
    return _or_null(
        expression, column, "N" * _WIDTH, f"CONCAT(LPAD(LENGTH({value}), {_WIDTH}, '0'), {value})"
    )


def _line(row: bytes | None) -> bytes:
    """A framed row starts with a line feed, as no line of two bytes or more does."""
    if row is None:
        raise TargetError(
            "A row is larger than the server's max_allowed_packet, so it cannot be read. Raise that."
        )
    if row[0] != 10 or len(row) == 1:
        return row
    fields, start = [], 1
    while start < len(row):
        length, start = row[start : start + _WIDTH], start + _WIDTH
        value = row[start : (start := start + int(length))] if length.isdigit() else None
        fields.append(_NULL if value is None else escape(value))
    return b"\t".join(fields) + b"\n"


def _pieces(lines: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(lines):
        yield lines[start : (start := lines.find(b"\n", start + CHUNK) + 1 or len(lines))]


class MySQLTransfer(Transfer):
    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        super().__init__(connection, dialect)
        self._streamed: set[str] = set()

    def exact(self, fields: Sequence[Field]) -> Sql:
        def part(expression: Sql, column: Column) -> str:
            value = _bytes(expression, column)
            if _may_be_long(column):
                return _or_null(expression, column, "N", f"CAST(SHA2({value}, 256) AS BINARY)")
            return _escaped(expression, column)

        return "CONCAT({}, '')".format(", '\\t', ".join(part(*field) for field in fields))

    def digest(self, fields: Sequence[Field]) -> Sql:
        return f"CAST(LEFT(SHA2({self.exact(fields)}, 256), 32) AS BINARY)"

    def checksum(self, fields: Sequence[Field]) -> Sql:
        return f"sum(CAST(CONV(LEFT(SHA1({self.exact(fields)}), 15), 16, 10) AS UNSIGNED))"

    def shown(self, expression: Sql, column: Column) -> Sql:
        if column.kind == "binary" or column.type.startswith("bit"):
            return f"CONCAT('0x', HEX(LEFT({expression}, {SHOWN // 2})))"
        return f"LEFT(CAST({expression} AS CHAR), {SHOWN})"

    def _read(self, fields: Sequence[Field], source: Sql, batch: bool) -> Iterator[bytes]:
        line = "CONCAT({}, '\\n')".format(", '\\t', ".join(_escaped(*field) for field in fields))
        long = " OR ".join(
            f"LENGTH({value}) > {_SHORT}" for value, column in fields if _may_be_long(column)
        )
        if batch and line not in self._streamed:
            # In one value, as the driver takes longer over a row than the server. If that is cut, or lacks a long
            # row, it has fewer lines than there are rows.
            short = f"IF({long}, NULL, {line})" if long else line
            ((rows, lines),) = self.connection.rows(
                f"SELECT count(*), GROUP_CONCAT({short} SEPARATOR '') FROM {source}"
            )
            if rows == (lines or b"").count(b"\n"):
                yield from _pieces(lines or b"")
                return
            self._streamed.add(line)
        if long:
            framed = ", ".join(_framed(*field) for field in fields)
            line = f"IF({long}, CONCAT(_binary'\\n', {framed}), {line})"
        with self.connection.cursor(f"SELECT {line} FROM {source}", SSCursor) as cursor:
            yield from chunks(_line(row) for (row,) in cursor)

    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        start, end, row = (
            f"INSERT INTO {self.dialect.name(entity)} ({', '.join(map(self.dialect.quote, columns))}) ",
            "",
            b"",
        )
        types = [column.type for _, column in self.dialect.fields(entity, columns)]
        if "json" in types:  # MySQL proper makes JSON only of text.
            values = (
                f"CONVERT(column_{n} USING utf8mb4)" if t == "json" else f"column_{n}"
                for n, t in enumerate(types)
            )
            start, end, row = f"{start}SELECT {', '.join(values)} FROM (", ") AS besom_rows", b"ROW"
        with self.as_stored(), self.connection.translated():
            for chunk in content:
                for lines in [chunk[:-1]] if len(chunk) < 4 * CHUNK else chunk[:-1].split(b"\n"):
                    statement = b"/* besom */ %bVALUES %b%b" % (
                        start.encode(),
                        row + self._values(lines, row),
                        end.encode(),
                    )
                    self.connection.driver_connection.query(statement)

    def _values(self, lines: bytes, row: bytes) -> bytes:
        """A line's escapes are those of a string in SQL, so lines become values with no look at each."""
        if len(lines) < 4 * CHUNK:
            rows = (
                lines.replace(b"'", b"\\'")
                .replace(b"\t", b"',_binary'")
                .replace(b"\n", b"'),%b(_binary'" % row)
            )
            return (b"(_binary'%b')" % rows).replace(b"_binary'\\N'", b"NULL")
        # One long row goes in pieces: escaped, it may not fit a packet, though it did when it was read.
        fields = lines.split(b"\t")
        for number, field in enumerate(fields):
            value = b"" if field == _NULL else unescape(field)
            self.connection.execute(
                f"SET @besom_{number} = {'NULL' if field == _NULL else 'UNHEX(SPACE(0))'}"
            )
            for piece in (value[at : at + 2 * CHUNK] for at in range(0, len(value), 2 * CHUNK)):
                self.connection.execute(
                    f"SET @besom_{number} = CONCAT(@besom_{number}, x'{piece.hex()}')"
                )
        return f"({', '.join(f'@besom_{number}' for number in range(len(fields)))})".encode()

    @contextmanager
    def as_stored(self) -> Iterator[None]:
        before = self.connection.value("SELECT @@sql_mode")
        self.connection.execute(f"SET SESSION sql_mode = '{SQL_MODE}'")
        try:
            yield
        finally:
            with suppress(TargetError):  # The connection is lost, and its first error says why.
                self.connection.execute(f"SET SESSION sql_mode = '{before}'")
