"""A process as a graph: its tasks in the order in which they run, what each waits for, and how each is doing."""

from collections.abc import Iterable

from textual.widget import Widget

from ...core.display.outcomes import TONES, result
from ...core.display.process_graph import NODE, lanes
from ...core.model.graph import reachable
from ...core.model.people import Permission
from ...core.model.results.order import UnorderedPair
from ...core.model.results.overview import Overview, ProcessState, TaskState
from ...core.model.results.run import Plan, Status
from ..background import ask, ask_target, flow
from ..dialogs.activate import offer_activation
from ..dialogs.log import LogDialog
from ..dialogs.picker import Option, Picker, options
from ..dialogs.run import RunDialog
from ..outcomes import bar, errors, status
from ..text import Cell, block, hanging, line, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .home_items import Item
from .page import BACK, Page, panel


class GraphScreen(Page[None]):
    HELP = (
        "A line leads from each task down to those that wait for it: through steps, 'after' or an input. ▲ marks a"
        " clear and a write of one entity with no order between them. Changes go to the draft."
    )
    AUTO_FOCUS = "Table"
    NEEDS = {Permission.EDIT: ("order", "add", "remove", "activate")}
    BINDINGS = [
        key("c", "order(True)", "clear first", "Order this unordered pair: the clear first"),
        key("w", "order(False)", "write first", "Order this unordered pair: the write first"),
        key("plus", "add", "wait for", "Make this task wait for another"),
        key("minus", "remove", "stop waiting", "Remove one of this task's dependencies"),
        key("a", "activate", "activate", "Activate the draft"),
        key("r", "run", "run", "Plan and run the process"),
        key("l,enter", "log", "log", "Open this task's last log"),
        BACK,
    ]

    def __init__(self, process: str, overview: Overview, task: str | None = None) -> None:
        super().__init__(f"{process} › Graph")
        self._process, self._overview, self._cursor = process, overview, task
        self._plans: dict[str, Plan] = {}
        columns = [
            Column(),
            Column("Task", flexible=True),
            Column(),
            Column("Kind", spare=2),
            Column("Step", spare=1),
        ]
        self._table = Table(
            [*columns, Column("Status"), Column(flexible=True, spare=3)], "It has no tasks yet."
        )
        self._detail = Document(classes="below")

    def body(self) -> Iterable[Widget]:
        return panel(self._table, "Tasks, in the order in which they run"), panel(self._detail, "")

    @property
    def _state(self) -> ProcessState | None:
        return next(
            (state for state in self._overview.processes if state.name == self._process), None
        )

    def _pairs(self, task: str) -> list[UnorderedPair]:
        return [
            pair
            for plan in self._plans.values()
            for pair in plan.unordered
            if task in (pair.clear, pair.write)
        ]

    def why_not(self, action: str) -> str | None:
        state, task = self._state, self._table.current
        if action == "back":
            return None
        if state is None or task is None:
            return "It has no tasks."
        return {
            "order": None
            if self._pairs(task.definition.name)
            else "This task is in no unordered pair.",
            "remove": None
            if task.definition.after
            else "It has no 'after'. Steps and inputs are changed in its editor.",
            "activate": None if state.has_draft else "It has no draft.",
            "run": None if state.activated else "It is a draft. Activate it first: a.",
            "log": None if task.last else "It has not run yet.",
        }.get(action.partition("(")[0])

    def on_mount(self) -> None:
        self._show()
        self._check()
        self.set_interval(0.5, lambda: self.is_active and self._reload())

    @flow
    async def _reload(self) -> None:
        self._overview = await ask(self.workspace.processes.overview)
        self._show()

    @flow
    async def _check(self) -> None:
        plans = await ask_target(lambda c: self.workspace.runs.check_draft(self._process, c))
        self._plans = {plan.task_name: plan for plan in plans}
        self._show()

    def _show(self) -> None:
        if not (state := self._state):
            self._table.show([])
            return
        tasks, before = (
            {task.definition.name: task for task in state.tasks},
            state.definition.predecessors(),
        )
        names = state.definition.in_order(
            list(self._plans) if self._plans.keys() == tasks.keys() else None
        )
        rows = [
            self._row(tasks[name], drawn)
            for name, drawn in zip(names, lanes(names, before), strict=True)
        ]
        self._table.show(rows, self._cursor)
        self._cursor = None
        self.top_bar.show(
            f"{self._process} › Graph",
            text("✎ draft: press a to activate" * state.has_draft, "accent"),
        )

    def _row(self, task: TaskState, drawn: str) -> Row:
        name, last, (left, _, right) = task.definition.name, task.last, drawn.partition(NODE)
        graph = line(
            text(left, "quiet"),
            text(NODE, TONES[last.status] if last else "quiet"),
            text(right, "quiet"),
        )
        failing = name in self._plans and self._plans[name].errors
        mark = (
            text("✗ fails checks", "bad")
            if failing
            else text("▲ unordered" * bool(self._pairs(name)), "alert")
        )
        doing = (
            bar(last.progress, 10)
            if last and last.status == Status.RUNNING
            else text(result(last) if last else "", "quiet")
        )
        state = status(last.status) if last else text("· never run", "quiet")
        return Row(
            name,
            (
                graph,
                name,
                mark,
                text(task.definition.kind, "quiet"),
                text(task.step, "quiet"),
                state,
                doing,
            ),
            task,
        )

    def on_table_highlighted(self) -> None:
        task: TaskState | None = self._table.current
        if (
            title := text(task.definition.name if task else "")
        ).markup != self._detail.border_title:
            self._detail.border_title = title
        self._detail.show(lambda width: self._about(task, width) if task else "")
        self.bottom_bar.update()

    def _about(self, task: TaskState, width: int) -> Cell:
        name, state = task.definition.name, self._state
        parts: list[Cell] = errors(self._plans[name], width) if name in self._plans else []
        for pair in self._pairs(name)[:1]:
            problem = f"{pair.clear} empties {pair.entity} and {pair.write} writes it, with no order between them."
            fixes = line(
                "  ",
                text("c", "key"),
                " clear first, as a run does now   ",
                text("w", "key"),
                " write first",
            )
            parts += [hanging(text("▲ ", "alert"), text(problem, "alert"), width), fixes]
        steps = {each.definition.name: each.step for each in state.tasks} if state else {}
        before = state.definition.predecessors().get(name, ()) if state else ()
        waits = ", ".join(
            dict.fromkeys(
                each if steps[each] == task.step else f"step {steps[each]}" for each in before
            )
        )
        return block(
            [
                *parts,
                pairs(
                    [("Does", task.definition.summary), ("Waits for", waits or "nothing")], width
                ),
            ]
        )

    async def _set_order(self, first: str, then: str, wanted: bool = True) -> None:
        await ask(
            self.workspace.processes.edit,
            self._process,
            lambda process: process.with_order(first, then, wanted),
        )
        self._plans = {}
        self._reload()
        self._check()

    @flow
    async def action_order(self, clear_first: bool) -> None:
        pair = self._pairs(self._table.current.definition.name)[0]
        await self._set_order(
            *((pair.clear, pair.write) if clear_first else (pair.write, pair.clear))
        )

    @flow
    async def action_add(self) -> None:
        if state := self._state:
            name, before = self._table.current.definition.name, state.definition.predecessors()
            earlier = {other: reachable([other], before.__getitem__) for other in before}
            free = [
                Option(other, other)
                for other in before
                if name not in earlier[other] and other not in earlier[name]
            ]
            if first := await self.dialog(
                Picker(f"{name} waits for", free, empty="It has an order with every other task.")
            ):
                await self._set_order(first, name)

    @flow
    async def action_remove(self) -> None:
        task = self._table.current.definition
        if first := await self.dialog(
            Picker(f"{task.name} no longer waits for", options(task.after))
        ):
            await self._set_order(first, task.name, wanted=False)

    @flow
    async def action_activate(self) -> None:
        await offer_activation(self, self._process)

    def action_run(self) -> None:
        if state := self._state:
            self.app.push_screen(RunDialog(self._process, Item(state).active_runs))

    def action_log(self) -> None:
        self.app.push_screen(LogDialog(self._table.current.last))
