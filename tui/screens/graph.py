"""A process as a graph: the order of its tasks, what each waits for, and how each is doing."""

from collections.abc import Iterable
from functools import partial

from textual.widget import Widget

from ...core.display.outcomes import TONES, headline
from ...core.display.process_graph import NODE, draw_lanes
from ...core.model.graph import reachable
from ...core.model.people import Permission
from ...core.model.results.order import UnorderedPair
from ...core.model.results.overview import Overview, ProcessOverview, TaskOverview
from ...core.model.results.run import Plan, Status
from ..background import call_cancellable, call_in_thread, exclusive_worker
from ..dialogs.activate import offer_activation
from ..dialogs.log import LogDialog
from ..dialogs.picker import Picker, options
from ..dialogs.run import RunDialog
from ..outcomes import errors, progress_bar, status
from ..text import Cell, block, hanging, line, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .home_items import Item
from .home_rows import PROGRESS_BAR_WIDTH
from .page import BACK, Page, panel, update_title

_POLL_SECONDS = 0.5
_COLUMNS = [
    Column(),  # This column has the lines of the graph.
    Column("Task", flexible=True),
    Column(),  # This column has what the check found.
    Column("Kind", drop_order=2),
    Column("Step", drop_order=1),
    Column("Status"),
    Column(flexible=True, drop_order=3),  # This column has the last run's progress or result.
]


