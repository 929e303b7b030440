"""What a SQLite transaction has changed.

SQLite counts the changes of a connection, but not by table. So each statement is first compiled
with an authorizer, to which SQLite names every table that the statement, its triggers and its
foreign keys could write to. Mostly that is only the statement's own table, or one other. Where it
is more, temporary triggers count the rows of each.
"""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ...model.errors import TargetError
from ...model.schema import Entity
from ..base.change_counter import ChangeCounter, Changes, counts_by_table
from ..base.connection import Connection
from ..base.dialect import Dialect
from ..base.sql import Sql, number

_EVENTS: dict[int, Sql] = {
    sqlite3.SQLITE_INSERT: "insert",
    sqlite3.SQLITE_UPDATE: "update",
    sqlite3.SQLITE_DELETE: "delete",
}


class _Write(NamedTuple):
    table: str
    event: Sql


class SQLiteChangeCounter(ChangeCounter):
    """Counts by table. What triggers write to virtual tables is left out, as upkeep of an index."""

    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        super().__init__(connection, dialect)
        self._by_table = counts_by_table()
        self._trigger_counts: list[int] = []
        connection.driver_connection.create_function("besom_count", 1, self._count_row)

    def begin(self) -> None:
        self._by_table = counts_by_table()

    def read(self) -> Changes:
        # SQLite defers the checks of foreign keys, but neither their actions nor any trigger.
        return Changes(self._by_table)

    def execute(self, statement: Sql, entities: Collection[Entity]) -> int:
        own, indirect = self._possible_writes(statement)
        if own is None:
            return self.connection.execute(statement)
        countable = self._to_ordinary_tables(indirect)
        counts: Counter[_Write] = Counter()
        # An UPDATE may cascade within its own table, and the authorizer does not tell that apart.
        if len(indirect) == 1 and countable and own.event != "update":
            changes_before = self.connection.driver_connection.total_changes
            reported = self.connection.execute(statement)
            all_changes = self.connection.driver_connection.total_changes - changes_before
            counts[own] = reported
            counts[indirect[0]] += all_changes - reported
        else:
            with self._counting_triggers(countable):
                reported = self.connection.execute(statement)
            counts[own] = reported
            for write, rows in zip(countable, self._trigger_counts, strict=True):
                counts[write] = rows  # A trigger on the statement's own table counts all its rows.
        for write, rows in counts.items():
            self._by_table[self._entity_at("main", write.table)][write.event] += rows
        return reported

    def _possible_writes(self, statement: Sql) -> tuple[_Write | None, list[_Write]]:
        """Return the statement's own write, and those that it could set off."""
        writes: list[tuple[_Write, str | None]] = []

        def note(action: int, table: str, _column: str, schema: str, trigger: str | None) -> int:
            if action in _EVENTS and schema == "main" and not table.startswith("sqlite_"):
                writes.append((_Write(table, _EVENTS[action]), trigger))
            return sqlite3.SQLITE_OK

        self.connection.driver_connection.set_authorizer(note)
        try:
            with self.connection.cursor(f"EXPLAIN {statement}"):
                pass
        finally:
            self.connection.driver_connection.set_authorizer(None)
        if not writes:
            return None, []
        (own, _), *others = writes
        if own.event == "update":  # It is reported once for each column that it sets.
            others = [other for other in others if other != (own, None)]
        return own, list(dict.fromkeys(write for write, _ in others))

    def _to_ordinary_tables(self, writes: Sequence[_Write]) -> list[_Write]:
        """Leave out the writes to views, to virtual tables and to their shadow tables."""
        if not writes:
            return []
        query = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'"
        ordinary = {name for (name,) in self.connection.rows(query)}
        return [write for write in writes if write.table in ordinary]

    @contextmanager
    def _counting_triggers(self, writes: Sequence[_Write]) -> Iterator[None]:
        """During the block, count the rows of each write in `_trigger_counts`."""
        self._trigger_counts = [0 for _ in writes]
        try:
            for position, write in enumerate(writes):
                self.connection.execute(
                    f"CREATE TEMP TRIGGER besom_count_{number(position)} AFTER {write.event}"
                    f" ON main.{self.dialect.quote(write.table)}"
                    f" BEGIN SELECT besom_count({number(position)}); END"
                )
            yield
        finally:
            with suppress(TargetError):  # The rollback after a failure drops them anyway.
                for position in range(len(writes)):
                    name = f"temp.besom_count_{number(position)}"
                    self.connection.execute(f"DROP TRIGGER IF EXISTS {name}")

    def _count_row(self, position: int) -> None:
        self._trigger_counts[position] += 1
