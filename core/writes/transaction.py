"""Transactions on a target, from BEGIN to the entry in the run's log.

The steps come in an order that survives a kill at any instant:

1. The changes are made and audited, and the old rows are synced to a pending batch file.
2. The run's log records that a commit is about to be sent.
3. The database commits.
4. The run's log takes the counts.
5. The batch file is marked as done.

A batch file that is still pending after a kill is compared with the target by
`tasks/undo/reconcile.py`, which finds out whether step 3 happened.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, count
from typing import Any, Protocol, TypeAlias

from ..archive.manifest import Manifest, TargetManifest
from ..archive.rowfile import Writer, writing
from ..archive.undo import Archive, Batch
from ..model.errors import Contention, Rejected
from ..model.results.run import SideEffect
from ..model.schema import Entity
from ..targets.base.database import Database
from ..targets.base.sql import TRUE, Sql
from .audit import Audit
from .schema_watch import SchemaWatch

Counts: TypeAlias = Mapping[int, Mapping[str, int]]
"""For each tally of a run's log, by its number: the amounts to add to its fields."""


class RunRecorder(Protocol):
    """What the write layer needs from the run that it writes for."""

    def new_archive(self) -> Archive:
        """Create the run's undo archive."""
        ...

    def before_commit(self, description: str) -> None:
        """Record that a change is about to be committed. Raise if the run may not go on."""
        ...

    def after_commit(
        self, counts: Counts, batch: int | None = None, side_effects: Sequence[SideEffect] = ()
    ) -> None:
        """Record the counts of a committed change, its batch file and its side effects."""
        ...

    def warn(self, text: str) -> None:
        """Add a warning to the run's log."""
        ...

    def check_not_stopped(self) -> None:
        """Raise `Stopped` if somebody has asked the run to stop."""
        ...


class Transaction:
    """One open transaction. The operations of the write layer take it as their first argument."""

    def __init__(
        self,
        database: Database,
        recorder: RunRecorder,
        description: str,
        audit: Audit,
        manifest: TargetManifest | None,
        open_batch_file: Callable[[], Writer],
    ) -> None:
        self.database = database
        self.audit = audit
        """Each operation tells the audit what it meant to change."""
        self.manifest = manifest
        """What the undo archive holds of this target, or None if the run keeps no undo."""
        self.counts: dict[int, Counter[str]] = defaultdict(Counter)
        """What the task adds to its tallies. The log takes these counts only after the commit."""
        self.written_tables: dict[Entity, None] = {}
        """The tables that were written to, in order. Their definitions are checked last."""
        self.exclusive: Collection[Entity] = ()
        """The tables that nobody else can write to meanwhile."""
        self.unarchived: Collection[Entity] = ()
        """The tables whose rows are deleted without an archive, although the run keeps one."""
        self.archived_rows = 0
        self.restored_batch: int | None = None
        """For an undo, the batch that it puts back. The log takes that number with the counts."""
        self.last_step: Callable[[], object] | None = None
        """A function to call once nothing but the commit itself is left to fail."""
        self._recorder = recorder
        self._description = description
        self._open_batch_file = open_batch_file

    def execute(self, statements: Iterable[Sql], entities: Collection[Entity]) -> int:
        """Run statements that write to these tables. Return the rows that they report, in all."""
        reported = [self.database.changes.execute(statement, entities) for statement in statements]
        # A statement that only changes a setting reports -1 rows.
        return sum(max(0, rows) for rows in reported)

    def manifest_for(self, entity: Entity) -> TargetManifest | None:
        """Return the manifest, if the rows that are deleted from this table have to be archived."""
        return None if entity in self.unarchived else self.manifest

    def archive(self, heading: dict[str, Any], content: Iterable[bytes]) -> int:
        """Write rows to this transaction's batch file. Return how many they were."""
        chunks = iter(content)
        first_chunk = next(chunks, None)
        if first_chunk is None:  # A cleaner may meet hundreds of empty tables. They need no file.
            return 0
        try:
            rows = self._open_batch_file().write_part(heading, chain([first_chunk], chunks))
        finally:
            # If the disk is full, the unfinished read would keep the connection from rolling back.
            if isinstance(chunks, Generator):
                chunks.close()
        self.archived_rows += rows
        return rows

    def archive_note(self, heading: dict[str, Any], rows: int) -> None:
        """Write a heading to the batch file that stands for so many rows, without holding them."""
        self._open_batch_file().write_part(heading)
        self.archived_rows += rows

    def expect_implicit_commit(self) -> None:
        """Record that the next statement may not roll back, as with TRUNCATE or MyISAM on MySQL."""
        self._recorder.before_commit(self._description)

    def warn(self, text: str) -> None:
        """Add a warning to the run's log."""
        self._recorder.warn(text)

    def check_not_stopped(self) -> None:
        """Raise `Stopped` if somebody has asked the run to stop."""
        self._recorder.check_not_stopped()


