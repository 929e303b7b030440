"""Read and write MySQL's rows as lines, with every value exactly as it is stored.

A field holds the value's bytes, in the character set of its column.

The server builds the line of a short row, escapes included. Its REPLACE takes quadratic time, so a
row with a long value comes *framed* instead, and is escaped here. A framed row is a line feed, and
then for each value its length in ten digits and its bytes. Ten letters N stand for NULL.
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
from ..base.sql import Sql, bound, number, trusted
from ..base.transfer import CHUNK_BYTES, SHOWN_CHARACTERS, Transfer, chunks

LENIENT_SQL_MODE: Sql = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"
"""In this mode the server takes back any value that it holds, such as an id of 0 or a zero date."""

_KINDS_WITHOUT_ESCAPES = ("integer", "decimal", "float", "date", "timestamp", "instant")
_SHORT_TYPE = re.compile(r"(var)?(char|binary)\(\d{1,3}\)|enum|uuid")
_ESCAPES: tuple[tuple[Sql, Sql], ...] = (
    (r"'\\'", r"'\\\\'"),
    (r"'\t'", r"'\\t'"),
    (r"'\n'", r"'\\n'"),
    (r"'\r'", r"'\\r'"),
)
"""Each pair is a character that a field cannot hold, and its escape. The backslash comes first."""
_MAX_UNFRAMED_BYTES = 4096
_LENGTH_DIGITS = 10
_MAX_INSERT_BYTES = 4 * CHUNK_BYTES
"""Lines that are at least this long are not sent in one statement."""
_PIECE_BYTES = 2 * CHUNK_BYTES
_LINE_FEED = ord("\n")
_NULL = b"\\N"


class MySQLTransfer(Transfer):
    """Has the server build each line, and turns lines into INSERT statements by replacing bytes."""

    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        super().__init__(connection, dialect)
        self._too_large_to_concatenate: set[Sql] = set()
        """A batch of these line expressions did not fit in one value, so they are streamed."""

    def exact_text(self, fields: Sequence[Field]) -> Sql:
        """Use a hash for each value that may be long, and the escaped field for any other."""
        parts: list[Sql] = []
        for expression, column in fields:
            if _may_be_long(column):
                hashed = f"CAST(SHA2({_bytes_sql(expression, column)}, 256) AS BINARY)"
                parts.append(_mark_null(expression, column, "N", hashed))
            else:
                parts.append(_escaped_sql(expression, column))
        return _join_with_tabs(parts, end="''")

    def digest(self, fields: Sequence[Field]) -> Sql:
        return f"CAST(LEFT(SHA2({self.exact_text(fields)}, 256), 32) AS BINARY)"

    def checksum(self, fields: Sequence[Field]) -> Sql:
        return f"sum(CAST(CONV(LEFT(SHA1({self.exact_text(fields)}), 15), 16, 10) AS UNSIGNED))"

    def display_text(self, expression: Sql, column: Column) -> Sql:
        if column.type.startswith("vector"):
            expression = _bytes_sql(expression, column)
        if column.kind == "binary" or column.type.startswith("bit"):
            return f"CONCAT('0x', HEX(LEFT({expression}, {number(SHOWN_CHARACTERS // 2)})))"
        return f"LEFT(CAST({expression} AS CHAR), {number(SHOWN_CHARACTERS)})"

    def _read(self, fields: Sequence[Field], source: Sql, batch: bool) -> Iterator[bytes]:
        line = _join_with_tabs([_escaped_sql(*field) for field in fields], end=r"'\n'")
        is_long = " OR ".join(
            f"LENGTH({expression}) > {number(_MAX_UNFRAMED_BYTES)}"
            for expression, column in fields
            if _may_be_long(column)
        )
        if batch and line not in self._too_large_to_concatenate:
            lines = self._read_concatenated(line, is_long, source)
            if lines is not None:
                yield from _split_into_chunks(lines)
                return
            self._too_large_to_concatenate.add(line)
        if is_long:
            framed = ", ".join(_framed_sql(*field) for field in fields)
            line = f"IF({is_long}, CONCAT(_binary'\\n', {framed}), {line})"
        with self.connection.cursor(f"SELECT {line} FROM {source}", SSCursor) as cursor:
            yield from chunks(_to_line(row) for (row,) in cursor)

    def _read_concatenated(self, line: Sql, is_long: Sql, source: Sql) -> bytes | None:
        """Read all lines as one value, since the driver takes longer over a row than the server.

        Return None if there are fewer lines than rows. That happens when the server cuts the value
        short, or when a long row had to be left out.
        """
        if is_long:
            line = f"IF({is_long}, NULL, {line})"
        row_count, lines = self.connection.rows(
            f"SELECT count(*), GROUP_CONCAT({line} SEPARATOR '') FROM {source}"
        )[0]
        lines = lines or b""
        return lines if lines.count(b"\n") == row_count else None

    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        names = ", ".join(map(self.dialect.quote, columns))
        head = f"/* besom */ INSERT INTO {self.dialect.name(entity)} ({names}) "
        tail = ""
        row_keyword = b""
        types = [column.type for _, column in self.dialect.fields(entity, columns)]
        if "json" in types:
            # MySQL, unlike MariaDB, makes JSON only from text. So the rows go through a SELECT.
            head += f"SELECT {_select_list_for_json(types)} FROM ("
            tail = ") AS besom_rows"
            row_keyword = b"ROW"
        with self.accepting_stored_values(), self.connection.translating_errors():
            for lines in _lines_per_statement(content):
                if len(lines) < _MAX_INSERT_BYTES:
                    values = _to_values(lines, row_keyword)
                else:
                    values = row_keyword + self._upload_long_row(lines)
                statement = b"%bVALUES %b%b" % (head.encode(), values, tail.encode())
                self.connection.driver_connection.query(statement)

    def _upload_long_row(self, line: bytes) -> bytes:
        """Send a row's values into session variables, piece by piece. Return their list as SQL.

        With its escapes, the row may not fit in a packet, although it did when it was read.
        """
        variables: list[Sql] = []
        for position, field in enumerate(line.split(b"\t")):
            variable = f"@besom_{number(position)}"
            variables.append(variable)
            if field == _NULL:
                self.connection.execute(f"SET {variable} = NULL")
                continue
            self.connection.execute(f"SET {variable} = UNHEX(SPACE(0))")  # An empty binary string.
            value = unescape(field)
            for start in range(0, len(value), _PIECE_BYTES):
                hex_digits = trusted(value[start : start + _PIECE_BYTES].hex())
                self.connection.execute(f"SET {variable} = CONCAT({variable}, x'{hex_digits}')")
        return f"({', '.join(variables)})".encode()

    @contextmanager
    def accepting_stored_values(self) -> Iterator[None]:
        previous_mode = self.connection.value("SELECT @@sql_mode")
        self.connection.execute(f"SET SESSION sql_mode = '{LENIENT_SQL_MODE}'")
        try:
            yield
        finally:
            with suppress(TargetError):  # The connection is lost, and its first error says why.
                self.connection.execute(f"SET SESSION sql_mode = {bound(previous_mode)}")


def _may_be_long(column: Column) -> bool:
    return column.kind not in _KINDS_WITHOUT_ESCAPES and not _SHORT_TYPE.match(column.type)


def _bytes_sql(expression: Sql, column: Column) -> Sql:
    """Return an expression for the value's bytes."""
    if column.kind == "float":  # As text, a FLOAT would be cut to six digits.
        expression = f"CAST({expression} AS DOUBLE)"
    return f"CAST({expression} AS BINARY)"


