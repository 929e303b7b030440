"""One task in operation: what needs a decision, how it last went, and its recent runs."""

from collections.abc import Iterable

from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from ...core.display.outcomes import result, size_of
from ...core.model.people import Permission
from ...core.model.results.notice import Notice
from ...core.model.results.overview import Overview
from ...core.model.results.run import Run
from ...core.model.units import now
from ...core.model.wording import absolute, relative
from ..background import ask, flow
from ..dialogs.log import LogDialog
from ..dialogs.run import RunDialog, decide
from ..outcomes import status
from ..text import Cell, block, hanging, line, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Buttons, Key
from ..widgets.table import Column, Row, Table
from .history import HistoryScreen
from .home_details import details
from .home_edits import edit
from .home_items import Item, items
from .page import BACK, Page, panel
from .snapshots import SnapshotsScreen

_RUNS = 40
_BAR = 14


class _Runs(Table):
    BINDINGS = [key("enter,l", "screen.log", "log", "Open this run's log")]


class DetailScreen(Page[None]):
    HELP = "A notice means that the guard has suspended this task's cleanup. All else goes on until someone decides."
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
        self._job, self._overview = job, overview
        self._runs: list[Run] = []
        self._alert, self._facts = Document(self._draw_notice), Document(self._draw_facts)
        self._alert.can_focus = self._facts.can_focus = False
        self._buttons = Buttons(Key("Decide", "decide", id="decide"), classes="toolbar")
        self._information = Vertical(self._alert, self._buttons, self._facts, classes="information")
        columns = [
            Column("Run", right=True),
            Column("When", spare=1),
            Column("Status"),
            Column("Size", right=True),
        ]
        self._table = _Runs(
            [*columns, Column(), Column("Result", flexible=True, spare=2)], "It has not run yet."
        )

    def body(self) -> Iterable[Widget]:
        return panel(self._information, "Operational information"), panel(self._table, "History")

    @property
    def _notice(self) -> Notice | None:
        return next((notice for notice in self._overview.notices if notice.task == self._job), None)

    @property
    def _item(self) -> Item | None:
        """None for a one-off purge."""
        return next(
            (item for item in items(self._overview) if item.task and item.job == self._job), None
        )

    def why_not(self, action: str) -> str | None:
        if action == "decide" and not self._notice:
            return "Nothing waits for a decision."
        return (
            "A one-off purge has no definition."
            if action in ("run", "edit", "snapshots") and not self._item
            else None
        )

    def on_mount(self) -> None:
        self._show()
        (self.query_one("#decide") if self._buttons.display else self._table).focus()
        self.set_interval(0.7, lambda: self.is_active and self._reload())

    def on_screen_resume(self) -> None:
        self._reload()

    @flow
    async def _reload(self) -> None:
        self._overview = await ask(self.workspace.processes.overview)
        self._runs = await ask(lambda: self.workspace.history.page(self._job, size=_RUNS))
        self._show()

    def _show(self) -> None:
        waiting, instant = self._notice is not None, now()
        deciding = waiting and self.may(Permission.RUN)
        if (self._alert.display, self._buttons.display) != (waiting, deciding):
            self._alert.display, self._buttons.display = waiting, deciding
            self.refresh_bindings()
            if not deciding:
                self._table.focus()
        self._information.set_class(waiting, "alert")
        self._alert.show(self._draw_notice)
        self._facts.show(self._draw_facts)
        sizes = [size_of(run) for run in self._runs]
        most = max((size or 0 for size in sizes), default=0) or 1

        def cells(run: Run, size: int | None) -> list[Cell]:
            bar = text("▇" * -(-(size or 0) * _BAR // most), "alert" if run.notice else "accent")
            shown = "" if size is None else f"{size:,}"
            return [
                str(run.id),
                relative(run.queued_at, instant),
                status(run.status),
                shown,
                bar,
                text(result(run), "quiet"),
            ]

        self._table.show(
            [
                Row(run.id, cells(run, size), run)
                for run, size in zip(self._runs, sizes, strict=True)
            ]
        )

    def _draw_notice(self, width: int) -> Cell:
        if not (notice := self._notice):
            return ""
        headline = text(f"Cleanup suspended — {notice.headline}", "alert").stylize("bold")
        return block(
            [hanging(text("▲ ", "alert"), headline, width), hanging("  ", notice.cause, width)]
        )

    def _draw_facts(self, width: int) -> Content:
        if item := self._item:
            return details(item, self._overview, width, notice=False)
        last = self._runs[0] if self._runs else None
        return pairs(
            [("Last run", line(status(last.status), f"  {absolute(last.queued_at)}"))]
            if last
            else [],
            width,
        )

    @flow
    async def action_decide(self) -> None:
        if (notice := self._notice) and notice.id:
            await decide(self, notice.id)

    def action_run(self) -> None:
        self.app.push_screen(RunDialog(self._job, [run for run in self._runs if run.status.active]))

    @flow
    async def action_edit(self) -> None:
        if (
            (item := self._item)
            and (saved := await edit(self, self._overview, item))
            and saved != item.key
        ):
            self.close()  # It goes by another name now.

    def action_snapshots(self) -> None:
        self.app.push_screen(SnapshotsScreen(self._job))

    def action_log(self) -> None:
        if run := self._table.current:
            self.app.push_screen(LogDialog(run))

    def action_history(self) -> None:
        item = self._item
        self.app.push_screen(
            HistoryScreen(self._job, item and item.step, item.kind if item else "purge")
        )
