"""Between a task and the store: what it is told of its past, and what is kept of its run for the guard."""

import uuid
from dataclasses import replace

from ..archive.key_files import KeyFileStore
from ..archive.undo import Archive
from ..model.definitions.file import difference
from ..model.definitions.process import Runnable
from ..model.results.guard import GuardHistory
from ..model.results.notice import Edit, Notice
from ..model.results.run import Status
from ..model.units import now
from ..store.archives import Archives
from ..store.definitions import DefinitionStore
from ..store.notices import Notices
from ..store.records import RunRecord
from ..store.runs import Runs
from ..tasks.base import Log
from ..tasks.state import TaskState, UndoRequest
from .workspace_directory import WorkspaceDirectory


def records_to_plan(
    folder: WorkspaceDirectory, store: DefinitionStore, of_task: int | None, definition: str
) -> TaskState:
    def shelf(name: str, task: int | None = of_task) -> KeyFileStore:
        return KeyFileStore(folder.archives / f"{name}-{task}", folder.key)

    others = [shelf("transmitted", task) for task in store.active_identities() if task != of_task]
    records = TaskState(folder.archives, shelf("counted"), shelf("transmitted"), others)
    if of_task is None:
        return records
    notice = Notices(store.connection).open_record(of_task)
    return replace(
        records,
        past=store.past(of_task).under(definition),
        noticed=notice.counted if notice else None,
    )


def undoing(
    folder: WorkspaceDirectory, store: DefinitionStore, run_id: int, into: str | None
) -> UndoRequest:
    kept = Archives(store.connection).get(run_id)
    later = [
        (each.run_id, folder.archive(each.name))
        for each in Archives(store.connection).after(run_id)
    ]
    return UndoRequest(
        Runs(store.connection).get(run_id), folder.archive(kept.name) if kept else None, into, later
    )


def records_to_run(
    folder: WorkspaceDirectory, record: RunRecord, task: Runnable, definition: str
) -> TaskState:
    def new_archive() -> Archive:
        name = str(uuid.uuid4())
        with folder.store.writing() as connection:
            Archives(connection).add(
                record.id, name, task.retention.after(now()) if task.retention else now()
            )
        return folder.archive(name)

    def register_temporary_index(index: dict[str, str]) -> None:
        with folder.store.writing() as connection:
            Archives(connection).leave(
                record.id, [*(Archives(connection).owed(record.id) or []), index]
            )

    with folder.store.reading() as connection:
        store, undone = folder.definitions(connection), record.about.undoes
        return replace(
            records_to_plan(folder, store, record.of_task, definition),
            releasing=record.request.is_release,
            promised_to_ask=record.request.promised_to_ask,
            undoing=undoing(folder, store, undone, record.request.into) if undone else None,
            new_archive=new_archive,
            register_temporary_index=register_temporary_index,
        )


def conclude(
    store: DefinitionStore,
    record: RunRecord,
    task: Runnable,
    log: Log,
    status: Status,
    definition: str,
    current: bool,
) -> None:
    """In the transaction that ends the run. Unless the definitions are still `current`, no notice stays open."""
    notices, past, of_task = Notices(store.connection), store.past(record.of_task), record.of_task
    release = record.request.release
    if task.retention:
        Archives(store.connection).keep_until(record.id, task.retention.after(now()))
    if undone := record.about.undoes:
        past = past.having_undone(undone)
    if log.census and not release:
        past = past.having_seen(log.census, now(), suspended=log.notice is not None)
        if log.notice and log.counted:
            notice, (counted, digest) = (
                with_evidence(store, of_task, log.notice, past, definition),
                log.counted,
            )
            notice_id = notices.put(
                of_task, notice, store.key, digest, counted=counted, run_id=record.id
            )
            Runs(store.connection).attach_notice(record.id, notice_id)
        if not log.notice or not current:
            notices.close(of_task, "withdrawn" if log.notice else "resolved")
    if log.census and log.complete and status == Status.SUCCESS:
        past = past.having_completed(log.census, record.id, definition, record.snapshot_id, now())
        if release:
            notices.released(release)
    store.put_past(of_task, past)


def with_evidence(
    store: DefinitionStore, of_task: int | None, notice: Notice, past: GuardHistory, definition: str
) -> Notice:
    edit = (
        _last_edit(store, of_task, notice, past)
        if of_task and past.definition != definition
        else None
    )
    changed = bool(edit and past.definition)
    return notice.replace(
        first_cleanup=not past.has_cleaned, definition_changed=changed, edit=edit, sizes=past.sizes
    )


def _last_edit(
    store: DefinitionStore, of_task: int, notice: Notice, past: GuardHistory
) -> Edit | None:
    """Against what its last complete run went by; with no such run, against the snapshot before."""
    edits: list[Edit] = []
    for kind, subject in [("task", str(of_task)), *(("target", name) for name in notice.targets)]:
        snapshots = store.snapshots(kind, subject)
        if kind == "task":
            then = [each for each in snapshots if each.id == past.snapshot]
        else:
            then = [
                each
                for each in snapshots
                if past.completed_at and each.activated_at <= past.completed_at
            ]
        if not (then := then or snapshots[:-1]):
            continue
        before, last = then[-1].body, snapshots[-1]
        what = f"Target '{subject}'" if kind == "target" else "The task"
        what = (
            "The filter"
            if any(before.get(key) != last.body.get(key) for key in ("where", "older_than"))
            else what
        )
        if diff := difference(before, last.body):
            edits.append(
                Edit(what=what, by=last.activated_by, at=last.activated_at, diff=tuple(diff))
            )
    return max(edits, key=lambda edit: (edit.what == "The filter", edit.at), default=None)
