"""What the editors of all kinds of task share: the common fields, checking as you type, saving and leaving."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from ...core.model.base import validate
from ...core.model.definitions.process import Task
from ...core.model.errors import Invalid
from ...core.model.results.overview import ProcessState
from ...core.model.results.run import Plan
from ..background import ask, ask_target, flow
from ..dialogs.activate import offer_activation
from ..dialogs.entities import Sources
from ..dialogs.form import may_leave
from ..dialogs.overtaken import save_with_care
from ..dialogs.picker import Picker, options
from ..view import key
from ..widgets.form import Choice, Field, Form, Input
from .page import Page

UNSAVED = "unsaved"
_SETTLE = 0.3


@dataclass(frozen=True)
class Editing:
    """A task as it stands in an editor, right or wrong. As plain data, it outlives a dropped connection."""

    process: str
    step: str
    task: dict[str, Any]
    replacing: str | None = None
    opened: dict[str, Any] | None = None
    """The task that it replaces, as it was found."""


class TaskEditor(Page[tuple[str, str]]):
    """Answers with the process and the task that were saved."""

    AUTO_FOCUS = "Input"
    BINDINGS = [
        key("ctrl+s", "save", "save", "Save as a draft, and see the diff"),
        key("escape", "back", "back", "Go back"),
    ]
    OFFER: ClassVar[str]
    """Its line in the menu of new things."""
    PREVIEW: ClassVar[bool] = False
    """Whether the check while editing counts rows too."""

    form: Form

    def __init__(
        self, editing: Editing, processes: Sequence[ProcessState], *, unsaved: bool = False
    ) -> None:
        kind = editing.task["kind"]
        super().__init__(
            f"{editing.process} › {editing.replacing}" if editing.replacing else f"New {kind}"
        )
        self.initial, self._unsaved = editing, unsaved
        self.processes = {state.name: state.definition for state in processes}
        self.sources = Sources(self)
        self._saved: Editing | None = None
        self._checked: dict[str, Any] | None = None

    def common_fields(self) -> list[Field]:
        editing, task = self.initial, self.initial.task
        fields = [
            Field("name", "Name", Input(task.get("name", ""))),
            Field(
                "description",
                "Description",
                Input(task.get("description", ""), "optional"),
                beside=True,
            ),
            Field("process", "Process", Choice(editing.process, self._pick_process)),
            Field("step", "Step", Choice(editing.step, self._pick_step), beside=True),
            Field(
                "after", "Runs after", Choice(task.get("after", []), self._pick_after, ", ".join)
            ),
        ]
        if editing.replacing is not None:  # Its process is fixed, which leaves room on that line.
            fields[2].display, fields[3].beside, fields[4].beside = False, False, True
        fields[4].display = bool(self._siblings(editing.process))
        return fields

    def targets_read(self) -> None:
        """The targets are known now."""

    def own_keys(self) -> dict[str, Any]:
        """The keys of this kind of task, as they stand on the screen."""
        raise NotImplementedError

    def show_plan(self, plan: Plan | None) -> None:
        """None while there is none for what is on the screen."""
        raise NotImplementedError

    def show_problems(self, problems: list[tuple[str, str]], saving: bool) -> None:
        """What makes it no valid definition. Unless it is being saved, nothing takes the focus or nags."""
        if saving and (rest := self.form.complain(problems)):
            self.notify(str(Invalid(rest)), severity="error")

    @property
    def editing(self) -> Editing:
        common = {name: self.form[name] for name in ("name", "description", "after")}
        task = {"kind": self.initial.task["kind"], **common, **self.own_keys()}
        return Editing(
            self.form["process"],
            self.form["step"],
            task,
            self.initial.replacing,
            self.initial.opened,
        )

    async def on_mount(self) -> None:
        await self.sources.read_targets()
        self.targets_read()
        self._saved = None if self._unsaved else self.editing
        self.on_edited()

    def _siblings(self, process: str) -> list[str]:
        tasks = self.processes[process].tasks if process in self.processes else {}
        return [name for name in tasks if name != self.initial.replacing]

    async def _pick_process(self, current: str) -> str | None:
        return await self.dialog(
            Picker(
                "Process", options({**self.processes, current: None}), current, typed="new process"
            )
        )

    async def _pick_step(self, current: str) -> str | None:
        process = self.processes.get(self.form["process"])
        steps = dict.fromkeys(
            [*(step.name for step in (process.steps if process else ())), current]
        )
        return await self.dialog(Picker("Step", options(steps), current, typed="new step"))

    async def _pick_after(self, current: list[str]) -> list[str] | None:
        return await self.dialog(
            Picker(
                "Runs after", options(self._siblings(self.form["process"])), current, several=True
            )
        )

    def on_descendant_focus(self) -> None:
        """On a small screen, a long form makes room for what is below it. Not under a click, which would then miss."""
        if self.form.has_focus_within or not (self.focused and self.focused.is_mouse_over):
            self.form.set_class(not self.form.has_focus_within, "folded")

    def on_input_submitted(self) -> None:
        self.focus_next()

    def on_edited(self) -> None:
        self._remember()
        if self.own_keys() != self._checked:
            self.check()

    @flow
    async def _remember(self) -> None:
        await asyncio.sleep(_SETTLE)
        await ask(
            self.workspace.preferences.put,
            UNSAVED,
            vars(self.editing) if self.editing != self._saved else None,
        )

    @flow
    async def check(self) -> None:
        """Against the live targets."""
        self._checked = self.own_keys()
        self.show_plan(None)
        try:
            task = validate(
                Task,
                {
                    "name": self.initial.replacing or "new",
                    "kind": self.initial.task["kind"],
                    **self._checked,
                },
            )
        except Invalid as error:
            self.show_problems(error.problems, saving=False)
            return
        await asyncio.sleep(_SETTLE)
        process = self.form["process"]
        self.show_plan(
            plan := await ask_target(lambda c: self.workspace.runs.plan_unsaved(task, process, c))
        )
        if (
            self.PREVIEW and not plan.errors
        ):  # Counting may take long, and the checks are of use without it.
            self.show_plan(
                await ask_target(
                    lambda c: self.workspace.runs.plan_unsaved(task, process, c, preview=True)
                )
            )

    @flow
    async def action_save(self) -> None:
        editing = self.editing
        try:
            task = validate(Task, editing.task)
            save = partial(
                self.workspace.processes.save_task,
                editing.process,
                task,
                editing.step,
                editing.replacing,
            )
            name = await save_with_care(self, editing.opened, save)
        except Invalid as error:
            self.show_problems(error.problems, saving=True)
            return
        self._saved = editing
        try:
            await self._forget()
            await offer_activation(self, editing.process, name, saved=True)
        finally:
            self.close((editing.process, name))

    @flow
    async def action_back(self) -> None:
        if self.editing == self._saved or await may_leave(self, self.action_save):
            await self._forget()
            self.close()

    async def _forget(self) -> None:
        self.workers.cancel_group(self, "_remember")
        await ask(self.workspace.preferences.put, UNSAVED, None)
