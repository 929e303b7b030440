"""The first screen, which shows whether anything needs the user and leads to all the others."""

from collections.abc import Iterable
from pathlib import Path

from textual.widget import Widget
from textual.widgets import Static

from ...core.model.people import Permission
from ...core.model.results.notice import Notice
from ...core.model.results.overview import Overview
from ...core.model.units import now
from ..background import call_in_thread, exclusive_worker
from ..dialogs.activate import offer_activation
from ..dialogs.files import export_task
from ..dialogs.log import LogDialog
from ..dialogs.removed_tasks import bring_back_task
from ..dialogs.run import RunDialog, decide
from ..dialogs.target_form import add_target
from ..text import line, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Table
from . import home_edits as edits
from .audit import AuditScreen
from .detail import DetailScreen
from .graph import GraphScreen
from .history import HistoryScreen
from .home_actions import WORKSPACE_ACTIONS, build_item_menu, build_new_menu, why_not_on_item
from .home_details import draw_item_details, draw_notice_details
from .home_items import Item, ItemKey, list_items
from .home_rows import (
    ITEM_COLUMNS,
    NOTICE_COLUMNS,
    STATUS_COLUMN,
    draw_welcome,
    item_row,
    notice_row,
)
from .packages import PackagesScreen
from .page import Page, list_with_detail, panel, update_title
from .people import PeopleScreen
from .settings import edit_settings
from .snapshots import SnapshotsScreen
from .targets import TargetsScreen

_POLL_SECONDS = 0.7


class _NoticeTable(Table):
    """The notices that wait for a decision. Moving down from the last one enters the processes."""

    BINDINGS = [
        key("enter", "screen.open_notice", "open", "Open the task that waits"),
        key("d", "screen.decide", "decide", "Decide, with the evidence"),
        key("tab", "app.focus_next", "processes", "Go to the processes"),
    ]

    def action_move(self, by: int) -> None:
        if by == 1 and self.cursor == len(self.rows) - 1:
            self.screen.focus_next()
        else:
            super().action_move(by)


class _ProcessTable(Table):
    """The processes, steps and tasks. Moving up from the first line enters the notices, if any."""

    def action_move(self, by: int) -> None:
        notices = self.screen.query_one(_NoticeTable)
        if by == -1 and self.cursor == 0 and notices.display:
            notices.focus()
        else:
            super().action_move(by)


