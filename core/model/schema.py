"""What a target's catalog says. These are plain dataclasses, since a catalog can hold very many."""

from dataclasses import dataclass, field, replace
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
class Equality:
    """How the database compares two values of a key or a link. The default is a plain `=`.

    Every text in it is SQL that the database's own catalog has supplied.
    """

    operator: str = "="
    left_type: str = ""
    right_type: str = ""
    """These two are the types that the values are cast to first, if any."""
    left_collation: str = ""
    right_collation: str = ""
    """These two are the collations in which each side is looked up. They agree on what is equal."""
    of_arrays: bool = False

    def reversed(self) -> "Equality":
        """Return the same equality with its sides exchanged."""
        return replace(
            self,
            left_type=self.right_type,
            right_type=self.left_type,
            left_collation=self.right_collation,
            right_collation=self.left_collation,
        )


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
    refuses_new_nulls: bool = False
    """Whether a `nullable` column only holds old NULLs, under a NOT NULL that is NOT VALID."""
    equality: Equality = field(default=Equality(), compare=False)
    """How a key compares the column's values with each other."""
    link_collation: str | None = None
    """The collation of links into the column. In SQLite, it need not be that of its key."""
    strict: bool = False
    """Whether the column is in one of SQLite's STRICT tables, where ANY converts no value."""
    ignores_case: bool = False
    """Whether the type itself ignores case, whatever its collation, as PostgreSQL's citext does."""
    hidden: bool = False
    """Whether a load or a route sends the column only if it is named, as with a rowid."""


@dataclass(frozen=True)
class Index:
    """An index of a table, with its columns in order."""

    columns: tuple[str, ...]
    unique: bool = False
    primary: bool = False
    name: str = ""
    nulls_equal: bool = False
    """Whether a unique index takes NULL for equal to NULL, as with NULLS NOT DISTINCT."""
    collations: tuple[str, ...] = field(default=(), compare=False)
    """The collation of each column, on an engine where an index has its own."""


@dataclass(frozen=True)
class TriggerWrite:
    """A statement of a trigger that inserts, updates or deletes."""

    table: str
    event: str
    on_conflict: bool = False
    """Whether it happens only to a row that is in the way of another write."""


@dataclass(frozen=True)
class Trigger:
    """A trigger on a table."""

    name: str
    events: frozenset[str]
    """The events on which it fires, out of insert, update, delete and truncate."""
    body: str | None = ""
    """The trigger's source. It is None if the account may not read it."""
    writes: tuple[TriggerWrite, ...] | None = None
    """What the trigger writes. It is None if that can only be guessed from its source."""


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
    inheritance_caveat: str = ""
    """The warning for someone who changes the table, but not the tables that inherit from it."""
    unsupported: tuple[str, ...] = ()
    """What Besom does not understand of the table. No task may change a table that has any."""
    has_conflict_clause: bool = False
    """Whether a constraint has SQLite's ON CONFLICT clause, which can skip or replace rows."""
    reuses_ids: bool = False
    """Whether the id of a deleted row is given out again, though nobody set a counter back."""
    hidden_rowid: str | None = None
    """The name by which SQL reaches SQLite's rowid, if the table has one that no column holds."""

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

    def is_unique(self, columns: tuple[str, ...]) -> bool:
        """Return whether a link to these columns can match one row at most."""

        def tells_rows_apart(index: Index) -> bool:
            return all(
                self.column(name).link_collation in (None, "BINARY", collation)
                for name, collation in zip(index.columns, index.collations, strict=False)
            )

        return any(
            index.unique and set(index.columns) <= set(columns) and tells_rows_apart(index)
            for index in self.indexes
        )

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
    cleared_columns: tuple[str, ...] = ()
    """The columns that ON DELETE SET NULL or SET DEFAULT lists. Without a list it sets them all."""
    match_full: bool = False
    """Whether the columns must be NULL all together or not at all."""
    temporal: bool = False
    """Whether the last column is a PERIOD, so that a row points to all parents that it overlaps."""
    has_gaps: bool = False
    """Whether an `enforced` link goes unchecked for some rows, such as those of some partitions."""
    extended_from: tuple[int, ...] = ()
    """The partitions that have the foreign key, if Besom has extended it to the whole table."""
    equalities: tuple[Equality, ...] = field(default=(), compare=False)
    """How the foreign key compares each reference, on the left, with its column."""
    caveat: str = field(default="", compare=False)
    """What the plan of a task that follows the link has to say about it."""
    unsupported: str = field(default="", compare=False)
    """What Besom does not understand of the link. A task that has to follow it is refused."""
    declared: bool = field(default=False, compare=False)
    """Whether no foreign key says how the columns compare, so that Besom's own rules do."""

    @property
    def always_checked(self) -> bool:
        """Whether the database checks the link for every row that is written."""
        return self.enforced and not self.has_gaps

    def __str__(self) -> str:
        return f"{self.child.name}({', '.join(self.columns)})"
