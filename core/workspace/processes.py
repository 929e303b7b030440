"""This service edits the drafts of processes, steps and tasks, and activates them.

A process has at most one draft. Activating one task copies that task to the snapshot, and leaves
the draft's other edits waiting. A removal, or a move to another process, is confirmed on its own,
so it changes the draft and the snapshot at once.
"""

from collections.abc import Callable
from typing import Any

from ..model.base import validate
from ..model.definitions.file import difference
from ..model.definitions.process import Process, Task
from ..model.definitions.revisions import EditBasis, merge_edits
from ..model.errors import Refused
from ..model.names import unused_name
from ..model.results.overview import Overview
from ..runs.recovery import recover
from ..store.definitions import DefinitionStore, StoredProcess
from .drafts import (
    activate_process,
    activate_task,
    edit_snapshot_and_draft,
    put_draft,
    put_task,
    renames_without,
    require_unused_name,
    validate_process,
)
from .overview import OverviewReader
from .service import ANY, EDIT, READ, Service, find_process, needs


class ProcessService(Service):
    """In these methods, `name` is the name of a process.

    A `basis` is the definition as an editor opened it. With one, a save notices what someone else
    has changed meanwhile, and keeps both edits once the person has seen the other.
    """

    @needs(*ANY)
    def overview(self) -> Overview:
        """Return the state of every process and task, as far as the caller may see it."""
        recover(self._directory)
        with self._reading() as store:
            return OverviewReader(store, may_read_runs=READ in self._permissions(store)).read()

    # Changes to the draft, and its activation

    @needs(EDIT)
    def create(self, process: Process) -> None:
        """Add a process, as a draft."""
        with self._changing_definitions() as store:
            require_unused_name(store, process.name)
            put_draft(store, StoredProcess(process.name), process, {})

    @needs(EDIT)
    def edit(self, name: str, change: Callable[[Process], Process]) -> None:
        """Change the draft in a way that renames no task."""
        with self._changing_definitions() as store:
            stored = find_process(store, name)
            put_draft(store, stored, change(stored.current), stored.renames)

    @needs(EDIT)
    def save_details(
        self, name: str, fields: dict[str, Any], basis: EditBasis | None = None
    ) -> None:
        """Replace all fields of the draft apart from its steps."""
        with self._changing_definitions() as store:
            stored = find_process(store, name)
            stored_fields = stored.current.to_dict()
            steps = stored_fields.pop("steps", [])
            fields = validate(Process, fields).to_dict()
            fields = merge_edits(
                fields, stored_fields, basis, self._last_editor(store, stored.name)
            )
            put_draft(store, stored, validate(Process, fields | {"steps": steps}), stored.renames)

    @needs(EDIT)
    def save_task(
        self,
        process: str,
        task: Task,
        step: str,
        replacing: str | None = None,
        basis: EditBasis | None = None,
    ) -> str:
        """Put a task into the draft, and return its name. A missing process or step is added."""
        with self._changing_definitions() as store:
            if basis:
                stored = store.processes(process).get(process)
                editor = self._last_editor(store, f"{process}/{replacing or ''}")
                if stored and replacing in stored.current.tasks:
                    stored_fields = _task_with_step(stored.current, replacing)
                else:  # Someone has removed or renamed the task, so it is saved as a new one.
                    stored_fields = None
                    replacing = None
                fields = merge_edits({"step": step} | task.to_dict(), stored_fields, basis, editor)
                step = fields.pop("step")
                task = validate(Task, fields)
            put_task(store, process, task, step, replacing)
            return task.name

    @needs(EDIT)
    def duplicate(self, name: str, step: str | None = None, task: str | None = None) -> str:
        """Copy a task, a step or the whole process, as a draft. Return the name of the copy."""
        with self._changing_definitions() as store:
            stored = find_process(store, name)
            draft = stored.current
            if step is None and task is None:
                copy_name = unused_name(name, store.process_names())
                put_draft(store, StoredProcess(copy_name), draft.replace(name=copy_name), {})
                return copy_name
            if task:
                copy_name = unused_name(task, draft.tasks)
                draft = _with_copy_of_task(draft, task, draft.step_of(task))
            else:
                copy_name = unused_name(str(step), [existing.name for existing in draft.steps])
                draft = draft.with_step(copy_name)
                for original in _selected_tasks(stored.current, step, None):
                    draft = _with_copy_of_task(draft, original, copy_name)
            put_draft(store, stored, draft, stored.renames)
            return copy_name

    @needs(*ANY)
    def draft_diff(self, name: str, task: str | None = None) -> list[str]:
        """Return the diff that activating the process, or one of its tasks, would apply."""
        with self._reading() as store:
            return _difference(find_process(store, name), task)

    @needs(EDIT)
    def activate(self, name: str, task: str | None = None, seen: list[str] | None = None) -> None:
        """Activate the draft of the process, or of one of its tasks.

        `seen` is the diff that the person agreed to. If the diff has changed since, this refuses.
        """
        with self._changing_definitions() as store:
            stored = find_process(store, name)
            if seen is not None and seen != _difference(stored, task):
                raise Refused("Someone changed it just now. Look at the diff again.")
            if task is None:
                activate_process(store, stored, stored.current, stored.renames)
            else:
                activate_task(store, stored, task)

    @needs(EDIT)
    def discard_draft(self, name: str, task: str | None = None) -> None:
        """Return the process, or one task, to its snapshot. What was never active is removed."""
        with self._changing_definitions() as store:
            stored = find_process(store, name)
            if task:
                draft = _without_edits_to_task(stored, task)
                put_draft(store, stored, draft, renames_without(stored, task))
            elif stored.active:
                store.put_draft(stored.name, None, {})
            else:
                store.remove_process(stored.name)

    # Changes to the draft and the snapshot at once

    @needs(EDIT)
    def remove(self, name: str, step: str | None = None, task: str | None = None) -> None:
        """Remove a task, a step with its tasks, or the whole process. Their history stays."""
        with self._changing_definitions() as store:
            stored = find_process(store, name)
            if step is None and task is None:
                store.remove_process(stored.name)
            else:
                _remove_step_or_task(store, stored, step, task)

    @needs(EDIT)
    def move(self, name: str, step: str, task: str | None, to_process: str, to_step: str) -> None:
        """Move a task or a whole step into another process, with its drafts and its history."""
        with self._changing_definitions() as store:
            source = find_process(store, name)
            destination = find_process(store, to_process)
            tasks = _selected_tasks(source.current, step, task)
            active_names = _active_names(source, tasks)
            _require_unused_task_names(destination, {*tasks, *active_names.values()})
            draft = destination.current.with_step(to_step)
            for task_name in tasks:
                draft = draft.with_task(source.current.task(task_name), to_step)
            active = destination.active
            if active_names and source.active:
                # The activated tasks stay active, and take their history with them.
                active = (active or draft.replace(steps=())).with_step(to_step, like=draft)
                task_ids = {}
                for active_name in active_names.values():
                    active = active.with_task(source.active.task(active_name), to_step)
                    task_ids[active_name] = store.ensure_task_id(source.name, active_name)
                store.rename_tasks(destination.name, task_ids)
                active = validate_process(active)
                store.activate(destination.name, active, {})
            renames = {**destination.renames, **active_names}
            put_draft(store, StoredProcess(destination.name, active), draft, renames)
            _remove_step_or_task(store, source, step, task)


