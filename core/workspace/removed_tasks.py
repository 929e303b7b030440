"""This module finds the tasks that have been removed, and brings one back from its snapshots.

A removed task keeps its id, so it has its whole memory again as soon as it is activated.
"""

from dataclasses import dataclass

from ..model.base import validate
from ..model.definitions.process import EXPORTS, IMPORTS, ONE_OFF, Process, Task
from ..model.errors import Refused
from ..runs.workspace_directory import WorkspaceDirectory
from ..store.definitions import DefinitionStore, StoredProcess
from ..store.records import TaskRecord
from ..store.sealed_urls import target_of_body
from .drafts import put_draft
from .target_checks import prepare_target

_FALLBACK_STEP = "restored"


@dataclass(frozen=True)
class BroughtBack:
    """A task that is a draft again, and waits to be activated."""

    process: str
    task: str
    notes: list[str]
    """These sentences say what else has come back, and what is not as it was."""


def removed_tasks(store: DefinitionStore) -> dict[str, TaskRecord]:
    """Return the removed tasks by PROCESS/TASK, sorted."""
    by_job = {
        f"{record.process}/{record.name}": record
        for record in store.task_records()
        if record.snapshot_id is None and record.process not in (ONE_OFF, EXPORTS, IMPORTS)
    }
    return dict(sorted(by_job.items()))


def bring_back(
    directory: WorkspaceDirectory, store: DefinitionStore, record: TaskRecord, task: Task
) -> BroughtBack:
    """Put a snapshot of a removed task into its process's draft.

    Its process and its targets come back too, if they are gone.
    """
    stored = store.processes(record.process).get(record.process)
    if stored and task.name in stored.current.tasks:
        raise Refused(
            f"{stored.name} has a draft with a task named '{task.name}'."
            " Activate or discard it first."
        )
    former = _last_version_with(store, record)
    without_tasks = former.replace(steps=()) if former else Process(name=record.process)
    draft = stored.current if stored else without_tasks

    notes = []
    if any(name not in draft.outputs for name in task.reads_from) and former:
        task = task.standalone(former.outputs).replace(after=task.after)
        notes.append("It now names the entities that it read from other tasks.")
    for name in task.after:
        if name not in draft.tasks:
            notes.append(f"It no longer waits for '{name}', which is gone.")
    task = task.replace(after=tuple(name for name in task.after if name in draft.tasks))
    for name in sorted(set(task.targets) - store.targets().keys()):
        notes.append(_bring_back_target(directory, store, name))

    step = former.step_of(task.name) if former else _FALLBACK_STEP
    draft = draft.with_step(step, like=former).with_task(task, step)
    stored_or_new = stored or StoredProcess(record.process)
    put_draft(store, stored_or_new, draft, stored_or_new.renames)
    if stored is None and draft.schedule:
        # The process may have been removed in order to stop it, and its other tasks are missing.
        store.put_paused(draft.name, None, paused=True)
        notes.append(f"The schedule of {draft.name} is back, and is paused until you resume it.")
    return BroughtBack(record.process, task.name, notes)


def _last_version_with(store: DefinitionStore, record: TaskRecord) -> Process | None:
    """Return the last version of the process that held the task under its present name."""
    for snapshot in reversed(store.snapshots("process", record.process)):
        process = validate(Process, snapshot.body)
        if record.name in process.tasks:
            return process
    return None


def _bring_back_target(directory: WorkspaceDirectory, store: DefinitionStore, name: str) -> str:
    """Save the last snapshot of a removed target again, and return a note that says so."""
    snapshots = store.snapshots("target", name)
    if not snapshots:
        raise Refused(f"The task needs the target '{name}'. Add it first.")
    target = prepare_target(directory, target_of_body(snapshots[-1].body, store.key), None)
    store.put_target(target)
    if target.password_env or target.address.driver.port is None:
        return f"The target {name} is back."
    return f"The target {name} is back. If it had a stored password, enter that again."
