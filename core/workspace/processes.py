"""Processes, steps and tasks: editing drafts, and activating them.

A process has one draft. Activating one task carries that task over to the snapshot, and leaves the draft's other
edits waiting. Removing and moving to another process are asked for one at a time, so they change both at once.
"""

from collections.abc import Callable
from typing import Any

from ..model.base import validate
from ..model.definitions.file import difference
from ..model.definitions.process import Process, Task
from ..model.definitions.revisions import Basis, merged
from ..model.errors import Refused
from ..model.names import unused
from ..model.results.overview import Overview, ProcessState, TaskState
from ..model.results.run import Status
from ..runs.presence import living
from ..runs.recovery import recover
from ..store.definitions import DefinitionStore, StoredProcess
from ..store.notices import Notices
from ..store.runs import Runs
from .drafts import (
    activate_process,
    activate_task,
    edit_snapshot_and_draft,
    put_draft,
    put_task,
    require_unused_name,
    validate_process,
)
from .service import ANY, EDIT, READ, Service, find_process, needs


class ProcessService(Service):
    @needs(*ANY)
    def overview(self) -> Overview:
        recover(self._directory)
        with self._reading() as store:
            identities = {
                (row.process, row.name): row for row in store.identities() if row.snapshot_id
            }
            last_ids = [row.last_run_id for row in identities.values() if row.last_run_id]
            may_read = READ in self._permissions(store)
            last = {run.id: run for run in Runs(store.connection).several(last_ids * may_read)}

            def state(stored: StoredProcess, step: str, task: Task) -> TaskState:
                name = stored.active_name(task.name)
                if name is None or stored.active is None:
                    return TaskState(task, step, None, True, None, ())
                row = identities[stored.name, name]
                edited = stored.draft is not None and (
                    stored.active.tasks[name],
                    stored.active.step_of(name),
                ) != (
                    task,
                    step,
                )
                recent = tuple(map(Status, row.recent * may_read))
                return TaskState(
                    task,
                    step,
                    f"{stored.name}/{name}",
                    edited,
                    last.get(row.last_run_id) if row.last_run_id else None,
                    recent,
                    row.paused,
                    not may_read,
                )

            processes = (
                ProcessState(
                    name,
                    stored.current,
                    stored.draft is not None,
                    stored.active is not None,
                    tuple(
                        state(stored, step.name, task)
                        for step in stored.current.steps
                        for task in step.tasks
                    ),
                    stored.due_at,
                    stored.paused,
                )
                for name, stored in store.processes().items()
            )
            waiting = tuple(Notices(store.connection).waiting() * may_read)
            return Overview(
                tuple(processes),
                tuple(store.targets()),
                waiting,
                bool(living(store.connection, "schedulers")),
            )

    # Drafts

    @needs(EDIT)
    def create(self, process: Process) -> None:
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
    def describe(self, name: str, own: dict[str, Any], basis: Basis | None = None) -> None:
        """Change all of the draft but its steps."""
        with self._changing_definitions() as store:
            stored = find_process(store, name)
            steps = (theirs := stored.current.to_dict()).pop("steps", [])
            own = merged(
                validate(Process, own).to_dict(),
                theirs,
                basis,
                self._last_editor(store, stored.name),
            )
            put_draft(store, stored, validate(Process, own | {"steps": steps}), stored.renames)

    @needs(EDIT)
    def save_task(
        self,
        process: str,
        task: Task,
        step: str,
        replacing: str | None = None,
        basis: Basis | None = None,
    ) -> str:
        """Put a task into the draft, and return its name. A process or step that is not there yet is added."""
        with self._changing_definitions() as store:
            if basis:
                stored, name = store.processes(process).get(process), replacing or ""
                theirs = (
                    task_with_step(stored.current, name)
                    if stored and name in stored.current.tasks
                    else None
                )
                by, replacing = (
                    self._last_editor(store, f"{process}/{name}"),
                    replacing if theirs else None,
                )
                whole = merged({"step": step} | task.to_dict(), theirs, basis, by)
                step, task = whole.pop("step"), validate(Task, whole)
            put_task(store, process, task, step, replacing)
            return task.name

    @needs(EDIT)
    def duplicate(self, name: str, step: str | None = None, task: str | None = None) -> str:
        """Copy a task, a step or the whole process, as a draft. Returns the copy's name."""
        with self._changing_definitions() as store:
            stored = find_process(store, name)
            process = stored.current
            if step is None and task is None:
                copy = unused(name, store.process_names())
                put_draft(store, StoredProcess(copy), process.replace(name=copy), {})
                return copy
            originals = _tasks_of(process, step, task)
            copy = into = (
                process.step_of(task)
                if task
                else unused(str(step), [each.name for each in process.steps])
            )
            process = process.with_step(into)
            for original in originals:
                copied = process.tasks[original].replace(name=unused(original, process.tasks))
                process, copy = process.with_task(copied, into), copied.name if task else copy
            put_draft(store, stored, process, stored.renames)
            return copy

    @needs(*ANY)
    def difference(self, name: str, task: str | None = None) -> list[str]:
        """What activating the process, or one of its tasks, would change."""
        with self._reading() as store:
            return _difference(find_process(store, name), task)

    @needs(EDIT)
    def activate(self, name: str, task: str | None = None, seen: list[str] | None = None) -> None:
        """`seen` is the difference that the person agreed to."""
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
        """Back to the snapshot. What was never activated is removed."""
        with self._changing_definitions() as store:
            stored = find_process(store, name)
            active, origin = stored.active, task and stored.active_name(task)
            renames = {new: old for new, old in stored.renames.items() if new != task}
            if task and active and origin:
                put_draft(
                    store,
                    stored,
                    stored.current.with_task(active.task(origin), active.step_of(origin), task),
                    renames,
                )
            elif task:
                put_draft(store, stored, stored.current.without_tasks([task]), renames)
            elif active:
                store.put_draft(stored.name, None, {})
            else:
                store.remove_process(stored.name)

    # At once

    @needs(EDIT)
    def remove(self, name: str, step: str | None = None, task: str | None = None) -> None:
        """A task, a step with its tasks, or the whole process. Their history stays."""
        with self._changing_definitions() as store:
            stored = find_process(store, name)
            if step is None and task is None:
                store.remove_process(stored.name)
            else:
                _take_out(store, stored, step, task)

    @needs(EDIT)
    def move(self, name: str, step: str, task: str | None, to_process: str, to_step: str) -> None:
        """A task or a whole step into another process, with its drafts and its history."""
        with self._changing_definitions() as store:
            source, goal = find_process(store, name), find_process(store, to_process)
            tasks = _tasks_of(source.current, step, task)
            origins = {each: origin for each in tasks if (origin := source.active_name(each))}
            if taken := {*tasks, *origins.values()} & {
                *goal.current.tasks,
                *(goal.active.tasks if goal.active else ()),
            }:
                raise Refused(
                    f"There is already a task named '{min(taken)}' in {goal.name}. Rename one of them first."
                )
            draft, active = goal.current.with_step(to_step), goal.active
            for each in tasks:
                draft = draft.with_task(source.current.task(each), to_step)
            if origins and source.active:
                active = (active or draft.replace(steps=())).with_step(to_step, like=draft)
                for origin in origins.values():
                    active = active.with_task(source.active.task(origin), to_step)
                store.move_identities(
                    goal.name,
                    {old: store.task_identity(source.name, old) for old in origins.values()},
                )
                store.activate(goal.name, active := validate_process(active), {})
            put_draft(store, StoredProcess(goal.name, active), draft, {**goal.renames, **origins})
            _take_out(store, source, step, task)


def _tasks_of(process: Process, step: str | None, task: str | None) -> list[str]:
    return [task] if task else [each for each in process.tasks if process.step_of(each) == step]


def _take_out(
    store: DefinitionStore, stored: StoredProcess, step: str | None, task: str | None
) -> None:
    tasks = _tasks_of(stored.current, step, task)

    def without(process: Process, named: Callable[[str], str | None]) -> Process:
        process = process.without_tasks(filter(None, map(named, tasks)))
        return process.replace(
            steps=tuple(each for each in process.steps if task or each.name != step or each.tasks)
        )

    edit_snapshot_and_draft(store, stored, without)


def task_with_step(process: Process | None, task: str | None) -> dict[str, Any] | None:
    return (
        {"step": process.step_of(task)} | process.task(task).to_dict() if process and task else None
    )


def _difference(stored: StoredProcess, task: str | None) -> list[str]:
    if task is None:
        return difference(stored.active and stored.active.to_dict(), stored.current.to_dict())

    return difference(
        task_with_step(stored.active, stored.active_name(task)),
        task_with_step(stored.current, task),
    )