def _mark_null(expression: Sql, column: Column, null_mark: Sql, otherwise: Sql) -> Sql:
    """Return an expression that gives `null_mark` where the value is NULL, and else `otherwise`.

    IFNULL would not do, because a result that outgrows max_allowed_packet becomes NULL too. Nor
    would IS NULL, which is true of a zero date.
    """
    if not column.nullable:
        return otherwise
    if column.type.startswith("vector"):  # Few operators take a vector.
        expression = _bytes_sql(expression, column)
    return f"IF({expression} <=> NULL, _binary'{null_mark}', {otherwise})"


def _escaped_sql(expression: Sql, column: Column) -> Sql:
    """Return an expression for the value as a field of a line."""
    value = _bytes_sql(expression, column)
    if column.kind not in _KINDS_WITHOUT_ESCAPES or column.type.startswith("bit"):
        for character, replacement in _ESCAPES:
            value = f"REPLACE({value}, {character}, {replacement})"
    return _mark_null(expression, column, r"\\N", value)


def _framed_sql(expression: Sql, column: Column) -> Sql:
    """Return an expression for the value as part of a framed row."""
    value = _bytes_sql(expression, column)
    with_length = f"CONCAT(LPAD(LENGTH({value}), {number(_LENGTH_DIGITS)}, '0'), {value})"
    return _mark_null(expression, column, "N" * _LENGTH_DIGITS, with_length)


