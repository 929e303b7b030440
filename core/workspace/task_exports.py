"""Tasks that travel: exporting one to a file, and importing it into any process."""

from collections.abc import Mapping
from typing import Any

from ..model.base import validate
from ..model.definitions.package import TO_OUTPUT
from ..model.definitions.process import Step, Task, with_targets_renamed
from ..model.definitions.target import Target
from ..model.definitions.task_export import TaskExport
from ..model.errors import Invalid, Refused
from ..model.names import find
from ..model.units import now
from ..model.wording import listed
from .drafts import activate_task, put_task
from .service import ANY, EDIT, TARGETS, Service, find_process, needs
from .target_checks import prepare_target


class TaskExportService(Service):
    @needs(*ANY)
    def pack(self, job: str, with_targets: bool, encrypted: bool) -> tuple[TaskExport, list[str]]:
        """What the file would hold, and what a person should know of that."""
        if with_targets:
            self._require(TARGETS, to="Including targets")
        name, _, task_name = job.partition("/")
        with self._reading() as store:
            process, known = find_process(store, name).active, store.targets()
        if not task_name or process is None:
            raise Refused(f"Name an active task, as PROCESS/TASK. {job} is none.")
        task = process.task(task_name)
        notes = [f"It runs after {listed(task.after)}, which stays behind."] * bool(task.after)
        notes += [
            f"It reads what {each} writes. The file names that entity instead."
            for each in task.reads_from
        ]
        task = task.standalone(process.outputs)
        targets = [known[name] for name in task.targets] if with_targets else []
        passwords = {target.name: target.password for target in targets if target.password}
        if passwords and not encrypted:
            notes.append(
                f"The password of {listed(list(passwords))} is left out, as the file has no password of its own."
            )
        bare = tuple(target.replace(password=None) for target in targets)
        return TaskExport(
            task=task, exported_at=now(), targets=bare, passwords=passwords if encrypted else {}
        ), notes

    @needs(*ANY)
    def write(
        self, task_export: TaskExport, file: str, password: str | None, output: int | None = None
    ) -> str:
        """Returns where it is. `output` is the descriptor that the file `-` stands for."""
        from ..archive.key import Password
        from ..archive.rowfile import Writer
        from ..tasks.package import files

        if (file == TO_OUTPUT) != (output is not None):
            raise Invalid([("file", "give the name of a file")])
        if task_export.targets:
            self._require(TARGETS, to="Including targets")
        content: dict[str, Any] = task_export.model_dump(
            mode="json", exclude_defaults=True, exclude={"passwords"}
        )
        if password and task_export.passwords:
            content["passwords"] = {
                name: each.get_secret_value() for name, each in task_export.passwords.items()
            }
        file = file if file == TO_OUTPUT else str(self._directory.outside(file))
        with files.destination(file, output) as stream:
            writer = Writer(stream, Password(password) if password else None)
            writer.part(files.heading("task", content))
            writer.end()
            with self._writing() as store:
                carried = f", with the targets {listed(list(task_export.carried), 50)}" * bool(
                    task_export.targets
                )
                self._audit(
                    store,
                    "exported",
                    f"task {task_export.task.name}",
                    f"to {file}{carried}{' and passwords' * ('passwords' in content)}",
                )
        return file

    @needs(EDIT)
    def read(self, file: str, password: str | None) -> TaskExport:
        from ..tasks.package import files

        with files.opened(self._directory.outside(file), password, "task", TaskExport) as (
            reader,
            task_export,
        ):
            if next(reader.parts(), None):
                raise reader.damaged("it holds more than a task")
        return task_export

    @needs(EDIT)
    def suggested(self, task_export: TaskExport) -> dict[str, str | None]:
        with self._reading() as store:
            return task_export.suggested(store.targets())

    @needs(EDIT)
    def unpack(
        self,
        task_export: TaskExport,
        process: str,
        step: str,
        name: str | None = None,
        mapping: Mapping[str, str] | None = None,
        *,
        activate: bool = False,
    ) -> tuple[str, list[str]]:
        """Returns the new job, and what was done. `mapping` names a target that exists, or one to create.

        No target is changed, and nothing runs: in a process with a schedule, an activated task is paused.
        """
        with self._changing_definitions() as store:
            known, notes = store.targets(), []
            mapping = {
                find(old, task_export.task.targets, "target", "the file"): new
                for old, new in (mapping or {}).items()
            }
            names = {
                old: new or "" for old, new in (task_export.suggested(known) | mapping).items()
            }
            for old, new in names.items():
                if new in known:
                    notes.append(f"Its target {old} is {new} here: {known[new].url}")
                    continue
                if old not in task_export.carried:
                    lack = f"there is no target '{new or old}' here, and the file does not carry it"
                    raise Invalid(
                        [(old, f"{lack}. Map it to one that exists (--map {old}=TARGET)")]
                    )
                target = validate(Target, task_export.carried[old].to_dict() | {"name": new})
                known[new] = prepare_target(
                    self._directory, target.replace(password=task_export.passwords.get(old)), None
                )
                store.put_target(known[new])
                notes.append(f"The target {new} was created: {known[new].url}")
            plain = with_targets_renamed(task_export.task.to_dict(), names)
            task = validate(Task, plain if name is None else plain | {"name": name})
            process, step = (validate(Step, {"name": each}).name for each in (process, step))
            notes += [f"The process {process} was created."] * (
                process not in store.process_names()
            )
            put_task(store, process, task, step)
            if activate:
                activate_task(store, stored := find_process(store, process), task.name)
                if stored.current.schedule or (stored.active and stored.active.schedule):
                    store.put_paused(process, task.name, True)
                    notes.append(
                        f"It is paused, as {process} has a schedule. To resume: besom resume {process}/{task.name}"
                    )
        return f"{process}/{task.name}", notes
