"""Rows in and out of a database, with every value exactly as it is stored.

A row is a line in the text format of PostgreSQL's COPY: tabs between fields, `\\N` for NULL, and a backslash before
a backslash, or a letter that stands for a tab or line break. What a field holds is up to the driver. A chunk is
whole lines.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from ...model.schema import Column, Entity, Link
from .dialect import Field
from .part import Part
from .scratch import DIGEST
from .sql import Sql

CHUNK = 1 << 18
SHOWN = 80


def chunks(lines: Iterable[bytes]) -> Iterator[bytes]:
    buffer = bytearray()
    for line in lines:
        buffer += line
        if len(buffer) >= CHUNK:
            yield bytes(buffer)
            buffer.clear()
    if buffer:
        yield bytes(buffer)


class Transfer(Part):
    @abstractmethod
    def exact(self, fields: Sequence[Field]) -> Sql:
        """One value, never NULL, that is equal for two rows only if all these fields are stored alike."""

    @abstractmethod
    def digest(self, fields: Sequence[Field]) -> Sql:
        """As `exact`, but fit for a DIGEST column."""

    @abstractmethod
    def checksum(self, fields: Sequence[Field]) -> Sql:
        """An aggregate that changes with any of these fields in any row, and not with the order of the rows."""

    @abstractmethod
    def shown(self, expression: Sql, column: Column) -> Sql:
        """The start of the value, as text for people."""

    @abstractmethod
    def _read(self, fields: Sequence[Field], source: Sql, batch: bool) -> Iterator[bytes]:
        """A `batch` is known to be few rows, in no order."""

    @abstractmethod
    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        """Into a temporary table."""

    def read(
        self,
        entity: Entity,
        fields: Sequence[Field],
        condition: Sql,
        *,
        lock: bool = False,
        ending: Sql = "",
    ) -> Iterator[bytes]:
        """The connection does nothing else until all is read. `ending` may be an ORDER BY or a LIMIT."""
        return self._read(
            fields,
            f"{self.dialect.rows_where(entity, condition)}{ending}{self.dialect.for_update * lock}",
            batch=lock and not ending,
        )

    def take(self, entity: Entity, fields: Sequence[Field], condition: Sql) -> Iterator[bytes]:
        """Delete the rows and read them, in one pass."""
        raise NotImplementedError

    def whole(self, entity: Entity, qualifier: Sql | None = None) -> list[Field]:
        names = [column.name for column in self.catalog.table(entity).columns]
        return self.dialect.fields(entity, names, qualifier)

    def identity(self, entity: Entity, qualifier: Sql | None = None) -> list[Field]:
        """What tells its rows apart from one run to the next: the key, or else all that a row holds."""
        qualifier, table = (
            qualifier or self.dialect.name(entity),
            self.catalog.table(entity),
        )
        if key := table.key:
            values = self.dialect.referring(Link(entity, key, entity, key), qualifier)
            return list(zip(values, map(table.column, key), strict=True))
        return [
            (
                self.digest(
                    [field for field in self.whole(entity, qualifier) if not field[1].generated]
                ),
                DIGEST,
            )
        ]

    def as_stored(self) -> AbstractContextManager[None]:
        """While it lasts, values that the engine holds but would no longer accept can be written."""
        return nullcontext()

    def without_triggers(self) -> AbstractContextManager[bool]:
        """Inside a transaction, for this connection alone. Gives whether the engine and the account allow that."""
        return nullcontext(False)

    def move_identity_on(self, entity: Entity) -> list[str]:
        """Have new rows numbered above those there, as most engines do. Returns sequences that it may not move."""
        return []
