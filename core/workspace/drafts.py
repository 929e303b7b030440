"""Several services use these operations on the draft and the snapshot of a process."""

from collections.abc import Callable, Mapping

from ..model.base import validate
from ..model.definitions.process import Process, Task
from ..model.errors import Invalid
from ..store.definitions import DefinitionStore, StoredProcess
from .target_checks import require_targets


def put_task(
    store: DefinitionStore, process: str, task: Task, step: str, replacing: str | None = None
) -> None:
    stored = store.processes(process).get(process) or StoredProcess(process)
    if task.name != replacing and task.name in stored.current.tasks:
        raise Invalid([("name", f"there is already a task named '{task.name}' in {process}")])
    renames = {new: old for new, old in stored.renames.items() if new != replacing}
    if replacing and (origin := stored.active_name(replacing)):
        renames[task.name] = origin
    put_draft(store, stored, stored.current.with_task(task, step, replacing), renames)


def activate_task(store: DefinitionStore, stored: StoredProcess, task: str) -> None:
    draft = stored.current
    origin = stored.active_name(task)
    active = (stored.active or draft.replace(steps=())).with_step(draft.step_of(task), like=draft)
    active = validate_process(
        active.with_task(draft.task(task), draft.step_of(task), origin),
        "Activate the whole process",
    )
    require_targets(active, store.targets())
    store.activate(stored.name, active, {task: origin} if origin and origin != task else {})
    renames = {new: old for new, old in stored.renames.items() if new != task}
    put_draft(store, StoredProcess(stored.name, active), draft, renames)


def activate_process(
    store: DefinitionStore, stored: StoredProcess, process: Process, renames: Mapping[str, str]
) -> None:
    if process.name != stored.name:
        require_unused_name(store, process.name)
    require_targets(process, store.targets())
    store.put_draft(stored.name, None, {})
    store.activate(stored.name, process, renames)


def edit_snapshot_and_draft(
    store: DefinitionStore,
    stored: StoredProcess,
    change: Callable[[Process, Callable[[str], str | None]], Process],
) -> None:
    """Change the snapshot and the draft alike. `change` is also given what a draft's task is called in each."""
    active = stored.active and validate_process(change(stored.active, stored.active_name))
    if active and active != stored.active:
        store.activate(stored.name, active, {})
    put_draft(
        store,
        StoredProcess(stored.name, active),
        change(stored.current, lambda name: name),
        stored.renames,
    )


def put_draft(
    store: DefinitionStore, stored: StoredProcess, draft: Process, renames: Mapping[str, str]
) -> None:
    """A draft that equals the snapshot is no draft."""
    draft, name = validate_process(draft), stored.name
    renames = {new: old for new, old in renames.items() if new != old and new in draft.tasks}
    if draft.name != name:
        require_unused_name(store, draft.name)
        if stored.active is None:  # Nothing depends on the old name yet.
            store.remove_process(name)
            name = draft.name
    store.put_draft(name, None if draft == stored.active and not renames else draft, renames)


def validate_process(process: Process, fix: str = "") -> Process:
    try:
        return validate(Process, process.to_dict())
    except Invalid as error:
        raise Invalid(
            (place, f"{text}. {fix}." if fix else text) for place, text in error.problems
        ) from None


def require_unused_name(store: DefinitionStore, name: str) -> None:
    if name in store.process_names():
        raise Invalid([("name", f"there is already a process named '{name}'")])
