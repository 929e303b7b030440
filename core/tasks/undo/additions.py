"""The undo of a load or an import: it removes what the run wrote, and puts back what it cleared.

It is one transaction, like the run itself, and is refused as a whole if any row stands in its way.
"""

from dataclasses import replace

from ...archive.manifest import TargetManifest
from ...archive.record import Commit, Entry
from ...archive.undo import Archive
from ...model.errors import Contention, Refused, Rejected
from ...model.results.run import Progress
from ...model.schema import Entity
from ...model.wording import counted, listed
from ...selection.emptying import children_first
from ...targets.base.conditions import dangling
from ...targets.base.sql import FALSE, TRUE, Sql, all_of, unless
from ...writes.checks import check_delete, check_insert
from ...writes.delete import Deletion, Group
from ...writes.errors import errors_about
from ...writes.exact_values import verify_values
from ...writes.insert import Expect, insert_rows
from ...writes.link_check import REFERRER, is_in_use
from ...writes.rejected_rows import RowsRejected
from ...writes.sequences import advance_sequences
from ...writes.staging import StagingTable
from ...writes.transaction import TargetWriter, Transaction
from ..base import Context
from ..state import UndoRequest
from .addition_doubt import sum_up
from .destination import Destination
from .doubt import settle_doubts
from .fill import check_entities, convert_fills
from .staged_batch import reading_batch
from .staging import DeletedRows
from .strangers import rows_of_strangers, watch_for_strangers
from .written_rows import StagedAddition, WrittenRows


