"""Comparing rows that have no key, where several may be identical."""

from ..model.schema import Entity
from ..selection.keys import KeySet
from ..targets.base.scratch import NUMBER_SQL, STEP_SQL
from ..targets.base.sql import TRUE, Sql, where
from .staging import StagingTable


class Twins:
    """Pairs staged rows with identical rows of another table, one with one.

    Create it outside any transaction that may be rolled back.
    """

    def __init__(self, staging: StagingTable) -> None:
        self._staging = staging
        self._paired = KeySet.of_rows(staging.database, staging.table)
        self._paired.create_table()

    def unstage(self, other: Entity, within: Sql = TRUE) -> int:
        """Let each row of `other` that meets `within` remove its first twin. Return how many."""
        staging = self._staging
        database = staging.database
        database.scratch.clear(self._paired.table)
        digest = staging.digest(staging.table)
        numbered = (
            f"SELECT {NUMBER_SQL}, {digest} AS d,"
            f" row_number() OVER (PARTITION BY {digest} ORDER BY {NUMBER_SQL}) AS n"
            f" FROM {staging.name}"
        )
        other_counts = (
            f"SELECT {staging.digest(other)} AS d, count(*) AS n"
            f" FROM {database.dialect.source(other)}{where(within)} GROUP BY 1"
        )
        database.execute(
            f"INSERT INTO {database.dialect.name(self._paired.table)} ({NUMBER_SQL}, {STEP_SQL})"
            f" SELECT a.{NUMBER_SQL}, 1 FROM ({numbered}) AS a JOIN ({other_counts}) AS b"
            " ON a.d = b.d WHERE a.n <= b.n"
        )
        return staging.remove(self._paired.rows_of(staging.table).matching_rows())
