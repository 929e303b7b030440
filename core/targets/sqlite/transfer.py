"""SQLite's rows as lines. Any column can hold any type, so a field starts with a letter: i, r, t or b (in hex)."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from ...model.lines import unescape
from ...model.schema import Column, Entity
from ..base.connection import Connection
from ..base.dialect import Dialect, Field
from ..base.sql import Sql
from ..base.transfer import SHOWN, Transfer, chunks


def escaped(text: Sql) -> Sql:
    for plain, letter in (("'\\'", "\\"), ("char(9)", "t"), ("char(10)", "n"), ("char(13)", "r")):
        text = f"replace({text}, {plain}, '\\{letter}')"
    return text


def joined(fields: Sequence[Sql]) -> Sql:
    """In halves, since an expression is at most 1,000 deep."""
    half = len(fields) // 2
    return f"({joined(fields[:half])} || char(9) || {joined(fields[half:])})" if half else fields[0]


def lines(connection: Connection, line: Sql, source: Sql) -> Iterator[bytes]:
    driver = connection.driver_connection
    usual, driver.text_factory = driver.text_factory, bytes
    try:
        with connection.cursor(f"SELECT {line} || char(10) FROM {source}") as cursor:
            yield from chunks(text for (text,) in cursor)
    finally:
        driver.text_factory = usual


class SQLiteTransfer(Transfer):
    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        super().__init__(connection, dialect)
        # SQLite's own text for a real can lose its last bit.
        self.connection.driver_connection.create_function("besom_real", 1, repr, deterministic=True)
        self.connection.driver_connection.create_function(
            "besom_digest", 1, _digest, deterministic=True
        )
        self.connection.driver_connection.create_function(
            "besom_hash", 1, _hash, deterministic=True
        )

    def exact(self, fields: Sequence[Field]) -> Sql:
        return joined(
            [
                f"CASE typeof({value}) WHEN 'integer' THEN 'i' || {value} WHEN 'text' THEN 't' || {escaped(value)}"
                f" WHEN 'null' THEN '\\N' WHEN 'real' THEN 'r' || besom_real({value}) ELSE 'b' || hex({value}) END"
                for value, _ in fields
            ]
        )

    def checksum(self, fields: Sequence[Field]) -> Sql:
        return f"sum(besom_hash(CAST({self.exact(fields)} AS BLOB)))"

    def digest(self, fields: Sequence[Field]) -> Sql:
        return f"besom_digest(CAST({self.exact(fields)} AS BLOB))"

    def shown(self, expression: Sql, column: Column) -> Sql:
        return (
            f"CASE typeof({expression}) WHEN 'blob' THEN '0x' || hex(substr({expression}, 1, {SHOWN // 2}))"
            f" ELSE substr({expression}, 1, {SHOWN}) END"
        )

    def _read(self, fields: Sequence[Field], source: Sql, batch: bool) -> Iterator[bytes]:
        return lines(self.connection, self.exact(fields), source)

    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        values = (
            f"CASE WHEN typeof(?{n}) <> 'blob' THEN ?{n} WHEN substr(?{n}, 1, 1) = x'74'"
            f" THEN CAST(substr(?{n}, 2) AS TEXT) ELSE substr(?{n}, 2) END"
            for n in range(1, len(columns) + 1)
        )
        names = ", ".join(map(self.dialect.quote, columns))
        rows = (
            tuple(map(_value, line.split(b"\t")))
            for chunk in content
            for line in chunk[:-1].split(b"\n")
        )
        with (
            self.connection.savepoint(),
            self.connection.translated(),
        ):  # One transaction, which locks only the temporary tables.
            self.connection.driver_connection.executemany(
                f"INSERT INTO {self.dialect.name(entity)} ({names}) VALUES ({', '.join(values)})",
                rows,
            )


def _digest(line: bytes) -> str:
    return hashlib.blake2b(line, digest_size=16).hexdigest()


def _hash(line: bytes) -> int:
    """With a sign and 48 bits, so that a sum of very many does not overflow."""
    return int.from_bytes(hashlib.blake2b(line, digest_size=6).digest(), signed=True)


def _value(field: bytes) -> int | float | str | bytes | None:
    """Bytes keep their letter: text that is not UTF-8 can only be bound as bytes."""
    kind, rest = field[:1], field[1:]
    if kind == b"i":
        return int(rest)
    if kind == b"t":
        text = unescape(rest)
        try:
            return text.decode()
        except UnicodeDecodeError:
            return kind + text
    return (
        float(rest)
        if kind == b"r"
        else kind + bytes.fromhex(rest.decode())
        if kind == b"b"
        else None
    )
