"""Keys that the destination takes for equal, although the source now writes them differently.

Under a lenient collation `muller` and `Müller` are one key, and as numbers so are 1.0 and 1.00.
"""

from collections.abc import Sequence

from ...model.schema import TIMES, Kind, Table
from ...targets.base.sql import FALSE, Sql, all_of, unless
from ...writes.checks import Warn, check_update
from ...writes.staging import StagingTable

_KINDS_WITH_ONE_SPELLING: tuple[Kind, ...] = ("integer", "boolean", "uuid", "enum", *TIMES)


class Respelling:
    """Finds the columns of a key that a route has to update along with the values.

    Changing a key sets off ON UPDATE rules and needs a right of its own. So a column is checked,
    and assigned, only in a run in which some row really spells it differently.
    """

    def __init__(self, table: Table, key: Sequence[str]) -> None:
        self.columns: list[str] = []
        """The columns that `check` has found to be spelled differently in some row."""
        self._candidates = [
            column.name
            for column in map(table.column, key)
            if column.kind not in _KINDS_WITH_ONE_SPELLING and not column.generated
        ]

    def differs(self, staging: StagingTable) -> Sql:
        """Return the condition that a staged and a live row with equal keys spell them apart."""
        if not self._candidates:
            return FALSE
        return unless(staging.identical_to_live(self._candidates))

    def check(self, staging: StagingTable, warn: Warn) -> None:
        """Set `columns`, and raise unless they may be updated."""
        database = staging.database
        self.columns = []
        for name in self._candidates:
            differs = unless(staging.identical_to_live([name]))
            is_respelled = staging.has_live_row(all_of([staging.same_key_as_live(), differs]))
            if database.exists(staging.table, is_respelled):
                self.columns.append(name)
        if self.columns:
            own_values = database.dialect.columns(
                database.dialect.name(staging.entity), self.columns
            )
            values: dict[str, Sql] = dict(zip(self.columns, own_values, strict=True))
            check_update(database, staging.entity, values, warn)
