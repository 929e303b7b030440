"""This module works out what a transaction has done to the definitions.

Each effect becomes a line in the audit log, and says which permissions the change takes.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ..model.people import Permission
from ..store.definitions import DefinitionStore


class Requirement(NamedTuple):
    """A change needs this permission."""

    permission: Permission
    action: str
    """The action that needs the permission, worded as the subject of a refusal."""


@dataclass(frozen=True)
class Effect:
    """An effect is one change to one definition, in the words of the audit log."""

    action: str
    subject: str
    requirements: list[Requirement]
    detail: str = ""


@dataclass(frozen=True)
class DefinitionVersions:
    """This holds, by name, a small value for each definition that changes whenever it does."""

    settings: Any
    targets: Mapping[str, Any]
    packages: Mapping[str, Any]
    processes: Mapping[str, Any]
    """The version of a process is the id of its snapshot, and its draft."""

    @classmethod
    def read(cls, store: DefinitionStore) -> Self:
        """Return the versions as the store's transaction sees them now."""
        return cls(store.settings(), *store.change_markers())


class _ProcessBodies(NamedTuple):
    """These are the stored forms of a process. One that does not exist is empty."""

    active: dict[str, Any]
    draft: dict[str, Any]


def find_effects(
    store: DefinitionStore, before: DefinitionVersions, after: DefinitionVersions
) -> Iterator[Effect]:
    """Yield an effect for each difference between two versions of the definitions."""
    if before.settings != after.settings:
        requirement = Requirement(Permission.ADMINISTER, "Changing the settings")
        yield Effect("activated", "settings", [requirement])
    yield from _simple_effects("target", Permission.TARGETS, before.targets, after.targets)
    yield from _simple_effects("package", Permission.EDIT, before.packages, after.packages)
    yield from _process_effects(store, before, after)


def _simple_effects(
    kind: str, permission: Permission, before: Mapping[str, Any], after: Mapping[str, Any]
) -> Iterator[Effect]:
    """Yield the effects on targets or on packages, which have no drafts."""
    for name in _changed_names(before, after):
        action = "activated" if name in after else "removed"
        yield Effect(action, f"{kind} {name}", [Requirement(permission, f"Changing a {kind}")])


def _process_effects(
    store: DefinitionStore, before: DefinitionVersions, after: DefinitionVersions
) -> Iterator[Effect]:
    changed_names = _changed_names(before.processes, after.processes)
    # A renamed process looks like a removal and an addition. Its variables are not new.
    carried_variables: set[str] = set()
    for name in changed_names:
        if name not in after.processes:
            carried_variables |= _environment_variables(_read_bodies(store, before, name))
    for name in changed_names:
        old = _read_bodies(store, before, name)
        new = _read_bodies(store, after, name)
        requirements = [Requirement(Permission.EDIT, "Changing a process")]
        if _environment_variables(new) - _environment_variables(old) - carried_variables:
            requirements.append(Requirement(Permission.TARGETS, "Naming an environment variable"))
        if old.active != new.active and ("schedule" in old.active or "schedule" in new.active):
            action = f"Activating a change to {name}, which is scheduled,"
            requirements.append(Requirement(Permission.RUN, action))
        if name in after.processes:
            yield from _edit_effects(name, old, new, requirements)
        else:
            yield Effect("removed", name, requirements)


def _edit_effects(
    name: str, old: _ProcessBodies, new: _ProcessBodies, requirements: list[Requirement]
) -> Iterator[Effect]:
    """Yield an effect for each changed task of a process, and one for any other change to it."""
    only_draft_changed = old.active == new.active
    if only_draft_changed:
        old_body = old.draft or old.active
        new_body = new.draft or new.active
        action = "edited"
        detail = "in the draft"
    else:
        old_body = old.active
        new_body = new.active
        action = "activated"
        detail = ""
    new_tasks = _tasks_with_steps(new_body)
    changed_tasks = _changed_names(_tasks_with_steps(old_body), new_tasks)
    for task in changed_tasks:
        task_action = action if only_draft_changed or task in new_tasks else "removed"
        yield Effect(task_action, f"{name}/{task}", requirements, detail)
    changed_beside_steps = old_body | {"steps": None} != new_body | {"steps": None}
    if changed_beside_steps or not changed_tasks:
        yield Effect(action, name, requirements, detail)


def _changed_names(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """Return the keys that were added or removed, or whose values differ."""
    return [name for name in {**before, **after} if before.get(name) != after.get(name)]


def _read_bodies(store: DefinitionStore, versions: DefinitionVersions, name: str) -> _ProcessBodies:
    snapshot_id, draft = versions.processes.get(name, (None, None))
    active = store.snapshot(snapshot_id) if snapshot_id else {}
    return _ProcessBodies(active, draft or {})


def _tasks_with_steps(process: Mapping[str, Any]) -> dict[str, Any]:
    """Map each task's name to its step and its body, so that moving a task counts as a change."""
    return {
        task["name"]: (step["name"], task)
        for step in process.get("steps", ())
        for task in step.get("tasks", ())
    }


def _environment_variables(bodies: _ProcessBodies) -> set[str]:
    """Return the variables from which a process's notifications take their URLs."""
    return {channel["url_env"] for body in bodies for channel in body.get("notify", ())}
