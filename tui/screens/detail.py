"""The operational view of one task: what needs a decision, how it last went, and recent runs."""

import math
from collections.abc import Iterable
from datetime import datetime

from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from ...core.display.outcomes import chart_size, headline
from ...core.model.people import Permission
from ...core.model.results.notice import Notice
from ...core.model.results.overview import Overview
from ...core.model.results.run import Run
from ...core.model.units import now
from ...core.model.wording import absolute, relative
from ..background import call_in_thread, exclusive_worker
from ..dialogs.log import LogDialog
from ..dialogs.run import RunDialog, decide
from ..outcomes import status
from ..text import Cell, block, hanging, line, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import ActionButton, Buttons
from ..widgets.table import Column, Row, Table
from .history import HistoryScreen
from .home_details import draw_item_details
from .home_edits import edit_item
from .home_items import Item, list_items
from .page import BACK, Page, panel
from .snapshots import SnapshotsScreen

_POLL_SECONDS = 0.7
_RUNS_SHOWN = 40
_SIZE_BAR_WIDTH = 14
_COLUMNS = [
    Column("Run", align_right=True),
    Column("When", drop_order=1),
    Column("Status"),
    Column("Size", align_right=True),
    Column(),  # This column shows the size as a bar.
    Column("Result", flexible=True, drop_order=2),
]


class _RunTable(Table):
    BINDINGS = [key("enter,l", "screen.log", "log", "Open this run's log")]


class DetailScreen(Page[None]):
    """One task's open notice, its facts and its latest runs. `job` is PROCESS/TASK."""

    HELP = (
        "A notice means that the guard has suspended this task's cleanup."
        " All else goes on until someone decides."
    )
    NEEDS = {Permission.RUN: ("decide",), Permission.EDIT: ("edit",)}
    BINDINGS = [
        key("d", "decide", "decide", "Decide the suspended cleanup"),
        key("r", "run", "run", "Plan and run"),
        key("e", "edit", "edit", "Edit this task"),
        key("v", "snapshots", "snapshots", "Its snapshots: compare and revert"),
        key("h", "history", "history", "Show whole history"),
        BACK,
    ]

    def __init__(self, job: str, overview: Overview) -> None:
        super().__init__(job.replace("/", " › ", 1))
        self._job = job
        self._overview = overview
        self._runs: list[Run] = []
        self._alert = Document(self._draw_notice)
        self._alert.can_focus = False
        self._facts = Document(self._draw_facts)
        self._facts.can_focus = False
        self._buttons = Buttons(ActionButton("Decide", "decide", id="decide"), classes="toolbar")
        self._information = Vertical(self._alert, self._buttons, self._facts, classes="information")
        self._table = _RunTable(_COLUMNS, "It has not run yet.")

    def body(self) -> Iterable[Widget]:
        yield panel(self._information, "Operational information")
        yield panel(self._table, "History")

    def _find_notice(self) -> Notice | None:
        return next((notice for notice in self._overview.notices if notice.task == self._job), None)

    def _find_item(self) -> Item | None:
        """Return the task's line of Home, or None for a one-off purge, which has no definition."""
        for item in list_items(self._overview):
            if item.task and item.job == self._job:
                return item
        return None

    def why_not(self, action: str) -> str | None:
        if action == "decide" and not self._find_notice():
            return "Nothing waits for a decision."
        if action in ("run", "edit", "snapshots") and not self._find_item():
            return "A one-off purge has no definition."
        return None

    def on_mount(self) -> None:
        self._show()
        if self._buttons.display:
            self.query_one("#decide").focus()
        else:
            self._table.focus()
        self.set_interval(_POLL_SECONDS, self._poll)

    def on_screen_resume(self) -> None:
        self._reload()

    def _poll(self) -> None:
        if self.is_active:
            self._reload()

    @exclusive_worker
    async def _reload(self) -> None:
        self._overview = await call_in_thread(self.workspace.processes.overview)
        self._runs = await call_in_thread(
            lambda: self.workspace.history.page(self._job, size=_RUNS_SHOWN)
        )
        self._show()

    def _show(self) -> None:
        has_notice = self._find_notice() is not None
        can_decide = has_notice and self.has_permission(Permission.RUN)
        if self._alert.display != has_notice or self._buttons.display != can_decide:
            self._alert.display = has_notice
            self._buttons.display = can_decide
            self.refresh_bindings()
            if not can_decide:
                self._table.focus()
        self._information.set_class(has_notice, "alert")
        self._alert.show(self._draw_notice)
        self._facts.show(self._draw_facts)
        largest_size = max((chart_size(run) or 0 for run in self._runs), default=0)
        instant = now()
        self._table.show([_run_row(run, largest_size, instant) for run in self._runs])

    def _draw_notice(self, width: int) -> Cell:
        notice = self._find_notice()
        if not notice:
            return ""
        alert = text(f"Cleanup suspended — {notice.headline}", "alert").stylize("bold")
        return block(
            [hanging(text("▲ ", "alert"), alert, width), hanging("  ", notice.cause, width)]
        )

    def _draw_facts(self, width: int) -> Content:
        item = self._find_item()
        if item:
            return draw_item_details(item, self._overview, width, with_notices=False)
        facts: list[tuple[str, Cell]] = []
        if self._runs:
            last = self._runs[0]
            facts.append(("Last run", line(status(last.status), f"  {absolute(last.queued_at)}")))
        return pairs(facts, width)

    @exclusive_worker
    async def action_decide(self) -> None:
        notice = self._find_notice()
        if notice and notice.id:
            await decide(self, notice.id)

    def action_run(self) -> None:
        active_runs = [run for run in self._runs if run.status.active]
        self.app.push_screen(RunDialog(self._job, active_runs))

    @exclusive_worker
    async def action_edit(self) -> None:
        item = self._find_item()
        if not item:
            return
        saved_key = await edit_item(self, self._overview, item)
        if saved_key and saved_key != item.key:
            self.close()  # The task goes by another name now.

    def action_snapshots(self) -> None:
        self.app.push_screen(SnapshotsScreen(self._job))

    def action_log(self) -> None:
        run: Run | None = self._table.current
        if run:
            self.app.push_screen(LogDialog(run))

    def action_history(self) -> None:
        item = self._find_item()
        if item:
            self.app.push_screen(HistoryScreen(self._job, item.step, item.kind))
        else:
            self.app.push_screen(HistoryScreen(self._job, kind="purge"))


def _run_row(run: Run, largest_size: int, instant: datetime) -> Row:
    """Build a run's row. Its bar is scaled to the largest run, and rounded up so that it shows."""
    size = chart_size(run)
    bar_length = math.ceil(size * _SIZE_BAR_WIDTH / largest_size) if size else 0
    cells = [
        str(run.id),
        relative(run.queued_at, instant),
        status(run.status),
        "" if size is None else f"{size:,}",
        text("▇" * bar_length, "alert" if run.notice else "accent"),
        text(headline(run), "quiet"),
    ]
    return Row(run.id, cells, run)
