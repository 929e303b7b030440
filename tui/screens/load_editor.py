"""The editor of a load."""

from collections.abc import Iterable, Sequence
from typing import Any

from textual.widget import Widget

from ...core.display.outcomes import result
from ...core.model.definitions.load import CLEAR
from ...core.model.results.overview import ProcessState
from ...core.model.results.run import Plan
from ..background import flow
from ..dialogs.entities import Subject
from ..dialogs.keys import Plain, given
from ..dialogs.menu import Menu
from ..dialogs.picker import Option, Picker
from ..outcomes import errors, warnings
from ..text import Cell, block, line, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Buttons, Choice, Field, Form, Key, Toggle
from ..widgets.row_list import HANDLE, RowList
from ..widgets.table import Column, Row, Table
from .page import panel
from .task_editor import Editing, TaskEditor

INPUT, FILTER, COLUMNS, REMOVE = range(1, 5)


class _Inputs(RowList):
    BINDINGS = [
        key("enter,space", "screen.edit_cell", "change", "Change the cell under the cursor"),
        key("a,plus", "screen.add", "add", "Add an input"),
        key("f", f"screen.edit_cell({FILTER})", "filter", "Filter this input"),
        key("d,delete", f"screen.edit_cell({REMOVE})", "remove", "Remove this input"),
    ]


