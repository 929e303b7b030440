"""Finding the staged rows that the live table has already, so that none is inserted twice."""

from ..selection.keys import KeySet
from ..targets.base.scratch import NUMBER_SQL, STEP_SQL
from ..targets.base.sql import TRUE, Sql, all_of, any_of, where
from .staging import StagingTable, column_holds


class PresentRows:
    """Removes from a staging table the rows that the live table holds with the same values."""

    def __init__(self, staging: StagingTable) -> None:
        self.unlinked_values: dict[str, Sql] = {}
        """For columns that a run unlinked in rows which it deleted later: the values that it set.

        An undo may have restored such a link since, so a live row counts as the same row whatever
        it holds there.
        """
        self._staging = staging
        self._matched: KeySet | None = None

    def unstage(self, within: Sql = TRUE) -> int:
        """Remove those rows from the staging table. Return how many they were.

        In a table without a key, only the live rows that meet `within` are compared.
        """
        staging = self._staging
        if not staging.key:
            return self._unstage_without_key(within)
        compared = [name for name in staging.writable if name not in self.unlinked_values]
        conditions: list[Sql] = [staging.same_key_as_live(), staging.identical_to_live(compared)]
        for name, value in self.unlinked_values.items():
            was_unlinked = column_holds(staging.database, staging.table, name, value)
            conditions.append(any_of([staging.identical_to_live([name]), was_unlinked]))
        return staging.remove(staging.has_live_row(all_of(conditions)))

    def _unstage_without_key(self, within: Sql) -> int:
        """Let each live row stand for the first staged row that is identical to it."""
        staging = self._staging
        database = staging.database
        if self._matched is None:
            self._matched = KeySet.of_rows(database, staging.table)
            self._matched.create_table()
        database.scratch.clear(self._matched.table)
        digest = staging.digest(staging.table)
        numbered = (
            f"SELECT {NUMBER_SQL}, {digest} AS d,"
            f" row_number() OVER (PARTITION BY {digest} ORDER BY {NUMBER_SQL}) AS n"
            f" FROM {staging.name}"
        )
        live_counts = (
            f"SELECT {staging.digest(staging.entity)} AS d, count(*) AS n"
            f" FROM {database.dialect.source(staging.entity)}{where(within)} GROUP BY 1"
        )
        database.execute(
            f"INSERT INTO {database.dialect.name(self._matched.table)} ({NUMBER_SQL}, {STEP_SQL})"
            f" SELECT a.{NUMBER_SQL}, 1 FROM ({numbered}) AS a JOIN ({live_counts}) AS b"
            " ON a.d = b.d WHERE a.n <= b.n"
        )
        return staging.remove(self._matched.rows_of(staging.table).matching_rows())
