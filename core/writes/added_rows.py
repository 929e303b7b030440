"""Recording which rows a load or an import adds to a table, so that an undo can remove them.

If the table was empty, a checksum is enough. Otherwise the archive gets a copy of the new rows as
the table stores them, with whatever defaults and triggers have made of them.
"""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto

from ..archive.checksum import RowChecksum
from ..archive.manifest import AddedPart, IdRange
from ..model.schema import TIMES, Entity
from ..selection.row_keys import RowKeys
from ..targets.base.database import Database
from ..targets.base.sql import FALSE, TRUE, Sql, all_of, any_of, number
from .staging import StagingTable
from .transaction import Transaction
from .twins import Twins

MOST_ROWS_COPIED = 1000
"""Up to this many rows are copied even where a checksum would do. A copy tells an undo more."""
MOST_ROWS_READ_UNASKED = 20_000
"""A load reads at most this many rows that it could do without, unless it insists on an undo."""
INDISTINGUISHABLE = (
    "its new rows cannot be told from the others: a trigger changes keys or adds rows,"
    " or somebody else wrote at the same time"
)
"""This is why there is no undo when `AddedRows.find` fails."""


class Method(Enum):
    """How the new rows are told from the table's other rows."""

    WHOLE_TABLE = auto()
    """The table has no other rows."""
    AS_SENT = auto()
    """The rows are stored just as they were sent, so nothing has to be read back."""
    BY_KEY = auto()
    """The rows come with their keys."""
    BY_NUMBER = auto()
    """The database numbers the rows, past the highest number that it had."""
    BY_DIFFERENCE = auto()
    """The whole table is read before and after."""


