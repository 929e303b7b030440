"""This module stands between a task and the store, which a task cannot reach by itself.

Before a run, it builds the `TaskState` that tells the task about its past. After the run, it stores
what the guard has to remember.
"""

import uuid
from dataclasses import replace

from ..archive.key_files import KeyFileStore
from ..archive.undo import Archive
from ..guard.stage import GuardReport, GuardState
from ..model.definitions.process import Runnable
from ..model.results.guard import GuardHistory
from ..model.results.run import Status
from ..model.undo import UndoChoices
from ..model.units import now
from ..store.archives import Archives
from ..store.definitions import DefinitionStore
from ..store.notices import Notices
from ..store.records import RunRecord
from ..store.runs import Runs
from ..tasks.log import Log
from ..tasks.registry import kind_named
from ..tasks.state import TaskState, UndoRequest
from .evidence import production_targets, with_evidence
from .workspace_directory import WorkspaceDirectory


def state_for_plan(
    directory: WorkspaceDirectory, store: DefinitionStore, of_task: int | None, definition: str
) -> TaskState:
    """Return the state with which a task can be planned, but not executed.

    `of_task` is None for a task that has never been activated. `definition` is the fingerprint of
    the task and its targets.
    """

    def key_files(purpose: str, task_id: int | None) -> KeyFileStore:
        return KeyFileStore(directory.archives / f"{purpose}-{task_id}", directory.key)

    guard = GuardState(key_files("counted", of_task))
    if of_task is not None:
        open_notice = Notices(store.connection).open_record(of_task)
        guard = replace(
            guard,
            history=store.guard_history(of_task).for_definition(definition),
            open_notice_file=open_notice.counted if open_notice else None,
        )
    other_tasks = [task_id for task_id in store.active_task_ids() if task_id != of_task]
    return TaskState(
        archives=directory.archives,
        guard=guard,
        transmitted=key_files("transmitted", of_task),
        transmitted_by_others=[key_files("transmitted", task_id) for task_id in other_tasks],
    )


def state_for_run(
    directory: WorkspaceDirectory, record: RunRecord, task: Runnable, definition: str
) -> TaskState:
    """Return the state with which a task is executed. It also lets the task create an archive."""

    def new_archive() -> Archive:
        name = str(uuid.uuid4())
        expires_at = task.retention.after(now()) if task.retention else now()
        with directory.store.writing() as connection:
            Archives(connection).add(record.id, name, expires_at)
        return directory.archive(name)

    def register_temporary_index(index: dict[str, str]) -> None:
        with directory.store.writing() as connection:
            Archives(connection).add_temporary_index(record.id, index)

    if record.about.undoes:
        with directory.store.writing() as connection:
            Archives(connection).expect_leftovers(record.id)  # It may leave a commit in doubt.
    with directory.store.reading() as connection:
        store = directory.definitions(connection)
        undo_request = None
        if record.about.undoes:
            undo_request = load_undo_request(
                directory,
                store,
                record.about.undoes,
                record.request.into,
                record.request.choices or UndoChoices(),
            )
            undo_request = replace(undo_request, undo_id=record.id)
        state = state_for_plan(directory, store, record.of_task, definition)
        guard = replace(
            state.guard,
            releasing=record.request.is_release,
            promised_to_ask=record.request.promised_to_ask,
            confirmed=record.request.confirmed_entities,
        )
        return replace(
            state,
            guard=guard,
            undoing=undo_request,
            new_archive=new_archive,
            register_temporary_index=register_temporary_index,
        )


def load_undo_request(
    directory: WorkspaceDirectory,
    store: DefinitionStore,
    run_id: int,
    into: str | None,
    choices: UndoChoices,
) -> UndoRequest:
    """Return what an undo of the run needs: the run, its archive, and those of all later runs."""
    archives = Archives(store.connection)
    archive_record = archives.get(run_id)
    runs = Runs(store.connection)
    # Runs that were started together may take their turns in another order than their ids.
    together = runs.records(runs.record(run_id).parent_task_id)
    turns = {record.id: record.request.turn or 0 for record in together}
    later_archives = [archive for archive in archives.after(run_id) if archive.run_id not in turns]
    for other_id, turn in turns.items():
        archive = archives.get(other_id) if turn > turns[run_id] else None
        if archive:
            later_archives.append(archive)
    return UndoRequest(
        run=runs.get(run_id),
        archive=directory.archive(archive_record.name) if archive_record else None,
        into=into,
        later=[(later.run_id, directory.archive(later.name)) for later in later_archives],
        choices=choices,
    )


def save_task_state(
    store: DefinitionStore,
    record: RunRecord,
    task: Runnable,
    log: Log,
    status: Status,
    definition: str,
    *,
    unedited: bool,
) -> None:
    """Store what a run means for its task: the guard's history, the notice, the archive's expiry.

    Call it in the transaction that ends the run. `unedited` says that the task and its targets are
    still defined as they were for the run. If they are not, no notice stays open.
    """
    request = record.request
    history = store.guard_history(record.of_task)
    if task.retention:
        Archives(store.connection).keep_until(record.id, task.retention.after(now()))
    kept_archives = kind_named(task.kind).kept_archives
    if kept_archives:
        Archives(store.connection).expire_all_but_last(record.of_task, kept_archives, now())
    if record.about.undoes and log.reverses_cleanup:
        history = history.without_cleanup(record.about.undoes)
    counts = log.guard.counts
    if counts and not request.is_release:
        history = history.with_size(counts, now(), suspended=log.guard.notice is not None)
        if log.guard.notice:
            production = production_targets(task, log, store.targets(request.targets))
            log.guard.notice = log.guard.notice.replace(production=production)
        _update_notice(store, record, log.guard, history, definition, unedited=unedited)
    if counts and not request.promised_to_ask:
        history = history.with_consent(request.confirmed_entities)
    if counts and log.complete and status == Status.SUCCESS:
        history = history.with_consent(tally.entity for tally in log.tallies if tally.deleted)
        history = history.with_cleanup(counts, record.id, definition, record.snapshot_id, now())
        if request.release is not None:
            history = history.after_release()
            Notices(store.connection).close_as_released(request.release)
    store.put_guard_history(record.of_task, history)


def _update_notice(
    store: DefinitionStore,
    record: RunRecord,
    report: GuardReport,
    history: GuardHistory,
    definition: str,
    *,
    unedited: bool,
) -> None:
    """Store the notice of a run that the guard suspended, or close the task's open notice."""
    notices = Notices(store.connection)
    if report.notice is None:
        notices.close(record.of_task, "resolved")
        return
    if report.key_file:
        notice = with_evidence(store, record.of_task, report.notice, history, definition)
        notice_id = notices.put(
            record.of_task,
            notice,
            store.key,
            report.key_digest,
            counted=report.key_file,
            run_id=record.id,
        )
        Runs(store.connection).attach_notice(record.id, notice_id)
    if not unedited:
        notices.close(record.of_task, "withdrawn")
