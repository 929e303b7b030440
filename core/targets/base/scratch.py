"""Temporary tables, in which the database keeps sets of keys and rows on their way in. They end with the connection."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import ClassVar

from ...model.errors import TargetError
from ...model.schema import Column, Entity, Index, Table
from .connection import Connection
from .dialect import Dialect
from .part import Part
from .sql import Sql

STEP_SQL: Sql = "besom_step"
NUMBER_SQL: Sql = "besom_row"
DIGEST_SQL: Sql = "besom_digest"

STEP = Column(STEP_SQL, "integer", "integer", nullable=False)
"""In a set of keys: which addition brought the key."""
NUMBER = Column(NUMBER_SQL, "bigint", "integer", nullable=False)
"""In staged rows: their number, which is never used twice."""
DIGEST = Column(DIGEST_SQL, "varchar(32)", "text", nullable=False)
"""Stands for a row that has no key."""
UNBUILT = "unbuilt"
"""The name of an index that only says what the key is."""


class Scratch(Part):
    right: ClassVar[str] = ""

    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        super().__init__(connection, dialect)
        self._numbers = count(1)

    def keys(
        self, like: Entity, columns: Sequence[Column], *, distinct: bool, indexed: bool
    ) -> Entity:
        names = tuple(column.name for column in columns)
        plain = (
            [Index(names)] if indexed or not self.connection.capabilities.hashes_key_sets else []
        )
        return self._create(
            like,
            [*columns, STEP],
            [Index(names, unique=True), Index((STEP.name,))] if distinct else plain,
        )

    def stage(
        self,
        like: Entity,
        columns: Sequence[Column],
        lookups: Sequence[Sequence[str]] = (),
        *,
        at_once: bool = False,
    ) -> Entity:
        """For rows of `like`, without its constraints. `lookups` are the columns that they will be found by.

        Rows that are only ever taken all `at_once` need no index, where the engine hashes.
        """
        bare = at_once and self.connection.capabilities.hashes_key_sets
        lookups = () if bare else list(dict.fromkeys(map(tuple, lookups)))
        indexes = [
            Index((NUMBER.name,), unique=True, primary=True, name=UNBUILT * bare),
            *map(Index, map(tuple, lookups)),
        ]
        return self._create(
            like, [*(replace(column, nullable=True) for column in columns), NUMBER], indexes
        )

    def plain(self, like: Entity, columns: Sequence[Column]) -> Entity:
        return self._create(like, list(columns), [])

    def declared(self, like: Table, declarations: Sequence[Sql]) -> Entity:
        table = replace(like, entity=self._next(like.entity))
        return self._make(
            table, [f"CREATE TEMPORARY TABLE {table.entity.table} ({', '.join(declarations)})"]
        )

    def _create(self, like: Entity, columns: list[Column], indexes: list[Index]) -> Entity:
        table = Table(self._next(like), tuple(columns), tuple(indexes))
        return self._make(table, self._creating(table, like))

    def _next(self, like: Entity) -> Entity:
        name = f"besom_{next(self._numbers)}_{re.sub(r'^besom_[0-9]+_|[^A-Za-z0-9_]', '', like.table)[:30].lower()}"
        return Entity(f"temporary {name}", self._schema(), name)

    def _make(self, table: Table, statements: Sequence[Sql]) -> Entity:
        try:
            for statement in statements:
                self.connection.execute(statement)
        except TargetError as error:
            advice = self.right * ("denied" in str(error))
            raise TargetError(
                f"A temporary table cannot be made: {error}. {advice}".strip()
            ) from error
        return self.catalog.adopt(table)

    def clear(self, table: Entity) -> None:
        self.connection.execute(f"DELETE FROM {self.dialect.name(table)}")

    def filled(self, table: Entity) -> None:
        """Tell the planner that staged rows have come."""

    @abstractmethod
    def _schema(self) -> str: ...

    @abstractmethod
    def _creating(self, table: Table, like: Entity) -> list[Sql]: ...

    @abstractmethod
    def adding_new(self, table: Entity, columns: Sql, query: Sql) -> Sql:
        """An INSERT that leaves out what a distinct set has already."""

    def _indexing(self, table: Table) -> list[Sql]:
        name, quote = table.entity.table, self.dialect.quote
        return [
            f"CREATE {'UNIQUE ' * index.unique}INDEX {name}_{n} ON {name} ({', '.join(map(quote, index.columns))})"
            for n, index in enumerate(table.indexes)
            if not index.primary
        ]
