"""The part of an undo that writes to one target."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from ...archive.key_files import KeyFileStore
from ...archive.manifest import TargetManifest
from ...archive.positions import ALL_POSITIONS, Positions, RowsByPart
from ...archive.record import Commit, Entry
from ...archive.rowfile import Reader
from ...archive.undo import Archive, Batch
from ...model.errors import Contention, Rejected
from ...model.filters.parser import Filter
from ...model.results.run import Problem
from ...model.schema import Entity
from ...model.wording import counted
from ...selection.row_keys import RowKeys
from ...targets.base.sql import TRUE
from ...writes.checks import check_insert, check_update
from ...writes.rejected_rows import RowsRejected
from ...writes.sequences import advance_sequences, announce_sequences
from ...writes.staging import StagingTable
from ...writes.transaction import TargetWriter, Transaction
from ..base import Context
from ..route.ledger import DISOWNED, DestinationId
from ..state import UndoRequest
from .destination import Destination
from .doubt import count_identical_rows, settle_doubts
from .fill import convert_fills
from .foresight import foresee_batch, refuse_duplicates
from .identical_parents import IdenticalParents
from .later_runs import LaterRuns
from .marks import convert_marks
from .refusals import Refusals
from .restoring import Restored, restore_batch
from .selection import select_rows
from .staged_batch import StagedBatch
from .staging import UpdatedRows
from .strangers import watch_for_strangers


class TargetUndo:
    """Restores the batches of one target. Creating it makes the checks.

    A dry run takes the same steps, except that it foresees each batch's transaction.
    """

    def __init__(
        self,
        name: str,
        manifest: TargetManifest,
        archive: Archive,
        request: UndoRequest,
        context: Context,
        writer: TargetWriter,
    ) -> None:
        """`name` is the name that the target had during the run."""
        self._name = name
        self._request = request
        self._context = context
        self._log = context.log
        self._writer = writer
        self.destination = Destination.open(context, name, manifest, request.into)
        self._database = self.destination.database
        self._record = self.destination.record(archive, read_only=context.preview)
        manifest = manifest.moved(self.destination.move)
        fills = convert_fills(self._database, manifest, request.choices.fill)
        self.staged = StagedBatch(self._database, manifest, fills)
        if not request.choices.trust_ids:
            self.staged.strangers = watch_for_strangers(self._database, manifest.kept)
        self._foreseen: dict[Entity, StagingTable] = {}
        later_runs = LaterRuns(self.destination, manifest, request.later)
        self._refusals = Refusals(self.staged, later_runs, self._foreseen)
        self._selected: dict[int, RowsByPart] | None = None
        self._identical_parents = IdenticalParents(self.staged)
        self._tallies: dict[Entity, int] = {}
        self._check_tables()

    def _check_tables(self) -> None:
        staged = self.staged
        target = self._database.target.name
        for entity in dict.fromkeys(rows.entity for rows in staged.parts.values()):
            self._tallies[entity] = self._log.add_tally(target, entity.name)
            with self._context.logging_errors(target, entity.name):
                if entity in staged.deleted:
                    check_insert(self._database, entity, self._log.warn)
                    if self._context.preview and self._may_have_restarted_sequences:
                        columns = staged.deleted[entity].columns
                        announce_sequences(self._database, entity, columns, self._log.warn)
                for rows in staged.updated:
                    if rows.entity == entity:
                        check_update(self._database, entity, rows.values_set, self._log.warn)

    @property
    def first_table(self) -> Entity:
        """The table that the task selected rows from, or the first one that a cleaner emptied."""
        return (self.staged.roots or next(iter(self.staged.parts.values()))).entity

    def select(self, filter_: Filter) -> bool:
        """Limit the undo to the families of the first table's rows that match. Return if any do."""
        self._selected = select_rows(
            self._database,
            self._record.archive,
            self._name,
            self.staged.manifest,
            self.first_table,
            filter_,
        )
        return any(any(rows.values()) for rows in self._selected.values())

    def complete_record(self) -> None:
        """Make the record say of every batch what is back. Call this before the first batch."""
        settle_doubts(self._database, self._record)
        convert_marks(self.destination, self._record, self._name, self.staged.manifest)

    # One batch

    def restore(self, batch: Batch, reader: Reader) -> None:
        """Put back the rows of one batch file that are still missing, as far as they can go in."""
        entry = self._record.entry(batch.number)

        def selected(part: str) -> Positions:
            return ALL_POSITIONS if self._selected is None else self._selected[batch.number][part]

        def missing(part: str) -> Positions:
            return selected(part) - entry.rows_of(part)

        self._count_present({part: back & selected(part) for part, back in entry.back.items()})
        if entry.is_whole or not any(map(missing, self.staged.parts)):
            return
        self.staged.load(reader, missing)
        tracking = self.staged.manifest.watch
        if tracking and self._informs_task:
            # The guard doubts every row of the batch, whether it can be put back or not.
            self._record_keys(self._context.state.guard.key_files, tracking.doubts)
        identical = self._unstage_identical_rows()
        if any(identical.values()):
            entry = entry.plus(identical, self.staged.sizes())
            self._record.put(entry)
            self._count_present(identical)

        if self._request.only_counts:
            self._log.add_counts(self._counts_of(Restored(written=self.staged.positions())))
            return
        self._refusals.find()
        restored = self._foresee() if self._context.preview else self._write(entry)
        self._warn_of_rows_left_alone(restored)

    @property
    def _informs_task(self) -> bool:
        """Whether the task's guard and ledger are to learn of the rows."""
        return not self._context.preview and not self.destination.is_rehearsal

    def _unstage_identical_rows(self) -> RowsByPart:
        """Unstage the rows that somebody else has put there, with their key and all their values.

        Without a key, an identical row is just another row, unless it belongs to such a parent.
        """
        staged = self.staged
        keyed = [rows for rows in staged.filled if rows.key]
        any_are_present = any(
            self._database.exists(rows.table, rows.present.is_present()) for rows in keyed
        )
        if not (any_are_present or self._identical_parents):
            return {}
        # A stranger's children may equal archived ones. If those were recorded as back, their
        # family would come back without them once the stranger has gone.
        self._refusals.refuse_keys_of_different_rows()
        self._unstage_refused_rows()
        before = staged.positions()
        for rows in staged.filled:
            if rows.key:
                self._identical_parents.remember(rows)
                rows.present.unstage()
        for rows in staged.filled:
            self._identical_parents.unstage_children(rows)
        return {part: before[part] - staying for part, staying in staged.positions().items()}

    def _foresee(self) -> Restored:
        self._unstage_refused_rows()
        refuse_duplicates(self.staged, self._refusals)
        self._unstage_refused_rows()
        restored = foresee_batch(self.staged, self._refusals, self._foreseen)
        self._log.add_counts(self._counts_of(restored))
        return restored

    def _write(self, entry: Entry) -> Restored:
        """Commit the staged rows. Each time that the target refuses some, try without those."""
        while True:
            self._unstage_refused_rows()
            if not any(rows.rows for rows in self.staged.parts.values()):
                return Restored()
            try:
                return self._commit(entry)
            except RowsRejected as error:
                for rejection in error.rejections:
                    reason = rejection.cause
                    if rejection.by_constraint:
                        reason = f"the target refuses them: {reason}"
                    self._refusals.refuse(rejection.staging, rejection.condition, reason)
            except Rejected as error:  # A deferred constraint does not say which rows broke it.
                if not self.staged.filled:
                    raise
                for rows in self.staged.filled:
                    self._refusals.refuse(rows, TRUE, f"the target refuses their batch: {error}")

    def _commit(self, entry: Entry) -> Restored:
        """Restore the staged rows in one transaction, and record them whatever happens."""
        database = self._database
        try:
            with (
                database.transfer.accepting_stored_values(),
                self._writer.transaction(database, "restoring its last batch") as transaction,
            ):
                token = database.transaction_token()
                identical_before = {} if token else count_identical_rows(self.staged)
                restored = restore_batch(transaction, self.staged)
                self._inform_ledger()
                self._disown_overwritten_rows()
                transaction.counts.update(self._counts_of(restored))
                transaction.restored_batch = entry.batch
                commit = self._describe_commit(transaction, restored, token, identical_before)
                announced = entry.plus(restored.back(), self.staged.sizes()).replace(commit=commit)
                transaction.last_step = lambda: self._record.announce(announced)
        except (Rejected, Contention):  # After any other error the commit may have happened.
            self._record.withdraw(entry.batch)
            raise
        self._record.confirm(entry.batch)
        return restored

    def _describe_commit(
        self,
        transaction: Transaction,
        restored: Restored,
        token: str | None,
        identical_before: dict[str, int],
    ) -> Commit:
        assert self._request.undo_id is not None
        return Commit(
            run=self._request.undo_id,
            target=self._database.target.name,
            location=self._database.target.address.location,
            identity=self._database.identity,
            is_rehearsal=self.destination.is_rehearsal,
            move=self.destination.move,
            transaction=token,
            written=restored.written,
            identical_before=identical_before,
            counts={tally: dict(amounts) for tally, amounts in transaction.counts.items()},
        )

    def _inform_ledger(self) -> None:
        """Let a route take the rows that are put back for its own again."""
        tracking = self.staged.manifest.watch
        if tracking and tracking.ledger and self._informs_task:
            # They belong to the database that they are in now, which may have moved.
            table = DestinationId.of(self._database, self.first_table)
            self._record_keys(self._context.state.transmitted, tracking.ledger | table.to_subject())

    def _disown_overwritten_rows(self) -> None:
        """Make the rows that have their old values again strangers to the route, and doubted."""
        rows, tracking = self.staged.overwritten, self.staged.manifest.watch
        if not (rows and rows.rows and tracking and tracking.ledger and self._informs_task):
            return
        keys = RowKeys(self._database, rows.entity, tracking.key)
        is_back = rows.has_live_row(rows.live_row_has_old_values())
        table = DestinationId.of(self._database, rows.entity)
        subject = tracking.ledger | table.to_subject() | {"holds": DISOWNED}
        state = self._context.state
        state.guard.key_files.add(tracking.doubts, keys.read(rows.table, is_back))
        state.transmitted.add(subject, keys.read(rows.table, is_back))

    def _record_keys(self, store: KeyFileStore, subject: dict[str, Any]) -> None:
        """Add the keys of the staged rows that the task had selected to a store of keys."""
        staged = self.staged
        rows = staged.roots or next(iter(staged.updated), None)
        if rows and rows is not staged.overwritten and staged.manifest.watch:
            keys = RowKeys(self._database, rows.entity, staged.manifest.watch.key)
            for selected in (rows, *staged.heirs_of_roots):
                if selected.rows:
                    store.add(subject, keys.read(selected.table))

    # Counts and messages

    def _counts_of(self, restored: Restored) -> dict[int, Counter[str]]:
        counts: dict[int, Counter[str]] = defaultdict(Counter)
        for part, rows in self.staged.parts.items():
            tally = counts[self._tallies[rows.entity]]
            tally[rows.count_name] += len(restored.written.get(part, ()))
            if isinstance(rows, UpdatedRows) and not rows.link:  # Overwritten or deactivated.
                tally["overwritten"] += len(restored.written.get(part, ()))
            tally["present"] += len(restored.found.get(part, ()))
        return counts

    def _count_present(self, present: RowsByPart) -> None:
        for part, positions in present.items():
            self._count("present", {self.staged.parts[part].entity: len(positions)})

    def _unstage_refused_rows(self) -> None:
        self._count("skipped", self._refusals.unstage())

    def _count(self, name: str, amounts: Mapping[Entity, int]) -> None:
        self._log.add_counts({self._tallies[entity]: {name: n} for entity, n in amounts.items()})

    def _warn_of_rows_left_alone(self, restored: Restored) -> None:
        verb = "are" if self._context.preview else "were"
        for entity in restored.left_alone:
            self._log.warn(
                f"{entity.name}: rows that were changed or removed since the run {verb} left alone."
            )

    @property
    def _may_have_restarted_sequences(self) -> bool:
        """Only a cleaner restarts sequences, and only a cleaner's archive tracks no keys."""
        return self.staged.manifest.watch is None

    def finish(self) -> None:
        """Complete the tallies and the sequences, after the last batch."""
        for entity, tally in self._tallies.items():
            self._log.update_tally(tally, cleaned=not self._log.tallies[tally].skipped)
            if self._may_have_restarted_sequences:
                with self._context.logging_errors(self._name, entity.name):
                    advance_sequences(self._database, entity, self._log.warn)

    def report_refusals(self) -> None:
        """Log one error for each table and reason for which rows could not be put back."""
        verb = "cannot" if self._context.preview else "could not"
        for (entity, reason), rows in self._refusals.reasons.items():
            if rows <= 0:
                continue
            message = f"{counted(rows, 'row')} {verb} be put back, as {reason.rstrip('.')}."
            example = self._refusals.examples.get((entity, reason))
            if example:
                message += f" The first has {example}."
            self._log.errors.append(Problem(target=self._name, entity=entity.name, message=message))
