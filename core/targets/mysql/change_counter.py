"""What a transaction has changed in MySQL or MariaDB, from the session's handler counters.

These count what triggers and their routines write, but they name no table. They do not see what
InnoDB does along foreign keys; the link check has to cover that.
"""

from collections import Counter
from collections.abc import Collection

from ...model.schema import Entity
from ..base.change_counter import ChangeCounter, Changes, RowCounts
from ..base.connection import Connection
from ..base.dialect import Dialect
from ..base.sql import Sql
from .scratch import copy_repeated_tables

_EVENTS = {"Handler_write": "insert", "Handler_update": "update", "Handler_delete": "delete"}


class MySQLChangeCounter(ChangeCounter):
    """Counts the rows of all tables together."""

    def __init__(self, connection: Connection, dialect: Dialect, *, mariadb: bool) -> None:
        super().__init__(connection, dialect)
        self._mariadb = mariadb
        self._total: RowCounts = Counter()

    def begin(self) -> None:
        self._total = Counter()

    def read(self) -> Changes:
        return Changes(by_table=None, total=self._total)

    def execute(self, statement: Sql, entities: Collection[Entity]) -> int:
        """The counters include temporary tables, so they are read around each statement."""
        event = statement.partition(" ")[0].lower()
        has_triggers = any(self.catalog.table(entity).triggers for entity in entities)
        if event not in _EVENTS.values():
            return self.connection.execute(statement)
        if not has_triggers:  # Then the counters would only repeat what the statement reports.
            reported = self.connection.execute(statement)
            self._total[event] += reported
            return reported

        if not self._mariadb:
            statement = copy_repeated_tables(self.connection, statement)
        before = self._read_counters()
        reported = self.connection.execute(statement)
        counted = self._read_counters() - before
        if not self._mariadb:
            # MySQL also counts the rows that it writes to internal tables of its own.
            counted = Counter(delete=counted["delete"])
        # A row that an UPDATE leaves as it was is reported, but not counted.
        counted[event] = max(counted[event], reported)
        self._total += counted
        return reported

    def _read_counters(self) -> RowCounts:
        rows = self.connection.rows("SHOW SESSION STATUS LIKE 'Handler%te'")
        return Counter({_EVENTS[name]: int(value) for name, value in rows if name in _EVENTS})
