"""Home: does anything need me?"""

from collections.abc import Iterable
from pathlib import Path

from textual.containers import Container
from textual.widget import Widget
from textual.widgets import Static

from ...core.model.people import Permission
from ...core.model.results.notice import Notice
from ...core.model.results.overview import Overview
from ...core.model.units import now
from ..background import ask, flow
from ..dialogs.activate import offer_activation
from ..dialogs.files import export_task, import_task
from ..dialogs.log import LogDialog
from ..dialogs.menu import Menu
from ..dialogs.run import RunDialog, decide
from ..dialogs.target_form import add_target
from ..text import line, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Table
from . import home_edits as edits
from .audit import AuditScreen
from .detail import DetailScreen
from .editors import EDITORS
from .graph import GraphScreen
from .history import HistoryScreen
from .home_details import details, notice_details
from .home_items import Item, items
from .home_rows import COLUMNS, STATUS_COLUMN, notice_row, row, welcome
from .packages import PackagesScreen
from .page import Page, panel
from .people import PeopleScreen
from .settings import edit_settings
from .snapshots import SnapshotsScreen
from .targets import TargetsScreen

_OF_WORKSPACE = (
    "open",
    "new",
    "targets",
    "packages",
    "all_history",
    "settings",
    "people",
    "audit",
    "app.quit",
)


class _Notices(Table):
    BINDINGS = [
        key("enter", "screen.open_notice", "open", "Open the task that waits"),
        key("d", "screen.decide", "decide", "Decide, with the evidence"),
        key("tab", "app.focus_next", "processes", "Go to the processes"),
    ]

    def action_move(self, by: int) -> None:
        self.screen.focus_next() if by == 1 and self.cursor == len(
            self.rows
        ) - 1 else super().action_move(by)


class _Processes(Table):
    def action_move(self, by: int) -> None:
        above = self.screen.query_one(_Notices)
        above.focus() if by == -1 and not self.cursor and above.display else super().action_move(by)


