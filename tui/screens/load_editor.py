"""The editor of a load, which writes one entity from an ordered list of inputs."""

from collections.abc import Iterable, Sequence
from typing import Any

from textual.widget import Widget

from ...core.display.outcomes import headline
from ...core.model.definitions.load import CLEAR
from ...core.model.results.overview import ProcessOverview
from ...core.model.results.run import Plan
from ..background import exclusive_worker
from ..dialogs.entities import ChosenEntity
from ..dialogs.keys import PlainData, without_blanks
from ..dialogs.menu import Menu, MenuEntry
from ..dialogs.picker import Option, Picker
from ..forecast import guard_lines
from ..outcomes import errors, warnings
from ..text import Cell, block, line, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import ActionButton, Buttons, Choice, Field, Form, Toggle
from ..widgets.row_list import HANDLE, RowList
from ..widgets.table import Column, Row, Table
from .page import panel
from .task_editor import EditedTask, TaskEditor

_Input = PlainData | str
"""An input is the word "clear", or keys that name a target's entity or another task's output."""

_COLUMNS = [
    Column(),  # This column has the handle and the input's number.
    Column("Input", flexible=True),
    Column("Filter", flexible=True),
    Column("Columns", flexible=True),
    Column(),
    Column(flexible=True),  # This column has the input's error.
]
# These are the positions in `_COLUMNS` of the cells that the cursor visits.
_SOURCE, _FILTER, _COLUMN_LIST, _REMOVE = range(1, 5)


class _InputList(RowList):
    BINDINGS = [
        key("enter,space", "screen.edit_cell", "change", "Change the cell under the cursor"),
        key("a,plus", "screen.add", "add", "Add an input"),
        key("f", f"screen.edit_cell({_FILTER})", "filter", "Filter this input"),
        key("minus,delete", f"screen.edit_cell({_REMOVE})", "remove", "Remove this input"),
    ]


