"""The dialogs and calls that create, edit, move and remove the items of Home.

A function that returns an `ItemKey` names the line that Home should put its cursor on. It returns
None if the user cancelled, and the cursor then stays where it is.
"""

from functools import partial
from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.process import Process, Step
from ...core.model.results.overview import Overview
from ...core.model.wording import counted
from ..background import call_in_thread
from ..dialogs.activate import offer_activation
from ..dialogs.dialog import Question
from ..dialogs.files import import_task
from ..dialogs.form import FormDialog
from ..dialogs.overtaken import save_checking_conflicts
from ..dialogs.picker import Option, Picker
from ..dialogs.process_form import process_form
from ..view import View
from ..widgets.form import Field, Input
from .editors import EDITORS
from .home_items import Item, ItemKey
from .page import confirm_removal
from .task_editor import UNSAVED_EDITS, EditedTask

_DEFAULT_PROCESS = "main"
_DEFAULT_STEP = "clean"


async def _open_editor(
    view: View[Any], overview: Overview, edited: EditedTask, *, unsaved: bool = False
) -> ItemKey | None:
    editor_class = EDITORS[edited.task["kind"]]
    saved = await view.dialog(editor_class(edited, overview.processes, unsaved=unsaved))
    if not saved:
        return None
    process, task = saved
    return ItemKey(process, task=task)


def _place_for_new_task(item: Item | None) -> tuple[str, str]:
    """Return the process and the step to propose for a new task, given the item at the cursor."""
    if item is None:
        return _DEFAULT_PROCESS, _DEFAULT_STEP
    if item.step:
        return item.process.name, item.step
    steps = item.process.definition.steps
    return item.process.name, steps[-1].name if steps else _DEFAULT_STEP


async def create_task(
    view: View[Any], overview: Overview, item: Item | None, kind: str
) -> ItemKey | None:
    """Open the editor on a new task of this kind, placed near the item."""
    process, step = _place_for_new_task(item)
    return await _open_editor(view, overview, EditedTask(process, step, {"kind": kind}))


async def create_task_from_file(
    view: View[Any], overview: Overview, item: Item | None
) -> ItemKey | None:
    """Import an exported task as a draft, placed near the item."""
    process, step = _place_for_new_task(item)
    imported = await import_task(view, overview, process, step)
    return ItemKey(*imported) if imported else None


async def offer_unsaved_edits(view: View[Any], overview: Overview) -> ItemKey | None:
    """Offer to go on with the edits that were open when the app last ended, if there are any."""
    stored = await call_in_thread(view.workspace.preferences.get, UNSAVED_EDITS)
    if not stored:
        return None
    edited = EditedTask(**stored)
    question = Question(
        "Unsaved changes",
        f"Besom was closed while you edited the {edited.task['kind']} '{edited.task['name']}'."
        " Your edits were kept.",
        {"discard": "Discard them", "resume": "Go on editing"},
        decline="Later",
        danger="discard",
        focus="resume",
    )
    answer = await view.dialog(question)
    if answer == "resume":
        return await _open_editor(view, overview, edited, unsaved=True)
    if answer == "discard":
        await call_in_thread(view.workspace.preferences.put, UNSAVED_EDITS, None)
    return None


async def edit_item(view: View[Any], overview: Overview, item: Item) -> ItemKey | None:
    """Open the editor of a task, or the form of a step or a process."""
    if item.task:
        edited = EditedTask(
            item.process.name,
            item.task.step,
            item.task.definition.to_dict(),
            replacing=item.name,
            opened={"step": item.task.step} | item.task.definition.to_dict(),
        )
        return await _open_editor(view, overview, edited)
    if item.step:
        return await edit_step(view, item, item.step)
    return await edit_process(view, item)


async def edit_process(view: View[Any], item: Item | None) -> ItemKey | None:
    """Show the form of the item's process, or of a new process if there is no item."""
    service = view.workspace.processes

    async def submit(entries: dict[str, Any]) -> str:
        if item:
            opened = item.process.definition.replace(steps=()).to_dict()
            save = partial(service.save_details, item.process.name, entries)
            await save_checking_conflicts(view, opened, save)
        else:
            await call_in_thread(service.create, validate(Process, entries))
        return entries["name"].strip()

    definition = item.process.definition if item else None
    name = await view.dialog(process_form(view, definition, submit))
    if not name:
        return None
    if item and item.process.activated:
        activated = await offer_activation(view, item.process.name, saved=True)
        if not activated:
            return ItemKey(item.process.name)  # A new name counts only once it is activated.
    return ItemKey(name)


