"""The part of an undo that writes to one target."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from ...archive.key_files import KeyFileStore
from ...archive.manifest import TargetManifest
from ...archive.rowfile import Reader
from ...archive.undo import Batch
from ...model.errors import Refused, Rejected
from ...model.results.run import Problem
from ...model.schema import Entity
from ...model.wording import counted, listed
from ...selection.row_keys import RowKeys
from ...targets.base.sql import TRUE
from ...writes.checks import check_insert, check_update
from ...writes.rejected_rows import RowsRejected
from ...writes.sequences import advance_sequences, announce_sequences
from ...writes.transaction import TargetWriter
from ..base import Context
from ..route.ledger import DestinationId
from ..state import UndoRequest
from .later_runs import LaterRuns
from .origin import OtherDatabase, open_origin
from .refusals import Refusals
from .restoring import Restored, restore_batch
from .staging import StagedBatch, UpdatedRows


def _origin_of(context: Context, name: str, manifest: TargetManifest) -> str:
    """Return the name of a target that leads to the database that the archived rows came from."""
    try:
        database = open_origin(context.connections, name, manifest.location, manifest.identity)
    except OtherDatabase as error:
        raise Refused(
            f"{error} If the database has moved, or the rows are to go into another one,"
            " name its target with --target."
        ) from None
    return database.target.name


class TargetUndo:
    """Restores the batches of one target. Creating it makes the checks."""

    def __init__(
        self,
        name: str,
        manifest: TargetManifest,
        request: UndoRequest,
        context: Context,
        writer: TargetWriter,
    ) -> None:
        """`name` is the name that the target had during the run."""
        self._name = name
        self._context = context
        self._log = context.log
        self._writer = writer
        target = request.into or _origin_of(context, name, manifest)
        self._database = context.open_writable(target)
        self._staged = StagedBatch(self._database, manifest)
        self._later_runs = LaterRuns(self._database, manifest, request.later)
        self._refusals = Refusals(self._staged, self._later_runs)
        self._tallies: dict[Entity, int] = {}
        self._plan_tables(request)

    def _plan_tables(self, request: UndoRequest) -> None:
        staged, target = self._staged, self._database.target.name
        run_tallies = {t.entity: t for t in request.run.entities if t.target == self._name}
        for entity in dict.fromkeys([*staged.deleted, *(rows.entity for rows in staged.updated)]):
            self._tallies[entity] = self._log.add_tally(target, entity.name)
            removed = run_tallies.get(entity.name)
            if self._context.preview and removed:
                self._log.update_tally(
                    self._tallies[entity],
                    written=removed.deleted + removed.deactivated,
                    relinked=removed.unlinked,
                )
            with self._context.logging_errors(target, entity.name):
                if entity in staged.deleted:
                    check_insert(self._database, entity, self._log.warn)
                    if self._context.preview and self._may_have_restarted_sequences:
                        columns = staged.deleted[entity].columns
                        announce_sequences(self._database, entity, columns, self._log.warn)
                for rows in staged.updated:
                    if rows.entity == entity:
                        check_update(self._database, entity, rows.values_set, self._log.warn)

    def restore(self, batch: Batch, reader: Reader) -> None:
        """Put back the rows of one batch file, as far as they can go in."""
        if batch.state == "restored":
            self._count_restored_batch(reader)
            return
        staged, refusals = self._staged, self._refusals
        staged.load(reader)
        tracking = staged.manifest.watch
        if tracking:
            # The guard doubts every row of the batch, whether it can be put back or not.
            self._record_keys(self._context.state.guard.key_files, tracking.doubts)
        present = self._unstage_present_rows(batch)
        refusals.find()
        skipped: Counter[Entity] = Counter()
        restored = None
        while restored is None:
            skipped.update(refusals.unstage())
            restored = self._try_to_commit(batch, present, skipped)

        failures = [*restored.failures, *self._explain_rows_left_alone(restored)]
        for entity, message in failures:
            problem = Problem(target=self._name, entity=entity.name, message=message)
            if problem not in self._log.errors:
                self._log.errors.append(problem)
        if not failures and not skipped.total():
            batch.in_state("open").mark("restored")

    def _count_restored_batch(self, reader: Reader) -> None:
        """Only count the rows. The application may have changed or deleted them since."""
        counts: dict[int, Counter[str]] = defaultdict(Counter)
        for heading, content in reader.parts():
            rows = self._staged.table_for(heading)
            count = "relinked" if isinstance(rows, UpdatedRows) and rows.link else "written"
            counts[self._tallies[rows.entity]][count] += sum(c.count(b"\n") for c in content)
        self._log.add_counts(counts)

    def _unstage_present_rows(self, batch: Batch) -> Counter[Entity]:
        """Unstage the rows that the target has already. Return how many, by table."""
        present: Counter[Entity] = Counter()
        for rows in self._staged.filled:
            if rows.key:
                present[rows.entity] = rows.present.unstage()
        # If the batch is known to be gone, a live row that looks like one without a key is just
        # another row with the same values.
        if batch.state != "done" or present.total():
            for rows in self._staged.filled:
                if not rows.key:
                    present[rows.entity] = rows.present.unstage()
        return present

    def _try_to_commit(
        self, batch: Batch, present: Mapping[Entity, int], skipped: Mapping[Entity, int]
    ) -> Restored | None:
        """Restore the staged rows. Return None if the target refused some, which are noted."""
        staged, database = self._staged, self._database
        tracking = staged.manifest.watch

        def mark_open() -> None:
            if batch.path.exists():
                batch.mark("open")

        try:
            with (
                database.transfer.accepting_stored_values(),
                self._writer.transaction(database, "restoring its last batch") as transaction,
            ):
                restored = restore_batch(transaction, staged)
                if tracking and tracking.ledger:
                    # A route takes for its own again only the rows that are put back.
                    # They belong to the database that they are in now, which a person may name.
                    table = DestinationId.of(database, next(iter(self._tallies)))
                    subject = tracking.ledger | table.to_subject()
                    self._record_keys(self._context.state.transmitted, subject)
                for count, amounts in [
                    ("written", present),
                    ("written", {rows.entity: rows.rows for rows in staged.filled}),
                    ("written", restored.reactivated),
                    ("relinked", restored.relinked),
                    ("skipped", skipped),
                ]:
                    for entity, amount in amounts.items():
                        transaction.counts[self._tallies[entity]][count] += amount
                transaction.last_step = mark_open
        except RowsRejected as error:
            for rejection in error.rejections:
                reason = rejection.cause
                if rejection.by_constraint:
                    reason = f"the target refuses them: {reason}"
                self._refusals.refuse(rejection.staging, rejection.condition, reason)
            return None
        except Rejected as error:  # A deferred constraint does not say which rows broke it.
            if not staged.filled:
                raise
            for rows in staged.filled:
                self._refusals.refuse(rows, TRUE, f"the target refuses their batch: {error}")
            return None
        return restored

    def _record_keys(self, store: KeyFileStore, subject: dict[str, Any]) -> None:
        """Add the keys of the staged rows that the task had selected to a store of keys."""
        staged = self._staged
        rows = staged.roots or next(iter(staged.updated), None)
        if rows and staged.manifest.watch:
            keys = RowKeys(self._database, rows.entity, staged.manifest.watch.key)
            for selected in (rows, *staged.heirs_of_roots):
                if selected.rows:
                    store.add(subject, keys.read(selected.table))

    def _explain_rows_left_alone(self, restored: Restored) -> list[tuple[Entity, str]]:
        """Warn of updated rows that could not be reversed. Return those cases that are errors.

        It is an error if a later run may have deleted the rows, since undoing that run would
        bring them back without the link or the mark that this run took.
        """
        failures: list[tuple[Entity, str]] = []
        for entity, rows in restored.left_alone.items():
            if not rows:
                continue
            later_runs = listed([str(run) for run in self._later_runs.deleting_from(entity)])
            if later_runs and self._lacks_updated_rows(entity):
                message = (
                    f"Rows that it changed are gone. Undo run {later_runs} first,"
                    " and then this again."
                )
                failures.append((entity, message))
            else:
                self._log.warn(
                    f"{entity.name}: rows that were changed or removed since the run"
                    " were left alone."
                )
        return failures

    def _lacks_updated_rows(self, entity: Entity) -> bool:
        return any(
            self._database.exists(rows.table, f"NOT {rows.has_live_row(rows.same_key_as_live())}")
            for rows in self._staged.updated
            if rows.entity == entity and rows.rows
        )

    @property
    def _may_have_restarted_sequences(self) -> bool:
        """Only a cleaner restarts sequences, and only a cleaner's archive tracks no keys."""
        return self._staged.manifest.watch is None

    def finish(self) -> None:
        """Complete the tallies and the sequences, after the last batch."""
        for entity, tally in self._tallies.items():
            self._log.update_tally(tally, cleaned=not self._log.tallies[tally].skipped)
            if self._may_have_restarted_sequences:
                with self._context.logging_errors(self._name, entity.name):
                    advance_sequences(self._database, entity, self._log.warn)

    def report_refusals(self) -> None:
        """Log one error for each table and reason for which rows could not be put back."""
        for (entity, reason), rows in self._refusals.reasons.items():
            if rows <= 0:
                continue
            message = f"{counted(rows, 'row')} could not be put back, as {reason.rstrip('.')}."
            example = self._refusals.examples.get((entity, reason))
            if example:
                message += f" The first has {example}."
            self._log.errors.append(Problem(target=self._name, entity=entity.name, message=message))
