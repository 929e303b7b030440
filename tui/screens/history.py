"""The whole history of a task or a process, a page at a time."""

from collections.abc import Iterable

from textual.widget import Widget
from textual.widgets import Static

from ...core.model.results.run import Run, Status
from ...core.model.wording import absolute, counted, elapsed
from ..background import ask, flow
from ..dialogs.log import LogDialog
from ..dialogs.picker import Option, Picker
from ..outcomes import status
from ..text import Cell, line, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Buttons, Key
from ..widgets.table import Column, Row, Table
from .page import BACK, Page, panel


class HistoryScreen(Page[None]):
    HELP = "Every run, newest first. The full ids of the run under the cursor stand below the list."
    AUTO_FOCUS = "Table"
    BINDINGS = [
        key("enter", "log", "log", "Open the run's log"),
        key("f", "filter", "filter by status", "Show only runs with one status"),
        key("left_square_bracket,pageup", "turn('newer')", "newer", "Newer page", priority=True),
        key("right_square_bracket,pagedown", "turn('older')", "older", "Older page", priority=True),
        key("home", "turn('first')", "first", "Newest page", bar=False, priority=True),
        key("end", "turn('last')", "last", "Oldest page", bar=False, priority=True),
        BACK,
    ]

    def __init__(self, job: str | None, step: str | None = None, kind: str = "task") -> None:
        super().__init__("History")
        self._job = job
        process, _, task = (job or "").partition("/")
        self._about = [
            ("Process", process or "all"),
            *([("Step", step or ""), (kind.capitalize(), task)] if task else []),
        ]
        self._status: Status | None = None
        self._runs: list[Run] = []
        self._number, self._total = 1, None
        columns = [
            Column("Id", right=True),
            *([] if task else [Column("Task", flexible=True)]),
            Column("Queued"),
            Column("Started", spare=0 if task else 1),
            Column("Duration", right=True),
            Column("Task id", flexible=True, spare=0 if task else 2),
            Column("Parent id", flexible=True, spare=0 if task else 3),
            Column("Status"),
        ]
        self._table = Table(columns, "Reading…")
        self._ids = Document(classes="ids")
        self._ids.can_focus = False
        self._position = Static(classes="hint position")

    def body(self) -> Iterable[Widget]:
        about = line(
            *(
                line(text(f"{label} ", "quiet"), text(value, "strong"), "    ")
                for label, value in self._about
            )
        )
        turns = (
            ("« Newest", "first"),
            ("‹ Newer", "newer"),
            ("Older ›", "older"),
            ("Oldest »", "last"),
        )
        keys = [Key(label, f"turn({way!r})") for label, way in turns]
        for each in keys:
            each.can_focus = False
        return (
            Static(about, classes="about"),
            panel(self._table, "Runs"),
            self._ids,
            Buttons(*keys, self._position, classes="toolbar"),
        )

    def on_mount(self) -> None:
        self.set_interval(1, lambda: self._number == 1 and self.is_active and self._follow())

    def on_resize(self) -> None:
        self.call_after_refresh(self.action_turn, "first")

    @flow
    async def _follow(self) -> None:
        runs = await self._page()
        if self._number == 1 and runs != self._runs:
            self._show(runs)
            self._count()

    async def _page(
        self, size: int = 0, before: int | None = None, after: int | None = None
    ) -> list[Run]:
        size = size or self._table.page_size
        return await ask(
            self.workspace.history.page,
            self._job,
            self._status,
            size=size,
            before=before,
            after=after,
        )

    @flow
    async def action_turn(self, way: str) -> None:
        size = self._table.page_size
        if way == "older" and self._runs:
            runs, number = await self._page(before=self._runs[-1].id), self._number + 1
        elif way == "newer" and self._runs and self._number > 2:
            runs, number = await self._page(after=self._runs[0].id), self._number - 1
        elif way == "last" and self._total:
            runs, number = (
                await self._page(self._total % size or size, after=0),
                -(-self._total // size),
            )
        else:
            runs, number = await self._page(), 1
            self._count()
        if runs or number == 1:
            self._number = number
            self._show(runs)

    @flow
    async def _count(self) -> None:
        self._total = await ask(self.workspace.history.count, self._job, self._status)
        self._tell_position()

    def _show(self, runs: list[Run]) -> None:
        self._runs = runs
        if not runs:
            self._table.show_empty(
                "No run has this status. Press f for another."
                if self._status
                else "It has not run yet."
            )
        self._table.show([Row(run.id, self._cells(run), run) for run in runs])
        self._tell_position()

    def _cells(self, run: Run) -> list[Cell]:
        """A narrow screen leaves out the year, and the day of a start that shares it with the queueing."""
        narrow = self.size.width < 110
        queued, started = absolute(run.queued_at, zone=False), absolute(run.started_at, zone=False)
        if narrow:
            queued, started = (
                queued[5:],
                started[11:] if started[:10] == queued[:10] else started[5:],
            )
        ids = [
            text(each if self.size.width > 150 else each[:8], "quiet")
            for each in (run.task_id, run.parent_task_id)
        ]
        task = [] if "/" in (self._job or "") else [run.task]
        return [
            str(run.id),
            *task,
            queued,
            started,
            elapsed(run.duration),
            *ids,
            status(run.status),
        ]

    def _tell_position(self) -> None:
        total = self._total
        whole = (
            ""
            if total is None
            else f" of {max(1, -(-total // self._table.page_size)):,} · {counted(total, 'run')}"
        )
        self._position.update(text(f"Page {self._number:,}{whole}"))
        self._table.border_title = text(f"Runs: {self._status} only" if self._status else "Runs")

    def on_table_highlighted(self) -> None:
        run = self._table.current
        items = [("Task id", run.task_id), ("Parent task id", run.parent_task_id)] if run else []
        self._ids.show(lambda width: pairs(items, width))

    def on_table_clicked(self, event: Table.Clicked) -> None:
        if event.double or event.column == len(self._table.columns) - 1:
            self.action_log()

    def action_log(self) -> None:
        if run := self._table.current:
            self.app.push_screen(LogDialog(run))

    @flow
    async def action_filter(self) -> None:
        choices = [
            Option("any", "any status"),
            *(Option(each, status(each)) for each in Status if each != Status.PLANNED),
        ]
        if picked := await self.dialog(Picker("Status", choices, self._status)):
            self._status, self._total = None if picked == "any" else picked, None
            self.action_turn("first")
