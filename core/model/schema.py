"""What a target's catalog says. These are plain dataclasses, since a catalog can hold very many."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from .filters.parser import Filter
from .names import find

Kind: TypeAlias = Literal[
    "integer",
    "decimal",
    "float",
    "boolean",
    "text",
    "enum",
    "uuid",
    "binary",
    "date",
    "timestamp",
    "instant",
    "any",
    "other",
]
"""The family of a column's type.

A `timestamp` has no zone, and an `instant` has one. `any` is SQLite's column without a type.
"""

STORE_SCHEMA = "besom_store"
"""In PostgreSQL, the schema of a workspace's store. No database that has it can be a target."""

NUMBERS: tuple[Kind, ...] = ("integer", "decimal", "float")
TIMES: tuple[Kind, ...] = ("date", "timestamp", "instant")


@dataclass(frozen=True)
class Entity:
    """Something in a target that holds rows: a table, a CSV file or a graph."""

    name: str
    """The name that users write: the table's, after its schema's unless that is the default."""
    schema: str = field(compare=False)
    table: str = field(compare=False)
    estimate: int | None = field(default=None, compare=False)
    """The engine's estimate of the number of rows, if it has one."""
    in_all: bool = field(default=True, compare=False)
    """Whether `all: true` includes it. Tables of other databases or of extensions must be named."""


@dataclass(frozen=True)
class Column:
    """A column of a table. `type` is the engine's own type, and `kind` is its family."""

    name: str
    type: str
    kind: Kind
    nullable: bool = True
    default: str | None = None
    generated: bool = False
    self_updating: bool = False
    """Whether the column has MySQL's ON UPDATE CURRENT_TIMESTAMP."""
    collation: str | None = None
    choices: tuple[str, ...] = ()
    """The labels of an enum, or of the enum that an array's elements have."""
    numbered: bool = False
    """Whether the database numbers new rows in this column."""


@dataclass(frozen=True)
class Index:
    """An index of a table, with its columns in order."""

    columns: tuple[str, ...]
    unique: bool = False
    primary: bool = False
    name: str = ""
    nulls_equal: bool = False
    """Whether a unique index takes NULL for equal to NULL, as with NULLS NOT DISTINCT."""


@dataclass(frozen=True)
class Trigger:
    """A trigger on a table."""

    name: str
    events: frozenset[str]
    """The events on which it fires, out of insert, update, delete and truncate."""
    body: str | None = ""
    """The trigger's source. It is None if the account may not read it."""


@dataclass(frozen=True)
class Table:
    """An entity's columns, indexes and triggers."""

    entity: Entity
    columns: tuple[Column, ...]
    indexes: tuple[Index, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    transactional: bool = True
    """Whether changes to the table can be rolled back."""
    has_checks: bool = False
    """Whether the table may have CHECK constraints."""
    caveats: tuple[str, ...] = ()
    """Warnings for someone who deletes from the table."""
    has_conflict_clause: bool = False
    """Whether a constraint has SQLite's ON CONFLICT clause, which can skip or replace rows."""

    @property
    def key(self) -> tuple[str, ...]:
        """The columns that tell rows apart and are never NULL. It is empty if there are none.

        The primary key is preferred, and then the unique index with the fewest columns.
        """
        nullable = {column.name for column in self.columns if column.nullable}
        candidates = [
            index for index in self.indexes if index.unique and nullable.isdisjoint(index.columns)
        ]
        if not candidates:
            return ()
        return min(candidates, key=lambda index: (not index.primary, len(index.columns))).columns

    def column(self, name: str) -> Column:
        """Return the column that a person means by `name`, or raise `Refused`."""
        columns = {column.name: column for column in self.columns}
        return columns[find(name, columns, "column", f"'{self.entity.name}'")]

    def indexed(self, columns: tuple[str, ...]) -> bool:
        """Return whether an index can find rows by these columns, without a scan of the table."""
        return any(index.columns[0] in columns for index in self.indexes)


LinkAction: TypeAlias = Literal[
    "no action", "restrict", "cascade", "set null", "set default", "unknown"
]


@dataclass(frozen=True)
class Link:
    """A foreign key, or a link that a target declares: rows of `child` point to `parent`."""

    child: Entity
    columns: tuple[str, ...]
    parent: Entity
    references: tuple[str, ...]
    on_delete: LinkAction = "no action"
    enforced: bool = True
    """Whether the database enforces the link. It does not if only the target declares it."""
    validated: bool = True
    where: Filter | None = None
    child_partitions: tuple[int, ...] = ()
    parent_partitions: tuple[int, ...] = ()
    """These two are set if the foreign key belongs to some partitions, and not to a whole table."""
    on_update: LinkAction = "no action"

    def __str__(self) -> str:
        return f"{self.child.name}({', '.join(self.columns)})"