class AddedRows:
    """The rows that one transaction adds to one table.

    Call `prepare` before the transaction. Inside it, call `before_insert`, insert the rows, and
    call `find` and then `archive`.
    """

    def __init__(
        self,
        database: Database,
        entity: Entity,
        inputs: Sequence[StagingTable],
        *,
        starts_empty: bool,
        exact: bool = False,
    ) -> None:
        """`exact` says that the caller corrects whatever a trigger alters in the `inputs`' rows."""
        self.entity = entity
        self._database = database
        self._table = database.catalog.table(entity)
        self._columns = [column.name for column in self._table.columns if not column.generated]
        self._inputs = inputs
        self._starts_empty = starts_empty
        has_trigger = any("insert" in trigger.events for trigger in self._table.triggers)
        self._may_be_altered = has_trigger and not exact
        self._is_exact = exact
        self._checksum: RowChecksum | None = None
        self._is_streamed = False
        self._is_copied = True
        self._rows_before: int | None = None
        self._highest_before: int | None = None
        self._difference: _Difference | None = None
        self._is_new: Sql = TRUE
        self.method = self._choose_method(staged=False)

    # Choosing a method

    def _choose_method(self, *, staged: bool) -> Method:
        """Choose by the inputs' columns and, once they are `staged`, by their values too."""
        if self._starts_empty:
            return Method.WHOLE_TABLE
        gets_values = staged and self._has_nulls_that_get_values()
        if self._arrives_as_sent and not gets_values:
            return Method.AS_SENT
        if all(rows.key for rows in self._inputs) and not gets_values:
            # Only a trigger that changes keys lets a row in whose key is taken.
            if not (staged and self._may_be_altered and self._has_taken_keys()):
                return Method.BY_KEY
        elif self._id_column and self._table.column(self._id_column).numbered:
            return Method.BY_NUMBER
        return Method.BY_DIFFERENCE

    @property
    def _arrives_as_sent(self) -> bool:
        return not self._may_be_altered and all(rows.has(self._columns) for rows in self._inputs)

    @property
    def _id_column(self) -> str | None:
        """The table's key, if that is one column of integers."""
        key = self._table.key
        return key[0] if len(key) == 1 and self._table.column(key[0]).kind == "integer" else None

    def _has_nulls_that_get_values(self) -> bool:
        """MySQL and SQLite take NULL as a request for the next id, and MySQL for the time too."""
        for rows in self._inputs:
            names = [
                column.name
                for column in rows.column_definitions
                if column.numbered or (column.kind in TIMES and not column.nullable)
            ]
            is_null = any_of(f"{value} IS NULL" for value in rows.values(names).values())
            if names and self._database.exists(rows.table, is_null):
                return True
        return False

    def _has_taken_keys(self) -> bool:
        return any(
            self._database.exists(rows.table, rows.has_live_row(rows.same_key_as_live()))
            for rows in self._inputs
        )

    # Looking on as the rows pass

    @property
    def can_sum_in_passing(self) -> bool:
        """Whether rows that come in the engine's own format need not be read back for their sum."""
        same_order = all(rows.columns == self._inputs[0].columns for rows in self._inputs)
        only_stored = all(rows.columns == rows.writable for rows in self._inputs)
        return self._starts_empty and self._arrives_as_sent and same_order and only_stored

    def must_be_read_back(self, written: int, sent: RowChecksum | None) -> bool:
        """Tell whether the checksum of the rows that were `sent` cannot stand for the table's."""
        return not (sent and sent.rows == written and self.can_sum_in_passing)

    def _copying(self, transaction: Transaction, rows: StagingTable) -> Callable[[bytes], object]:
        heading = self._heading(transaction, rows.columns).model_dump(mode="json")
        return lambda chunk: transaction.archive(heading, [chunk])

    # The steps

    def prepare(self) -> None:
        """Settle the method now that the rows are staged, and create its temporary tables."""
        self.method = self._choose_method(staged=True)
        if self.can_sum_in_passing and not self._is_exact:
            self._may_be_altered = self._has_nulls_that_get_values()
        if self.method is Method.BY_DIFFERENCE:
            self._difference = _Difference(self._database, self.entity, self._columns)

    def before_insert(self, transaction: Transaction, *, streaming: bool = False) -> None:
        """Note what the table holds. `streaming` suits the methods WHOLE_TABLE and AS_SENT."""
        database = self._database
        if not self._table.key and not self._starts_empty:
            rows = database.count(self.entity, most=MOST_ROWS_READ_UNASKED + 1)
            self._rows_before = rows if rows <= MOST_ROWS_READ_UNASKED else None
        self._is_streamed = streaming and self.method is Method.AS_SENT
        if self._is_streamed:
            for rows in self._inputs:
                rows.on_chunk = self._copying(transaction, rows)
        elif self.method is Method.BY_NUMBER:
            ids = self._id_range()
            self._highest_before = ids.highest if ids else None
        elif self._difference:
            self._difference.read_before()

    def find(
        self, written: int, sent: RowChecksum | None, *, is_small: bool, is_locked: bool = False
    ) -> bool:
        """Find the new rows. Return False if they cannot be told from those of other writers.

        `sent` is the checksum of the inputs' rows, if they came in the engine's own format.
        `is_small` says that the whole run has written no more than `MOST_ROWS_COPIED`, and
        `is_locked` that there can be no other writers.
        """
        self._is_copied = is_small or self.method is not Method.WHOLE_TABLE
        if self.method is Method.AS_SENT:
            return True
        if self._difference:
            return self._difference.read_after() == written
        if self.method is Method.BY_KEY:
            self._is_new = any_of(has_key_in(rows) for rows in self._inputs)
        elif self.method is Method.BY_NUMBER:
            self._is_new = self._is_numbered_anew()
        elif not is_small:
            if sent and not self.must_be_read_back(written, sent):
                self._checksum = sent
                self._columns = self._inputs[0].columns
            else:
                self._checksum = RowChecksum.of(self._read(self.entity, self._columns, TRUE))
            return is_locked or self._checksum.rows == written
        return is_locked or self._database.count(self.entity, self._is_new) == written

    def archive(self, transaction: Transaction) -> None:
        """Write what `find` has found to the transaction's batch file."""
        part = self._heading(transaction, self._columns)
        if not self._is_copied:
            assert self._checksum is not None
            part = part.replace(
                rows=self._checksum.rows, checksum=self._checksum.total, ids=self._id_range()
            )
            transaction.archive_note(part.model_dump(mode="json"), self._checksum.rows)
            return
        heading = part.model_dump(mode="json")
        if self._difference:
            new_rows = self._read(self._difference.table, self._columns, TRUE)
            transaction.archive(heading, new_rows)
        elif self.method is not Method.AS_SENT:
            new_rows = self._read(self.entity, self._columns, self._is_new)
            transaction.archive(heading, new_rows)
        elif not self._is_streamed:
            for rows in self._inputs:
                transaction.archive(
                    part.model_dump(mode="json"), self._read(rows.table, self._columns, TRUE)
                )

    def _heading(self, transaction: Transaction, columns: Sequence[str]) -> AddedPart:
        assert transaction.manifest is not None
        return AddedPart(
            added=transaction.manifest.filled_number(self.entity),
            columns=tuple(columns),
            rows_before=0 if self._starts_empty else self._rows_before,
        )

    def _read(self, table: Entity, columns: Sequence[str], condition: Sql) -> Iterator[bytes]:
        fields = self._database.dialect.fields(table, columns)
        return self._database.transfer.read(table, fields, condition)

    def _id_range(self) -> IdRange | None:
        """Return the table's lowest and highest id, if it has integer ids. Its index has both."""
        if self._id_column is None:
            return None
        dialect = self._database.dialect
        column, table = dialect.quote(self._id_column), dialect.source(self.entity)
        ((lowest, highest),) = self._database.rows(
            f"SELECT (SELECT min({column}) FROM {table}), (SELECT max({column}) FROM {table})"
        )
        if not isinstance(lowest, int) or not isinstance(highest, int):
            return None
        return IdRange(self._id_column, lowest, highest)

    def _is_numbered_anew(self) -> Sql:
        """Return the condition for rows with a new id. Their values tell them from others' rows."""
        if self._highest_before is None:
            return FALSE
        dialect, transfer = self._database.dialect, self._database.transfer
        (id_column,) = dialect.columns(dialect.name(self.entity), self._table.key)
        has_new_id = f"{id_column} > {number(self._highest_before)}"
        if self._may_be_altered:
            return has_new_id
        is_staged: list[Sql] = []
        for rows in self._inputs:
            names = [name for name in rows.writable if name != self._id_column]
            if not names:
                return has_new_id
            live = transfer.digest(dialect.fields(self.entity, names))
            staged = transfer.digest(dialect.fields(rows.table, names))
            is_staged.append(f"{live} IN (SELECT {staged} FROM {rows.name})")
        return all_of([has_new_id, any_of(is_staged)])


def has_key_in(rows: StagingTable, alias: Sql | None = None) -> Sql:
    """Return the condition for the live rows whose key is staged. `alias` names the live table."""
    dialect = rows.database.dialect
    keys = RowKeys(rows.database, rows.entity, rows.key)
    return dialect.equal_to_any(
        keys.values(alias or dialect.name(rows.entity)),
        dialect.columns(rows.name, rows.key),
        rows.name,
        sought=False,
        equalities=dialect.key_equalities(rows.entity, rows.key),
    )


class _Difference:
    """Finds new rows by comparing copies of the whole table."""

    def __init__(self, database: Database, entity: Entity, columns: Sequence[str]) -> None:
        self._before = StagingTable(database, entity, columns).create()
        self._after = StagingTable(database, entity, columns).create()
        self._twins = Twins(self._after)
        self.table = self._after.table
        """After `read_after`, this temporary table holds the new rows."""

    def read_before(self) -> None:
        self._before.add_live_rows(TRUE)

    def read_after(self) -> int:
        """Return how many rows are new."""
        self._after.add_live_rows(TRUE)
        self._twins.unstage(self._before.table)
        return self._after.rows
