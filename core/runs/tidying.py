"""Besom's own housekeeping: what ended runs have left behind, archives that have expired, and old history."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..model.base import NONE
from ..model.errors import BesomError
from ..model.units import now
from ..store.archives import Archives
from ..store.runs import Runs
from ..targets.connections import Connections
from ..tasks.base import Log
from .broker import resend
from .notifying import deliver
from .workspace_directory import WorkspaceDirectory


def tidy(folder: WorkspaceDirectory, notify: bool = True) -> None:
    if notify:
        deliver(folder)
    with suppress(BesomError):  # Whoever starts a run is told that the broker is down.
        resend(folder)
    erase_expired(folder)
    with folder.store.reading() as connection:
        unsettled, keep = (
            Archives(connection).unsettled(),
            folder.definitions(connection).settings().keep_history,
        )
    for run_id in unsettled:
        with suppress(BesomError):  # The task's next run tries again, and says why if it cannot.
            settle(folder, run_id)
    while keep != NONE:
        with folder.store.writing() as connection:
            if not Runs(connection).remove_some(keep.before(now())):
                break


def erase_expired(folder: WorkspaceDirectory) -> None:
    with folder.store.reading() as connection:
        expired = Archives(connection).expired(now())
    for kept in expired:
        erase(folder, kept.run_id)


def erase(folder: WorkspaceDirectory, run_id: int) -> bool:
    """The run's archive, unless that run or an undo of it is under way."""
    with folder.store.writing() as connection:
        if any(run_id in (run.id, run.about.undoes) for run in Runs(connection).active_records()):
            return False
        Archives(connection).keep_until(run_id, now())  # From here on, no undo starts.
        kept = Archives(connection).get(run_id)
    if kept:
        folder.archive(kept.name).erase()
        with folder.store.writing() as connection:
            Archives(connection).remove(run_id)
    return True


def settle(folder: WorkspaceDirectory, run_id: int, live: Log | None = None) -> None:
    """Settle the run's unmarked batches against their target, and drop its temporary indexes."""
    with _alone(folder, run_id):
        with folder.store.reading() as connection:
            owed, kept = Archives(connection).owed(run_id), Archives(connection).get(run_id)
            if owed is None:
                return
            record, run = Runs(connection).record(run_id), Runs(connection).get(run_id)
            targets = folder.definitions(connection).targets(record.request.targets)
        archive = kept and folder.archive(kept.name)
        pending = (
            [batch for batch in archive.batches() if batch.state == "pending"] if archive else []
        )
        if pending or owed:
            from ..tasks.undo.reconcile import drop_index, settle_batch

            log = live or Log(list(run.entities), batch=record.batch)
            with Connections(targets, folder.owns) as connections:
                # The one that is counted already comes first, since counting another forgets which that was.
                for batch in (
                    sorted(pending, key=lambda batch: batch.number != log.batch) if archive else ()
                ):
                    state = settle_batch(
                        connections, folder.archive(batch.path.parent.name), batch, log
                    )
                    with folder.store.writing() as connection:
                        Runs(connection).settled(
                            run_id, log.tallies, log.batch, _SETTLED[state] if not live else None
                        )
                    batch.marked(state) if state else batch.discard()
                for index in owed:
                    drop_index(connections, index)
        empty = archive is not None and not archive.batches()
        if archive and empty:
            archive.erase()
        with folder.store.writing() as connection:
            Archives(connection).leave(run_id, None)
            if empty:
                Archives(connection).remove(run_id)


_SETTLED = {
    "done": "The batch that was in doubt had been committed, and is in the counts and the archive.",
    "open": "The target does not tell whether the batch in doubt was committed. It is in the archive, but not counted.",
    None: "The batch that was in doubt had been rolled back.",
}


@contextmanager
def _alone(folder: WorkspaceDirectory, run_id: int) -> Iterator[None]:
    path = folder.locks / f"settling-{run_id}"
    lock = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
        path.unlink(
            missing_ok=True
        )  # Only once all is settled, so whoever still waits for it finds nothing to do.
    finally:
        os.close(lock)
