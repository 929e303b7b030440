"""Several services use these operations on the draft and the snapshot of a process.

The snapshot is the active definition, which runs. The draft holds edits that are not active yet.
`renames` maps the name of a task in the draft to its different name in the snapshot, so that the
task keeps its history when the draft is activated.
"""

from collections.abc import Callable, Mapping

from ..model.base import validate
from ..model.definitions.process import Process, Task
from ..model.errors import Invalid
from ..store.definitions import DefinitionStore, StoredProcess
from .target_checks import require_targets


def put_task(
    store: DefinitionStore, process: str, task: Task, step: str, replacing: str | None = None
) -> None:
    """Add a task to a process's draft, or put it in the place of the task named `replacing`."""
    stored = store.processes(process).get(process) or StoredProcess(process)
    if task.name != replacing and task.name in stored.current.tasks:
        raise Invalid([("name", f"there is already a task named '{task.name}' in {process}")])
    renames = renames_without(stored, replacing)
    active_name = stored.active_name(replacing) if replacing else None
    if active_name:
        renames[task.name] = active_name
    put_draft(store, stored, stored.current.with_task(task, step, replacing), renames)


def activate_task(store: DefinitionStore, stored: StoredProcess, task: str) -> None:
    """Copy one task from the draft to the snapshot, and leave the draft's other edits waiting."""
    draft = stored.current
    step = draft.step_of(task)
    active_name = stored.active_name(task)
    active = stored.active or draft.replace(steps=())
    active = active.with_step(step, like=draft).with_task(draft.task(task), step, active_name)
    active = validate_process(active, hint="Activate the whole process")
    require_targets(active, store.targets())
    activated_renames = {task: active_name} if active_name and active_name != task else {}
    store.activate(stored.name, active, activated_renames)
    put_draft(store, StoredProcess(stored.name, active), draft, renames_without(stored, task))


def activate_process(
    store: DefinitionStore, stored: StoredProcess, process: Process, renames: Mapping[str, str]
) -> None:
    """Make `process` the snapshot, and drop the draft."""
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
    """Apply the same change to the snapshot and to the draft.

    `change` receives a process, and a function that turns the name of a task in the draft into its
    name in that process, or into None if the task is not there.
    """
    active = None
    if stored.active:
        active = validate_process(change(stored.active, stored.active_name))
        if active != stored.active:
            store.activate(stored.name, active, {})
    draft = change(stored.current, lambda name: name)
    put_draft(store, StoredProcess(stored.name, active), draft, stored.renames)


def put_draft(
    store: DefinitionStore, stored: StoredProcess, draft: Process, renames: Mapping[str, str]
) -> None:
    """Validate and store a draft. One that equals the snapshot is dropped."""
    draft = validate_process(draft)
    name = stored.name
    renames = {new: old for new, old in renames.items() if new != old and new in draft.tasks}
    if draft.name != name:
        require_unused_name(store, draft.name)
        if stored.active is None:  # Nothing depends on the old name yet.
            store.remove_process(name)
            name = draft.name
    if draft == stored.active and not renames:
        store.put_draft(name, None, {})
    else:
        store.put_draft(name, draft, renames)


def renames_without(stored: StoredProcess, task: str | None) -> dict[str, str]:
    """Return the draft's renames, apart from that of one task."""
    return {new: old for new, old in stored.renames.items() if new != task}


def validate_process(process: Process, hint: str = "") -> Process:
    """Validate a process that was edited piece by piece. `hint` is added to each problem."""
    try:
        return validate(Process, process.to_dict())
    except Invalid as error:
        raise Invalid(
            (place, f"{text}. {hint}." if hint else text) for place, text in error.problems
        ) from None


def require_unused_name(store: DefinitionStore, name: str) -> None:
    """Refuse a name that another process already has."""
    if name in store.process_names():
        raise Invalid([("name", f"there is already a process named '{name}'")])
