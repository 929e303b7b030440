"""SQLite's rows as lines. Any column can hold any type, so a field starts with a letter: i, r, t or b (in hex)."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...model.schema import Column, Entity, Link
from ..database import Database, Field
from ..transfer import SHOWN, Transfer, chunks

_ESCAPES = {b"t": b"\t", b"n": b"\n", b"\\": b"\\"}


class SQLiteTransfer(Transfer):
    insert = "INSERT OR ABORT"  # A table's own ON CONFLICT REPLACE would overwrite a live row.

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        # SQLite's own text for a real can lose its last bit.
        database.connection.create_function("besom_real", 1, repr, deterministic=True)
        database.connection.create_function("besom_digest", 1, _digest, deterministic=True)

    def exact(self, fields: Sequence[Field]) -> str:
        if len(fields) > 1:  # In halves, since an expression is at most 1,000 deep.
            half = len(fields) // 2
            return f"({self.exact(fields[:half])} || char(9) || {self.exact(fields[half:])})"
        value = fields[0][0]
        escaped = f"replace(replace(replace({value}, '\\', '\\\\'), char(9), '\\t'), char(10), '\\n')"
        return (
            f"CASE typeof({value}) WHEN 'integer' THEN 'i' || {value} WHEN 'text' THEN 't' || {escaped}"
            f" WHEN 'null' THEN '\\N' WHEN 'real' THEN 'r' || besom_real({value}) ELSE 'b' || hex({value}) END"
        )

    def digest(self, fields: Sequence[Field]) -> str:
        return f"besom_digest(CAST({self.exact(fields)} AS BLOB))"

    def shown(self, expression: str, column: Column) -> str:
        return (
            f"CASE typeof({expression}) WHEN 'blob' THEN '0x' || hex(substr({expression}, 1, {SHOWN // 2}))"
            f" ELSE substr({expression}, 1, {SHOWN}) END"
        )

    def _read(self, fields: Sequence[Field], source: str) -> Iterator[bytes]:
        connection = self.database.connection
        usual, connection.text_factory = connection.text_factory, bytes
        try:
            with self.database.cursor(f"SELECT {self.exact(fields)} || char(10) FROM {source}") as cursor:
                yield from chunks(line for (line,) in cursor)
        finally:
            connection.text_factory = usual

    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        database = self.database
        values = (
            f"CASE WHEN typeof(?{n}) <> 'blob' THEN ?{n} WHEN substr(?{n}, 1, 1) = x'74'"
            f" THEN CAST(substr(?{n}, 2) AS TEXT) ELSE substr(?{n}, 2) END"
            for n in range(1, len(columns) + 1)
        )
        names = ", ".join(map(database.quote, columns))
        rows = (tuple(map(_value, line.split(b"\t"))) for chunk in content for line in chunk[:-1].split(b"\n"))
        with database.savepoint(), database.translated():  # One transaction, which locks only the temporary tables.
            database.connection.executemany(
                f"INSERT INTO {database.name(entity)} ({names}) VALUES ({', '.join(values)})", rows
            )

    def inserting(self, rows: Mapping[Entity, tuple[Mapping[str, str], str]], cycle: Sequence[Link] = ()) -> list[str]:
        return ["PRAGMA defer_foreign_keys = ON"] * (len(rows) > 1) + super().inserting(rows)


def _digest(line: bytes) -> str:
    return hashlib.blake2b(line, digest_size=16).hexdigest()


def _value(field: bytes) -> int | float | str | bytes | None:
    """Bytes keep their letter: text that is not UTF-8 can only be bound as bytes."""
    kind, rest = field[:1], field[1:]
    if kind == b"i":
        return int(rest)
    if kind == b"t":
        text = re.sub(rb"\\(.)", lambda match: _ESCAPES[match[1]], rest) if b"\\" in rest else rest
        try:
            return text.decode()
        except UnicodeDecodeError:
            return kind + text
    return float(rest) if kind == b"r" else kind + bytes.fromhex(rest.decode()) if kind == b"b" else None
