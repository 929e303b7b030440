"""These dialogs handle files that travel: they import a package, and export and import a task."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from ...core.model.definitions.package import Import
from ...core.model.definitions.task_export import TaskExport
from ...core.model.errors import Invalid, PasswordNeeded
from ...core.model.names import unused_name
from ...core.model.results.overview import Overview
from ..background import call_in_thread
from ..text import Cell, block, hanging, heading, pairs, text
from ..view import View
from ..widgets.form import Choice, Field, Input, Toggle
from .activate import offer_activation
from .dialog import Question
from .form import RequestForm
from .picker import Option, Picker, options
from .run import RunDialog
from .target_form import add_target

T = TypeVar("T")

_PATH_HINT = "A path on the machine where Besom runs."
_ON_CONFLICT = {
    "fail": "Fail the import",
    "skip": "Skip them, and all that depends on them",
    "attach": "Attach their dependants to the target's rows",
}
_NEW_TARGET = ""
"""This value stands for "New target…" in a picker. No target can have it as its name."""


# Fields for a file and its password


def file_fields(name: str) -> list[Field]:
    """Return the fields for a file to write: its name, and an optional password, typed twice."""
    file_hint = f"{_PATH_HINT} Only an earlier export is ever replaced."
    password_hint = "With one, the file is encrypted. It cannot be opened without it."
    return [
        Field("file", "Filename", Input(name), file_hint),
        Field("password", "Password", Input(placeholder="optional", password=True), password_hint),
        Field("again", "Password again", Input(password=True), password_hint),
    ]


def new_password(entries: Mapping[str, Any]) -> str | None:
    """Return the password from `file_fields`, if any. Raise `Invalid` if its two copies differ."""
    if entries["password"] != entries["again"]:
        raise Invalid([("again", "the two passwords differ")])
    return entries["password"] or None


def _source_fields() -> list[Field]:
    """Return the fields for a file to read."""
    return [
        Field("file", "File", Input(), _PATH_HINT),
        Field("password", "Password", Input(placeholder="if it has one", password=True)),
    ]


async def _read_file(read: Callable[..., T], entries: Mapping[str, Any], *arguments: Any) -> T:
    """Read the file from `_source_fields`. A problem with the password goes to its field."""
    try:
        return await call_in_thread(read, entries["file"], entries["password"] or None, *arguments)
    except PasswordNeeded as error:
        raise Invalid([("password", str(error))]) from None


# Importing a package


async def import_package(view: View[Any]) -> None:
    """Ask for a package file and a target, and then show the plan of the import."""
    packages = view.workspace.packages

    async def submit(entries: dict[str, Any]) -> tuple[Import, str | None]:
        if not entries["target"]:
            raise Invalid([("target", "this is needed")])
        on_conflict = entries["on_conflict"]
        request = await _read_file(packages.prepare_import, entries, entries["target"], on_conflict)
        return request, entries["password"] or None

    target = Choice(None, partial(_pick_writable_database, view), empty="choose")
    on_conflict = Choice("fail", partial(_pick_on_conflict, view), _ON_CONFLICT.__getitem__)
    conflict_hint = "A conflict is a row whose key a different row has. The target's row stays."
    fields = [
        *_source_fields(),
        Field("target", "Into target", target, "Missing tables are created."),
        Field("on_conflict", "Conflicts", on_conflict, conflict_hint),
    ]
    answer = await view.dialog(RequestForm("Import a package", fields, submit, "Preview"))
    if not answer:
        return
    request, password = answer
    run_dialog = RunDialog(
        request.name,
        title=f"Import into {request.target}",
        plan=partial(packages.plan, request, password),
        start=partial(packages.start_import, request, password),
    )
    await view.dialog(run_dialog)


async def _pick_on_conflict(view: View[Any], current: str) -> str | None:
    choices = [Option(value, label) for value, label in _ON_CONFLICT.items()]
    return await view.dialog(Picker("Conflicts", choices, current))


async def _pick_writable_database(view: View[Any], current: str | None) -> str | None:
    """Let the user pick a target that a package can go into, or add one. Return its name."""
    targets = [state.definition for state in await call_in_thread(view.workspace.targets.all)]
    choices = [
        Option(target.name, target.name, target.url)
        for target in targets
        if target.address.driver.holds == "tables" and not target.read_only
    ]
    choices.append(Option(_NEW_TARGET, text("New target…", "accent")))
    picked = await view.dialog(Picker("Target", choices, current))
    if picked == _NEW_TARGET:
        return await add_target(view)
    return picked


# Exporting a task


async def export_task(view: View[Any], job: str, kind: str) -> None:
    """Ask for a file, show what it would hold, and write the task to it if the user agrees."""
    service = view.workspace.task_exports

    async def submit(entries: dict[str, Any]) -> str | None:
        password = new_password(entries)
        encrypted = bool(password)
        export, notes = await call_in_thread(
            service.prepare_export, job, entries["targets"], encrypted
        )
        draw = partial(_draw_export, export, notes, encrypted)
        if not await view.dialog(Question(f"Content of {entries['file']}", draw, {"save": "Save"})):
            raise Invalid([])  # This leads back to the form, and shows no error.
        return await call_in_thread(service.write, export, entries["file"], password)

    task_name = job.partition("/")[2]
    hint = "They hold database names and user names, and in an encrypted file their passwords too."
    fields = [
        *file_fields(f"{task_name}.besom"),
        Field("targets", "Targets", Toggle(False, "Include predefined targets"), hint),
    ]
    title = f"Export {kind.capitalize()} {job}"
    path = await view.dialog(RequestForm(title, fields, submit, "Check content"))
    if path:
        view.notify(f"Saved {path}", timeout=8)


def _draw_export(export: TaskExport, notes: Sequence[str], encrypted: bool, width: int) -> Cell:
    """Draw what the file would hold, so that the user sees which secrets would leave."""
    facts = [
        (export.task.kind.capitalize(), export.task.summary),
        ("Encrypted", "yes" if encrypted else "no"),
    ]
    parts: list[Cell] = [pairs(facts, width), heading("Predefined targets")]
    if export.targets:
        parts += _draw_exported_targets(export, encrypted, width)
    else:
        parts.append(
            "None: only their names go along, and no database name, user name or password."
        )
    parts += [hanging(text("! ", "alert"), note, width) for note in notes]
    return block(parts)


def _draw_exported_targets(export: TaskExport, encrypted: bool, width: int) -> list[Cell]:
    rows: list[tuple[str, Cell]] = []
    for target in export.targets:
        suffix = ", with its password" if target.name in export.passwords else ""
        rows.append((target.name, target.url + suffix))
    caution = "Targets include database names, user names and passwords."
    if encrypted:
        caution += " Whoever has the file and its password gets all."
    else:
        caution += " Only the passwords, and the values after ? in web URLs, are left out here."
    return [pairs(rows, width), "", hanging(text("! ", "alert"), text(caution, "alert"), width)]


# Importing a task


async def import_task(
    view: View[Any], overview: Overview, process: str, step: str
) -> tuple[str, None, str] | None:
    """Import a task from a file as a draft, and offer to activate it.

    `process` and `step` are suggested as its place. Return the key of the task's row on Home, or
    None if the user cancels.
    """
    read = partial(_read_file, view.workspace.task_exports.read)
    export = await view.dialog(RequestForm("Import a task", _source_fields(), read, "Open"))
    if not export:
        return None
    suggested_targets = await call_in_thread(view.workspace.task_exports.suggest_targets, export)
    job = await view.dialog(_PlacementForm(export, overview, process, step, suggested_targets))
    if not job:
        return None
    process_name, _, task_name = job.partition("/")
    await offer_activation(view, process_name, task_name, saved=True)
    return process_name, None, task_name


class _PlacementForm(RequestForm):
    """This form asks where an exported task goes and which targets it uses, and then imports it.

    `suggested_targets` maps each target's name in the file to a name in this workspace, or to
    None. The answer is the new task's name, as PROCESS/TASK.
    """

    def __init__(
        self,
        export: TaskExport,
        overview: Overview,
        process: str,
        step: str,
        suggested_targets: Mapping[str, str | None],
    ) -> None:
        self._export = export
        self._processes = {state.name: state.definition for state in overview.processes}
        self._known_targets = overview.targets
        # The fields are numbered, because a dot or a bracket has a meaning in a field's name.
        self._target_field_names = {
            target: f"target{index}" for index, target in enumerate(suggested_targets)
        }
        task = export.task
        fields = [
            Field("name", "Name", Input(task.name), task.summary),
            Field("process", "Process", Choice(process, self._pick_process)),
            Field("step", "Step", Choice(step, self._pick_step)),
        ]
        for target, suggestion in suggested_targets.items():
            fields.append(self._target_field(target, suggestion))
        super().__init__(f"Import the {task.kind} {task.name}", fields, self._import, "Import")

    async def _pick_process(self, current: str) -> str | None:
        names = dict.fromkeys([*self._processes, current])
        return await self.dialog(
            Picker("Process", options(names), current, typed_note="new process")
        )

    async def _pick_step(self, current: str) -> str | None:
        process = self._processes.get(self.form["process"])
        steps = process.steps if process else ()
        names = dict.fromkeys([*(step.name for step in steps), current])
        return await self.dialog(Picker("Step", options(names), current, typed_note="new step"))

    def _target_field(self, name_in_file: str, suggestion: str | None) -> Field:
        """Return the field that replaces a target with a known one, or creates it from the file."""
        known = self._known_targets
        carried = self._export.targets_by_name.get(name_in_file)
        choices = options(known)
        if carried:
            new_name = unused_name(name_in_file, known) if name_in_file in known else name_in_file
            choices.insert(0, Option(new_name, f"Create {new_name}", carried.url))

        async def pick(current: str | None) -> str | None:
            return await self.dialog(Picker(f"In place of {name_in_file}", choices, current))

        def label(name: str) -> str:
            return name if name in known else f"create {name}"

        return Field(
            self._target_field_names[name_in_file],
            f"Target {name_in_file}",
            Choice(suggestion, pick, label, "choose"),
            f"In the file: {carried.url if carried else 'its name alone'}",
        )

    async def _import(self, entries: dict[str, Any]) -> str:
        field_names = self._target_field_names
        missing = [name for name in field_names.values() if not entries[name]]
        if missing:
            raise Invalid([(name, "this is needed") for name in missing])
        targets = {target: entries[name] for target, name in field_names.items()}
        job, _ = await call_in_thread(
            self.workspace.task_exports.import_task,
            self._export,
            entries["process"],
            entries["step"],
            entries["name"],
            targets,
        )
        return job
