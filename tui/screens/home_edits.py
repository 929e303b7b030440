"""Creating, editing, moving and removing what Home lists. Each returns the key of the line to put the cursor on."""

from functools import partial
from typing import Any, TypeAlias

from ...core.model.base import validate
from ...core.model.definitions.process import Process, Step
from ...core.model.results.overview import Overview
from ...core.model.wording import counted
from ..background import ask
from ..dialogs.activate import offer_activation
from ..dialogs.dialog import Question
from ..dialogs.form import FormDialog
from ..dialogs.overtaken import save_with_care
from ..dialogs.picker import Option, Picker
from ..dialogs.process_form import process_form
from ..view import View
from ..widgets.form import Field, Input
from .editors import EDITORS
from .home_items import Item
from .task_editor import UNSAVED, Editing

Cursor: TypeAlias = tuple[str | None, ...] | None


async def _in_editor(
    view: View[Any], overview: Overview, editing: Editing, unsaved: bool = False
) -> Cursor:
    saved = await view.dialog(
        EDITORS[editing.task["kind"]](editing, overview.processes, unsaved=unsaved)
    )
    return saved and (saved[0], None, saved[1])


def place_for_new(item: Item | None) -> tuple[str, str]:
    """The process and the step."""
    steps = item.process.definition.steps if item else ()
    return item.process.name if item else "main", (item and item.step) or (
        steps[-1].name if steps else "clean"
    )


async def new_task(view: View[Any], overview: Overview, item: Item | None, kind: str) -> Cursor:
    return await _in_editor(view, overview, Editing(*place_for_new(item), {"kind": kind}))


async def resume(view: View[Any], overview: Overview) -> Cursor:
    """Offer the edits that were open when the app last ended."""
    unsaved = await ask(view.workspace.preferences.get, UNSAVED)
    if not unsaved:
        return None
    editing = Editing(**unsaved)
    body = f"Besom was closed while you edited the {editing.task['kind']} '{editing.task['name']}'. Your edits were kept."
    answers = {"discard": "Discard them", "resume": "Go on editing"}
    answer = await view.dialog(
        Question(
            "Unsaved changes", body, answers, decline="Later", danger="discard", focus="resume"
        )
    )
    if answer == "discard":
        await ask(view.workspace.preferences.put, UNSAVED, None)
    return await _in_editor(view, overview, editing, unsaved=True) if answer == "resume" else None


async def edit(view: View[Any], overview: Overview, item: Item) -> Cursor:
    if item.task:
        editing = Editing(
            item.process.name,
            item.task.step,
            item.task.definition.to_dict(),
            item.name,
            {"step": item.task.step} | item.task.definition.to_dict(),
        )
        return await _in_editor(view, overview, editing)
    return await (edit_step(view, item, item.step) if item.step else edit_process(view, item))


async def edit_process(view: View[Any], item: Item | None) -> Cursor:
    service = view.workspace.processes

    async def submit(own: dict[str, Any]) -> str:
        if item:
            opened = item.process.definition.replace(steps=()).to_dict()
            await save_with_care(view, opened, partial(service.describe, item.process.name, own))
        else:
            await ask(service.create, validate(Process, own))
        return own["name"].strip()

    name = await view.dialog(process_form(view, item.process.definition if item else None, submit))
    if (
        name
        and item
        and item.process.activated
        and not await offer_activation(view, item.process.name, saved=True)
    ):
        name = item.process.name
    return (name, None, None) if name else None


async def edit_step(view: View[Any], item: Item, old: str | None) -> Cursor:
    async def submit(entries: dict[str, Any]) -> str:
        new = validate(Step, entries)

        def change(process: Process) -> Process:
            steps = [
                step.replace(name=new.name) if step.name == old else step for step in process.steps
            ]
            return process.replace(steps=(*steps, new) if old is None else tuple(steps))

        await ask(view.workspace.processes.edit, item.process.name, change)
        return new.name

    field = Field(
        "name", "Name", Input(old or ""), "Steps run in order. An error skips the steps after it."
    )
    name = await view.dialog(
        FormDialog(f"Step {old}" if old else f"New step in {item.process.name}", [field], submit)
    )
    if name and old and item.process.activated:
        await offer_activation(view, item.process.name, saved=True)
    return name and (item.process.name, name, None)


async def duplicate(view: View[Any], item: Item) -> Cursor:
    copy = await ask(
        view.workspace.processes.duplicate, item.process.name, item.step, item.task_name
    )
    view.notify(f"Duplicated as {copy}, a draft.")
    return (
        (item.process.name, None, copy)
        if item.task
        else (item.process.name, copy, None)
        if item.step
        else (copy, None, None)
    )


async def shift(view: View[Any], item: Item, by: int) -> Cursor:
    def change(process: Process) -> Process:
        return (
            process.with_task_shifted(item.name, by)
            if item.task
            else process.with_step_shifted(item.name, by)
        )

    await ask(view.workspace.processes.edit, item.process.name, change)
    return item.key


async def move(view: View[Any], overview: Overview, item: Item) -> Cursor:
    service, here = view.workspace.processes, item.process.name
    places = [
        Option(
            (state.name, step),
            f"{state.name} › {step}",
            "as a draft" if state.name == here else "at once, with history",
        )
        for state in overview.processes
        for step in (
            [step.name for step in state.definition.steps] or [item.step]
            if item.task
            else [item.step]
        )
        if item.task or state.name != here
    ]
    place = await view.dialog(
        Picker(
            f"Move {item.name} to", places, (here, item.step), empty="There is no other process."
        )
    )
    if not place or place == (here, item.step):
        return None
    process, step = place
    if process != here:
        await ask(service.move, here, str(item.step), item.task_name, process, step)
    elif item.task:
        await ask(
            service.edit, here, lambda now: now.with_task(now.task(item.name), step, item.name)
        )
        await offer_activation(view, here, item.name, saved=True)
    return process, None if item.task else step, item.task_name


async def remove(view: View[Any], item: Item) -> Cursor:
    held = "" if item.task or not item.tasks else f", with its {counted(len(item.tasks), 'task')}"
    body = (
        f"This removes the {item.kind} at once{held}. Its history stays, and no target is touched."
    )
    if await view.dialog(
        Question(f"Remove {item.name}?", body, {"remove": "Remove"}, danger="remove")
    ):
        await ask(view.workspace.processes.remove, item.process.name, item.step, item.task_name)
    return None


async def discard_draft(view: View[Any], item: Item) -> Cursor:
    name = item.task_name or item.process.name
    body = (
        "It goes back to its snapshot." if item.job else "It was never activated, so it is removed."
    )
    if await view.dialog(
        Question(f"Discard the draft of {name}?", body, {"discard": "Discard"}, danger="discard")
    ):
        await ask(view.workspace.processes.discard_draft, item.process.name, item.task_name)
    return None
