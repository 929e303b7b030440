"""Finding the staged rows that the live table has already, so that none is inserted twice."""

from ..targets.base.sql import TRUE, Sql, all_of, any_of
from .staging import StagingTable, column_holds
from .twins import Twins


class PresentRows:
    """Removes from a staging table the rows that the live table holds with the same values."""

    def __init__(self, staging: StagingTable) -> None:
        self.unlinked_values: dict[str, Sql] = {}
        """For columns that a run unlinked in rows which it deleted later: the values that it set.

        An undo may have restored such a link since, so a live row counts as the same row whatever
        it holds there.
        """
        self._staging = staging
        self._twins: Twins | None = None

    def unstage(self, within: Sql = TRUE) -> int:
        """Remove those rows from the staging table. Return how many they were.

        In a table without a key, only the live rows that meet `within` are compared.
        """
        staging = self._staging
        if not staging.key:
            return self._unstage_without_key(within)
        return staging.remove(self.is_present())

    def is_present(self) -> Sql:
        """Return the condition for those rows, in a table with a key."""
        staging = self._staging
        compared = [name for name in staging.writable if name not in self.unlinked_values]
        conditions: list[Sql] = [staging.same_key_as_live(), staging.identical_to_live(compared)]
        for name, value in self.unlinked_values.items():
            was_unlinked = column_holds(staging.database, staging.table, name, value)
            conditions.append(any_of([staging.identical_to_live([name]), was_unlinked]))
        return staging.has_live_row(all_of(conditions))

    def _unstage_without_key(self, within: Sql) -> int:
        """Let each live row stand for the first staged row that is identical to it."""
        if self._twins is None:
            self._twins = Twins(self._staging)
        return self._twins.unstage(self._staging.entity, within)
