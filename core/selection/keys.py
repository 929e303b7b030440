"""Sets of keys that stay in the database, and the conditions that select rows by them.

A task may reach millions of rows, so their keys never pass through Python. A `KeySet` is a
temporary table that is filled with INSERT ... SELECT. A `KeyCondition` then writes the SQL for
"the rows of this entity whose values are in that set". Temporary tables belong to one connection,
so a set and every condition that names it are valid on that connection alone.
"""

import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

from ..model.schema import Column, Entity, Equality
from ..targets.base.database import Database
from ..targets.base.link_ends import LinkEnd
from ..targets.base.scratch import STEP, STEP_SQL
from ..targets.base.sql import TRUE, Sql, all_of, number
from ..targets.base.transfer import chunks

ValuesOf: TypeAlias = Callable[[Sql], list[Sql]]
"""Writes the expressions for a row's key, given the name or alias that its table goes by."""

ConditionOf: TypeAlias = Callable[[Sql], Sql]
"""Writes a condition on a row, given the name or alias that its table goes by."""

_MAX_INDEX_LOOKUPS = 2_000_000
"""From this many keys on, the database's planner decides how to find their rows."""


def every_row(qualifier: Sql) -> Sql:
    """The `ConditionOf` that excludes no row."""
    return TRUE


class KeySet:
    """A set of keys in a temporary table.

    Each addition that brings keys is one *step*, and every key is stored with the number of its
    step. That lets a walk follow links from the new keys only, and lets an export tell which row
    brought in which.

    The table is created by `create_table`. Every method that needs the table calls that, so a set
    that is never used costs nothing. Call it yourself before a transaction that may be rolled back,
    since the rollback would drop a table that was created inside it.
    """

    def __init__(
        self,
        database: Database,
        like: Entity,
        columns: Sequence[Column],
        *,
        distinct: bool = False,
        indexed: bool = False,
    ) -> None:
        """Describe a set whose keys have `columns`, with their types as in the entity `like`.

        Ask for `indexed` if the set may be large and many statements will look into it.
        """
        self.database = database
        self.columns = columns
        self.names = [column.name for column in columns]
        self.distinct = distinct
        """Whether each key is stored once only. It may be changed until the table is created.

        A key that is stored twice selects the same rows, but counts as new each time.
        """
        self.size = 0
        """How many keys `add` has stored. Keys that came through `load` are not counted."""
        self.added_at: list[int] = []
        """The time of each step, by a clock that all sets share."""
        self._like = like
        self._indexed = indexed
        self._table: Entity | None = None
        self._was_added_to = False
        self._snapshot_buffer: KeySet | None = None

    @classmethod
    def of_rows(
        cls, database: Database, entity: Entity, *, distinct: bool = False, indexed: bool = False
    ) -> Self:
        """Describe a set of row identities: primary keys, or digests if the entity has no key."""
        columns = [column for _, column in database.transfer.identifying_fields(entity)]
        return cls(database, entity, columns, distinct=distinct, indexed=indexed)

    def create_table(self) -> Entity:
        """Create the set's temporary table, unless it exists already, and return it."""
        if self._table is None:
            self._table = self.database.scratch.create_key_table(
                self._like, self.columns, distinct=self.distinct, indexed=self._indexed
            )
        return self._table

    @property
    def table(self) -> Entity:
        """The temporary table, which `create_table` must have created."""
        if self._table is None:
            raise RuntimeError("The key set has no table yet. Call create_table() first.")
        return self._table

    @property
    def last_step(self) -> int:
        """The number of the latest step, or 0 if there has been none."""
        return len(self.added_at)

    def add(
        self,
        entity: Entity,
        values: Sequence[Sql],
        condition: Sql,
        *,
        lock: bool = False,
        most: int | None = None,
    ) -> int:
        """Add the `values` of the entity's rows that meet the condition, and return how many.

        With `lock`, those rows are locked as they are read. With `most`, the database may stop
        early: a result above `most` means that there are too many, and that some may be missing.
        """
        database = self.database
        ending: Sql = ""
        if most is not None and not self.distinct:
            ending += f" LIMIT {number(most + 1)}"
        if lock:
            ending += database.dialect.for_update
        self._was_added_to = True
        if database.in_snapshot and not database.capabilities.copies_from_snapshot:
            entity = self._copy_from_snapshot(entity, values, condition)
            values = database.dialect.columns(database.dialect.name(entity), self.names)
            condition = TRUE
        added = database.execute(self.insert_statement(entity, values, condition, ending))
        if added:
            self.size += added
            self.added_at.append(time.monotonic_ns())
        return added

    def add_rows(self, entity: Entity, condition: Sql, *, lock: bool = False) -> int:
        """Add the identities of the entity's rows that meet the condition, and return how many."""
        values = identity_of(self.database, entity)(self.database.dialect.name(entity))
        return self.add(entity, values, condition, lock=lock)

    def insert_statement(
        self, entity: Entity, values: Sequence[Sql], condition: Sql, ending: Sql = ""
    ) -> Sql:
        """Return the INSERT that `add` runs. `ending` is a LIMIT or locking clause."""
        database = self.database
        dialect = database.dialect
        table = self.create_table()
        # Nothing can point to a key that has a NULL part.
        not_null: list[Sql] = [
            f"{value} IS NOT NULL"
            for value, column in zip(values, self.columns, strict=True)
            if column.nullable
        ]
        rows = dialect.rows_where(entity, all_of([condition, *not_null]))
        select: Sql = "SELECT"
        is_plain = all(column.equality == Equality() for column in self.columns)
        if self.distinct and database.capabilities.hashes_key_sets and is_plain and not ending:
            select = "SELECT DISTINCT"  # This is quicker than a conflict for each duplicate.
        step = number(self.last_step + 1)
        query = f"{select} {', '.join(values)}, {step} FROM {rows}{ending}"
        columns = ", ".join(map(dialect.quote, [*self.names, STEP.name]))
        if self.distinct:
            return database.scratch.inserting_new_keys(table, columns, query)
        return f"INSERT INTO {dialect.name(table)} ({columns}) {query}"

    def _copy_from_snapshot(self, entity: Entity, values: Sequence[Sql], condition: Sql) -> Entity:
        """Read keys with a plain SELECT into a table of their own, and return that table.

        This serves engines whose INSERT ... SELECT does not read from the snapshot. The keys pass
        through a file, because the connection cannot write while it reads.
        """
        if self._snapshot_buffer is None:
            self._snapshot_buffer = KeySet(self.database, self._like, self.columns)
        buffer = self._snapshot_buffer
        self.database.scratch.clear(buffer.create_table())
        fields = list(zip(values, self.columns, strict=True))
        with tempfile.TemporaryFile() as spool:
            spool.writelines(self.database.transfer.read(entity, fields, condition))
            spool.seek(0)
            buffer.load(chunks(spool))
        return buffer.table

    def load(self, content: Iterable[bytes]) -> None:
        """Add keys that were read out earlier, as the lines of a row file."""
        table = self.create_table()
        self.database.transfer.write(table, self.names, content)
        self.database.scratch.analyze(table)

    def clear(self) -> None:
        """Empty a set that was filled with `add`, so that it can be used again."""
        # `size` cannot tell whether the table is empty: a rollback brings back what was cleared.
        if self._was_added_to:
            self.database.scratch.clear(self.create_table())
        self.size = 0
        self.added_at = []

    def rows_of(self, entity: Entity) -> "KeyCondition":
        """Return the condition for the entity's rows whose identity is in this set."""
        return KeyCondition(self, entity, identity_of(self.database, entity))


