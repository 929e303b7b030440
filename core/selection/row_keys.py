"""The keys by which rows are recognised from one run to the next."""

from collections.abc import Iterable, Iterator, Sequence

from ..model.schema import Column, Entity
from ..targets.base.database import Database
from ..targets.base.dialect import Field
from ..targets.base.sql import TRUE, Sql, all_of
from .keys import KeyCondition, KeySet


class RowKeys:
    """Reads and compares the keys of one table, and of temporary tables with the same columns.

    The key is the columns `names`. Without any, it is the table's own key or a hash of the row.
    """

    def __init__(self, database: Database, entity: Entity, names: Sequence[str] = ()) -> None:
        self.database = database
        self.entity = entity
        self.names = tuple(names)

    @property
    def columns(self) -> list[Column]:
        return [column for _, column in self.fields("")]

    def fields(self, qualifier: Sql) -> list[Field]:
        """Return the key's values in the table that goes by `qualifier`, with their columns."""
        if not self.names:
            return self.database.transfer.identifying_fields(self.entity, qualifier)
        values = self.database.dialect.key_values(self.entity, self.names, qualifier)
        table = self.database.catalog.table(self.entity)
        return list(zip(values, map(table.column, self.names), strict=True))

    def values(self, qualifier: Sql) -> list[Sql]:
        """Return the key's values in the table that goes by `qualifier`."""
        return [value for value, _ in self.fields(qualifier)]

    def read(self, table: Entity, condition: Sql = TRUE, ordered: bool = False) -> Iterator[bytes]:
        """Read the keys of the rows that meet the condition, as lines that `load` takes."""
        name = self.database.dialect.name(table)
        order = f" ORDER BY {', '.join(self.values(name))}" if ordered else ""
        return self.database.transfer.read(table, self.fields(name), condition, ending=order)

    def load(self, content: Iterable[bytes], indexed: bool = True) -> KeySet:
        """Put keys that were read earlier into a new set in the database."""
        keys = KeySet(self.database, self.entity, self.columns, indexed=indexed)
        keys.load(content)
        return keys

    def in_set(self, table: Entity, keys: KeySet) -> KeyCondition:
        """Return the condition for the rows of the table whose key is in the set."""
        return KeyCondition(keys, table, self.values)

    def missing_from(self, table: Entity, other: Entity, alias: Sql | None = None) -> Sql:
        """Return the condition for the rows of `table` whose key the table `other` lacks."""
        dialect = self.database.dialect
        other_name = dialect.name(other)
        own_values = self.values(alias or dialect.name(table))
        other_values = dialect.columns(other_name, self.names)
        equalities = dialect.key_equalities(self.entity, self.names)
        same_key = all_of(dialect.all_equal(other_values, own_values, equalities))
        return f"NOT EXISTS (SELECT 1 FROM {other_name} WHERE {same_key})"
