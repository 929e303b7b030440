"""This service exports the definition of a task to a file, and imports it into any process."""

from collections.abc import Mapping
from typing import Any

from ..model.base import validate
from ..model.definitions.process import Step, Task, with_targets_renamed
from ..model.definitions.target import Target
from ..model.definitions.task_export import TaskExport
from ..model.errors import Invalid, Refused
from ..model.names import find
from ..model.units import now
from ..model.wording import listed
from ..store.definitions import DefinitionStore
from .drafts import activate_task, put_task
from .files import resolve_output
from .service import ANY, EDIT, TARGETS, Service, find_process, needs
from .target_checks import prepare_target

_MAX_AUDITED_TARGETS = 50


class TaskExportService(Service):
    """An export is `prepare_export` and then `write`. An import is `read` and then `import_task`.

    The steps are separate so that a front end can show the content in between.
    """

    @needs(*ANY)
    def prepare_export(
        self, job: str, with_targets: bool, encrypted: bool
    ) -> tuple[TaskExport, list[str]]:
        """Return what the file of an exported task would hold, and notes on it for a person."""
        if with_targets:
            self._require(TARGETS, to="Including targets")
        name, _, task_name = job.partition("/")
        with self._reading() as store:
            process = find_process(store, name).active
            saved_targets = store.targets()
        if not task_name or process is None:
            raise Refused(f"Name an active task, as PROCESS/TASK. {job} is none.")
        task = process.task(task_name)
        notes = []
        if task.after:
            notes.append(f"It runs after {listed(task.after)}, which stays behind.")
        for writer in task.reads_from:
            notes.append(f"It reads what {writer} writes. The file names that entity instead.")
        task = task.standalone(process.outputs)
        targets = [saved_targets[name] for name in task.targets] if with_targets else []
        passwords = {target.name: target.password for target in targets if target.password}
        if passwords and not encrypted:
            notes.append(
                f"The password of {listed(list(passwords))} is left out, "
                "as the file has no password of its own."
            )
        task_export = TaskExport(
            task=task,
            exported_at=now(),
            targets=tuple(targets),
            passwords=passwords if encrypted else {},
        ).with_urls_apart()
        if task_export.urls and not encrypted:
            notes.append(
                f"The values after ? in the URL of {listed(list(task_export.urls))} are left out, "
                "as the file has no password of its own."
            )
            task_export = task_export.replace(urls={})
        return task_export, notes

    @needs(*ANY)
    def write(
        self, task_export: TaskExport, file: str, password: str | None, output: int | None = None
    ) -> str:
        """Write an exported task to a file, and return the file's path.

        `output` is the descriptor that the file `-` stands for.
        """
        from ..archive.key import Password
        from ..archive.rowfile import Writer
        from ..tasks.package import files

        if task_export.targets:
            self._require(TARGETS, to="Including targets")
        file = resolve_output(self._directory, file, output)
        content: dict[str, Any] = task_export.model_dump(
            mode="json", exclude_defaults=True, exclude={"passwords", "urls"}
        )
        audit_detail = f"to {file}"
        if task_export.targets:
            target_names = listed(list(task_export.targets_by_name), _MAX_AUDITED_TARGETS)
            audit_detail += f", with the targets {target_names}"
        if password and task_export.passwords:
            content["passwords"] = {
                name: secret.get_secret_value() for name, secret in task_export.passwords.items()
            }
            audit_detail += " and passwords"
        if any(target.urls_with_queries for target in task_export.targets):
            # Even if empty, this key makes an older Besom refuse the file, and not send ***.
            content["urls"] = {}
        if password and task_export.urls:
            content["urls"] = {
                name: {key: url.get_secret_value() for key, url in urls.items()}
                for name, urls in task_export.urls.items()
            }
            audit_detail += " and the values in their URLs"
        with files.open_for_writing(file, output) as stream:
            writer = Writer(stream, Password(password) if password else None)
            writer.write_part(files.heading("task", content))
            writer.end()
            with self._writing() as store:
                self._audit(store, "exported", f"task {task_export.task.name}", audit_detail)
        return file

    @needs(EDIT)
    def read(self, file: str, password: str | None) -> TaskExport:
        """Read an exported task from a file, without importing it."""
        from ..tasks.package import files

        path = self._directory.user_file(file)
        with files.open_for_reading(path, password, "task", TaskExport) as (reader, task_export):
            if next(reader.parts(), None):
                raise reader.damage_error("it holds more than a task")
        return task_export.with_urls_apart()  # Release 0.1.0 left the values in the targets.

    @needs(EDIT)
    def suggest_targets(self, task_export: TaskExport) -> dict[str, str | None]:
        """Suggest a name here for each target of an exported task, or None if there is none."""
        with self._reading() as store:
            return task_export.suggest_target_names(store.targets())

    @needs(EDIT)
    def import_task(
        self,
        task_export: TaskExport,
        process: str,
        step: str,
        name: str | None = None,
        mapping: Mapping[str, str] | None = None,
        *,
        activate: bool = False,
    ) -> tuple[str, list[str]]:
        """Import an exported task into a process. Return the new job, and notes on what was done.

        `mapping` gives, for a target in the file, the name of one that exists here or is to be
        created. No existing target is changed, and nothing runs: in a process with a schedule, an
        activated task is paused.
        """
        with self._changing_definitions() as store:
            target_names, notes = self._import_targets(store, task_export, mapping or {})
            fields = with_targets_renamed(task_export.task.to_dict(), target_names)
            if name is not None:
                fields = fields | {"name": name}
            task = validate(Task, fields)
            process = _validate_name(process)
            step = _validate_name(step)
            if process not in store.process_names():
                notes.append(f"The process {process} was created.")
            put_task(store, process, task, step)
            job = f"{process}/{task.name}"
            if activate:
                stored = find_process(store, process)
                activate_task(store, stored, task.name)
                if stored.current.schedule or (stored.active and stored.active.schedule):
                    store.put_paused(process, task.name, True)
                    notes.append(
                        f"It is paused, as {process} has a schedule. To resume: besom resume {job}"
                    )
        return job, notes

    def _import_targets(
        self, store: DefinitionStore, task_export: TaskExport, mapping: Mapping[str, str]
    ) -> tuple[dict[str, str], list[str]]:
        """Find or create a target in this workspace for each one that the exported task names.

        Return a map from the names in the file to the names here, and a note on each target.
        """
        targets = store.targets()
        chosen_names = {
            find(name_in_file, task_export.task.targets, "target", "the file"): name_here
            for name_in_file, name_here in mapping.items()
        }
        names = {}
        notes = []
        for name_in_file, name_here in (
            task_export.suggest_target_names(targets) | chosen_names
        ).items():
            name_here = name_here or ""
            if name_here in targets:
                url = targets[name_here].without_secrets().url
                notes.append(f"Its target {name_in_file} is {name_here} here: {url}")
            else:
                target = self._carried_target(task_export, name_in_file, name_here)
                store.put_target(target)
                targets[name_here] = target
                notes.append(f"The target {name_here} was created: {target.without_secrets().url}")
                if target.lacks_query_values:
                    notes.append(f"Edit {name_here}, and write the values in place of its ***.")
            names[name_in_file] = name_here
        return names, notes

    def _carried_target(self, task_export: TaskExport, name_in_file: str, name_here: str) -> Target:
        """Return a target that the file carries, ready to be stored under its name here."""
        if name_in_file not in task_export.targets_by_name:
            problem = (
                f"there is no target '{name_here or name_in_file}' here, and the file does not "
                f"carry it. Map it to one that exists (--map {name_in_file}=TARGET)"
            )
            raise Invalid([(name_in_file, problem)])
        carried = task_export.whole_target(name_in_file)
        target = validate(Target, carried.whole_dict() | {"name": name_here})
        target = target.replace(password=carried.password)
        return prepare_target(self._directory, target, None)


def _validate_name(name: str) -> str:
    """Check the name of a process or of a step. The same rules hold for both."""
    return validate(Step, {"name": name}).name