def identity_of(database: Database, entity: Entity) -> ValuesOf:
    """Return the function that writes what tells the entity's rows apart."""

    def values(qualifier: Sql) -> list[Sql]:
        return [value for value, _ in database.transfer.identifying_fields(entity, qualifier)]

    return values


@dataclass(frozen=True, eq=False)
class KeyCondition:
    """The rows of an entity whose values are in a key set.

    The condition follows its set: when keys are added later, the same SQL selects more rows.
    """

    keys: KeySet
    entity: Entity
    values: ValuesOf
    """The values of a row that are looked for in the set, such as the columns of a link."""
    applies: ConditionOf = every_row
    """What else a row must satisfy, such as the `where` of a declared link."""
    drives_lookup: bool = False
    """Whether statements should start from the keys, and find the rows through an index.

    This takes effect inside `Database.index_lookups` only, and suits one condition per statement.
    """
    link_end: LinkEnd | None = None
    """The end of the link that the `values` come from, if they do."""

    @property
    def _equalities(self) -> Sequence[Equality]:
        if self.link_end:
            return self.link_end.equalities
        return [column.equality for column in self.keys.columns]

    def matching_rows(self, after_step: int = 0) -> Sql:
        """Return the SQL for the rows that match a key. Keys up to `after_step` are ignored."""
        database = self.keys.database
        dialect = database.dialect
        qualifier = dialect.name(self.entity)
        key_table = dialect.name(self.keys.create_table())
        source: Sql = key_table
        if after_step:
            source += f" WHERE {key_table}.{STEP_SQL} > {number(after_step)}"
        by_index = (
            self.drives_lookup
            and database.uses_index_lookups
            and self.keys.size < _MAX_INDEX_LOOKUPS
        )
        key_columns = dialect.columns(key_table, self.keys.names)
        near: Sql = TRUE
        if self.link_end and self.link_end.is_converted:  # No index holds converted values.
            near = self.link_end.near_key_set(qualifier, key_columns, source, by_index)
            by_index = False
        values = self.values(qualifier)
        in_set = dialect.equal_to_any(values, key_columns, source, by_index, self._equalities)
        return all_of([near, in_set, self.applies(qualifier)])

    def other_rows(self, qualifier: Sql | None = None) -> Sql:
        """Return the SQL for all other rows, including those whose values are NULL.

        Pass `qualifier` where the statement gives the entity an alias.
        """
        dialect = self.keys.database.dialect
        qualifier = qualifier or dialect.name(self.entity)
        key_table = dialect.name(self.keys.create_table())
        key_columns = dialect.columns(key_table, self.keys.names)
        equal = dialect.all_equal(key_columns, self.values(qualifier), self._equalities)
        matches = all_of([*equal, self.applies(qualifier)])
        return f"NOT EXISTS (SELECT 1 FROM {key_table} WHERE {matches})"