class LoadEditor(TaskEditor):
    OFFER = "Load: writes an entity from ordered inputs"
    PREVIEW = True
    HELP = (
        "A load writes its inputs in order, all at once or not at all. Clear is an input like any other: it wipes what"
        " is there by then, so it usually comes first. Drag a row by its handle, or move it with K and J."
    )

    def __init__(
        self, editing: Editing, processes: Sequence[ProcessState], *, unsaved: bool = False
    ) -> None:
        super().__init__(editing, processes, unsaved=unsaved)
        task = editing.task
        self.inputs: list[Plain | str] = list(task.get("inputs", ()))
        self._into = Subject(self, lambda: (self.form["target"], self.form["entity"]))
        self.form = Form(
            *self.common_fields(),
            Field(
                "target",
                "Target",
                Choice(task.get("target"), self.sources.pick_target, empty="choose…"),
            ),
            Field(
                "entity",
                "Entity",
                Choice(task.get("entity"), self._pick_entity, empty="choose…"),
                beside=True,
            ),
            Field(
                "allow_empty",
                "If empty",
                Toggle(task.get("allow_empty", False), "empty inputs may replace its content"),
            ),
            classes="slim",
        )
        columns = [
            Column(),
            *(Column(title, flexible=True) for title in ("Input", "Filter", "Columns")),
            Column(),
        ]
        self._list = _Inputs(
            [*columns, Column(flexible=True)],
            range(INPUT, REMOVE + 1),
            "No inputs yet. Press a to add one.",
        )
        self._findings = Document(classes="findings")

    def body(self) -> Iterable[Widget]:
        buttons = Buttons(Key("+ Add input", "add"), Key("Save", "save"), classes="toolbar")
        return (
            panel(self.form, "Load"),
            panel(self._list, "Inputs, in order"),
            buttons,
            self._findings,
        )

    def own_keys(self) -> dict[str, Any]:
        return given({name: self.form[name] for name in ("target", "entity", "allow_empty")}) | {
            "inputs": list(self.inputs)
        }

    async def _pick_entity(self, current: str | None) -> str | None:
        return await self.sources.pick_entity(self._into.target, current, may_be_new=True)

    def show_problems(self, problems: list[tuple[str, str]], saving: bool) -> None:
        hint = "Add an input." if problems[0][0] == "inputs" else f"Choose the {problems[0][0]}."
        self._findings.show(lambda _: text(f"✗ {hint}", "bad") if saving else text(hint, "quiet"))
        super().show_problems([problem for problem in problems if problem[0] != "inputs"], saving)

    def show_plan(self, plan: Plan | None) -> None:
        self.form.complain([])
        problems = {problem.row: problem.message for problem in (plan.errors if plan else ())}

        def cells(index: int, each: Plain | str) -> list[Cell]:
            own: list[Cell] = [text("clear", "bad"), "", ""]
            if isinstance(each, dict):
                name = (
                    f"output of {each['task']}"
                    if "task" in each
                    else f"{each['target']}.{each['entity']}"
                )
                own = [
                    name,
                    each.get("where") or text("all rows", "quiet"),
                    ", ".join(each.get("columns", ())) or text("all", "quiet"),
                ]
            problem = text(f"✗ {problems[index]}", "bad") if index in problems else ""
            return [text(f"{HANDLE} {index + 1}", "quiet"), *own, text("✕", "quiet"), problem]

        self._list.show(
            [Row(index, cells(index, each), index) for index, each in enumerate(self.inputs)]
        )
        self._findings.show(lambda width: _findings(plan, width))

    def _change(self, inputs: list[Plain | str]) -> None:
        self.inputs = inputs
        self.on_edited()

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        self._change(event.applied(self.inputs))

    def on_table_clicked(self, event: Table.Clicked) -> None:
        if INPUT <= event.column <= REMOVE:
            self.action_edit_cell(event.column)

    @property
    def _outputs(self) -> dict[str, tuple[str, str]]:
        process = self.processes.get(self.form["process"])
        return {
            name: output
            for name, output in (process.outputs if process else {}).items()
            if name != self.initial.replacing
        }

    async def _pick_input(self) -> Plain | str | None:
        entries = [
            ("e", "An entity of a target", None, "entity"),
            (
                "t",
                "The output of another task",
                None if self._outputs else "No other task here has one.",
                "task",
            ),
            ("c", "Clear: wipes what is there by then", None, CLEAR),
        ]
        match await self.dialog(Menu("Input", entries)):
            case "entity":
                target = await self.sources.pick_target(None)
                entity = target and await self.sources.pick_entity(target, None)
                return {"target": target, "entity": entity} if entity else None
            case "task":
                outputs = [
                    Option(name, name, ".".join(output)) for name, output in self._outputs.items()
                ]
                return (task := await self.dialog(Picker("The output of", outputs))) and {
                    "task": task
                }
            case other:
                return other

    @flow
    async def action_add(self) -> None:
        if new := await self._pick_input():
            self._change([new, *self.inputs] if new == CLEAR else [*self.inputs, new])
            self._list.focus()

    @flow
    async def action_edit_cell(self, column: int | None = None) -> None:
        index, column = self._list.current, column or self._list.column
        if index is None:
            self.action_add()
        elif column == REMOVE:
            self._change(self.inputs[:index] + self.inputs[index + 1 :])
        elif new := await self._edited(self.inputs[index], column):
            self._change([*self.inputs[:index], new, *self.inputs[index + 1 :]])

    async def _edited(self, old: Plain | str, column: int) -> Plain | str | None:
        if column == INPUT or isinstance(old, str):
            return await self._pick_input()
        source = Subject(
            self,
            lambda: self._outputs.get(old.get("task", ""), (old.get("target"), old.get("entity"))),
        )
        if column == FILTER:
            where = await source.edit_filter(old.get("where", ""))
            return None if where is None else given(old | {"where": where})
        names = {origin: name for name, origin in old.get("columns", {}).items()}
        picked = await source.pick_columns(list(names))
        return (
            None
            if picked is None
            else given(old | {"columns": {names.get(each, each): each for each in picked}})
        )


def _findings(plan: Plan | None, width: int) -> Cell:
    if plan is None:
        return text("Checking against the targets…", "quiet")
    counted = f" It {result(plan)}." * bool(plan.deleted or plan.total("written"))
    passed = [] if plan.errors else [line(text("✓ ", "good"), f"The checks pass.{counted}")]
    return block([*passed, *errors(plan, width), *warnings(plan, width)])
