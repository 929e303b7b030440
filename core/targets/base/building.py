"""Creating the tables that a package describes.

A package is not trusted. So a name from it is only ever quoted, and a type from it is used only if
the engine is known to have that type.
"""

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

_ON_DELETE_CLAUSES: dict[str, Sql] = {
    "restrict": " ON DELETE RESTRICT",
    "cascade": " ON DELETE CASCADE",
    "set null": " ON DELETE SET NULL",
}


class TableBuilder(Part):
    """Chooses the types of new tables' columns, and writes the statements that create the tables.

    Every column of a table that is passed in has to come from `native_column` or `portable_column`,
    or have its type from the target's catalog. Types are written into statements as they are.
    """

    def __init__(self, connection: Connection, dialect: Dialect, scratch: Scratch) -> None:
        super().__init__(connection, dialect)
        self._scratch = scratch

    def place(self, schema: str | None, table: str) -> tuple[str, str]:
        """Return the schema and the name that a package's table gets in this database.

        A `schema` of None means the default one. Unless an engine overrides this, any other schema
        becomes part of the table's name.
        """
        name = f"{schema}.{table}" if schema else table
        return self.catalog.default_schema, name

    # Types

    @abstractmethod
    def native_column(self, column: Column) -> Column | None:
        """Check the type of a column that was exported from this same engine.

        Return the column as it can be created here, or None if the target has no such type.
        """

    @abstractmethod
    def portable_column(self, column: Column, shape: PortableType, keyed: int) -> Column:
        """Return the column with this engine's counterpart of a portable type.

        `keyed` is the number of columns in the widest key or link that the column is in, or 0.
        """

    # Statements

    def can_take_nulls_for_equal(self) -> bool:
        """Tell whether a unique key can be declared NULLS NOT DISTINCT."""
        return False

    def check_may_create(self, entity: Entity) -> None:
        """Raise if the account lacks a right that it needs to create the entity."""

    def create_stand_in(self, table: Table) -> Entity:
        """Create a temporary table with the table's columns, to stage rows before it exists."""
        columns = tuple(replace(column, nullable=True, numbered=False) for column in table.columns)
        unconstrained = Table(table.entity, columns)
        return self._scratch.create_declared_table(unconstrained, self._columns(unconstrained))

    @abstractmethod
    def creating(self, table: Table, links: Sequence[Link]) -> list[Sql]:
        """Return the statements that create a table. Keys and links may wait for `finishing`."""

    def finishing(self, tables: Sequence[Table], links: Sequence[Link]) -> list[Sql]:
        """Return the statements that complete new tables once their rows are in."""
        return []

    @abstractmethod
    def indexing(self, table: Table, columns: Sequence[str]) -> Sql:
        """Return the statement that creates an index which is no key. No import depends on it."""

    def dropping(self, entities: Sequence[Entity]) -> list[Sql]:
        """Return the statements that drop new tables, on an engine without `transactional_ddl`."""
        return []

    # Pieces of statements

    @abstractmethod
    def _type(self, column: Column, table: Table) -> Sql:
        """Return what follows the column's name in its declaration, apart from NOT NULL."""

    def _columns(self, table: Table) -> list[Sql]:
        """Return the declaration of each column."""
        declarations: list[Sql] = []
        for column in table.columns:
            declaration = f"{self.dialect.quote(column.name)} {self._type(column, table)}"
            if not column.nullable:
                declaration += " NOT NULL"
            declarations.append(declaration)
        return declarations

    def _listed(self, names: Sequence[str]) -> Sql:
        """Return the quoted names in parentheses."""
        return f"({self.dialect.quote_list(names)})"

    def _keys(self, table: Table) -> list[Sql]:
        """Return the table's PRIMARY KEY and UNIQUE constraints."""
        keys: list[Sql] = []
        for index in table.indexes:
            if not index.unique:
                continue
            kind: Sql = "PRIMARY KEY" if index.primary else "UNIQUE"
            if index.nulls_equal:
                kind += " NULLS NOT DISTINCT"
            keys.append(f"{kind} {self._listed(index.columns)}")
        return keys

    def _link(self, link: Link) -> Sql:
        """Return the link's FOREIGN KEY constraint."""
        parent = f"{self.dialect.name(link.parent)} {self._listed(link.references)}"
        on_delete = _ON_DELETE_CLAUSES.get(link.on_delete, "")
        return f"FOREIGN KEY {self._listed(link.columns)} REFERENCES {parent}{on_delete}"
