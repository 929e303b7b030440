"""All definitions at once: applying a file, and dumping one."""

from pathlib import Path
from typing import Any

from ..model.definitions.file import Definitions, Settings, difference, read_definitions, to_yaml
from ..model.definitions.target import Target
from ..model.errors import Invalid
from ..model.results.overview import Change
from ..store.definitions import StoredProcess
from .drafts import activate_process
from .service import ANY, EDIT, RUN, TARGETS, Service, needs
from .target_checks import prepare_target, require_target, require_targets


class DefinitionService(Service):
    @needs(*ANY)
    def active(self) -> Definitions:
        """Without secrets."""
        with self._reading() as store:
            targets = tuple(target.replace(password=None) for target in store.targets().values())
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
    def read(self, file: str | Path) -> Definitions:
        return read_definitions(self._directory.outside(file))

    @needs(*ANY)
    def dump(self) -> str:
        return to_yaml(self.active().to_dict() or {"targets": [], "processes": []})

    @needs(EDIT, TARGETS)
    def apply(
        self,
        definitions: Definitions,
        *,
        prune: bool = False,
        dry_run: bool = False,
        seed: bool = False,
    ) -> list[Change]:
        """Replace and activate each definition, by name: all of them, or none. Connects to no target.

        A `seed` only adds what does not exist.
        """
        if any(target.password for target in definitions.targets):
            self._require(TARGETS, to="A file with a password")
        with self._changing_definitions(dry_run, waived=[RUN] * dry_run) as store:
            old_targets, old_processes, old_settings = (
                store.targets(),
                store.processes(),
                store.settings(),
            )
            old_packages = store.packages()
            if seed:
                definitions = Definitions(
                    settings=None if old_settings.to_dict() else definitions.settings,
                    targets=tuple(
                        each for each in definitions.targets if each.name not in old_targets
                    ),
                    processes=tuple(
                        each for each in definitions.processes if each.name not in old_processes
                    ),
                    packages=tuple(
                        each for each in definitions.packages if each.name not in old_packages
                    ),
                )
            targets = {
                t.name: prepare_target(self._directory, t, old_targets.get(t.name))
                for t in definitions.targets
            }
            processes = {process.name: process for process in definitions.processes}
            for process in processes.values():
                require_targets(process, targets if prune else old_targets | targets)
            settings = definitions.settings or (Settings() if prune else old_settings)
            changes = [
                _change("settings", "of the workspace", old_settings.to_dict(), settings.to_dict())
            ]
            store.put_settings(settings)
            for name in targets | (old_targets if prune else {}):
                old, new = old_targets.get(name), targets.get(name)
                changes.append(_change("target", name, _shown(old, old), _shown(new, old)))
                if changes[-1]:
                    store.put_target(new) if new else store.remove_target(name)
            for name in processes | (old_processes if prune else {}):
                stored, new = old_processes.get(name, StoredProcess(name)), processes.get(name)
                old = stored.active if new else stored.current
                changes.append(
                    _change("process", name, old and old.to_dict(), new and new.to_dict())
                )
                if new is None:
                    store.remove_process(name)
                elif changes[-1]:
                    if stored.draft and stored.draft != new:
                        raise Invalid(
                            [
                                (
                                    name,
                                    "it has a draft, which this would drop. Activate or discard it in the app",
                                )
                            ]
                        )
                    activate_process(store, stored, new, stored.renames)
            packages = {package.name: package for package in definitions.packages}
            for name in packages | (old_packages if prune else {}):
                old, new = old_packages.get(name), packages.get(name)
                if new:
                    require_target(
                        new.target, targets if prune else old_targets | targets, f"package {name}"
                    )
                changes.append(
                    _change("package", name, old and old.to_dict(), new and new.to_dict())
                )
                if changes[-1]:
                    store.put_package(new) if new else store.remove_package(name)
            return [change for change in changes if change]


def _shown(target: Target | None, before: Target | None) -> dict[str, Any] | None:
    """A diff tells that a password is new or gone, and never what it is."""
    if target is None or target.password is None:
        return target and target.to_dict()
    return target.to_dict() | {
        "password": "(stored)" if before and before.password == target.password else "(new)"
    }


def _change(
    kind: str, name: str, old: dict[str, Any] | None, new: dict[str, Any] | None
) -> Change | None:
    action = "added" if old is None else "removed" if new is None else "changed"
    return None if old == new else Change(kind, name, action, tuple(difference(old, new)))
