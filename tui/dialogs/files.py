"""Files that travel: importing a package, and exporting and importing a task."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ...core.model.definitions.package import Import
from ...core.model.definitions.task_export import TaskExport
from ...core.model.errors import Invalid, PasswordNeeded
from ...core.model.names import unused
from ...core.model.results.overview import Overview
from ..background import ask
from ..text import Cell, block, hanging, heading, pairs, text
from ..view import View
from ..widgets.form import Choice, Field, Input, Toggle
from .activate import offer_activation
from .dialog import Question
from .form import Request
from .picker import Option, Picker, options
from .run import RunDialog
from .target_form import add_target

T = TypeVar("T")
_ON_THE_SERVER = "A path on the machine where Besom runs."


def file_fields(name: str) -> list[Field]:
    """For a file to be written."""
    hint = "With one, the file is encrypted. It cannot be opened without it."
    return [
        Field(
            "file",
            "Filename",
            Input(name),
            f"{_ON_THE_SERVER} Only an earlier export is ever replaced.",
        ),
        Field("password", "Password", Input(placeholder="optional", password=True), hint),
        Field("again", "Password again", Input(password=True), hint),
    ]


def new_password(entries: Mapping[str, Any]) -> str | None:
    if entries["password"] != entries["again"]:
        raise Invalid([("again", "the two passwords differ")])
    return entries["password"] or None


def _source_fields() -> list[Field]:
    return [
        Field("file", "File", Input(), _ON_THE_SERVER),
        Field("password", "Password", Input(placeholder="if it has one", password=True)),
    ]


async def _opened(read: Callable[..., T], entries: Mapping[str, Any], *more: Any) -> T:
    try:
        return await ask(read, entries["file"], entries["password"] or None, *more)
    except PasswordNeeded as error:
        raise Invalid([("password", str(error))]) from None


async def import_package(view: View[Any]) -> None:
    service = view.workspace.packages

    async def submit(entries: dict[str, Any]) -> tuple[Import, str | None]:
        if not entries["target"]:
            raise Invalid([("target", "this is needed")])
        request = await _opened(
            service.read, entries, entries["target"], "skip" if entries["skip"] else "fail"
        )
        return request, entries["password"] or None

    async def pick_target(current: str | None) -> str | None:
        targets = (state.definition for state in await ask(view.workspace.targets.all))
        fitting = [
            Option(t.name, t.name, t.url)
            for t in targets
            if t.address.driver.holds == "tables" and not t.read_only
        ]
        picked = await view.dialog(
            Picker("Target", [*fitting, Option("", text("New target…", "accent"))], current)
        )
        return await add_target(view) if picked == "" else picked

    conflict = "A conflict is a row whose key a different row has. Unless they are skipped, one fails the import."
    fields = [
        *_source_fields(),
        Field(
            "target",
            "Into target",
            Choice(None, pick_target, empty="choose"),
            "Missing tables are created.",
        ),
        Field(
            "skip", "Conflicts", Toggle(False, "Skip them, and keep the target's rows"), conflict
        ),
    ]
    if answer := await view.dialog(Request("Import a package", fields, submit, "Preview")):
        request, password = answer
        await view.dialog(
            RunDialog(
                request.name,
                title=f"Import into {request.target}",
                plan=lambda c: service.plan(request, password, c),
                start=lambda plan: service.start_import(request, password, plan),
            )
        )


def _content(parcel: TaskExport, notes: list[str], encrypted: bool) -> Callable[[int], Cell]:
    def draw(width: int) -> Cell:
        facts = [
            (parcel.task.kind.capitalize(), parcel.task.summary),
            ("Encrypted", "yes" if encrypted else "no"),
        ]
        parts: list[Cell] = [pairs(facts, width), heading("Predefined targets")]
        if parcel.targets:
            rows = [
                (t.name, t.url + ", with its password" * (t.name in parcel.passwords))
                for t in parcel.targets
            ]
            caution = "Targets include database names, user names and passwords."
            caution += (
                " Whoever has the file and its password gets all."
                if encrypted
                else " Only the passwords are left out here."
            )
            parts += [
                pairs(rows, width),
                "",
                hanging(text("! ", "alert"), text(caution, "alert"), width),
            ]
        else:
            parts.append(
                "None: only their names go along, and no database name, user name or password."
            )
        return block([*parts, *(hanging(text("! ", "alert"), note, width) for note in notes)])

    return draw


async def export_task(view: View[Any], job: str, kind: str) -> None:
    service = view.workspace.parcels

    async def submit(entries: dict[str, Any]) -> str | None:
        password = new_password(entries)
        parcel, notes = await ask(service.pack, job, entries["targets"], bool(password))
        content = Question(
            f"Content of {entries['file']}",
            _content(parcel, notes, bool(password)),
            {"save": "Save"},
        )
        if not await view.dialog(content):
            raise Invalid([])  # Back to the form.
        return await ask(service.write, parcel, entries["file"], password)

    hint = "They hold database names and user names, and in an encrypted file their passwords too."
    fields = [
        *file_fields(f"{job.partition('/')[2]}.besom"),
        Field("targets", "Targets", Toggle(False, "Include predefined targets"), hint),
    ]
    dialog = Request(f"Export {kind.capitalize()} {job}", fields, submit, "Check content")
    if path := await view.dialog(dialog):
        view.notify(f"Saved {path}", timeout=8)


async def import_task(
    view: View[Any], overview: Overview, process: str, step: str
) -> tuple[str, None, str] | None:
    """Into a draft. Returns its line on Home."""
    service = view.workspace.parcels
    opening = Request("Import a task", _source_fields(), lambda e: _opened(service.read, e), "Open")
    if not (parcel := await view.dialog(opening)):
        return None
    processes, known = (
        {state.name: state.definition for state in overview.processes},
        overview.targets,
    )

    async def pick_process(current: str) -> str | None:
        return await view.dialog(
            Picker("Process", options({**processes, current: None}), current, typed="new process")
        )

    async def pick_step(current: str) -> str | None:
        steps = processes[name].steps if (name := placing.form["process"]) in processes else ()
        return await view.dialog(
            Picker(
                "Step",
                options({s.name: 0 for s in steps} | {current: 0}),
                current,
                typed="new step",
            )
        )

    def mapping(n: int, old: str, suggested: str | None) -> Field:
        theirs = parcel.carried.get(old)
        free = old if old not in known else unused(old, known)
        choices = [Option(free, f"Create {free}", theirs.url)] if theirs else []

        async def pick(current: str | None) -> str | None:
            return await view.dialog(
                Picker(f"In place of {old}", [*choices, *options(known)], current)
            )

        control = Choice(
            suggested, pick, lambda name: name if name in known else f"create {name}", "choose"
        )
        return Field(
            f"target{n}",
            f"Target {old}",
            control,
            f"In the file: {theirs.url if theirs else 'its name alone'}",
        )

    async def submit(entries: dict[str, Any]) -> tuple[str, list[str]]:
        chosen = {old: entries[f"target{n}"] for n, old in enumerate(suggestions)}
        if missing := [
            (f"target{n}", "this is needed") for n, new in enumerate(chosen.values()) if not new
        ]:
            raise Invalid(missing)
        return await ask(
            service.unpack, parcel, entries["process"], entries["step"], entries["name"], chosen
        )

    suggestions = await ask(service.suggested, parcel)
    fields = [
        Field("name", "Name", Input(parcel.task.name), parcel.task.summary),
        Field("process", "Process", Choice(process, pick_process)),
        Field("step", "Step", Choice(step, pick_step)),
        *(mapping(n, *each) for n, each in enumerate(suggestions.items())),
    ]
    placing = Request(f"Import the {parcel.task.kind} {parcel.task.name}", fields, submit, "Import")
    if not (answer := await view.dialog(placing)):
        return None
    process, _, name = answer[0].partition("/")
    await offer_activation(view, process, name, saved=True)
    return process, None, name