class TargetWriter:
    """Opens the transactions of one run. All the run's connections and threads share it."""

    def __init__(self, recorder: RunRecorder) -> None:
        self.schema = SchemaWatch()
        self.spared: dict[str, Collection[Entity]] = {}
        """By target: the tables that the task must leave alone, beside the protected ones."""
        self.unarchived: dict[str, Collection[Entity]] = {}
        """By target: the tables that get no undo archive, although the run keeps one."""
        self._recorder = recorder
        self._manifest: Manifest | None = None
        self._archive: Archive | None = None
        self._batch_numbers = count(1)
        # The log can hold only one commit in doubt, so workers commit one at a time.
        self._commit_lock = threading.Lock()

    def keep_undo(self, manifest: Manifest) -> None:
        """From now on, archive whatever is deleted or overwritten, as the manifest describes."""
        self._manifest = manifest

    @contextmanager
    def transaction(
        self,
        database: Database,
        description: str,
        exclusive: Sequence[Entity] = (),
        within: Sql = TRUE,
    ) -> Iterator[Transaction]:
        """Open a transaction, and commit it when the block ends without an error.

        `description` names the change in the log if the worker dies during the commit. Nobody else
        can write to the `exclusive` tables meanwhile. `within` is a condition that the deleted
        rows of the first table met; after a crash it tells them from identical rows elsewhere.
        """
        target = database.target.name
        manifest = self._manifest.targets.get(target) if self._manifest else None
        batch_file = _BatchFile(self.next_batch, {"target": target, "within": within})
        audit = Audit(database, self.spared.get(target, ()))
        transaction = Transaction(
            database, self._recorder, description, audit, manifest, batch_file.open
        )
        transaction.exclusive = exclusive
        transaction.unarchived = self.unarchived.get(target, ())
        commit_sent = False
        with ExitStack() as until_recorded:
            try:
                with database.transaction(exclusive):
                    database.changes.begin()
                    with batch_file.writing(transaction.counts):
                        yield transaction
                        self.schema.confirm(database, transaction.written_tables)
                        side_effects = audit.check()
                    until_recorded.enter_context(self._commit_lock)
                    self._recorder.before_commit(description)
                    if transaction.last_step:
                        transaction.last_step()
                    commit_sent = True
            except BaseException as error:
                # After any other error in the commit, nobody knows yet whether the rows are gone.
                if not commit_sent or isinstance(error, Contention | Rejected):
                    batch_file.discard()
                raise
            batch = transaction.restored_batch or batch_file.number
            self._recorder.after_commit(transaction.counts, batch, side_effects)
            if transaction.archived_rows:
                batch_file.mark_done()
            else:
                batch_file.discard()

    def archives_files_of(self, target: str) -> bool:
        """Tell whether the old content of this target's files has to be archived."""
        return self._manifest is not None and target in self._manifest.files

    def next_batch(self) -> tuple[Archive, Batch]:
        """Return the undo archive, which is created at first use, and a new batch in it."""
        assert self._manifest is not None
        with self._commit_lock:
            if self._archive is None:
                archive = self._recorder.new_archive()
                archive.write_manifest(self._manifest.model_dump(mode="json"))
                self._archive = archive
            return self._archive, self._archive.pending_batch(next(self._batch_numbers))


class _BatchFile:
    """The file of one transaction in the undo archive. It is created when the first rows come."""

    def __init__(
        self, next_batch: Callable[[], tuple[Archive, Batch]], heading: dict[str, str]
    ) -> None:
        self._next_batch = next_batch
        self._heading = heading
        self._open_file = ExitStack()
        self._batch: Batch | None = None
        self._writer: Writer | None = None

    @property
    def number(self) -> int | None:
        return self._batch.number if self._batch else None

    def open(self) -> Writer:
        if self._writer is None:
            archive, self._batch = self._next_batch()
            self._writer = self._open_file.enter_context(writing(self._batch.path, archive.key))
            self._writer.write_part(self._heading)
        return self._writer

    @contextmanager
    def writing(self, counts: Counts) -> Iterator[None]:
        """When the block ends well, end the file with the counts and sync it to disk."""
        with self._open_file:
            yield
            if self._writer:
                self._writer.end({"counts": counts})

    def mark_done(self) -> None:
        if self._batch:
            self._batch.mark("done")

    def discard(self) -> None:
        if self._batch:
            self._batch.discard()
