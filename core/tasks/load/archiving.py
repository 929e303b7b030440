"""What a load into a table keeps for its undo: the rows that it clears, and those that it adds."""

from collections.abc import Sequence

from ...archive.checksum import RowChecksum
from ...archive.manifest import Manifest, TargetManifest
from ...model.definitions.load import CLEAR, Load
from ...model.errors import Refused
from ...model.schema import Entity
from ...targets.base.database import Database
from ...writes.added_rows import (
    INDISTINGUISHABLE,
    MOST_ROWS_COPIED,
    MOST_ROWS_READ_UNASKED,
    AddedRows,
    Method,
)
from ...writes.kept_rows import with_kept_rows
from ...writes.staging import StagingTable
from ...writes.transaction import TargetWriter, Transaction
from ..log import Log

_ONLY_FILLS = "it only fills an empty table. With 'undo: 7 days' it keeps one anyway"
_TOO_LARGE_TO_COMPARE = (
    "the load would have to read the whole table to tell its rows from the others."
    " With 'undo: 7 days' it does so"
)


class LoadArchiving:
    """Keeps the undo of one load, and gives that up where the load did not ask for its cost."""

    def __init__(
        self,
        load: Load,
        database: Database,
        entity: Entity,
        inputs: Sequence[StagingTable],
        log: Log,
        tally: int,
        *,
        emptied_earlier: bool,
        has_same_types: bool,
    ) -> None:
        """`has_same_types` says that all inputs come in the destination's own format."""
        self._load = load
        self._database = database
        self._entity = entity
        self._inputs = inputs
        self._log = log
        self._tally = tally
        self._clears = CLEAR in load.inputs
        self._is_empty = emptied_earlier or not database.exists(entity)
        starts_empty = self._clears or self._is_empty
        self._added = AddedRows(database, entity, inputs, starts_empty=starts_empty)
        self._has_same_types = has_same_types
        self._sent: RowChecksum | None = None
        self._is_given_up = False
        self._give_up_if_table_is_too_large()

    @property
    def _sums_in_passing(self) -> bool:
        if self._is_empty and not self._load.insists_on_undo:
            return False  # Such a load keeps an undo only if it is small.
        return self._has_same_types and self._added.can_sum_in_passing

    def _give_up(self, reason: str, *, warn: bool = True) -> None:
        self._is_given_up = True
        self._log.keeps_no_undo(self._tally, reason, warn=warn)

    def _give_up_if_table_is_too_large(self) -> None:
        if self._added.method is not Method.BY_DIFFERENCE or self._load.insists_on_undo:
            return
        rows = self._database.count(self._entity, most=MOST_ROWS_READ_UNASKED + 1)
        if rows > MOST_ROWS_READ_UNASKED:
            self._give_up(_TOO_LARGE_TO_COMPARE)

    def weigh(self, cleared: int, written: int) -> None:
        """Give up the undo of a large load into an empty table, which so pays nothing."""
        if self._added.method is not Method.WHOLE_TABLE or self._load.insists_on_undo:
            return
        if not cleared and written > MOST_ROWS_READ_UNASKED:
            self._give_up(_ONLY_FILLS, warn=False)

    @property
    def allows_streaming(self) -> bool:
        return self._is_given_up or self._added.method in (Method.WHOLE_TABLE, Method.AS_SENT)

    def start(self, writer: TargetWriter) -> None:
        """Begin an attempt, before its first row is read. Staging follows a failed stream."""
        cleared = [self._entity] if self._clears else []
        contents = TargetManifest.of_addition(self._database, [self._entity], cleared)
        contents = with_kept_rows(self._database, contents)
        writer.keep_undo(Manifest(targets={self._database.target.name: contents}))
        self._sent = RowChecksum() if self._sums_in_passing else None
        for rows in self._inputs:
            rows.on_chunk = self._sent.add if self._sent else None

    def after_staging(self) -> None:
        if not self._is_given_up:
            self._added.prepare()
            self._give_up_if_table_is_too_large()

    def before_insert(self, transaction: Transaction, *, streaming: bool) -> None:
        if not self._is_given_up:
            self._added.before_insert(transaction, streaming=streaming)

    def after_insert(self, transaction: Transaction, cleared: int, written: int) -> None:
        """Archive what an undo needs in order to remove the new rows."""
        self.weigh(cleared, written)
        if self._is_given_up or not written:
            return
        is_small = written <= MOST_ROWS_COPIED
        if self._added.find(written, self._sent, is_small=is_small, is_locked=self._clears):
            self._added.archive(transaction)
        elif self._load.insists_on_undo:
            raise Refused(
                f"No undo can be kept, as {INDISTINGUISHABLE}. To load anyway, set 'undo: auto'."
            )
        else:
            self._give_up(INDISTINGUISHABLE)
