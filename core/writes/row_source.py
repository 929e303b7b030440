"""Rows that are read from one table in order to be written to another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..model.schema import Column, Entity, Kind
from ..targets.base.database import Database
from ..targets.base.dialect import Field
from ..targets.base.sql import Sql


@dataclass(frozen=True)
class RowSource:
    """Some columns of the rows of a table that meet a condition."""

    database: Database
    entity: Entity
    columns: Sequence[Column]
    condition: Sql

    def read_stored(self) -> Iterator[bytes]:
        """Read the rows in the engine's own format, for columns of the same types."""
        return self.database.transfer.read(self.entity, self._fields(), self.condition)

    def read_text(self, into: Sequence[Kind]) -> Iterator[bytes]:
        """Read the rows as text that any engine converts, for columns of these kinds."""
        return self.database.conversion.read(self.entity, self._fields(), into, self.condition)

    def has_types_of(self, database: Database, columns: Sequence[Column]) -> bool:
        """Return whether those columns of that database take the rows without any conversion."""
        if type(self.database) is not type(database):
            return False
        return all(map(database.conversion.same_type, self.columns, columns))

    def _fields(self) -> list[Field]:
        return self.database.dialect.fields(self.entity, [column.name for column in self.columns])
