"""The base of all task editors: the common fields, checking while editing, saving and leaving."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from ...core.model.base import validate
from ...core.model.definitions.process import Task
from ...core.model.definitions.task import AUTO, WEEK
from ...core.model.errors import Invalid
from ...core.model.results.overview import ProcessOverview
from ...core.model.results.run import Plan
from ..background import call_cancellable, call_in_thread, exclusive_worker
from ..dialogs.activate import offer_activation
from ..dialogs.entities import TargetCatalog
from ..dialogs.form import confirm_discard
from ..dialogs.keys import edit_guard, guard_label, pick_undo
from ..dialogs.overtaken import save_checking_conflicts
from ..dialogs.picker import Picker, options
from ..view import key
from ..widgets.form import Choice, Field, Form, Input
from .page import Page

UNSAVED_EDITS = "unsaved"
"""The preference of this name holds the `EditedTask` of an editor that has unsaved changes."""

DEBOUNCE_SECONDS = 0.3
"""An editor waits this long for a further edit before it turns to a target or the store."""


@dataclass(frozen=True)
class EditedTask:
    """A task as it stands in an editor, valid or not.

    It is plain data, and is stored under these field names, so that the edits outlive a dropped
    connection.
    """

    process: str
    step: str
    task: dict[str, Any]
    replacing: str | None = None
    """This is the name of the task that saving replaces, or None for a new task."""
    opened: dict[str, Any] | None = None
    """This is the replaced task as the editor found it, to detect a change by someone else."""


class TaskEditor(Page[tuple[str, str]]):
    """An editor that answers with the names of the process and the task that it saved.

    A subclass builds `form`, starting with `common_fields`, and implements `body`,
    `kind_specific_keys` and `show_plan`.
    """

    AUTO_FOCUS = "Input"
    BINDINGS = [
        key("ctrl+s", "save", "save", "Save as a draft, and see the diff"),
        key("escape", "back", "back", "Go back"),
    ]
    MENU_LABEL: ClassVar[str]
    """Home's New menu offers this kind of task with these words."""
    COUNTS_ROWS: ClassVar[bool] = False
    """If this is set, the check while editing also counts the rows that a run would change."""

    form: Form

    def __init__(
        self, edited: EditedTask, processes: Sequence[ProcessOverview], *, unsaved: bool = False
    ) -> None:
        """Open on `edited`. With `unsaved`, it already holds changes that leaving would lose."""
        if edited.replacing:
            title = f"{edited.process} › {edited.replacing}"
        else:
            title = f"New {edited.task['kind']}"
        super().__init__(title)
        self.initial = edited
        self.processes = {state.name: state.definition for state in processes}
        self.sources = TargetCatalog(self)
        self._starts_unsaved = unsaved
        self._saved: EditedTask | None = None
        self._checked_keys: dict[str, Any] | None = None

    # What subclasses use and implement

    def common_fields(self) -> list[Field]:
        """Build the fields that every kind of task has."""
        initial = self.initial
        name = Field("name", "Name", Input(initial.task.get("name", "")))
        description = Field(
            "description",
            "Description",
            Input(initial.task.get("description", ""), "optional"),
            beside=True,
        )
        process = Field("process", "Process", Choice(initial.process, self._pick_process))
        step = Field("step", "Step", Choice(initial.step, self._pick_step), beside=True)
        predecessors = Choice(initial.task.get("after", []), self._pick_predecessors, ", ".join)
        after = Field("after", "Runs after", predecessors)
        after.display = bool(self._other_tasks(initial.process))
        if initial.replacing is not None:
            # The process of an existing task is fixed, which leaves room on that line.
            process.display = False
            step.beside = False
            after.beside = True
        return [name, description, process, step, after]

    def undo_and_guard_fields(self) -> list[Field]:
        """Build the line of fields for a kind of task that by default has undo and a guard."""
        task = self.initial.task
        undo = Choice(task.get("undo", str(WEEK)), partial(pick_undo, self))
        return [Field("undo", "Undo", undo), self.guard_field()]

    def guard_field(self) -> Field:
        """Build the field for the guard, which stands beside the field before it."""
        keys = self.initial.task.get("guard", {})
        guard = Choice(keys, partial(edit_guard, self), guard_label, guard_label({}))
        return Field("guard", "Guard", guard, beside=True)

    def auto_undo_field(self, *, beside: bool = False) -> Field:
        """Build the field for a kind of task that by default keeps an undo wherever it can."""
        undo = Choice(
            self.initial.task.get("undo", AUTO),
            partial(pick_undo, self, with_auto=True),
            lambda value: f"auto: {WEEK}" if value == AUTO else value,
        )
        return Field("undo", "Undo", undo, beside=beside)

    def after_reading_targets(self) -> None:
        """Fill in defaults from `sources.targets`. What is set here does not count as an edit."""

    def kind_specific_keys(self) -> dict[str, Any]:
        """Return the definition's keys other than the common ones, as they stand on the screen."""
        raise NotImplementedError

    def show_plan(self, plan: Plan | None) -> None:
        """Show the result of a check. `plan` is None while there is none for the latest edit."""
        raise NotImplementedError

    def show_problems(self, problems: list[tuple[str, str]], saving: bool) -> None:
        """Show why the task is not a valid definition. Each problem is a key and a message.

        Unless the user is saving, nothing may take the focus or raise a notification.
        """
        if not saving:
            return
        without_field = self.form.show_problems(problems)
        if without_field:
            self.notify(str(Invalid(without_field)), severity="error")

    # The common fields

    @property
    def edited(self) -> EditedTask:
        """This is the task as it stands on the screen now."""
        common = {name: self.form[name] for name in ("name", "description", "after")}
        task = {"kind": self.initial.task["kind"], **common, **self.kind_specific_keys()}
        return EditedTask(
            self.form["process"],
            self.form["step"],
            task,
            self.initial.replacing,
            self.initial.opened,
        )

    async def on_mount(self) -> None:
        await self.sources.read_targets()
        self.after_reading_targets()
        self._saved = None if self._starts_unsaved else self.edited
        self.on_edited()

    def _other_tasks(self, process: str) -> list[str]:
        if process not in self.processes:
            return []
        return [name for name in self.processes[process].tasks if name != self.initial.replacing]

    async def _pick_process(self, current: str) -> str | None:
        names = dict.fromkeys([*self.processes, current])
        return await self.dialog(
            Picker("Process", options(names), current, typed_note="new process")
        )

    async def _pick_step(self, current: str) -> str | None:
        process = self.processes.get(self.form["process"])
        existing = [step.name for step in process.steps] if process else []
        names = dict.fromkeys([*existing, current])
        return await self.dialog(Picker("Step", options(names), current, typed_note="new step"))

    async def _pick_predecessors(self, current: list[str]) -> list[str] | None:
        names = self._other_tasks(self.form["process"])
        return await self.dialog(Picker("Runs after", options(names), current, several=True))

    def on_descendant_focus(self) -> None:
        """Fold the form when the focus leaves it, so that a small screen has room below it.

        The form stays as it is if a click took the focus, because that click would then miss.
        """
        if self.form.has_focus_within:
            self.form.remove_class("folded")
        elif not (self.focused and self.focused.is_mouse_over):
            self.form.add_class("folded")

    def on_input_submitted(self) -> None:
        self.focus_next()

    # Checking, saving and leaving

    def on_edited(self) -> None:
        """Store the edits, and check the task again unless only common fields have changed."""
        self._store_edits()
        if self.kind_specific_keys() != self._checked_keys:
            self.check_task()

    @exclusive_worker
    async def _store_edits(self) -> None:
        await asyncio.sleep(DEBOUNCE_SECONDS)
        edited = self.edited
        unsaved = None if edited == self._saved else vars(edited)
        await call_in_thread(self.workspace.preferences.put, UNSAVED_EDITS, unsaved)

    async def _drop_stored_edits(self) -> None:
        self.workers.cancel_group(self, self._store_edits.__name__)
        await call_in_thread(self.workspace.preferences.put, UNSAVED_EDITS, None)

    @exclusive_worker
    async def check_task(self) -> None:
        """Check the task against the live targets, and show its plan or its problems."""
        self._checked_keys = self.kind_specific_keys()
        self.show_plan(None)
        identity = {"name": self.initial.replacing or "new", "kind": self.initial.task["kind"]}
        try:
            task = validate(Task, identity | self._checked_keys)
        except Invalid as error:
            self.show_problems(error.problems, saving=False)
            return
        await asyncio.sleep(DEBOUNCE_SECONDS)
        make_plan = partial(self.workspace.runs.plan_unsaved, task, self.form["process"])
        plan = await call_cancellable(make_plan)
        self.show_plan(plan)
        # Counting comes second because it may take long, and the checks are of use without it.
        if self.COUNTS_ROWS and not plan.errors:
            self.show_plan(await call_cancellable(partial(make_plan, preview=True)))

    @exclusive_worker
    async def action_save(self) -> None:
        """Save the task as a draft, offer to activate it, and close."""
        edited = self.edited
        service = self.workspace.processes
        try:
            task = validate(Task, edited.task)
            save = partial(service.save_task, edited.process, task, edited.step, edited.replacing)
            name = await save_checking_conflicts(self, edited.opened, save)
        except Invalid as error:
            self.show_problems(error.problems, saving=True)
            return
        self._saved = edited
        try:
            await self._drop_stored_edits()
            await offer_activation(self, edited.process, name, saved=True)
        finally:
            self.close((edited.process, name))

    @exclusive_worker
    async def action_back(self) -> None:
        if self.edited == self._saved or await confirm_discard(self, self.action_save):
            await self._drop_stored_edits()
            self.close()
