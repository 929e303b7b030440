"""What an import keeps for its undo: a record of the rows that it adds to each table."""

from collections.abc import Mapping, Sequence

from ...archive.manifest import Manifest, TargetManifest
from ...targets.base.database import Database
from ...writes.added_rows import INDISTINGUISHABLE, MOST_ROWS_COPIED, AddedRows
from ...writes.archivable import why_not_archivable
from ...writes.transaction import TargetWriter, Transaction
from ..log import Log
from .staging import ImportedRows

MOST_NEW_ROWS_READ_BACK = 100_000
"""An import into new tables goes without undo, rather than read back more rows than this."""
_ONLY_NEW_TABLES = "the import only fills new tables, and would have to read all its rows back"


class ImportArchiving:
    """Keeps the undo of one import. The tables' rows belong together, so it is all or none."""

    def __init__(self, database: Database, tables: Sequence[ImportedRows], log: Log) -> None:
        """The `tables` are in the order of the log's tallies."""
        self._database = database
        self._tables = tables
        self._log = log
        self._added: dict[ImportedRows, AddedRows] = {}
        self._is_given_up = False

    def check(self, rows: ImportedRows) -> None:
        """Give up the undo if it could not remove rows from this table, which exists already."""
        obstacle = why_not_archivable(self._database, rows.entity)
        if obstacle:
            self._give_up(rows, obstacle)

    def weigh(self, written: Mapping[ImportedRows, int]) -> None:
        """Give up the undo of an import into new tables, if that would slow it down much."""
        if not all(rows.is_new for rows, count in written.items() if count):
            return
        read_back = 0
        for rows, count in written.items():
            added = AddedRows(self._database, rows.entity, [rows], starts_empty=True, exact=True)
            if added.must_be_read_back(count, rows.checksum):
                read_back += count
        if read_back > MOST_NEW_ROWS_READ_BACK:
            self._is_given_up = True
            for number in range(len(self._tables)):
                self._log.keeps_no_undo(number, _ONLY_NEW_TABLES, warn=False)
            self._log.warn(f"There is no undo, as {_ONLY_NEW_TABLES}.")

    def _give_up(self, rows: ImportedRows, reason: str) -> None:
        self._is_given_up = True
        for number, other in enumerate(self._tables):
            if other is rows:
                self._log.keeps_no_undo(number, reason)
            elif not self._log.tallies[number].no_undo:
                self._log.keeps_no_undo(number, f"{rows.entity.name} has none", warn=False)

    def prepare(self, writer: TargetWriter, *, streaming: bool) -> None:
        """Get ready for a transaction. Unless it is `streaming`, the rows have been staged."""
        self._added = {}
        if self._is_given_up:
            return
        database = self._database
        contents = TargetManifest.of_addition(database, [rows.entity for rows in self._tables], [])
        writer.keep_undo(Manifest(targets={database.target.name: contents}))
        tables = [rows for rows in self._tables if streaming or rows.rows]
        # One table's trigger may put rows into another that is empty now.
        has_triggers = any(rows.live.triggers for rows in tables)
        for rows in tables:
            starts_empty = rows.is_new or not (has_triggers or database.exists(rows.entity))
            added = AddedRows(database, rows.entity, [rows], starts_empty=starts_empty, exact=True)
            if not streaming:
                added.prepare()
            self._added[rows] = added

    def before_insert(self, transaction: Transaction) -> None:
        for added in self._added.values():
            added.before_insert(transaction)

    def after_insert(self, transaction: Transaction) -> None:
        """Archive what an undo needs in order to remove the new rows."""
        written = {
            rows: transaction.counts[self._tables.index(rows)]["written"] for rows in self._added
        }
        self.weigh(written)
        if self._is_given_up:
            return
        filled = {rows: added for rows, added in self._added.items() if written[rows]}
        is_small = sum(written.values()) <= MOST_ROWS_COPIED
        for rows, added in filled.items():
            if not added.find(written[rows], rows.checksum, is_small=is_small):
                self._give_up(rows, INDISTINGUISHABLE)
                return
        for added in filled.values():
            added.archive(transaction)
