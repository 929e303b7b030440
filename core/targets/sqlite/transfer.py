"""Read and write SQLite's rows as lines, with every value exactly as it is stored.

Any column can hold a value of any type, so each field that is not NULL starts with a letter for its
type: `i` for an integer, `r` for a real, `t` for text, and `b` for a blob, which follows in hex.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from ...model.lines import unescape
from ...model.schema import Column, Entity
from ..base.connection import Connection
from ..base.dialect import Dialect, Field
from ..base.part import Part
from ..base.sql import Sql, number
from ..base.transfer import SHOWN_CHARACTERS, Transfer, chunks

_ESCAPES: tuple[tuple[Sql, Sql], ...] = (
    (r"'\'", r"'\\'"),
    ("char(9)", r"'\t'"),
    ("char(10)", r"'\n'"),
    ("char(13)", r"'\r'"),
)
"""Each pair is a character that a field cannot hold, and its escape. The backslash comes first."""


class SQLiteTransfer(Transfer):
    """Has SQLite build each line in SQL, and parses lines in Python to write them."""

    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        super().__init__(connection, dialect)
        create_function = connection.driver_connection.create_function
        # SQLite's own text for a real can lose its last bit.
        create_function("besom_real", 1, repr, deterministic=True)
        create_function("besom_digest", 1, _digest, deterministic=True)
        create_function("besom_hash", 1, _summable_hash, deterministic=True)

    def exact_text(self, fields: Sequence[Field]) -> Sql:
        return join_with_tabs([_field_sql(expression) for expression, _ in fields])

    def checksum(self, fields: Sequence[Field]) -> Sql:
        return f"sum(besom_hash(CAST({self.exact_text(fields)} AS BLOB)))"

    def digest(self, fields: Sequence[Field]) -> Sql:
        return f"besom_digest(CAST({self.exact_text(fields)} AS BLOB))"

    def display_text(self, expression: Sql, column: Column) -> Sql:
        return (
            f"CASE typeof({expression})"
            f" WHEN 'blob' THEN '0x'"
            f" || hex(substr({expression}, 1, {number(SHOWN_CHARACTERS // 2)}))"
            f" ELSE substr({expression}, 1, {number(SHOWN_CHARACTERS)}) END"
        )

    def _read(self, fields: Sequence[Field], source: Sql, batch: bool) -> Iterator[bytes]:
        return read_lines(self.connection, self.exact_text(fields), source)

    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        values: list[Sql] = [_parameter_sql(position) for position in range(1, len(columns) + 1)]
        rows = (
            tuple(map(_parse_field, line.split(b"\t")))
            for chunk in content
            for line in chunk[:-1].split(b"\n")
        )
        insert_rows(self, entity, columns, values, rows)


def escape_sql(text: Sql) -> Sql:
    """Return an expression for the text with its backslashes, tabs and line breaks escaped."""
    for character, escape in _ESCAPES:
        text = f"replace({text}, {character}, {escape})"
    return text


def join_with_tabs(fields: Sequence[Sql]) -> Sql:
    """Return an expression for the fields with tabs between them.

    It is a balanced tree and no chain, because SQLite limits an expression's depth to 1,000.
    """
    if len(fields) <= 1:
        return fields[0]
    half = len(fields) // 2
    return f"({join_with_tabs(fields[:half])} || char(9) || {join_with_tabs(fields[half:])})"


def read_lines(connection: Connection, line: Sql, source: Sql) -> Iterator[bytes]:
    """Select the expression `line` from `source`, and yield chunks of undecoded lines."""
    driver_connection = connection.driver_connection
    usual_factory = driver_connection.text_factory
    driver_connection.text_factory = bytes
    try:
        with connection.cursor(f"SELECT {line} || char(10) FROM {source}") as cursor:
            yield from chunks(text for (text,) in cursor)
    finally:
        driver_connection.text_factory = usual_factory


def insert_rows(
    part: Part,
    entity: Entity,
    columns: Sequence[str],
    values: Sequence[Sql],
    rows: Iterable[Sequence[object]],
) -> None:
    """Insert into a temporary table. Each row gives the parameters that `values` refer to."""
    connection = part.connection
    names = ", ".join(map(part.dialect.quote, columns))
    statement = f"INSERT INTO {part.dialect.name(entity)} ({names}) VALUES ({', '.join(values)})"
    # The savepoint makes one transaction of all rows, which locks only the temporary tables.
    with connection.savepoint(), connection.translating_errors():
        connection.driver_connection.executemany(statement, rows)


def _field_sql(value: Sql) -> Sql:
    """Return an expression for the value as a field of a line, with its type's letter."""
    return (
        f"CASE typeof({value}) WHEN 'integer' THEN 'i' || {value}"
        f" WHEN 'text' THEN 't' || {escape_sql(value)}"
        " WHEN 'null' THEN '\\N'"
        f" WHEN 'real' THEN 'r' || besom_real({value})"
        f" ELSE 'b' || hex({value}) END"
    )


def _parse_field(field: bytes) -> int | float | str | bytes | None:
    """Return the value to bind for a field.

    Text that is not UTF-8 can only be bound as bytes. So all bytes keep their type's letter in
    front, by which `_parameter_sql` tells such text from a blob.
    """
    type_letter = field[:1]
    content = field[1:]
    if type_letter == b"i":
        return int(content)
    if type_letter == b"t":
        text = unescape(content)
        try:
            return text.decode()
        except UnicodeDecodeError:
            return type_letter + text
    if type_letter == b"r":
        return float(content)
    if type_letter == b"b":
        return type_letter + bytes.fromhex(content.decode())
    return None


def _parameter_sql(position: int) -> Sql:
    """Return an expression for the stored value, given what `_parse_field` bound there."""
    parameter = f"?{number(position)}"
    is_text = f"substr({parameter}, 1, 1) = x'74'"  # That is the letter t.
    content = f"substr({parameter}, 2)"
    return (
        f"CASE WHEN typeof({parameter}) <> 'blob' THEN {parameter}"
        f" WHEN {is_text} THEN CAST({content} AS TEXT) ELSE {content} END"
    )


def _digest(line: bytes) -> str:
    return hashlib.blake2b(line, digest_size=16).hexdigest()


def _summable_hash(line: bytes) -> int:
    """Return a signed hash of 48 bits, so that a sum of very many does not overflow."""
    return int.from_bytes(hashlib.blake2b(line, digest_size=6).digest(), signed=True)
