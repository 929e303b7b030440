"""A load into a table. It is one transaction, so readers see either the old rows or the new."""

from collections.abc import Callable
from dataclasses import dataclass

from ...model.definitions.load import Input
from ...model.errors import Refused, Rejected
from ...model.results.notice import Sample
from ...model.schema import Column, Link
from ...selection.samples import sample
from ...targets.base.documents import Place
from ...targets.base.sql import TRUE
from ...writes.archivable import why_not_archivable
from ...writes.checks import check_delete, check_insert
from ...writes.delete import delete_rows, whole_tables
from ...writes.insert import Expect, can_stream_into, insert_rows, stream_source
from ...writes.large_objects import check_objects_go_with_rows
from ...writes.link_check import first_link_in_use, in_use_error
from ...writes.loading import load_source
from ...writes.row_source import RowSource
from ...writes.sequences import advance_sequences, announce_sequences
from ...writes.staging import StagingTable
from ...writes.transaction import Transaction
from ..base import place_of
from ..column_mapping import pair_columns
from ..sources import TabularSource
from .archiving import LoadArchiving
from .empty_columns import check_hold_no_values, unfilled_columns
from .work import LoadWork


@dataclass
class _TableInput:
    source: TabularSource
    source_columns: list[Column]
    staging: StagingTable

    @property
    def place(self) -> Place:
        return self.source.place

    def count(self) -> int:
        return self.source.count()

    def open_rows(self) -> RowSource:
        return self.source.row_source(self.source_columns)

    def has_same_types(self) -> bool:
        """Tell whether the destination takes the rows as they are stored. This reads no rows."""
        rows = RowSource(self.source.database, self.source.entity, self.source_columns, TRUE)
        return rows.has_types_of(self.staging.database, self.staging.column_definitions)


class TableLoad(LoadWork[_TableInput]):
    """A load of rows into a SQL table."""

    _archiving: LoadArchiving | None = None

    def open_destination(self) -> None:
        self._database = database = self.context.open_writable(self.load.target)
        self._entity = entity = database.catalog.entity(self.load.entity)
        self.label = entity.name
        self.place = place_of(database, entity)
        self.writer.schema.watch(database, [entity])
        self._obstacle = why_not_archivable(database, entity) if self.load.retention else None
        if self.clears:
            check_delete(database, entity, self.log.warn)
            check_objects_go_with_rows(database, entity, keeps_undo=self.load.insists_on_undo)
            self._check_links()
        if self.has_inputs:
            check_insert(database, entity, self.log.warn)
        if self._obstacle and self.load.insists_on_undo:
            raise Refused(
                f"No undo can be kept, as {self._obstacle}. To load anyway, set 'undo: none'."
            )

    def plan(self) -> None:
        super().plan()
        if not self.log.errors and self.load.retention:
            with self.context.logging_errors(self.load.target, self.label):
                self._plan_undo()

    def _plan_undo(self) -> None:
        if self._obstacle:
            self.log.keeps_no_undo(self.tally, self._obstacle)
            if self.log.guard.notice:
                self.log.guard.notice = self.log.guard.notice.replace(undo=None)
            return
        self._archiving = LoadArchiving(
            self.load,
            self._database,
            self._entity,
            [opened.staging for opened in self.inputs],
            self.log,
            self.tally,
            emptied_earlier=self.place in self.context.emptied_earlier,
            has_same_types=all(opened.has_same_types() for opened in self.inputs),
        )
        if self.context.preview:
            counts = self.log.tallies[self.tally]
            self._archiving.weigh(counts.deleted, counts.written)

    def _check_links(self) -> None:
        """Refuse to clear a table that rows point to, unless an earlier task removes those."""
        database = self._database
        children = [link.child for link in database.catalog.links_into(self._entity)]
        emptied = [c for c in children if place_of(database, c) in self.context.emptied_earlier]
        link = first_link_in_use(database, self._entity, [self._entity, *emptied])
        if link:
            raise _link_error(link)

    def open_input(self, definition: Input, target: str, entity: str) -> _TableInput:
        connections = self.context.connections
        source = TabularSource(connections, target, entity, definition.where, self.instant)
        destination = self._database.catalog.table(self._entity)
        pairs = pair_columns(definition.columns, source.table, destination)
        source.check_copyable(pairs.values())
        staging = StagingTable(self._database, self._entity, list(pairs)).create()
        staging.on_progress = self.report_read
        if self.context.preview:
            announce_sequences(self._database, self._entity, staging.columns, self.log.warn)
        return _TableInput(source, list(pairs.values()), staging)

    def count_destination(self) -> int:
        return self._database.count(self._entity)

    def sample_destination(self, most: int) -> Sample:
        return sample(self._database, self._entity, [TRUE], most)

    def check_no_column_is_emptied(self) -> None:
        written = dict.fromkeys(name for opened in self.inputs for name in opened.staging.columns)
        unfilled = unfilled_columns(self._database.catalog.table(self._entity), written)
        check_hold_no_values(self._database, self._entity, unfilled, written)

    def write(self) -> None:
        if not self._try_streaming():
            self._stage()
            if self.clears:  # The sizes are known, and not every table can roll a clear back.
                staged = sum(opened.staging.rows for opened in self.inputs)
                self.check_sizes(self.count_destination(), staged)
            self._commit(_insert_staged)
        if self.inputs:
            advance_sequences(self._database, self._entity, self.log.warn)

    def _stage(self) -> None:
        if self._archiving:
            self._archiving.start(self.writer)
        for opened in self.inputs:
            load_source(opened.staging, opened.open_rows())
        if self._archiving:
            self._archiving.after_staging()

    def _try_streaming(self) -> bool:
        """Try the fast path, which skips staging. Return False if it was rolled back or unfit."""
        if not can_stream_into(self._database, self._entity):
            return False
        if self._archiving:
            if not self._archiving.allows_streaming:
                return False
            self._archiving.start(self.writer)
        try:
            self._commit(_stream)
        except Rejected:
            return False
        return True

    def _commit(self, write_input: Callable[[Transaction, _TableInput], int]) -> None:
        """Clear the table if the load says so, and write every input, in one transaction."""
        database, entity = self._database, self._entity
        exclusive = [entity] if self.clears else []
        with self.writer.transaction(database, f"loading {self.label}", exclusive) as transaction:
            cleared = 0
            if self.clears:
                deleted = delete_rows(transaction, whole_tables(database, [entity]), _link_error)
                cleared = deleted[entity]
            if self._archiving:
                self._archiving.before_insert(transaction, streaming=write_input is _stream)
            written = sum(write_input(transaction, opened) for opened in self.inputs)
            self.check_sizes(cleared, written)
            if self._archiving:
                self._archiving.after_insert(transaction, cleared, written)
            transaction.counts[self.tally].update(
                cleaned=self.clears, deleted=cleared, written=written
            )


def _stream(transaction: Transaction, opened: _TableInput) -> int:
    return stream_source(transaction, opened.staging, opened.open_rows())


def _insert_staged(transaction: Transaction, opened: _TableInput) -> int:
    if not opened.staging.rows:
        return 0
    return insert_rows(transaction, [opened.staging], Expect.ROW)


def _link_error(link: Link) -> Refused:
    return in_use_error(
        link,
        f"Empty {link.child.name} in an earlier task,"
        " or use a route, which changes only what differs.",
    )
