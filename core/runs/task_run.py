"""This module carries out one run: it plans the task, executes it, and ends the run."""

from contextlib import suppress

import sqlalchemy as sa

from ..model.definitions.process import Runnable
from ..model.errors import BesomError, Refused, Stopped
from ..model.results.run import Status
from ..store.archives import Archives
from ..store.definitions import DefinitionStore
from ..store.records import RunRecord
from ..tasks.base import Context, WorkerInput
from ..tasks.log import Log
from ..tasks.observer import RunObserver
from ..tasks.registry import work_for
from .planner import fingerprint, logging_failures
from .run_group import RunGroup
from .task_state import save_task_state
from .tidying import clear_up_after, erase_expired
from .watchdog import Watchdog
from .workspace_directory import WorkspaceDirectory


def run_task(
    group: RunGroup,
    record: RunRecord,
    watchdog: Watchdog,
    worker_input: WorkerInput,
    observer: RunObserver,
) -> None:
    """Carry out a run that this worker has claimed, and store how it ended."""
    task = group.load_task(record)
    log = Log(warnings=list(record.request.warnings))
    connections = group.new_connections(watchdog.new_cancellation())
    journal = group.new_journal(record, log)
    watchdog.journal = journal
    stopped = False
    try:
        with connections, logging_failures(log):
            _clear_up_after_earlier_runs(group.directory, record)
            state = group.load_state(record, task)
            observers = [observer, journal]
            context = Context(connections, state, log, worker_input, observers=observers)
            work = work_for(task, context)
            work.prepare()
            group.check_approval(record.request, task, log)
            if not log.errors:
                observer.after_checks()
                work.execute()
    except Stopped:
        stopped = True
    watchdog.journal = None
    journal.flush()

    try:
        clear_up_after(group.directory, record.id, log)
    except BesomError as error:
        log.warn(f"Clearing up after the run failed, and is tried again later: {error}")

    status = _final_status(log, stopped=stopped)
    definition = group.fingerprint(task)

    def conclude(connection: sa.Connection) -> None:
        store = group.directory.definitions(connection)
        unedited = _is_unedited(store, record, task, definition)
        save_task_state(store, record, task, log, status, definition, unedited=unedited)

    journal.finish(status, conclude)
    with suppress(BesomError):  # The next tidying tries again.
        erase_expired(group.directory)  # This run's archive may have displaced an older one.


def _clear_up_after_earlier_runs(directory: WorkspaceDirectory, record: RunRecord) -> None:
    """Reconcile the batches that earlier runs of the task left in doubt, or refuse to go on.

    Once this run has deleted the same rows, nobody could tell whether an earlier run had done so.
    """
    with directory.store.reading() as connection:
        run_ids = Archives(connection).runs_to_clear_up(record.of_task)
    for run_id in run_ids:
        into = record.request.into if run_id == record.about.undoes else None
        try:
            clear_up_after(directory, run_id, into=into)
        except BesomError as error:
            raise Refused(
                f"Run {run_id} has to be cleared up after first, which failed: {error}"
            ) from error


def _final_status(log: Log, *, stopped: bool) -> Status:
    if log.errors:
        return Status.ERROR
    if log.guard.suspended:
        return Status.SUSPENDED
    if stopped:
        return Status.STOPPED
    return Status.SUCCESS


def _is_unedited(
    store: DefinitionStore, record: RunRecord, task: Runnable, definition: str
) -> bool:
    """Return whether the task and its targets are still defined as they were for this run."""
    if store.task_record(record.of_task).snapshot_id != record.snapshot_id:
        return False
    return definition == fingerprint(task, store.targets(record.request.targets))
