"""This service handles all definitions at once: it applies a file of them, and dumps one."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..model.definitions.file import Definitions, Settings, difference, read_definitions, to_yaml
from ..model.definitions.package import Package
from ..model.definitions.process import Process
from ..model.definitions.target import Target
from ..model.errors import Invalid, Refused
from ..model.results.overview import Change
from ..store.definitions import DefinitionStore, StoredProcess
from .drafts import activate_process
from .renames import Renames
from .service import ANY, EDIT, RUN, TARGETS, Service, needs
from .target_checks import prepare_target, require_target, require_targets


class DefinitionService(Service):
    """This service reads and replaces the definitions in the form that a YAML file holds."""

    @needs(*ANY)
    def active(self) -> Definitions:
        """Return the active definitions, without their passwords."""
        with self._reading() as store:
            targets = tuple(target.without_secrets() for target in store.targets().values())
            processes = tuple(
                stored.active for stored in store.processes().values() if stored.active
            )
            settings = store.settings()
            packages = tuple(store.packages().values())
            return Definitions(
                settings=settings if settings.to_dict() else None,
                targets=targets,
                processes=processes,
                packages=packages,
            )

    @needs(*ANY)
    def read_file(self, file: str | Path) -> Definitions:
        """Read and validate a YAML file of definitions, without applying it."""
        return read_definitions(self._directory.user_file(file))

    @needs(*ANY)
    def dump(self) -> str:
        """Return the active definitions as YAML, without their passwords."""
        return to_yaml(self.active().to_dict() or {"targets": [], "processes": []})

    @needs(EDIT, TARGETS)
    def apply(
        self,
        definitions: Definitions,
        *,
        prune: bool = False,
        dry_run: bool = False,
        seed: bool = False,
        seen: list[Change] | None = None,
    ) -> list[Change]:
        """Replace and activate each definition by its name, and return what changed.

        Either all definitions are applied or none is, and no target is connected to. `prune` also
        removes the definitions that are not given. `seed` only adds those that do not exist yet.
        `seen` is what a dry run returned. If the changes are no longer the same, this refuses.
        """
        if any(target.has_secrets for target in definitions.targets):
            self._require(TARGETS, to="A file with a password, or with values in a web URL,")
        # A dry run activates nothing, so it cannot make a schedule run anything.
        waived = [RUN] if dry_run else []
        with self._changing_definitions(dry_run, waived) as store:
            if seed:
                definitions = _only_new(store, definitions)
            old_targets = store.targets()
            targets = {
                target.name: prepare_target(self._directory, target, old_targets.get(target.name))
                for target in definitions.targets
            }
            available_targets = targets if prune else old_targets | targets
            for process in definitions.processes:
                require_targets(process, available_targets)
            changes = [
                *_apply_settings(store, definitions.settings, prune),
                *_apply_targets(store, old_targets, targets, prune),
                *_apply_processes(store, definitions.processes, prune),
                *_apply_packages(store, definitions.packages, available_targets, prune),
            ]
            if seen is not None and seen != changes:
                raise Refused("Someone changed the definitions just now. Look at the diff again.")
            return changes


def _only_new(store: DefinitionStore, definitions: Definitions) -> Definitions:
    """Leave out the definitions that the store already has."""
    targets = store.targets()
    processes = store.processes()
    packages = store.packages()
    return Definitions(
        settings=None if store.settings().to_dict() else definitions.settings,
        targets=tuple(target for target in definitions.targets if target.name not in targets),
        processes=tuple(
            process
            for process in definitions.processes
            if process.name not in processes and process.renamed_from not in processes
        ),
        packages=tuple(package for package in definitions.packages if package.name not in packages),
    )


def _apply_settings(store: DefinitionStore, settings: Settings | None, prune: bool) -> list[Change]:
    old_settings = store.settings()
    is_pruned = prune and settings is None
    if settings is None:
        settings = Settings() if prune else old_settings
    store.put_settings(settings)
    change = _describe_change(
        "settings", "of the workspace", old_settings.to_dict(), settings.to_dict()
    )
    if change and is_pruned:
        change = replace(change, action="removed")
    return [change] if change else []


def _apply_targets(
    store: DefinitionStore, old_targets: dict[str, Target], targets: dict[str, Target], prune: bool
) -> list[Change]:
    changes = []
    for name in _names_to_apply(targets, old_targets, prune):
        old = old_targets.get(name)
        new = targets.get(name)
        change = _describe_change("target", name, _mask_secrets(old, old), _mask_secrets(new, old))
        if change is None:
            continue
        changes.append(change)
        if new is None:
            store.remove_target(name)
        else:
            store.put_target(new)
    return changes


def _apply_processes(
    store: DefinitionStore, processes: Collection[Process], prune: bool
) -> list[Change]:
    old_processes = store.processes()
    new_processes = {process.name: process for process in processes}
    renames = Renames(store, list(processes), prune)
    # All tasks move first, so that none is retired with the process that it leaves.
    for name in new_processes:
        task_ids = renames.task_ids(name)
        if task_ids:
            store.rename_tasks(renames.stored_name(name), task_ids)
    not_renamed = [name for name in old_processes if name not in renames.processes.values()]
    changes = []
    for name in _names_to_apply(new_processes, not_renamed, prune):
        stored = old_processes.get(renames.stored_name(name), StoredProcess(name))
        new = new_processes.get(name)
        old = stored.active if new else stored.current
        change = _describe_change("process", name, _as_dict(old), _as_dict(new))
        notes = tuple(renames.notes(name))
        if change is None and not notes:
            continue
        changes.append(replace(change or Change("process", name, "changed", ()), notes=notes))
        if new is None:
            store.remove_process(name)
        elif stored.draft and stored.draft.to_dict() != new.to_dict():
            problem = "it has a draft, which this would drop. Activate or discard it in the app"
            raise Invalid([(stored.name, problem)])
        else:
            activate_process(store, stored, new, {})
    return changes


def _apply_packages(
    store: DefinitionStore,
    packages: Collection[Package],
    available_targets: Collection[str],
    prune: bool,
) -> list[Change]:
    old_packages = store.packages()
    new_packages = {package.name: package for package in packages}
    changes = []
    for name in _names_to_apply(new_packages, old_packages, prune):
        new = new_packages.get(name)
        if new:
            require_target(new.target, available_targets, f"package {name}")
        change = _describe_change("package", name, _as_dict(old_packages.get(name)), _as_dict(new))
        if change is None:
            continue
        changes.append(change)
        if new is None:
            store.remove_package(name)
        else:
            store.put_package(new)
    return changes


def _names_to_apply(in_file: Collection[str], in_store: Collection[str], prune: bool) -> list[str]:
    """Return the names in the file and, when pruning, those that only the store has."""
    names = list(in_file)
    if prune:
        names += [name for name in in_store if name not in in_file]
    return names


def _as_dict(definition: Process | Package | None) -> dict[str, Any] | None:
    return None if definition is None else definition.to_dict()


def _mask_secrets(target: Target | None, previous: Target | None) -> dict[str, Any] | None:
    """Return a target for a diff, which shows that a secret is new or gone but not what it is."""
    if target is None:
        return None
    fields = target.to_dict()
    if target.password is not None:
        unchanged = previous is not None and previous.password == target.password
        fields["password"] = "(stored)" if unchanged else "(new)"
    urls = target.urls_with_queries
    if urls:
        state = "stored" if previous is not None and previous.urls_with_queries == urls else "new"
        if target.lacks_query_values:
            state += ", but some are missing"
        fields["query values"] = f"({state})"
    return fields


def _describe_change(
    kind: str, name: str, old: dict[str, Any] | None, new: dict[str, Any] | None
) -> Change | None:
    """Return the change from `old` to `new`, or None if they are equal."""
    if old == new:
        return None
    if old is None:
        action = "added"
    elif new is None:
        action = "removed"
    else:
        action = "changed"
    return Change(kind, name, action, tuple(difference(old, new)))
