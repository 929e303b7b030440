"""MySQL's rows as lines, which the server builds. A field holds the value's bytes, in its column's character set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from pymysql.cursors import SSCursor

from ...model.errors import TargetError
from ...model.schema import Column, Entity, Link
from ..database import Field
from ..transfer import SHOWN, Transfer, chunks

if TYPE_CHECKING:
    from .database import MySQL

SQL_MODE = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"
_PLAIN = ("integer", "decimal", "float", "date", "timestamp", "instant")


def _field(expression: str, column: Column) -> str:
    # As text, a FLOAT is cut to six digits.
    value = f"CAST({f'CAST({expression} AS DOUBLE)' if column.kind == 'float' else expression} AS BINARY)"
    if column.kind not in _PLAIN or column.type.startswith("bit"):
        for plain, escape in ((r"\\", r"\\\\"), (r"\t", r"\\t"), (r"\n", r"\\n"), (r"\r", r"\\r")):
            value = f"REPLACE({value}, '{plain}', '{escape}')"
    # Not IFNULL: a value that outgrows max_allowed_packet becomes NULL too. And IS NULL is true of a zero date.
    return rf"IF({expression} <=> NULL, _binary'\\N', {value})" if column.nullable else value


class MySQLTransfer(Transfer):
    database: "MySQL"

    def exact(self, fields: Sequence[Field]) -> str:
        return "CONCAT({}, '\\n')".format(", '\\t', ".join(_field(*field) for field in fields))

    def digest(self, fields: Sequence[Field]) -> str:
        return f"CAST(LEFT(SHA2({self.exact(fields)}, 256), 32) AS BINARY)"

    def checksum(self, fields: Sequence[Field]) -> str:
        return f"sum(CAST(CONV(LEFT(SHA1({self.exact(fields)}), 15), 16, 10) AS UNSIGNED))"

    def shown(self, expression: str, column: Column) -> str:
        if column.kind == "binary" or column.type.startswith("bit"):
            return f"CONCAT('0x', HEX(LEFT({expression}, {SHOWN // 2})))"
        return f"LEFT(CAST({expression} AS CHAR), {SHOWN})"

    def _read(self, fields: Sequence[Field], source: str) -> Iterator[bytes]:
        with self.database.cursor(f"SELECT {self.exact(fields)} FROM {source}", SSCursor) as cursor:
            yield from chunks(line or _too_large() for (line,) in cursor)

    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        """A line's escapes are those of a string in SQL, so a chunk becomes an INSERT with no look at its rows."""
        database = self.database
        start = f"/* besom */ INSERT INTO {database.name(entity)} ({', '.join(map(database.quote, columns))}) VALUES "
        with self.as_stored(), database.translated():
            for chunk in content:
                rows = chunk[:-1].replace(b"'", b"\\'").replace(b"\t", b"',_binary'").replace(b"\n", b"'),(_binary'")
                database.connection.query(start.encode() + (b"(_binary'%b')" % rows).replace(b"_binary'\\N'", b"NULL"))

    def inserting(self, rows: Mapping[Entity, tuple[Mapping[str, str], str]], cycle: Sequence[Link] = ()) -> list[str]:
        """Links are checked row by row. So a cycle is closed afterwards where it is nullable, else goes unchecked."""
        cut, rigid, children_first = self.database.cycle_order(list(rows), cycle)
        if rigid:
            return [
                "SET SESSION foreign_key_checks = 0",
                *super().inserting(rows),
                "SET SESSION foreign_key_checks = 1",
            ]
        values = {entity: dict(rows[entity][0]) for entity in reversed(children_first)}
        for link in cut:
            values[link.child] |= dict.fromkeys(self.database.nullable(link), "NULL")
        return super().inserting({entity: (own, rows[entity][1]) for entity, own in values.items()})

    @contextmanager
    def as_stored(self) -> Iterator[None]:
        before = self.database.value("SELECT @@sql_mode")
        self.database.execute(f"SET SESSION sql_mode = '{SQL_MODE}'")
        try:
            yield
        finally:
            with suppress(TargetError):  # The connection is lost, and its first error says why.
                self.database.execute(f"SET SESSION sql_mode = '{before}', foreign_key_checks = 1")


def _too_large() -> bytes:
    raise TargetError("A row is larger than the server's max_allowed_packet, so it cannot be archived. Raise that.")
