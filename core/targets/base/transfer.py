r"""Moving rows in and out of a database, with every value exactly as it is stored.

A row travels as a line in the text format of PostgreSQL's COPY. Tabs separate its fields, and `\N`
stands for NULL. A backslash escapes a backslash, or precedes a letter that stands for a tab or a
line break. What a field holds is up to the engine. A chunk is a run of whole lines.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from ...model.schema import Column, Entity
from .dialect import Field
from .part import Part
from .scratch import DIGEST, ROWID
from .sql import Sql

CHUNK_BYTES = 1 << 18
"""A chunk is handed on once it has this many bytes."""
SHOWN_CHARACTERS = 80
"""People are shown at most this many characters of a value."""


def chunks(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Gather lines into chunks."""
    buffer = bytearray()
    for line in lines:
        buffer += line
        if len(buffer) >= CHUNK_BYTES:
            yield bytes(buffer)
            buffer.clear()
    if buffer:
        yield bytes(buffer)


class Transfer(Part):
    """Reads, writes and compares rows in the form in which one engine stores them."""

    # Expressions over a row

    @abstractmethod
    def exact_text(self, fields: Sequence[Field]) -> Sql:
        """Return an expression that is equal for two rows only if the fields are stored alike.

        Its value is never NULL.
        """

    @abstractmethod
    def digest(self, fields: Sequence[Field]) -> Sql:
        """Return a hash that serves like `exact_text`, and fits in a `DIGEST` column."""

    @abstractmethod
    def checksum(self, fields: Sequence[Field]) -> Sql:
        """Return an aggregate that changes with any field of any row, but not with their order."""

    @abstractmethod
    def display_text(self, expression: Sql, column: Column) -> Sql:
        """Return an expression for the start of a value, as text for people to read."""

    def all_fields(self, entity: Entity, qualifier: Sql | None = None) -> list[Field]:
        """Return a field for every column of the entity."""
        names = [column.name for column in self.catalog.table(entity).columns]
        return self.dialect.fields(entity, names, qualifier)

    def rowid_fields(self, entity: Entity) -> list[Field]:
        """Return a field for the entity's rowid, if it has one that no column holds."""
        rowid = self.catalog.table(entity).hidden_rowid
        if rowid is None:
            return []
        (expression,) = self.dialect.columns(self.dialect.name(entity), [rowid])
        return [(expression, ROWID)]

    def identifying_fields(self, entity: Entity, qualifier: Sql | None = None) -> list[Field]:
        """Return the fields that tell the entity's rows apart from one run to the next.

        They are its key. Without a key, there is one field: a digest of all that a row holds.
        """
        qualifier = qualifier or self.dialect.name(entity)
        table = self.catalog.table(entity)
        key = table.key
        if key:
            expressions = self.dialect.key_values(entity, key, qualifier)
            return list(zip(expressions, map(table.column, key), strict=True))
        stored: list[Field] = [
            (expression, column)
            for expression, column in self.all_fields(entity, qualifier)
            if not column.generated
        ]
        return [(self.digest(stored), DIGEST)]

    # Reading

    def read(
        self,
        entity: Entity,
        fields: Sequence[Field],
        condition: Sql,
        *,
        lock: bool = False,
        ending: Sql = "",
    ) -> Iterator[bytes]:
        """Read the fields of the rows that meet the condition, as chunks.

        The connection can do nothing else until all chunks are read. `ending` may be an ORDER BY or
        a LIMIT, with a leading space.
        """
        source = self.dialect.rows_where(entity, condition) + ending
        if lock:
            source += self.dialect.for_update
        return self._read(fields, source, batch=lock and not ending)

    @abstractmethod
    def _read(self, fields: Sequence[Field], source: Sql, batch: bool) -> Iterator[bytes]:
        """Read `SELECT fields FROM source` as chunks. A `batch` is few rows, in any order."""

    def delete_and_read(
        self, entity: Entity, fields: Sequence[Field], condition: Sql
    ) -> Iterator[bytes]:
        """Delete rows and read them in one pass, on an engine that `returns_deleted_rows`."""
        raise NotImplementedError

    # Writing

    @abstractmethod
    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        """Write chunks into a temporary table, or any table if the engine `streams_into_tables`."""

    def accepting_stored_values(self) -> AbstractContextManager[None]:
        """Allow the block to write values that the engine holds but would no longer accept."""
        return nullcontext()

    def without_triggers(self) -> AbstractContextManager[bool]:
        """Switch triggers off for the block, for this connection only. Use it in a transaction.

        The context's value says whether the engine and the account allowed that.
        """
        return nullcontext(False)
