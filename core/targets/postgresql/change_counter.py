"""What a PostgreSQL transaction has changed, from the statistics of its own backend."""

from collections import Counter

from ...model.schema import Entity
from ..base.change_counter import ChangeCounter, Changes, RowCounts, counts_by_table
from ..base.sql import Sql
from .catalog import PostgreSQLCatalog

_COUNTS: Sql = (
    "pg_stat_get_xact_tuples_inserted(c.oid), pg_stat_get_xact_tuples_updated(c.oid),"
    " pg_stat_get_xact_tuples_deleted(c.oid)"
)
_FIRST_USER_OID: Sql = "16384"
_IS_USER_TABLE: Sql = f"c.relkind = 'r' AND c.relpersistence <> 't' AND c.oid >= {_FIRST_USER_OID}"

_COUNTS_SO_FAR: Sql = f"""
    SELECT * FROM (SELECT c.oid, {_COUNTS} FROM pg_class c WHERE {_IS_USER_TABLE})
        AS counts (oid, inserted, updated, deleted)
    WHERE inserted + updated + deleted > 0"""

# A transaction holds a lock on every table that it has written to. TRUNCATE also rewrites the
# table's row in pg_class, which tells it from a mere LOCK TABLE.
_WRITTEN_TABLES: Sql = f"""
    SELECT c.oid, n.nspname, whole.relname, locks.exclusive AND age(c.xmin) <= 0, {_COUNTS}
    FROM (
        SELECT relation, bool_or(mode = 'AccessExclusiveLock') AS exclusive FROM pg_locks
        WHERE pid = pg_backend_pid() AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
        GROUP BY relation
    ) AS locks
    JOIN pg_class c ON c.oid = locks.relation AND {_IS_USER_TABLE}
    JOIN pg_class whole ON whole.oid = coalesce(pg_partition_root(c.oid)::oid, c.oid)
    JOIN pg_namespace n ON n.oid = whole.relnamespace"""


def _row_counts(inserted: int, updated: int, deleted: int) -> RowCounts:
    return Counter(insert=inserted, update=updated, delete=deleted)


class PostgreSQLChangeCounter(ChangeCounter):
    """Counts by table, with no special right. A partition counts as its table."""

    catalog: PostgreSQLCatalog
    _at_begin: dict[int, RowCounts]

    def blind_spot(self) -> str | None:
        if self.connection.value("SELECT current_setting('track_counts')") == "on":
            return None
        return "the server's track_counts is off"

    def begin(self) -> None:
        # The counters go on from earlier transactions until the backend reports them, which it
        # does only between transactions.
        rows = self.connection.rows(_COUNTS_SO_FAR)
        self._at_begin = {oid: _row_counts(*counts) for oid, *counts in rows}

    def read(self) -> Changes:
        self.connection.execute("SET CONSTRAINTS ALL IMMEDIATE")
        by_table = counts_by_table()
        truncated: list[Entity] = []
        for oid, schema, table, rewritten, *counts in self.connection.rows(_WRITTEN_TABLES):
            entity = self._entity_at(schema, table)
            by_table[entity] += _row_counts(*counts) - self._at_begin.get(oid, Counter())
            # A table or partition that the transaction has created looks rewritten too.
            if rewritten and self.catalog.has_relation(oid):
                truncated.append(entity)
        return Changes(by_table, truncated=truncated)
