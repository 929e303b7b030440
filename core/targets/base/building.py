"""Creating tables that a file describes. A name is only ever quoted, and a type is used only if it is known."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from ...model.schema import Column, Entity, Link, Table
from .database import Database
from .decoding import PortableType

_ACTIONS = ("restrict", "cascade", "set null")


class TableBuilder(ABC):
    rolls_back: ClassVar[bool] = True
    """Whether a table can be created inside a transaction."""
    reads_own_rows_as_any_type: ClassVar[bool] = False
    """Whether a column whose type it had to replace still takes the engine's own fields."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def place(self, schema: str | None, table: str) -> tuple[str, str]:
        """Where a table of that schema belongs here. None is the default schema."""
        return self.database.catalog.default_schema, f"{schema}.{table}" if schema else table

    @abstractmethod
    def own(self, column: Column) -> Column | None:
        """A column that this engine wrote, with its type checked. None if the target has no such type."""

    @abstractmethod
    def shaped(self, column: Column, shape: PortableType, keyed: int) -> Column:
        """With this engine's counterpart of the shape. `keyed` is the most columns of a key or link that it is in."""

    def model(self, table: Table) -> Entity:
        """A temporary table with its columns, for rows to be staged by before it exists."""
        columns = tuple(replace(column, nullable=True, numbered=False) for column in table.columns)
        return self.database.scratch.declared(
            Table(table.entity, columns), self._columns(Table(table.entity, columns))
        )

    @abstractmethod
    def creating(self, table: Table, links: Sequence[Link]) -> list[str]: ...

    def check_may_create(self, entity: Entity) -> None:  # noqa: B027
        """Raise if a right is missing."""

    def finishing(self, tables: Sequence[Table], links: Sequence[Link]) -> list[str]:
        """Once their rows are in."""
        return []

    @abstractmethod
    def indexing(self, table: Table, columns: Sequence[str]) -> str:
        """An index that is no key. The import does not depend on it."""

    def dropping(self, entities: Sequence[Entity]) -> list[str]:
        """Where creating them is not rolled back."""
        return []

    @abstractmethod
    def _type(self, column: Column, table: Table) -> str:
        """What follows its name."""

    def _columns(self, table: Table) -> list[str]:
        quote = self.database.quote
        return [
            f"{quote(c.name)} {self._type(c, table)}{' NOT NULL' * (not c.nullable)}"
            for c in table.columns
        ]

    def _listed(self, names: Sequence[str]) -> str:
        return f"({', '.join(map(self.database.quote, names))})"

    def _keys(self, table: Table) -> list[str]:
        return [
            f"{'PRIMARY KEY' if i.primary else 'UNIQUE'} {self._listed(i.columns)}"
            for i in table.indexes
            if i.unique
        ]

    def _link(self, link: Link) -> str:
        action = f" ON DELETE {link.on_delete.upper()}" * (link.on_delete in _ACTIONS)
        parent = f"{self.database.name(link.parent)} {self._listed(link.references)}"
        return f"FOREIGN KEY {self._listed(link.columns)} REFERENCES {parent}{action}"
