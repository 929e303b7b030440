"""What a transaction has done to the definitions: its lines for the audit log, and the permissions that it takes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from ..model.people import Permission
from ..store.definitions import DefinitionStore


@dataclass(frozen=True)
class Effect:
    action: str
    subject: str
    needs: list[tuple[Permission, str]]
    """Each with what it is needed for."""
    detail: str = ""


@dataclass(frozen=True)
class DefinitionVersions:
    """By name, something small that differs whenever a definition does."""

    settings: Any
    targets: Mapping[str, Any]
    packages: Mapping[str, Any]
    processes: Mapping[str, Any]

    @classmethod
    def of(cls, store: DefinitionStore) -> Self:
        return cls(store.settings(), *store.marks())


def _differing(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return [name for name in {**before, **after} if before.get(name) != after.get(name)]


def effects(
    store: DefinitionStore, before: DefinitionVersions, after: DefinitionVersions
) -> Iterator[Effect]:
    if before.settings != after.settings:
        yield Effect("activated", "settings", [(Permission.ADMINISTER, "Changing the settings")])
    for kind, permission, old, new in (
        ("target", Permission.TARGETS, before.targets, after.targets),
        ("package", Permission.EDIT, before.packages, after.packages),
    ):
        for name in _differing(old, new):
            yield Effect(
                "activated" if name in new else "removed",
                f"{kind} {name}",
                [(permission, f"Changing a {kind}")],
            )

    def bodies(standing: DefinitionVersions, name: str) -> tuple[dict[str, Any], dict[str, Any]]:
        snapshot_id, draft = standing.processes.get(name, (None, None))
        return store.snapshot(snapshot_id) if snapshot_id else {}, draft or {}

    changed = _differing(before.processes, after.processes)
    renamed = [
        body for name in changed if name not in after.processes for body in bodies(before, name)
    ]
    for name in changed:
        (old, old_draft), (new, draft) = bodies(before, name), bodies(after, name)
        needs = [(Permission.EDIT, "Changing a process")]
        if _variables(new, draft) - _variables(old, old_draft, *renamed):
            needs.append((Permission.TARGETS, "Naming an environment variable"))
        if old != new and "schedule" in old | new:
            needs.append((Permission.RUN, f"Activating a change to {name}, which is scheduled,"))
        if name not in after.processes:
            yield Effect("removed", name, needs)
            continue
        drafted = old == new
        was, is_ = (old_draft or old, draft or new) if drafted else (old, new)
        were, are, action = _tasks(was), _tasks(is_), "edited" if drafted else "activated"
        for task in (tasks := _differing(were, are)):
            yield Effect(
                action if drafted or task in are else "removed",
                f"{name}/{task}",
                needs,
                "in the draft" * drafted,
            )
        if not tasks or was | {"steps": None} != is_ | {"steps": None}:
            yield Effect(action, name, needs, "in the draft" * drafted)


def _tasks(process: Mapping[str, Any]) -> dict[str, Any]:
    return {
        task["name"]: (step["name"], task)
        for step in process.get("steps", ())
        for task in step.get("tasks", ())
    }


def _variables(*processes: Mapping[str, Any]) -> set[str]:
    return {each["url_env"] for process in processes for each in process.get("notify", ())}
