"""The whole history of a task, a process or the workspace, a page at a time."""

import math
from collections.abc import Iterable

from textual.widget import Widget
from textual.widgets import Static

from ...core.model.results.run import Run, Status
from ...core.model.wording import absolute, counted, elapsed
from ..background import call_in_thread, exclusive_worker
from ..dialogs.log import LogDialog
from ..dialogs.picker import Option, Picker
from ..outcomes import status
from ..text import Cell, line, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import ActionButton, Buttons
from ..widgets.table import Column, Row, Table
from .page import BACK, Page, panel

_POLL_SECONDS = 1
_FULL_DATES_FROM_WIDTH = 110
_FULL_IDS_ABOVE_WIDTH = 150
_SHORT_ID_LENGTH = 8
_ANY_STATUS = "any"
_PAGE_BUTTONS = {"first": "« Newest", "newer": "‹ Newer", "older": "Older ›", "last": "Oldest »"}


class HistoryScreen(Page[None]):
    """The runs of a job, newest first. `job` is PROCESS/TASK, PROCESS, or None for all runs.

    A page has as many runs as fit the screen. `step` and `kind` only label a task's history.
    """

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
        self._is_one_task = bool(task)
        self._heading = [("Process", process or "all")]
        if task:
            self._heading += [("Step", step or ""), (kind.capitalize(), task)]
        self._status_filter: Status | None = None
        self._runs: list[Run] = []
        self._page_number = 1
        self._total_runs: int | None = None
        self._table = Table(_columns(self._is_one_task), "Reading…")
        self._full_ids = Document(classes="ids")
        self._full_ids.can_focus = False
        self._position = Static(classes="hint position")

    def body(self) -> Iterable[Widget]:
        heading = [
            line(text(f"{label} ", "quiet"), text(value, "strong"), "    ")
            for label, value in self._heading
        ]
        buttons = [ActionButton(label, f"turn({page!r})") for page, label in _PAGE_BUTTONS.items()]
        for button in buttons:
            button.can_focus = False
        yield Static(line(*heading), classes="about")
        yield panel(self._table, "Runs")
        yield self._full_ids
        yield Buttons(*buttons, self._position, classes="toolbar")

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self._poll)

    def on_resize(self) -> None:
        """Load the first page, now and after each resize, once the table knows its height."""
        self.call_after_refresh(self.action_turn, "first")

    def _poll(self) -> None:
        if self._page_number == 1 and self.is_active:
            self._reload_first_page()

    @exclusive_worker
    async def _reload_first_page(self) -> None:
        runs = await self._read_page()
        # The user may have turned the page while it was being read.
        if self._page_number == 1 and runs != self._runs:
            self._show(runs)
            self._count_runs()

    async def _read_page(
        self, size: int = 0, before: int | None = None, after: int | None = None
    ) -> list[Run]:
        """Read the newest runs, or those just before or after a run's id. Size 0 is a full page."""
        return await call_in_thread(
            self.workspace.history.page,
            self._job,
            self._status_filter,
            size=size or self._table.page_size,
            before=before,
            after=after,
        )

    @exclusive_worker
    async def action_turn(self, page: str) -> None:
        """Go to the "first", the "newer", the "older" or the "last" page."""
        page_size = self._table.page_size
        if page == "older" and self._runs:
            runs = await self._read_page(before=self._runs[-1].id)
            number = self._page_number + 1
        elif page == "newer" and self._runs and self._page_number > 2:
            runs = await self._read_page(after=self._runs[0].id)
            number = self._page_number - 1
        elif page == "last" and self._total_runs:
            number = math.ceil(self._total_runs / page_size)
            runs = await self._read_page(self._total_runs % page_size or page_size, after=0)
        else:
            runs = await self._read_page()
            number = 1
            self._count_runs()
        if runs or number == 1:
            self._page_number = number
            self._show(runs)

    @exclusive_worker
    async def _count_runs(self) -> None:
        self._total_runs = await call_in_thread(
            self.workspace.history.count, self._job, self._status_filter
        )
        self._show_position()

    def _show(self, runs: list[Run]) -> None:
        self._runs = runs
        if not runs and self._status_filter:
            self._table.show_empty("No run has this status. Press f for another.")
        elif not runs:
            self._table.show_empty("It has not run yet.")
        self._table.show([self._run_row(run) for run in runs])
        self._show_position()

    def _run_row(self, run: Run) -> Row:
        queued = absolute(run.queued_at, zone=False)
        started = absolute(run.started_at, zone=False)
        if self.size.width < _FULL_DATES_FROM_WIDTH:
            queued, started = _shorten_times(queued, started)
        cells: list[Cell] = [str(run.id)]
        if not self._is_one_task:
            cells.append(run.task)
        cells += [queued, started, elapsed(run.duration)]
        for task_id in (run.task_id, run.parent_task_id):
            has_room = self.size.width > _FULL_IDS_ABOVE_WIDTH
            cells.append(text(task_id if has_room else task_id[:_SHORT_ID_LENGTH], "quiet"))
        cells.append(status(run.status))
        return Row(run.id, cells, run)

    def _show_position(self) -> None:
        position = f"Page {self._page_number:,}"
        if self._total_runs is not None:
            pages = max(1, math.ceil(self._total_runs / self._table.page_size))
            position += f" of {pages:,} · {counted(self._total_runs, 'run')}"
        self._position.update(text(position))
        title = f"Runs: {self._status_filter} only" if self._status_filter else "Runs"
        self._table.border_title = text(title)

    def on_table_highlighted(self) -> None:
        run: Run | None = self._table.current
        ids = [("Task id", run.task_id), ("Parent task id", run.parent_task_id)] if run else []
        self._full_ids.show(lambda width: pairs(ids, width))

    def on_table_clicked(self, event: Table.Clicked) -> None:
        status_column = len(self._table.columns) - 1
        if event.double or event.column == status_column:
            self.action_log()

    def action_log(self) -> None:
        run: Run | None = self._table.current
        if run:
            self.app.push_screen(LogDialog(run))

    @exclusive_worker
    async def action_filter(self) -> None:
        choices = [Option(_ANY_STATUS, "any status")]
        choices += [Option(value, status(value)) for value in Status if value != Status.PLANNED]
        picked = await self.dialog(Picker("Status", choices, self._status_filter))
        if picked:
            self._status_filter = None if picked == _ANY_STATUS else picked
            self._total_runs = None
            self.action_turn("first")


def _columns(is_one_task: bool) -> list[Column]:
    """Return the columns. A list of several tasks names each, and drops other columns for room."""
    columns = [Column("Id", align_right=True)]
    if not is_one_task:
        columns.append(Column("Task", flexible=True))
    return [
        *columns,
        Column("Queued"),
        Column("Started", drop_order=0 if is_one_task else 1),
        Column("Duration", align_right=True),
        Column("Task id", flexible=True, drop_order=0 if is_one_task else 2),
        Column("Parent id", flexible=True, drop_order=0 if is_one_task else 3),
        Column("Status"),
    ]


def _shorten_times(queued: str, started: str) -> tuple[str, str]:
    """Leave out the year, and the start's date too if the run was queued on the same day."""
    year_length = len("YYYY-")
    date_length = len("YYYY-MM-DD ")
    if started[:date_length] == queued[:date_length]:
        return queued[year_length:], started[date_length:]
    return queued[year_length:], started[year_length:]