class HomeScreen(Page[None]):
    HELP = (
        "A process is ordered steps, and a step holds tasks. Edits go to a draft, marked ✎; only what is activated"
        " runs. Nothing is deleted before you have seen its plan and agreed. A click on a status opens its log."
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
        key("d,delete", "remove", "remove", "Remove"),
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
        self._notices = _Notices(
            [Column(), Column(flexible=True), Column(flexible=True), Column(spare=1)],
            classes="notices",
        )
        self._unattended = Static(
            text("▲ Schedules exist, but no scheduler is alive. Start one: besom serve", "alert"),
            classes="hint",
        )
        self._table = _Processes(COLUMNS, id="processes")
        self._detail = Document()
        self._loading = 0
        self._about_notice = False

    def body(self) -> Iterable[Widget]:
        yield panel(self._notices, "Action required", "alert")
        yield self._unattended
        yield Container(
            panel(self._table, "Processes", "list"),
            panel(self._detail, "", "detail"),
            classes="split",
        )

    @property
    def item(self) -> Item:
        return self._table.current

    def why_not(self, action: str) -> str | None:
        item: Item | None = self._table.current
        if action == "new" and not (self.may(Permission.EDIT) or self.may(Permission.TARGETS)):
            return f"It needs {Permission.EDIT}."
        if action in _OF_WORKSPACE:
            return None
        if action in ("open_notice", "decide"):
            return None
        if self._notices.has_focus:
            return "That is for a line of Processes. Press tab to go there."
        if item is None:
            return "There is nothing here yet. Press n."
        refusals = {
            "run": [
                (item.kind == "step", "Run a task or its process."),
                (not item.job, "It is a draft. Activate it first: a."),
            ],
            "stop": [(not item.active_runs, "It is not running.")],
            "log": [(not item.last_runs, "It has not run yet.")],
            "history": [(not item.job, "It has not run yet.")],
            "detail": [(not item.task, "Only a task has one."), (not item.job, "It is a draft.")],
            "snapshots": [
                (not item.task, "Only a task has them."),
                (not item.job, "It is a draft."),
            ],
            "export": [
                (not item.task, "Only a task can be exported."),
                (not item.job, "It is a draft."),
            ],
            "pause": [
                (item.kind == "step", "Pause a task or its process."),
                (not item.job, "It is a draft."),
            ],
            "activate": [(not item.has_draft, "It has no draft.")],
            "discard": [(not item.has_draft, "It has no draft.")],
            "move": [(not item.step, "Processes stand in name order.")],
            "shift": [(not item.step, "Processes stand in name order.")],
        }
        return next(
            (why for refused, why in refusals.get(action.partition("(")[0], ()) if refused), None
        )

    # State

    def on_mount(self) -> None:
        self._show(next((each.key for each in items(self.overview) if each.task), None))
        (self._notices if self.overview.notices else self._table).focus()
        self.set_interval(0.7, lambda: self.is_active and not self._loading and self._reload())
        self._resume()

    def on_screen_resume(self) -> None:
        if not self._loading:
            self._reload()

    @flow
    async def _reload(self, cursor: edits.Cursor = None) -> None:
        self._loading += 1
        try:
            self.overview = await ask(self.workspace.processes.overview)
        finally:
            self._loading -= 1
        self._show(cursor)

    def _show(self, cursor: edits.Cursor = None) -> None:
        instant, overview = now(), self.overview
        if not overview.processes and not text(self._table.empty).is_same(welcome(overview)):
            self._table.show_empty(welcome(overview))
        self._detail.display = bool(overview.processes)
        if self._notices.has_focus and not overview.notices:
            self._table.focus()
        self._notices.display, self._unattended.display = (
            bool(overview.notices),
            overview.unattended,
        )
        self._notices.show([notice_row(notice, instant) for notice in overview.notices])
        self._table.show([row(item, instant) for item in items(overview)], cursor)
        running = sum(len(Item(process).active_runs) for process in overview.processes)
        place = self.workspace.guest or str(self.workspace.path).replace(str(Path.home()), "~", 1)
        self.top_bar.show(
            "Home",
            line(text(f"▶ {running} running  " * bool(running), "busy"), text(place, "quiet")),
        )

    def on_descendant_focus(self) -> None:
        if not self._detail.has_focus:
            self._about_notice = self._notices.has_focus
            self.on_table_highlighted()

    def on_table_highlighted(self) -> None:
        item: Item | None = self._table.current
        notice: Notice | None = self._notices.current if self._about_notice else None
        title = text(
            f"Notice {notice.id}" if notice else f"{item.name} · {item.kind}" if item else ""
        )
        if title.markup != self._detail.border_title:
            self._detail.border_title = title
        self._detail.show(
            lambda width: (
                notice_details(notice, width)
                if notice
                else details(item, self.overview, width)
                if item
                else ""
            )
        )
        self.bottom_bar.update()

    async def on_table_clicked(self, event: Table.Clicked) -> None:
        if event.table is self._notices:
            self.action_open_notice()
        elif event.column == STATUS_COLUMN or event.double:
            await self.app.run_action("open" if event.column != STATUS_COLUMN else "log", self)

    @flow
    async def _resume(self) -> None:
        self._reload(await edits.resume(self, self.overview))

    # Actions

    @flow
    async def action_open(self) -> None:
        if self._table.current is None:
            self.action_new("cleaner" if self.overview.targets else "target")
            return
        commands = [
            c for c in self.commands() if c.node is self and c.binding.action not in _OF_WORKSPACE
        ]
        titles = {"export": f"Export {self.item.kind.capitalize()}"}
        entries = [
            (c.keys[0], titles.get(c.binding.action, c.title), c.why_not, c.binding.action)
            for c in sorted(commands, key=lambda c: bool(c.why_not))
        ]
        if action := await self.dialog(Menu(f"{self.item.name} · {self.item.kind}", entries)):
            await self.app.run_action(action, self)

    @flow
    async def action_new(self, what: str | None = None) -> None:
        item: Item | None = self._table.current
        no_target = None if self.overview.targets else "Add a target first."
        entries = [
            *((kind[0], editor.OFFER, no_target, kind) for kind, editor in EDITORS.items()),
            ("s", "Step", None if item else "Add a process first.", "step"),
            ("P", "Process", None, "process"),
            ("t", "Target", None, "target"),
            ("i", "Import a task from a file", None, "import"),
        ]
        needs = {"target": Permission.TARGETS}
        entries = [
            (
                k,
                label,
                why if self.may(need := needs.get(kind, Permission.EDIT)) else f"It needs {need}.",
                kind,
            )
            for k, label, why, kind in entries
        ]
        match what or await self.dialog(Menu("New", entries)):
            case "target":
                await add_target(self)
                self._reload()
            case "process":
                self._reload(await edits.edit_process(self, None))
            case "step" if item:
                self._reload(await edits.edit_step(self, item, None))
            case "import":
                self._reload(await import_task(self, self.overview, *edits.place_for_new(item)))
            case str(kind):
                self._reload(await edits.new_task(self, self.overview, item, kind))

    def action_open_notice(self) -> None:
        self.app.push_screen(DetailScreen(self._notices.current.task, self.overview))

    @flow
    async def action_decide(self) -> None:
        await decide(self, self._notices.current.id)

    def action_graph(self) -> None:
        self.app.push_screen(
            GraphScreen(self.item.process.name, self.overview, self.item.task_name)
        )

    def action_snapshots(self) -> None:
        self.app.push_screen(SnapshotsScreen(str(self.item.job)))

    def action_detail(self) -> None:
        self.app.push_screen(DetailScreen(str(self.item.job), self.overview))

    @flow
    async def action_pause(self) -> None:
        if not (self.item.process.due_at or self.item.paused):
            self._reload(await edits.edit_process(self, Item(self.item.process)))
            return
        paused = not self.item.paused
        job = await ask(self.workspace.schedules.pause, str(self.item.job), paused)
        self.notify(
            f"{job} is paused. It can still be run by hand."
            if paused
            else f"{job} follows its schedule again."
        )
        self._reload()

    @flow
    async def action_settings(self) -> None:
        await edit_settings(self)

    def action_run(self) -> None:
        self.app.push_screen(RunDialog(str(self.item.job), self.item.active_runs))

    @flow
    async def action_stop(self) -> None:
        await ask(self.workspace.runs.stop, [run.id for run in self.item.active_runs])
        self.notify("Stopping. What is committed stays; the rest rolls back.")

    def action_log(self) -> None:
        runs = self.item.last_runs
        self.app.push_screen(
            LogDialog(runs[0]) if self.item.task else RunDialog(self.item.process.name, runs)
        )

    def action_history(self) -> None:
        self.app.push_screen(HistoryScreen(self.item.job, self.item.step, self.item.kind))

    def action_all_history(self) -> None:
        self.app.push_screen(HistoryScreen(None))

    @flow
    async def action_export(self) -> None:
        await export_task(self, str(self.item.job), self.item.kind)

    def action_people(self) -> None:
        self.app.push_screen(PeopleScreen())

    def action_audit(self) -> None:
        self.app.push_screen(AuditScreen())

    def action_packages(self) -> None:
        self.app.push_screen(PackagesScreen())

    def action_targets(self) -> None:
        self.app.push_screen(TargetsScreen())

    @flow
    async def action_activate(self) -> None:
        await offer_activation(self, self.item.process.name, self.item.task_name)
        self._reload()

    @flow
    async def action_edit(self) -> None:
        self._reload(await edits.edit(self, self.overview, self.item))

    @flow
    async def action_duplicate(self) -> None:
        self._reload(await edits.duplicate(self, self.item))

    @flow
    async def action_move(self) -> None:
        self._reload(await edits.move(self, self.overview, self.item))

    @flow
    async def action_shift(self, by: int) -> None:
        self._reload(await edits.shift(self, self.item, by))

    @flow
    async def action_remove(self) -> None:
        self._reload(await edits.remove(self, self.item))

    @flow
    async def action_discard(self) -> None:
        self._reload(await edits.discard_draft(self, self.item))