class LoadEditor(TaskEditor):
    """A form, the list of inputs, and below them what the check against the targets found."""

    MENU_LABEL = "Load: writes an entity from ordered inputs"
    COUNTS_ROWS = True
    HELP = (
        "A load writes its inputs in order, all at once or not at all. Clear is an input like any"
        " other: it wipes what is there by then, so it usually comes first. Drag a row by its"
        " handle, or move it with K and J."
    )

    def __init__(
        self, edited: EditedTask, processes: Sequence[ProcessOverview], *, unsaved: bool = False
    ) -> None:
        super().__init__(edited, processes, unsaved=unsaved)
        task = edited.task
        self.inputs: list[_Input] = list(task.get("inputs", ()))
        self._destination = ChosenEntity(self, lambda: (self.form["target"], self.form["entity"]))
        target = Choice(task.get("target"), self.sources.pick_target, empty="choose…")
        entity = Choice(task.get("entity"), self._pick_entity, empty="choose…")
        allow_empty = Toggle(task.get("allow_empty", False), "empty inputs may replace its content")
        self.form = Form(
            *self.common_fields(),
            Field("target", "Target", target),
            Field("entity", "Entity", entity, beside=True),
            Field("allow_empty", "If empty", allow_empty),
            self.auto_undo_field(),
            self.guard_field(),
            classes="slim",
        )
        self._list = _InputList(
            _COLUMNS, range(_SOURCE, _REMOVE + 1), "No inputs yet. Press a to add one."
        )
        self._findings = Document(classes="findings")

    def body(self) -> Iterable[Widget]:
        yield panel(self.form, "Load")
        yield panel(self._list, "Inputs, in order")
        yield Buttons(
            ActionButton("+ Add input", "add"), ActionButton("Save", "save"), classes="toolbar"
        )
        yield self._findings

    def kind_specific_keys(self) -> dict[str, Any]:
        names = ("target", "entity", "allow_empty", "undo", "guard")
        entries = {name: self.form[name] for name in names}
        return without_blanks(entries) | {"inputs": list(self.inputs)}

    async def _pick_entity(self, current: str | None) -> str | None:
        return await self.sources.pick_entity(self._destination.target, current, may_be_new=True)

    def show_problems(self, problems: list[tuple[str, str]], saving: bool) -> None:
        first_place, _ = problems[0]
        hint = "Add an input." if first_place == "inputs" else f"Choose the {first_place}."
        finding = text(f"✗ {hint}", "bad") if saving else text(hint, "quiet")
        self._findings.show(lambda _: finding)
        others = [(place, message) for place, message in problems if place != "inputs"]
        super().show_problems(others, saving)

    def show_plan(self, plan: Plan | None) -> None:
        """Draw the list again, with each input's error beside it."""
        self.form.show_problems([])
        messages = {problem.row: problem.message for problem in plan.errors} if plan else {}
        self._list.show(
            [
                _input_row(index, entry, messages.get(index))
                for index, entry in enumerate(self.inputs)
            ]
        )
        self._findings.show(lambda width: _draw_findings(plan, width))

    def _set_inputs(self, inputs: list[_Input]) -> None:
        self.inputs = inputs
        self.on_edited()

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        self._set_inputs(event.apply_to(self.inputs))

    def on_table_clicked(self, event: Table.Clicked) -> None:
        if _SOURCE <= event.column <= _REMOVE:
            self.action_edit_cell(event.column)

    def _other_outputs(self) -> dict[str, tuple[str, str]]:
        """Return the target and the entity that each other task of the process writes, by task."""
        process = self.processes.get(self.form["process"])
        if not process:
            return {}
        return {
            task: output
            for task, output in process.outputs.items()
            if task != self.initial.replacing
        }

    async def _pick_input(self) -> _Input | None:
        """Ask for a kind of input and then for its source. Return None if the user cancels."""
        no_outputs = None if self._other_outputs() else "No other task here has one."
        entries = [
            MenuEntry("e", "An entity of a target", "entity"),
            MenuEntry("t", "The output of another task", "task", why_not=no_outputs),
            MenuEntry("c", "Clear: wipes what is there by then", CLEAR),
        ]
        kind = await self.dialog(Menu("Input", entries))
        if kind == "entity":
            return await self._pick_entity_input()
        if kind == "task":
            return await self._pick_task_input()
        return kind

    async def _pick_entity_input(self) -> PlainData | None:
        target = await self.sources.pick_target(None)
        if not target:
            return None
        entity = await self.sources.pick_entity(target, None)
        return {"target": target, "entity": entity} if entity else None

    async def _pick_task_input(self) -> PlainData | None:
        outputs = self._other_outputs()
        choices = [Option(task, task, ".".join(output)) for task, output in outputs.items()]
        picked = await self.dialog(Picker("The output of", choices))
        return {"task": picked} if picked else None

    @exclusive_worker
    async def action_add(self) -> None:
        """Add an input at the end, or a clear at the start, where it is usually meant to be."""
        added = await self._pick_input()
        if added:
            self._set_inputs([added, *self.inputs] if added == CLEAR else [*self.inputs, added])
            self._list.focus()

    @exclusive_worker
    async def action_edit_cell(self, column: int | None = None) -> None:
        """Act on a cell of the current row: that of `column`, or else the one under the cursor."""
        index = self._list.current
        column = column or self._list.column
        if index is None:
            self.action_add()
        elif column == _REMOVE:
            self._set_inputs(self.inputs[:index] + self.inputs[index + 1 :])
        else:
            changed = await self._edit_input(self.inputs[index], column)
            if changed:
                self._set_inputs([*self.inputs[:index], changed, *self.inputs[index + 1 :]])

    async def _edit_input(self, entry: _Input, column: int) -> _Input | None:
        """Edit the part of an input that a column shows. Return None if the user cancels."""
        if column == _SOURCE or isinstance(entry, str):
            return await self._pick_input()
        source = ChosenEntity(self, lambda: self._source_of(entry))
        if column == _FILTER:
            where = await source.edit_filter(entry.get("where", ""))
            return None if where is None else without_blanks(entry | {"where": where})
        # A column that stays keeps the name under which it is written.
        written_as = {origin: name for name, origin in entry.get("columns", {}).items()}
        picked = await source.pick_columns(list(written_as))
        if picked is None:
            return None
        columns = {written_as.get(origin, origin): origin for origin in picked}
        return without_blanks(entry | {"columns": columns})

    def _source_of(self, entry: PlainData) -> tuple[str | None, str | None]:
        """Return the target and the entity that an input reads."""
        output = self._other_outputs().get(entry.get("task", ""))
        return output or (entry.get("target"), entry.get("entity"))


def _input_row(index: int, entry: _Input, error: str | None) -> Row:
    cells: list[Cell] = [text(f"{HANDLE} {index + 1}", "quiet")]
    if isinstance(entry, dict):
        if "task" in entry:
            cells.append(f"output of {entry['task']}")
        else:
            cells.append(f"{entry['target']}.{entry['entity']}")
        cells.append(entry.get("where") or text("all rows", "quiet"))
        cells.append(", ".join(entry.get("columns", ())) or text("all", "quiet"))
    else:
        cells += [text("clear", "bad"), "", ""]
    cells.append(text("✕", "quiet"))
    cells.append("" if error is None else text(f"✗ {error}", "bad"))
    return Row(index, cells, index)


def _draw_findings(plan: Plan | None, width: int) -> Cell:
    if plan is None:
        return text("Checking against the targets…", "quiet")
    if plan.errors:
        return block([*errors(plan, width), *warnings(plan, width)])
    verdict = "The checks pass."
    if plan.deleted or plan.total("written"):
        verdict += f" It {headline(plan)}."
    return block(
        [line(text("✓ ", "good"), verdict), *guard_lines(plan, width), *warnings(plan, width)]
    )