async def edit_step(view: View[Any], item: Item, old_name: str | None) -> ItemKey | None:
    """Rename a step of the item's process, or append a new step if `old_name` is None."""
    process_name = item.process.name

    async def submit(entries: dict[str, Any]) -> str:
        new_step = validate(Step, entries)

        def change(process: Process) -> Process:
            if old_name is None:
                return process.replace(steps=(*process.steps, new_step))
            steps = tuple(
                step.replace(name=new_step.name) if step.name == old_name else step
                for step in process.steps
            )
            return process.replace(steps=steps)

        await call_in_thread(view.workspace.processes.edit, process_name, change)
        return new_step.name

    title = f"Step {old_name}" if old_name else f"New step in {process_name}"
    hint = "Steps run in order. An error skips the steps after it."
    field = Field("name", "Name", Input(old_name or ""), hint)
    name = await view.dialog(FormDialog(title, [field], submit))
    if not name:
        return None
    if old_name and item.process.activated:
        await offer_activation(view, process_name, saved=True)
    return ItemKey(process_name, name)


async def duplicate_item(view: View[Any], item: Item) -> ItemKey:
    """Copy the item as a draft, under a name that the core chooses."""
    service = view.workspace.processes
    copy_name = await call_in_thread(
        service.duplicate, item.process.name, item.step, item.task_name
    )
    view.notify(f"Duplicated as {copy_name}, a draft.")
    if item.task:
        return ItemKey(item.process.name, task=copy_name)
    if item.step:
        return ItemKey(item.process.name, copy_name)
    return ItemKey(copy_name)


async def shift_item(view: View[Any], item: Item, by: int) -> ItemKey:
    """Move a task or a step up (-1) or down (1) in the draft of its process."""

    def change(process: Process) -> Process:
        if item.task:
            return process.with_task_shifted(item.name, by)
        return process.with_step_shifted(item.name, by)

    await call_in_thread(view.workspace.processes.edit, item.process.name, change)
    return item.key


async def move_item(view: View[Any], overview: Overview, item: Item) -> ItemKey | None:
    """Move a task to a step that the user picks, or a step to another process."""
    service = view.workspace.processes
    origin = (item.process.name, item.step)
    picker = Picker(
        f"Move {item.name} to",
        _move_destinations(overview, item),
        origin,
        empty="There is no other process.",
    )
    destination = await view.dialog(picker)
    if not destination or destination == origin:
        return None
    process, step = destination

    def change_step(draft: Process) -> Process:
        return draft.with_task(draft.task(item.name), step, item.name)

    if process != item.process.name:
        await call_in_thread(
            service.move, item.process.name, str(item.step), item.task_name, process, step
        )
    elif item.task:
        await call_in_thread(service.edit, process, change_step)
        await offer_activation(view, process, item.name, saved=True)
    return ItemKey(process, task=item.task_name) if item.task else ItemKey(process, step)


def _move_destinations(overview: Overview, item: Item) -> list[Option]:
    """List where the item can go. The value of each option is a process and a step."""
    destinations: list[Option] = []
    for process in overview.processes:
        is_same_process = process.name == item.process.name
        if is_same_process and not item.task:
            continue
        if item.task and process.definition.steps:
            steps = [step.name for step in process.definition.steps]
        else:
            steps = [item.step]  # The step keeps its name in the other process.
        note = "as a draft" if is_same_process else "at once, with history"
        for step in steps:
            destinations.append(Option((process.name, step), f"{process.name} › {step}", note))
    return destinations


async def remove_item(view: View[Any], item: Item) -> None:
    """Remove the item, with any tasks in it, if the user agrees."""
    contents = ""
    if item.tasks and not item.task:
        contents = f", with its {counted(len(item.tasks), 'task')}"
    consequences = (
        f"This removes the {item.kind} at once{contents}."
        " Its history stays, and no target is touched."
    )
    if any(task.job for task in item.tasks):
        consequences += " To bring a task back, press n, then b."
    if await confirm_removal(view, item.name, consequences):
        await call_in_thread(
            view.workspace.processes.remove, item.process.name, item.step, item.task_name
        )


async def discard_draft(view: View[Any], item: Item) -> None:
    """Discard the draft of a task, or else of the item's whole process, if the user agrees."""
    title = f"Discard the draft of {item.task_name or item.process.name}?"
    if item.job:
        consequences = "It goes back to its snapshot."
    else:
        consequences = "It was never activated, so it is removed."
    if await view.dialog(Question(title, consequences, {"discard": "Discard"}, danger="discard")):
        await call_in_thread(
            view.workspace.processes.discard_draft, item.process.name, item.task_name
        )
