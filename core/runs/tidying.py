"""Tidying is Besom's own housekeeping.

It clears up what ended runs have left behind, erases archives that have expired, and removes old
history.
"""

import fcntl
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from ..archive.undo import Archive, Batch
from ..model.base import NONE
from ..model.definitions.target import Target
from ..model.errors import BesomError, Refused
from ..model.units import now
from ..store.archives import Archives
from ..store.records import RunRecord
from ..store.runs import Runs
from ..targets.connections import Connections
from ..tasks.log import Log
from .broker import resend
from .notifying import deliver
from .workspace_directory import WorkspaceDirectory

_RECONCILED_WARNINGS = {
    "done": "The batch that was in doubt had been committed, and is in the counts and the archive.",
    "open": (
        "The target does not tell whether the batch in doubt was committed."
        " It is in the archive, but not counted."
    ),
    None: "The batch that was in doubt had been rolled back.",
}
_UNDO_COMMITTED = "The batch that was in doubt had been put back, and is in the counts."


def tidy(directory: WorkspaceDirectory, notify: bool = True) -> None:
    """Do all the housekeeping once. With `notify`, also send the notifications that wait."""
    if notify:
        deliver(directory)
    with suppress(BesomError):  # Whoever starts a run is told that the broker is down.
        resend(directory)
    erase_expired(directory)
    with directory.store.reading() as connection:
        run_ids = Archives(connection).runs_to_clear_up()
        keep_history = directory.definitions(connection).settings().keep_history
    for run_id in run_ids:
        with suppress(BesomError):  # The task's next run tries again, and says why if it cannot.
            clear_up_after(directory, run_id)
    if keep_history == NONE:
        return
    # Each portion has a transaction of its own, so that other writers get their turn.
    while True:
        with directory.store.writing() as connection:
            if not Runs(connection).remove_old(keep_history.before(now())):
                return


def erase_expired(directory: WorkspaceDirectory) -> None:
    """Erase the undo archives whose time is up."""
    with directory.store.reading() as connection:
        expired = Archives(connection).expired(now())
    for archive_record in expired:
        erase_archive(directory, archive_record.run_id)


def erase_archive(directory: WorkspaceDirectory, run_id: int) -> bool:
    """Erase a run's undo archive. Return False if the run, or an undo of it, is still under way."""
    with directory.store.writing() as connection:
        active = Runs(connection).active_records()
        if any(run_id in (record.id, record.about.undoes) for record in active):
            return False
        Archives(connection).keep_until(run_id, now())  # From here on, no undo starts.
        archive_record = Archives(connection).get(run_id)
    if archive_record:
        directory.archive(archive_record.name).erase()
        with directory.store.writing() as connection:
            Archives(connection).remove(run_id)
    return True


def clear_up_after(
    directory: WorkspaceDirectory, run_id: int, live_log: Log | None = None, into: str | None = None
) -> None:
    """Reconcile a run's pending batches, drop its temporary indexes, and erase an empty archive.

    A batch is pending if it was archived, but nobody recorded whether it was committed. A worker
    that clears up after its own run passes that run's log, which then gets the counts. `into` is
    the target that a person has named for an undo of the run.
    """
    with _clear_up_lock(directory, run_id):
        with directory.store.reading() as connection:
            indexes = Archives(connection).temporary_indexes(run_id)
            if indexes is None:
                return
            archive_record = Archives(connection).get(run_id)
            record = Runs(connection).record(run_id)
            tallies = Runs(connection).get(run_id).entities
            targets = directory.definitions(connection).targets(record.request.targets)
        archive = directory.archive(archive_record.name) if archive_record else None
        batches = archive.batches() if archive else []
        pending = [batch for batch in batches if batch.state == "pending"]

        if record.about.undoes:
            log = live_log or Log(list(tallies), batch=record.batch)
            _reconcile_undo(directory, record, targets, log, warn=live_log is None)
        if pending or indexes:
            from ..tasks.undo.reconcile import drop_temporary_index

            log = live_log or Log(list(tallies), batch=record.batch)
            with directory.connections_to(targets) as connections:
                if archive:
                    warn = live_log is None
                    _reconcile(
                        directory, run_id, connections, archive, pending, log, into, warn=warn
                    )
                for index in indexes:
                    drop_temporary_index(connections, index)
        _mark_cleared_up(directory, run_id, archive)


def _reconcile(
    directory: WorkspaceDirectory,
    run_id: int,
    connections: Connections,
    archive: Archive,
    pending: Sequence[Batch],
    log: Log,
    into: str | None,
    *,
    warn: bool,
) -> None:
    """Find out whether each pending batch was committed, and correct the run's counts.

    With `warn`, the answer is also added to the run's stored log.
    """
    from ..tasks.undo.origin import OtherDatabase
    from ..tasks.undo.reconcile import reconcile_batch

    # The batch that is already counted comes first, because counting another batch overwrites the
    # record of which one that was.
    for batch in sorted(pending, key=lambda batch: batch.number != log.batch):
        try:
            state = reconcile_batch(connections, archive, batch, log, into)
        except OtherDatabase as error:
            raise Refused(
                f"{error} Only that database can tell whether a batch was committed. Name its"
                f" target with 'besom undo {run_id} --target TARGET', or give up the archive with"
                f" 'besom forget {run_id}'."
            ) from None
        with directory.store.writing() as connection:
            runs = Runs(connection)
            runs.save_reconciled(run_id, log.tallies, log.batch)
            if warn:
                runs.add_warning(run_id, _RECONCILED_WARNINGS[state])
        if state is None:
            batch.discard()
        else:
            batch.mark(state)


def _reconcile_undo(
    directory: WorkspaceDirectory,
    undo: RunRecord,
    targets: Mapping[str, Target],
    log: Log,
    *,
    warn: bool,
) -> None:
    """Settle the commit that an undo left in doubt, if any, and correct the undo's counts."""
    from ..archive.record import OpenCommit
    from ..tasks.undo.doubt import reconcile_undo

    assert undo.about.undoes is not None
    with directory.store.reading() as connection:
        archive_record = Archives(connection).get(undo.about.undoes)
    if archive_record is None:
        return
    archive = directory.archive(archive_record.name)
    left = OpenCommit.of_run(archive, undo.id)
    if left is None:
        return
    with directory.connections_to(targets) as connections:
        committed = reconcile_undo(connections, archive, left, log)
    if committed is None:
        return
    with directory.store.writing() as connection:
        runs = Runs(connection)
        runs.save_reconciled(undo.id, log.tallies, log.batch)
        if warn:
            runs.add_warning(undo.id, _UNDO_COMMITTED if committed else _RECONCILED_WARNINGS[None])
    left.close(committed=committed)


def _mark_cleared_up(directory: WorkspaceDirectory, run_id: int, archive: Archive | None) -> None:
    """Record that the run has left nothing behind, and erase its archive if that has no batch."""
    is_empty = archive is not None and not archive.batches()
    if archive and is_empty:
        archive.erase()
    with directory.store.writing() as connection:
        Archives(connection).mark_cleared_up(run_id)
        if is_empty:
            Archives(connection).remove(run_id)


@contextmanager
def _clear_up_lock(directory: WorkspaceDirectory, run_id: int) -> Iterator[None]:
    """Let only one process at a time clear up after a run."""
    path = directory.locks / f"settling-{run_id}"
    lock = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
        # The file is removed only after a success, so whoever still waits for the lock on it
        # finds nothing left to do.
        path.unlink(missing_ok=True)
    finally:
        os.close(lock)