class GraphScreen(Page[None]):
    """The tasks of a process's draft in running order, with keys to change what they wait for.

    An unordered pair is a clear and a write of one entity, of which neither waits for the other.
    """

    HELP = (
        "A line leads from each task down to those that wait for it: through steps, 'after' or an"
        " input. ▲ marks a clear and a write of one entity with no order between them."
        " Changes go to the draft."
    )
    AUTO_FOCUS = "Table"
    NEEDS = {Permission.EDIT: ("order", "add", "remove", "activate")}
    BINDINGS = [
        key("c", "order(True)", "clear first", "Order this unordered pair: the clear first"),
        key("w", "order(False)", "write first", "Order this unordered pair: the write first"),
        key("plus", "add", "wait for", "Make this task wait for another"),
        key("minus,delete", "remove", "stop waiting", "Remove one of this task's dependencies"),
        key("a", "activate", "activate", "Activate the draft"),
        key("r", "run", "run", "Plan and run the process"),
        key("l,enter", "log", "log", "Open this task's last log"),
        BACK,
    ]

    def __init__(self, process: str, overview: Overview, task: str | None = None) -> None:
        """Open with the cursor on `task`, if one is given."""
        super().__init__(f"{process} › Graph")
        self._process_name = process
        self._overview = overview
        self._initial_task = task
        self._plans: dict[str, Plan] = {}
        self._table = Table(_COLUMNS, "It has no tasks yet.")
        self._detail = Document(classes="below")

    def body(self) -> Iterable[Widget]:
        yield panel(self._table, "Tasks, in the order in which they run")
        yield panel(self._detail, "")

    def _find_process(self) -> ProcessOverview | None:
        """Return the process, or None if it has been removed or renamed while this was open."""
        for process in self._overview.processes:
            if process.name == self._process_name:
                return process
        return None

    def _unordered_pairs(self, task: str) -> list[UnorderedPair]:
        return [
            pair
            for plan in self._plans.values()
            for pair in plan.unordered
            if task in (pair.clear, pair.write)
        ]

    def why_not(self, action: str) -> str | None:
        if action == "back":
            return None
        process = self._find_process()
        task: TaskOverview | None = self._table.current
        if process is None or task is None:
            return "It has no tasks."
        match action.partition("(")[0]:
            case "order" if not self._unordered_pairs(task.definition.name):
                return "This task is in no unordered pair."
            case "remove" if not task.definition.after:
                return "It has no 'after'. Steps and inputs are changed in its editor."
            case "activate" if not process.has_draft:
                return "It has no draft."
            case "run" if not process.activated:
                return "It is a draft. Activate it first: a."
            case "log" if not task.last:
                return "It has not run yet."
            case _:
                return None

    # Loading and showing

    def on_mount(self) -> None:
        self._show()
        self._check_draft()
        self.set_interval(_POLL_SECONDS, self._poll)

    def _poll(self) -> None:
        if self.is_active:
            self._reload()

    @exclusive_worker
    async def _reload(self) -> None:
        self._overview = await call_in_thread(self.workspace.processes.overview)
        self._show()

    @exclusive_worker
    async def _check_draft(self) -> None:
        """Check every task against the live targets, which also finds the unordered pairs."""
        plans = await call_cancellable(partial(self.workspace.runs.check_draft, self._process_name))
        self._plans = {plan.task_name: plan for plan in plans}
        self._show()

    def _show(self) -> None:
        process = self._find_process()
        if not process:
            self._table.show([])
            return
        tasks = {task.definition.name: task for task in process.tasks}
        # The plans are in the order that a run would take, but they may be of an older draft.
        planned_order = list(self._plans) if self._plans.keys() == tasks.keys() else None
        names = process.definition.in_order(planned_order)
        graph_lines = draw_lanes(names, process.definition.predecessors())
        rows = [
            self._task_row(tasks[name], graph_line)
            for name, graph_line in zip(names, graph_lines, strict=True)
        ]
        self._table.show(rows, self._initial_task)
        self._initial_task = None
        draft_note = "✎ draft: press a to activate" if process.has_draft else ""
        self.top_bar.show(f"{self._process_name} › Graph", text(draft_note, "accent"))

    def _task_row(self, task: TaskOverview, graph_line: str) -> Row:
        name = task.definition.name
        run = task.last
        left, _, right = graph_line.partition(NODE)
        node = text(NODE, TONES[run.status] if run else "quiet")
        if run and run.status == Status.RUNNING:
            outcome = progress_bar(run.progress, PROGRESS_BAR_WIDTH)
        else:
            outcome = text(headline(run) if run else "", "quiet")
        cells = (
            line(text(left, "quiet"), node, text(right, "quiet")),
            name,
            self._finding_mark(name),
            text(task.definition.kind, "quiet"),
            text(task.step, "quiet"),
            status(run.status) if run else text("· never run", "quiet"),
            outcome,
        )
        return Row(name, cells, task)

    def _finding_mark(self, task: str) -> Cell:
        if task in self._plans and self._plans[task].errors:
            return text("✗ fails checks", "bad")
        if self._unordered_pairs(task):
            return text("▲ unordered", "alert")
        return ""

    def on_table_highlighted(self) -> None:
        task: TaskOverview | None = self._table.current
        update_title(self._detail, task.definition.name if task else "")
        self._detail.show(lambda width: self._draw_details(task, width) if task else "")
        self.bottom_bar.update()

    def _draw_details(self, task: TaskOverview, width: int) -> Cell:
        name = task.definition.name
        parts: list[Cell] = []
        if name in self._plans:
            parts += errors(self._plans[name], width)
        unordered = self._unordered_pairs(name)
        if unordered:
            parts += _draw_unordered_pair(unordered[0], width)
        waits_for = ", ".join(self._waits_for(task)) or "nothing"
        parts.append(pairs([("Does", task.definition.summary), ("Waits for", waits_for)], width))
        return block(parts)

    def _waits_for(self, task: TaskOverview) -> list[str]:
        """Name the task's predecessors in its own step, and the steps of all the others."""
        process = self._find_process()
        if not process:
            return []
        steps = {other.definition.name: other.step for other in process.tasks}
        labels = [
            name if steps[name] == task.step else f"step {steps[name]}"
            for name in process.definition.predecessors().get(task.definition.name, ())
        ]
        return list(dict.fromkeys(labels))

    # Actions

    async def _set_order(self, first: str, then: str, wanted: bool = True) -> None:
        """Make the task `then` wait for `first` in the draft, or no longer if not `wanted`."""
        await call_in_thread(
            self.workspace.processes.edit,
            self._process_name,
            lambda process: process.with_order(first, then, wanted),
        )
        self._plans = {}
        self._reload()
        self._check_draft()

    @exclusive_worker
    async def action_order(self, clear_first: bool) -> None:
        pair = self._unordered_pairs(self._table.current.definition.name)[0]
        if clear_first:
            await self._set_order(pair.clear, pair.write)
        else:
            await self._set_order(pair.write, pair.clear)

    @exclusive_worker
    async def action_add(self) -> None:
        """Make the task wait for one that so far neither waits for it nor is waited for by it."""
        process = self._find_process()
        if not process:
            return
        task = self._table.current.definition.name
        predecessors = process.definition.predecessors()
        ancestors = {name: reachable([name], predecessors.__getitem__) for name in predecessors}
        independent = [
            name
            for name in predecessors
            if task not in ancestors[name] and name not in ancestors[task]
        ]
        empty = "It has an order with every other task."
        first = await self.dialog(Picker(f"{task} waits for", options(independent), empty=empty))
        if first:
            await self._set_order(first, task)

    @exclusive_worker
    async def action_remove(self) -> None:
        task = self._table.current.definition
        first = await self.dialog(Picker(f"{task.name} no longer waits for", options(task.after)))
        if first:
            await self._set_order(first, task.name, wanted=False)

    @exclusive_worker
    async def action_activate(self) -> None:
        await offer_activation(self, self._process_name)

    def action_run(self) -> None:
        process = self._find_process()
        if process:
            self.app.push_screen(RunDialog(self._process_name, Item(process).active_runs))

    def action_log(self) -> None:
        self.app.push_screen(LogDialog(self._table.current.last))


def _draw_unordered_pair(pair: UnorderedPair, width: int) -> list[Cell]:
    """Draw the warning, and the two keys that settle the order."""
    warning = (
        f"{pair.clear} empties {pair.entity} and {pair.write} writes it,"
        " with no order between them."
    )
    fixes = line(
        "  ",
        text("c", "key"),
        " clear first, as a run does now   ",
        text("w", "key"),
        " write first",
    )
    return [hanging(text("▲ ", "alert"), text(warning, "alert"), width), fixes]
