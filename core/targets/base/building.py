"""Creating tables that a file describes. A name is only ever quoted, and a type is used only if it is known."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from ...model.schema import Column, Entity, Link, Table
from .connection import Connection
from .decoding import PortableType
from .dialect import Dialect
from .part import Part
from .scratch import Scratch
from .sql import Sql

_ACTIONS = ("restrict", "cascade", "set null")


class TableBuilder(Part):
    def __init__(self, connection: Connection, dialect: Dialect, scratch: Scratch) -> None:
        super().__init__(connection, dialect)
        self._scratch = scratch

    def place(self, schema: str | None, table: str) -> tuple[str, str]:
        """Where a table of that schema belongs here. None is the default schema."""
        return self.catalog.default_schema, f"{schema}.{table}" if schema else table

    @abstractmethod
    def own(self, column: Column) -> Column | None:
        """A column that this engine wrote, with its type checked. None if the target has no such type."""

    @abstractmethod
    def shaped(self, column: Column, shape: PortableType, keyed: int) -> Column:
        """With this engine's counterpart of the shape. `keyed` is the most columns of a key or link that it is in."""

    def model(self, table: Table) -> Entity:
        """A temporary table with its columns, for rows to be staged by before it exists."""
        columns = tuple(replace(column, nullable=True, numbered=False) for column in table.columns)
        return self._scratch.declared(
            Table(table.entity, columns), self._columns(Table(table.entity, columns))
        )

    @abstractmethod
    def creating(self, table: Table, links: Sequence[Link]) -> list[Sql]: ...

    def check_may_create(self, entity: Entity) -> None:
        """Raise if a right is missing."""

    def finishing(self, tables: Sequence[Table], links: Sequence[Link]) -> list[Sql]:
        """Once their rows are in."""
        return []

    @abstractmethod
    def indexing(self, table: Table, columns: Sequence[str]) -> Sql:
        """An index that is no key. The import does not depend on it."""

    def dropping(self, entities: Sequence[Entity]) -> list[Sql]:
        """Where creating them is not rolled back."""
        return []

    @abstractmethod
    def _type(self, column: Column, table: Table) -> Sql:
        """What follows its name."""

    def _columns(self, table: Table) -> list[Sql]:
        quote = self.dialect.quote
        return [
            f"{quote(c.name)} {self._type(c, table)}{' NOT NULL' * (not c.nullable)}"
            for c in table.columns
        ]

    def _listed(self, names: Sequence[str]) -> Sql:
        return f"({', '.join(map(self.dialect.quote, names))})"

    def _keys(self, table: Table) -> list[Sql]:
        return [
            f"{'PRIMARY KEY' if i.primary else 'UNIQUE'} {self._listed(i.columns)}"
            for i in table.indexes
            if i.unique
        ]

    def _link(self, link: Link) -> Sql:
        action = f" ON DELETE {link.on_delete.upper()}" * (link.on_delete in _ACTIONS)
        parent = f"{self.dialect.name(link.parent)} {self._listed(link.references)}"
        return f"FOREIGN KEY {self._listed(link.columns)} REFERENCES {parent}{action}"