def _join_with_tabs(fields: Sequence[Sql], end: Sql) -> Sql:
    joined = r", '\t', ".join(fields)
    return f"CONCAT({joined}, {end})"


def _to_line(row: bytes | None) -> bytes:
    """Return the line for what the server sent, which is either that line or a framed row."""
    if row is None:
        raise TargetError(
            "A row is larger than the server's max_allowed_packet, so it cannot be read."
            " Raise that."
        )
    # A framed row starts with a line feed. The only line that does so has nothing else in it.
    if row[0] != _LINE_FEED or len(row) == 1:
        return row
    fields: list[bytes] = []
    position = 1
    while position < len(row):
        length = row[position : position + _LENGTH_DIGITS]
        position += _LENGTH_DIGITS
        if length.isdigit():
            end = position + int(length)
            fields.append(escape(row[position:end]))
            position = end
        else:
            fields.append(_NULL)
    return b"\t".join(fields) + b"\n"


def _split_into_chunks(lines: bytes) -> Iterator[bytes]:
    """Cut lines into chunks of the usual size, each ending with a whole line."""
    start = 0
    while start < len(lines):
        line_feed = lines.find(b"\n", start + CHUNK_BYTES)
        end = len(lines) if line_feed == -1 else line_feed + 1
        yield lines[start:end]
        start = end


def _lines_per_statement(content: Iterable[bytes]) -> Iterator[bytes]:
    """Yield each chunk without its last line feed. A very large chunk comes line by line."""
    for chunk in content:
        if len(chunk) < _MAX_INSERT_BYTES:
            yield chunk[:-1]
        else:
            yield from chunk[:-1].split(b"\n")


def _select_list_for_json(types: Sequence[str]) -> Sql:
    """Select the columns of a VALUES table, with those for JSON columns converted to text."""
    expressions: list[Sql] = []
    for position, column_type in enumerate(types):
        name = f"column_{number(position)}"
        expressions.append(f"CONVERT({name} USING utf8mb4)" if column_type == "json" else name)
    return ", ".join(expressions)


def _to_values(lines: bytes, row_keyword: bytes) -> bytes:
    """Turn lines into the rows of a VALUES clause, without looking at single fields.

    A line's escapes are also those of a string in SQL. So only quotes remain to be escaped, and
    each tab or line feed becomes the end of one string and the start of the next.
    """
    row_start = row_keyword + b"(_binary'"
    rows = lines.replace(b"'", b"\\'").replace(b"\t", b"',_binary'")
    rows = rows.replace(b"\n", b"')," + row_start)
    return (b"%b%b')" % (row_start, rows)).replace(b"_binary'\\N'", b"NULL")