class HomeScreen(Page[None]):
    """The open notices and all processes, with details of the line under the cursor."""

    HELP = (
        "A process is ordered steps, and a step holds tasks. Edits go to a draft, marked ✎; only"
        " what is activated runs. Nothing is deleted before you have seen its plan and agreed."
        " A click on a status opens its log."
    )
    AUTO_FOCUS = None
    NEEDS = {
        Permission.READ: ("run", "log", "history", "detail", "all_history"),
        Permission.RUN: ("stop", "pause", "decide"),
        Permission.EDIT: ("activate", "edit", "duplicate", "move", "shift", "remove", "discard"),
        Permission.ADMINISTER: ("settings", "people", "audit"),
    }
    BINDINGS = [
        key("enter", "open", "actions", "Everything you can do with this line"),
        key("d", "decide", "decide", "Decide its suspended cleanup"),
        key("r", "run", "run", "Plan and run"),
        key("s", "stop", "stop", "Stop its run"),
        key("a", "activate", "activate", "Activate its draft"),
        key("l", "log", "log", "Open its last log"),
        key("e", "edit", "edit", "Edit"),
        key("n", "new", "new", "New task, step, process or target"),
        key("t", "targets", "targets", "Targets"),
        key("x", "packages", "packages", "Packages: export and import data"),
        key("h", "history", "history", "Show whole history"),
        key("o", "graph", "graph", "Its process as a graph"),
        key("i", "detail", "detail", "Operational information"),
        key("v", "snapshots", "snapshots", "Its snapshots: compare and revert", bar=False),
        key("p", "pause", "schedule", "Pause, resume or add a schedule"),
        key("c", "duplicate", "duplicate", "Duplicate"),
        key("E", "export", "export", "Export to a file", bar=False),
        key("m", "move", "move", "Move to another step or process"),
        key("K,shift+up", "shift(-1)", "up", "Move up", bar=False),
        key("J,shift+down", "shift(1)", "down", "Move down", bar=False),
        key("minus,delete", "remove", "remove", "Remove"),
        key("X", "discard", "discard", "Discard its draft", bar=False),
        key("H", "all_history", "all runs", "History of all tasks", bar=False),
        key("comma", "settings", "settings", "Settings of the workspace", bar=False),
        key("U", "people", "people", "People and their permissions", bar=False),
        key("A", "audit", "audit", "The audit log", bar=False),
        key("q", "app.quit", "quit", "Quit. Runs go on"),
    ]

    def __init__(self, overview: Overview) -> None:
        super().__init__("Home")
        self.overview = overview
        self._notices = _NoticeTable(NOTICE_COLUMNS, classes="notices")
        self._scheduler_warning = Static(
            text("▲ Schedules exist, but no scheduler is alive. Start one: besom serve", "alert"),
            classes="hint",
        )
        self._table = _ProcessTable(ITEM_COLUMNS, id="processes")
        self._detail = Document()
        self._detail_shows_notice = False
        self._pending_reloads = 0

    def body(self) -> Iterable[Widget]:
        yield panel(self._notices, "Action required", "alert")
        yield self._scheduler_warning
        yield list_with_detail(self._table, "Processes", self._detail, "")

    @property
    def item(self) -> Item:
        """This is the item at the cursor. `why_not` refuses the actions on it if there is none."""
        return self._table.current

    def why_not(self, action: str) -> str | None:
        if action == "new" and not (
            self.has_permission(Permission.EDIT) or self.has_permission(Permission.TARGETS)
        ):
            return f"It needs {Permission.EDIT}."
        if action == "decide" and not self._notice_at_cursor():
            return "It is not suspended."
        if action in WORKSPACE_ACTIONS or action in ("open_notice", "decide"):
            return None
        if self._notices.has_focus:
            return "That is for a line of Processes. Press tab to go there."
        if self._table.current is None:
            return "There is nothing here yet. Press n."
        return why_not_on_item(action, self.item)

    # Loading and showing

    def on_mount(self) -> None:
        first_task = next((item.key for item in list_items(self.overview) if item.task), None)
        self._show(first_task)
        if self.overview.notices:
            self._notices.focus()
        else:
            self._table.focus()
        self.set_interval(_POLL_SECONDS, self._poll)
        self._offer_unsaved_edits()

    def on_screen_resume(self) -> None:
        if not self._pending_reloads:
            self._reload()

    def _poll(self) -> None:
        # A new reload cancels a pending one, and the cursor position that it was to set.
        if self.is_active and not self._pending_reloads:
            self._reload()

    @exclusive_worker
    async def _reload(self, cursor: ItemKey | None = None) -> None:
        """Read the overview again and show it, with the cursor on this line if one is given."""
        self._pending_reloads += 1
        try:
            self.overview = await call_in_thread(self.workspace.processes.overview)
        finally:
            self._pending_reloads -= 1
        self._show(cursor)

    @exclusive_worker
    async def _offer_unsaved_edits(self) -> None:
        self._reload(await edits.offer_unsaved_edits(self, self.overview))

    def _show(self, cursor: ItemKey | None = None) -> None:
        overview = self.overview
        if not overview.processes:
            welcome = draw_welcome(overview)
            if not text(self._table.empty).is_same(welcome):
                self._table.show_empty(welcome)
        self._detail.display = bool(overview.processes)
        if self._notices.has_focus and not overview.notices:
            self._table.focus()
        self._notices.display = bool(overview.notices)
        self._scheduler_warning.display = overview.unattended
        instant = now()
        self._notices.show([notice_row(notice, instant) for notice in overview.notices])
        self._table.show([item_row(item, instant) for item in list_items(overview)], cursor)
        self._show_top_bar()

    def _show_top_bar(self) -> None:
        """Show how many tasks are running, and the guest's name or else the workspace's path."""
        running = sum(len(Item(process).active_runs) for process in self.overview.processes)
        activity = f"▶ {running} running  " if running else ""
        short_path = str(self.workspace.path).replace(str(Path.home()), "~", 1)
        place = self.workspace.guest or short_path
        self.top_bar.show("Home", line(text(activity, "busy"), text(place, "quiet")))

    def _show_detail(self) -> None:
        item: Item | None = self._table.current
        notice: Notice | None = self._notices.current if self._detail_shows_notice else None
        if notice:
            update_title(self._detail, f"Notice {notice.id}")
            self._detail.show(lambda width: draw_notice_details(notice, width))
        elif item:
            update_title(self._detail, f"{item.name} · {item.kind}")
            self._detail.show(lambda width: draw_item_details(item, self.overview, width))
        else:
            update_title(self._detail, "")
            self._detail.show(lambda _: "")
        self.bottom_bar.update()

    def on_descendant_focus(self) -> None:
        # The detail pane keeps its subject while it has the focus, so that it can be scrolled.
        if not self._detail.has_focus:
            self._detail_shows_notice = self._notices.has_focus
            self._show_detail()

    def on_table_highlighted(self) -> None:
        self._show_detail()

    async def on_table_clicked(self, event: Table.Clicked) -> None:
        if event.table is self._notices:
            self.action_open_notice()
        elif event.column == STATUS_COLUMN:
            await self.app.run_action("log", self)
        elif event.double:
            await self.app.run_action("open", self)

    # Actions on the workspace

    @exclusive_worker
    async def action_open(self) -> None:
        """Offer the item's actions, or take the next step of the welcome if Home is empty."""
        if self._table.current is None:
            self.action_new("cleaner" if self.overview.targets else "target")
            return
        action = await self.dialog(build_item_menu(self, self.item))
        if action:
            await self.app.run_action(action, self)

    @exclusive_worker
    async def action_new(self, choice: str | None = None) -> None:
        """Create something. `choice` is an answer of the New menu, which is shown without one."""
        item: Item | None = self._table.current
        if not choice:
            choice = await self.dialog(build_new_menu(self, self.overview, item))
        match choice:
            case "target":
                await add_target(self)
                self._reload()
            case "process":
                self._reload(await edits.edit_process(self, None))
            case "step" if item:
                self._reload(await edits.edit_step(self, item, None))
            case "import":
                self._reload(await edits.create_task_from_file(self, self.overview, item))
            case "removed":
                back = await bring_back_task(self)
                self._reload(ItemKey(back.process, task=back.task) if back else None)
            case str(kind):
                self._reload(await edits.create_task(self, self.overview, item, kind))

    def action_targets(self) -> None:
        self.app.push_screen(TargetsScreen())

    def action_packages(self) -> None:
        self.app.push_screen(PackagesScreen())

    def action_all_history(self) -> None:
        self.app.push_screen(HistoryScreen(None))

    @exclusive_worker
    async def action_settings(self) -> None:
        await edit_settings(self)

    def action_people(self) -> None:
        self.app.push_screen(PeopleScreen())

    def action_audit(self) -> None:
        self.app.push_screen(AuditScreen())

    # Actions on a notice

    def action_open_notice(self) -> None:
        self.app.push_screen(DetailScreen(self._notices.current.task, self.overview))

    def _notice_at_cursor(self) -> Notice | None:
        """Return the notice under the cursor, or the first of the item's tasks that has one."""
        if self._detail_shows_notice or self._notices.has_focus:
            return self._notices.current
        item: Item | None = self._table.current
        jobs = {task.job for task in item.tasks} if item else set()
        return next((notice for notice in self.overview.notices if notice.task in jobs), None)

    @exclusive_worker
    async def action_decide(self) -> None:
        notice = self._notice_at_cursor()
        if notice and notice.id:
            await decide(self, notice.id)

    # Actions that run or inspect an item

    def action_run(self) -> None:
        self.app.push_screen(RunDialog(str(self.item.job), self.item.active_runs))

    @exclusive_worker
    async def action_stop(self) -> None:
        await call_in_thread(self.workspace.runs.stop, [run.id for run in self.item.active_runs])
        self.notify("Stopping. What is committed stays; the rest rolls back.")

    @exclusive_worker
    async def action_pause(self) -> None:
        """Pause or resume the item. If its process has no schedule, open the form to add one."""
        if not self.item.process.due_at and not self.item.paused:
            self._reload(await edits.edit_process(self, Item(self.item.process)))
            return
        pausing = not self.item.paused
        job = await call_in_thread(self.workspace.schedules.set_paused, str(self.item.job), pausing)
        if pausing:
            self.notify(f"{job} is paused. It can still be run by hand.")
        else:
            self.notify(f"{job} follows its schedule again.")
        self._reload()

    def action_log(self) -> None:
        runs = self.item.last_runs
        if self.item.task:
            self.app.push_screen(LogDialog(runs[0]))
        else:
            self.app.push_screen(RunDialog(self.item.process.name, runs))

    def action_history(self) -> None:
        self.app.push_screen(HistoryScreen(self.item.job, self.item.step, self.item.kind))

    def action_graph(self) -> None:
        item = self.item
        self.app.push_screen(GraphScreen(item.process.name, self.overview, item.task_name))

    def action_detail(self) -> None:
        self.app.push_screen(DetailScreen(str(self.item.job), self.overview))

    def action_snapshots(self) -> None:
        self.app.push_screen(SnapshotsScreen(str(self.item.job)))

    @exclusive_worker
    async def action_export(self) -> None:
        await export_task(self, str(self.item.job), self.item.kind)

    # Actions that change an item

    @exclusive_worker
    async def action_activate(self) -> None:
        await offer_activation(self, self.item.process.name, self.item.task_name)
        self._reload()

    @exclusive_worker
    async def action_edit(self) -> None:
        self._reload(await edits.edit_item(self, self.overview, self.item))

    @exclusive_worker
    async def action_duplicate(self) -> None:
        self._reload(await edits.duplicate_item(self, self.item))

    @exclusive_worker
    async def action_move(self) -> None:
        self._reload(await edits.move_item(self, self.overview, self.item))

    @exclusive_worker
    async def action_shift(self, by: int) -> None:
        self._reload(await edits.shift_item(self, self.item, by))

    @exclusive_worker
    async def action_remove(self) -> None:
        await edits.remove_item(self, self.item)
        self._reload()

    @exclusive_worker
    async def action_discard(self) -> None:
        await edits.discard_draft(self, self.item)
        self._reload()