def _selected_tasks(process: Process, step: str | None, task: str | None) -> list[str]:
    """Return the one task if it is named, and otherwise all tasks of the step."""
    if task:
        return [task]
    return [name for name in process.tasks if process.step_of(name) == step]


def _active_names(stored: StoredProcess, tasks: list[str]) -> dict[str, str]:
    """Map those of a draft's tasks that have been activated to their names in the snapshot."""
    names = {}
    for task in tasks:
        active_name = stored.active_name(task)
        if active_name:
            names[task] = active_name
    return names


def _require_unused_task_names(stored: StoredProcess, names: set[str]) -> None:
    """Refuse names that a task has in the process's draft or in its snapshot."""
    used_names = set(stored.current.tasks)
    if stored.active:
        used_names.update(stored.active.tasks)
    taken = names & used_names
    if taken:
        raise Refused(
            f"There is already a task named '{min(taken)}' in {stored.name}. "
            "Rename one of them first."
        )


def _with_copy_of_task(process: Process, task: str, step: str) -> Process:
    copy = process.tasks[task].replace(name=unused_name(task, process.tasks))
    return process.with_task(copy, step)


def _without_edits_to_task(stored: StoredProcess, task: str) -> Process:
    """Return the draft with one task as the snapshot has it, or without it if it is new."""
    active = stored.active
    active_name = stored.active_name(task)
    if active and active_name:
        return stored.current.with_task(active.task(active_name), active.step_of(active_name), task)
    return stored.current.without_tasks([task])


def _remove_step_or_task(
    store: DefinitionStore, stored: StoredProcess, step: str | None, task: str | None
) -> None:
    """Remove a task, or else a step with its tasks, from the draft and from the snapshot."""
    tasks = _selected_tasks(stored.current, step, task)

    def remove_from(process: Process, name_in_process: Callable[[str], str | None]) -> Process:
        process = process.without_tasks(filter(None, map(name_in_process, tasks)))
        if task:
            return process
        # The snapshot's step stays if it still has tasks, which the draft has moved or dropped.
        steps = tuple(other for other in process.steps if other.name != step or other.tasks)
        return process.replace(steps=steps)

    edit_snapshot_and_draft(store, stored, remove_from)


def _task_with_step(process: Process | None, task: str | None) -> dict[str, Any] | None:
    """Return a task's fields together with the name of its step, or None if there is no task."""
    if not process or not task:
        return None
    return {"step": process.step_of(task)} | process.task(task).to_dict()


def _difference(stored: StoredProcess, task: str | None) -> list[str]:
    """Return the diff from the snapshot to the draft, for the whole process or for one task."""
    if task is None:
        active_fields = stored.active.to_dict() if stored.active else None
        return difference(active_fields, stored.current.to_dict())
    active_fields = _task_with_step(stored.active, stored.active_name(task))
    return difference(active_fields, _task_with_step(stored.current, task))