class AdditionUndo:
    """Undoes a load into a table, or an import. Creating it makes the checks."""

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
        if request.choices.where:
            raise Refused("A load or an import is undone as a whole, so it takes no filter.")
        self._destination = Destination.open(context, name, manifest, request.into)
        self._database = database = self._destination.database
        manifest = manifest.moved(self._destination.move)
        self.target = database.target.name
        self._run = request.run
        self._undo_id = request.undo_id
        self._log = context.log
        self._writer = writer
        self._tallies: dict[Entity, int] = {}
        self._staged: StagedAddition | None = None
        self._record = self._destination.record(archive, read_only=context.preview)
        settle_doubts(database, self._record)
        self._batch = archive.batches()[0]
        if self._record.entry(self._batch.number).is_whole:
            self._log.warn(f"Run {self._run.id} has been undone in this database already.")
            return
        self._log.progress = Progress(activity="Reading the archive")
        fills = convert_fills(database, manifest, request.choices.fill)
        kept = () if request.choices.trust_ids else manifest.kept
        self._strangers = watch_for_strangers(database, kept)
        with reading_batch(archive, self._batch) as (_, reader):
            staged = StagedAddition(database, manifest, reader, fills, self._strangers)
        self._staged = staged
        check_entities(request.choices.fill, [staged.cleared.entity.name] if staged.cleared else [])
        writer.schema.watch(database, staged.entities)
        for entity in staged.entities:
            self._tallies[entity] = self._log.add_tally(self.target, entity.name)
            with context.logging_errors(self.target, entity.name):
                self._check_table(staged, entity)
        created = [tally.entity for tally in self._run.entities if tally.mode == "create"]
        if created:
            self._log.warn(f"The tables that run {self._run.id} created stay: {listed(created)}.")
        if context.preview and not self._log.errors:
            self._preview(staged, only_counts=request.only_counts)

    def _check_table(self, staged: StagedAddition, entity: Entity) -> None:
        database, written = self._database, staged.written.get(entity)
        if written:
            check_delete(database, entity, self._log.warn, deleted_along=staged.written)
            if entity not in staged.exclusive:
                database.rights.check_lockable(entity)
            if written.may_have_older_twins and self._batch.state in ("open", "pending"):
                raise Refused(
                    f"Nobody knows whether run {self._run.id} was committed, and the table has no"
                    " key that would tell its rows from older ones."
                )
        if staged.cleared or (written and written.may_have_older_twins):
            check_insert(database, entity, self._log.warn)

    def _preview(self, staged: StagedAddition, *, only_counts: bool) -> None:
        going = staged.written.values() if only_counts else self._check_rows(staged)
        for rows in going:
            self._log.update_tally(self._tallies[rows.entity], deleted=rows.rows)
        if staged.cleared:
            tally = self._tallies[staged.cleared.entity]
            self._log.update_tally(tally, written=staged.cleared.rows)

    # The checks that look at rows. A run makes them under its locks.

    def _check_rows(self, staged: StagedAddition) -> list[WrittenRows]:
        """Raise if any row stands in the way. Return the written rows that have to be removed."""
        going = list(staged.written.values())
        if staged.cleared and not self._database.exists(staged.cleared.entity):
            going = []  # Somebody has emptied the table, so no change of theirs can be lost.
        for rows in going:
            with errors_about(rows.entity):
                self._check_unchanged(rows, has_cleared=staged.cleared is not None)
                self._check_nothing_points_to(rows, staged)
        if staged.cleared:
            with errors_about(staged.cleared.entity):
                self._check_can_return(staged.cleared, going[0].condition() if going else FALSE)
        return going

    def _check_unchanged(self, rows: WrittenRows, *, has_cleared: bool) -> None:
        change = rows.find_change() or rows.find_new_values()
        if change is None:
            return
        advice = "If a later run changed them, undo that first."
        if has_cleared:
            advice += " To get the old rows back anyway, empty the table and undo again."
        raise Refused(
            f"The rows that run {self._run.id} wrote have changed since: {change}. {advice}"
        )

    def _check_nothing_points_to(self, rows: WrittenRows, staged: StagedAddition) -> None:
        for link in self._database.catalog.links_into(rows.entity):
            child = staged.written.get(link.child)
            staying = unless(child.condition(REFERRER)) if child else TRUE
            if child and child.condition() == TRUE:
                continue
            if is_in_use(self._database, link, rows.condition(), staying):
                raise Refused(
                    f"Other rows of {link} have come to point to the rows that run {self._run.id}"
                    " wrote. Remove those first, or undo the run that wrote them."
                )

    def _check_can_return(self, cleared: DeletedRows, going: Sql) -> None:
        """Raise if a cleared row's key is taken by a row that stays, or if its parent is gone."""
        database = self._database
        obstacles: list[tuple[Sql, str]] = []
        if database.exists(cleared.entity, unless(going)):
            for columns in cleared.unique_keys:
                collides = all_of([cleared.collides_with_live(columns), unless(going)])
                reason = f"a newer row has its {', '.join(columns)}"
                obstacles.append((cleared.has_live_row(collides), reason))
        for link in database.catalog.links_from(cleared.entity):
            if link.child_partitions or not cleared.has(link.columns):
                continue
            obstacles += rows_of_strangers(self._strangers.values(), cleared, link)
            if link.always_checked and link.parent != cleared.entity:
                is_orphan = dangling(database, replace(link, child=cleared.table))
                obstacles.append((is_orphan, f"its row in {link.parent.name} is gone"))
        for condition, reason in obstacles:
            if database.exists(cleared.table, condition):
                raise Refused(f"{cleared.describe_row(condition)} cannot be put back, as {reason}.")

    # Running

    def execute(self) -> None:
        """Make the whole undo in one transaction."""
        staged, database = self._staged, self._database
        if staged is None:
            return
        self._log.progress = Progress(activity="Undoing")
        try:
            with (
                database.transfer.accepting_stored_values(),
                self._writer.transaction(database, "the undo", staged.exclusive) as transaction,
            ):
                staged.lock()
                self._reverse_and_announce(transaction, staged)
        except (Rejected, Contention):  # After any other error the commit may have happened.
            self._record.withdraw(self._batch.number)
            raise
        self._record.confirm(self._batch.number)
        if staged.cleared:
            advance_sequences(database, staged.cleared.entity, self._log.warn)

    def _reverse_and_announce(self, transaction: Transaction, staged: StagedAddition) -> None:
        """Make the changes, and note what will tell after a crash whether they were committed."""
        database = self._database
        token = database.transaction_token()
        sums_before = sum_up(staged) if staged.may_have_older_twins and not token else None
        self._reverse(transaction, staged)
        assert self._undo_id is not None
        commit = Commit(
            run=self._undo_id,
            target=self.target,
            location=database.target.address.location,
            identity=database.identity,
            is_rehearsal=self._destination.is_rehearsal,
            move=self._destination.move,
            transaction=token,
            written={},
            identical_before={},
            sums_before=sums_before,
            sums_after=None if token else sum_up(staged),
            counts={tally: dict(amounts) for tally, amounts in transaction.counts.items()},
        )
        entry = Entry(batch=self._batch.number, is_whole=True, commit=commit)
        transaction.restored_batch = entry.batch
        transaction.last_step = lambda: self._record.announce(entry)

    def _reverse(self, transaction: Transaction, staged: StagedAddition) -> None:
        going = {rows.entity: rows for rows in self._check_rows(staged)}
        groups: list[Group] = [
            {entity: [going[entity].condition()] for entity in cycle}
            for cycle in children_first(self._database, list(going))
        ]
        deletion = Deletion(transaction, groups)
        deletion.read_ahead()
        deleted = deletion.execute()
        for entity, rows in going.items():
            if rows.twins and rows.twins.rows:
                deleted[entity] -= _insert_exactly(transaction, rows.twins)
            if deleted[entity] != rows.rows:
                raise Refused(
                    f"The undo would delete {counted(deleted[entity], 'row')} of {entity.name},"
                    f" where the run wrote {rows.rows:,}. It was rolled back."
                )
            transaction.counts[self._tallies[entity]].update(cleaned=1, deleted=rows.rows)
        if staged.cleared:
            restored = _insert_exactly(transaction, staged.cleared)
            tally = self._tallies[staged.cleared.entity]
            transaction.counts[tally].update(cleaned=1, written=restored)


def _insert_exactly(transaction: Transaction, rows: StagingTable) -> int:
    """Insert all the staged rows with their exact values, or raise. Return how many they are."""
    with errors_about(rows.entity):
        try:
            inserted = insert_rows(transaction, [rows], Expect.VALUES)
            verify_values(transaction, rows)
        except RowsRejected as error:
            cause = error.rejections[0].cause.rstrip(".")
            raise Refused(f"{error.first_row} cannot be put back: {cause}.") from None
    return inserted
