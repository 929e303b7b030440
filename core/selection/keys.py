"""Sets of keys that stay in the database, and the conditions that select rows by them."""

import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..model.schema import Column, Entity
from ..targets.base.database import Database
from ..targets.base.scratch import STEP
from ..targets.base.sql import TRUE, all_of
from ..targets.base.transfer import chunks

_MOST_SOUGHT = 2_000_000


class KeySet:
    """Its table is made at first use. Unless it is `distinct`, it may hold a key twice, which selects no more."""

    def __init__(
        self,
        database: Database,
        like: Entity,
        columns: Sequence[Column],
        *,
        distinct: bool = False,
        indexed: bool = False,
    ) -> None:
        """`indexed` is for a set that may be large, and that many statements will look into."""
        self.database, self._like, self.columns = database, like, columns
        self.distinct, self._indexed, self._used = distinct, indexed, False
        self.names = [column.name for column in columns]
        self.size = 0
        self.added_at: list[int] = []
        """When each addition came that brought keys, by a clock that all sets share."""

    @property
    def step(self) -> int:
        return len(self.added_at)

    @classmethod
    def of_rows(cls, database: Database, entity: Entity, **kind: bool) -> "KeySet":
        return cls(
            database, entity, [column for _, column in database.transfer.identity(entity)], **kind
        )

    @cached_property
    def table(self) -> Entity:
        return self.database.scratch.keys(
            self._like, self.columns, distinct=self.distinct, indexed=self._indexed
        )

    def adding(
        self, entity: Entity, values: Sequence[str], condition: str, ending: str = ""
    ) -> str:
        database = self.database
        # A key with a NULL part is pointed to by nothing.
        known = (
            f"{value} IS NOT NULL"
            for value, column in zip(values, self.columns, strict=True)
            if column.nullable
        )
        condition = all_of([condition, *known])
        once = "DISTINCT " * (
            self.distinct and database.capabilities.hashes_key_sets and not ending
        )  # Quicker than each conflict.
        query = f"SELECT {once}{', '.join(values)}, {self.step + 1} FROM {database.dialect.rows_where(entity, condition)}{ending}"
        columns = ", ".join(map(database.dialect.quote, [*self.names, STEP.name]))
        if self.distinct:
            return database.scratch.adding_new(self.table, columns, query)
        return f"INSERT INTO {database.dialect.name(self.table)} ({columns}) {query}"

    def add(
        self,
        entity: Entity,
        values: Sequence[str],
        condition: str,
        *,
        lock: bool = False,
        most: int | None = None,
    ) -> int:
        """How many it added. If that is above `most`, it may have left some out."""
        limit = "" if most is None or self.distinct else f" LIMIT {most + 1}"
        self._used = True
        if self.database.in_snapshot and not self.database.capabilities.copies_from_snapshot:
            entity = self._fetch(entity, values, condition)
            values, condition = (
                self.database.dialect.columns(self.database.dialect.name(entity), self.names),
                TRUE,
            )
        added = self.database.execute(
            self.adding(entity, values, condition, limit + self.database.dialect.for_update * lock)
        )
        self.size += added
        self.added_at += [time.monotonic_ns()] * bool(added)
        return added

    @cached_property
    def _fetched(self) -> "KeySet":
        return KeySet(self.database, self._like, self.columns)

    def _fetch(self, entity: Entity, values: Sequence[str], condition: str) -> Entity:
        """By a plain SELECT, into a table of their own. The connection cannot write while it reads."""
        self.database.scratch.clear(self._fetched.table)
        with tempfile.TemporaryFile() as spool:
            spool.writelines(
                self.database.transfer.read(
                    entity, list(zip(values, self.columns, strict=True)), condition
                )
            )
            spool.seek(0)
            self._fetched.load(chunks(spool))
        return self._fetched.table

    def add_rows(self, entity: Entity, condition: str, *, lock: bool = False) -> int:
        return self.add(entity, identity(self.database, entity)(None), condition, lock=lock)

    def load(self, content: Iterable[bytes]) -> None:
        self.database.transfer.write(self.table, self.names, content)
        self.database.scratch.filled(self.table)

    def clear(self) -> None:
        if self._used:  # Whatever its size seems to be: a rollback brings back what was cleared.
            self.database.scratch.clear(self.table)
        self.size, self.added_at = 0, []

    def rows_of(self, entity: Entity) -> "KeyCondition":
        return KeyCondition(self, entity, identity(self.database, entity))


def identity(database: Database, entity: Entity) -> Callable[[str | None], list[str]]:
    return lambda qualifier: [value for value, _ in database.transfer.identity(entity, qualifier)]


@dataclass(frozen=True, eq=False)
class KeyCondition:
    """The rows of `entity` whose values are in a set. Its functions take the name that the entity goes by."""

    keys: KeySet
    entity: Entity
    values: Callable[[str], list[str]]
    applies: Callable[[str], str] = lambda qualifier: TRUE
    sought: bool = False
    """Whether this is the condition that rows are to be found by."""

    def selects(self, after_step: int = 0) -> str:
        database = self.keys.database
        own, table = database.dialect.name(self.entity), database.dialect.name(self.keys.table)
        recent = f" WHERE {table}.{STEP.name} > {after_step}" if after_step else ""
        keys = database.dialect.columns(table, self.keys.names)
        return all_of(
            [
                database.dialect.among(
                    self.values(own),
                    keys,
                    table + recent,
                    self.sought and database.uses_index_lookups and self.keys.size < _MOST_SOUGHT,
                ),
                self.applies(own),
            ]
        )

    def misses(self, qualifier: str | None = None) -> str:
        database = self.keys.database
        own, table = (
            qualifier or database.dialect.name(self.entity),
            database.dialect.name(self.keys.table),
        )
        pairs = zip(database.dialect.columns(table, self.keys.names), self.values(own), strict=True)
        same = all_of([*(f"{key} = {value}" for key, value in pairs), self.applies(own)])
        return f"NOT EXISTS (SELECT 1 FROM {table} WHERE {same})"
