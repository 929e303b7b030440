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
"""A `timestamp` has no zone, an `instant` has one; `any` is SQLite's column without a type."""

STORE_SCHEMA = "besom_store"
"""In PostgreSQL, the schema of a workspace's store. No database that has it can be a target."""

NUMBERS: tuple[Kind, ...] = ("integer", "decimal", "float")
TIMES: tuple[Kind, ...] = ("date", "timestamp", "instant")


@dataclass(frozen=True)
class Entity:
    name: str
    """As users write it: the table's own name, after its schema's unless that is the default."""
    schema: str = field(compare=False)
    table: str = field(compare=False)
    estimate: int | None = field(default=None, compare=False)
    in_all: bool = field(default=True, compare=False)
    """Whether `all: true` means it. Tables of other databases and of extensions must be named."""


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    kind: Kind
    nullable: bool = True
    default: str | None = None
    generated: bool = False
    self_updating: bool = False
    """MySQL's ON UPDATE CURRENT_TIMESTAMP."""
    collation: str | None = None
    choices: tuple[str, ...] = ()
    numbered: bool = False
    """Whether the database numbers new rows in it."""


@dataclass(frozen=True)
class Index:
    columns: tuple[str, ...]
    unique: bool = False
    primary: bool = False
    name: str = ""


@dataclass(frozen=True)
class Trigger:
    name: str
    events: frozenset[str]
    """Of insert, update, delete and truncate."""
    body: str | None = ""
    """None where the account may not read it."""


@dataclass(frozen=True)
class Table:
    entity: Entity
    columns: tuple[Column, ...]
    indexes: tuple[Index, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    transactional: bool = True
    checked: bool = False
    """Whether it may have CHECK constraints."""
    caveats: tuple[str, ...] = ()
    """What someone who deletes from it should know."""
    has_conflict_clause: bool = False
    """Whether a constraint has SQLite's ON CONFLICT clause, which can skip or replace rows."""

    @property
    def key(self) -> tuple[str, ...]:
        """Columns that tell rows apart and are never NULL; none if the table has no such columns."""
        nullable = {column.name for column in self.columns if column.nullable}
        keys = [
            index for index in self.indexes if index.unique and nullable.isdisjoint(index.columns)
        ]
        return (
            min(keys, key=lambda index: (not index.primary, len(index.columns))).columns
            if keys
            else ()
        )

    def column(self, name: str) -> Column:
        columns = {column.name: column for column in self.columns}
        return columns[find(name, columns, "column", f"'{self.entity.name}'")]

    def indexed(self, columns: tuple[str, ...]) -> bool:
        """Whether rows can be found by these columns without reading all."""
        return any(index.columns[0] in columns for index in self.indexes)


LinkAction: TypeAlias = Literal[
    "no action", "restrict", "cascade", "set null", "set default", "unknown"
]


@dataclass(frozen=True)
class Link:
    """Rows of `child` point to rows of `parent`."""

    child: Entity
    columns: tuple[str, ...]
    parent: Entity
    references: tuple[str, ...]
    on_delete: LinkAction = "no action"
    enforced: bool = True
    """False for a link that only the target's definition declares."""
    validated: bool = True
    where: Filter | None = None
    child_partitions: tuple[int, ...] = ()
    parent_partitions: tuple[int, ...] = ()
    """Where the foreign key belongs to some partitions of a table, and not to the whole."""
    on_update: LinkAction = "no action"

    def __str__(self) -> str:
        return f"{self.child.name}({', '.join(self.columns)})"
