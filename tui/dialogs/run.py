"""One dialog leads from a plan to its result: the counts, the question, and then live progress."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from ...core.display.confirmation import button_label, question
from ...core.display.trust import production_warning
from ...core.model.cancellation import Cancellation
from ...core.model.errors import BesomError
from ...core.model.people import Permission
from ...core.model.results.run import Plan, Run, Status, overall
from ..background import call_cancellable, call_in_thread, exclusive_worker
from ..forecast import plan_view
from ..outcomes import progress_view, status
from ..text import Cell, block, line, text
from ..view import View, key
from ..widgets.document import Document
from ..widgets.form import ActionButton, Buttons
from .decision import DecisionDialog
from .dialog import Dialog
from .log import LogDialog
from .trust import NOTHING_TO_TRUST, TRUST, offer_trust, untrusted_target

_POLL_SECONDS = 0.25
_PLANNING = "Checking the targets and counting rows…"


class RunDialog(Dialog[None]):
    """This dialog plans a job, which is a process or a task, offers to run it, and watches it.

    With `runs`, it only watches those runs. `plan` and `start` take the place of the workspace's
    own planning and starting, for work that is no job, such as an undo.
    """

    HELP = (
        "The plan is what a run would do now. A run checks everything again, and reaches nothing"
        " that the plan did not name. It runs in a worker of its own: closing this dialog, or the"
        " terminal, does not stop it."
    )
    AUTO_FOCUS = "#close"
    NEEDS = {Permission.RUN: ("start", "stop", "decide", "undo"), Permission.TARGETS: ("trust",)}
    BINDINGS = [
        key("v", "sql", "SQL", "Show or hide the SQL"),
        key("s", "stop", "stop", "Stop after rolling back the open transaction"),
        key("l", "log", "log", "Open the log"),
        key("u", "undo", "undo", "Put back what this run removed"),
        key("d", "decide", "decide", "Decide the suspended cleanup"),
        TRUST,
        key("down,j", "scroll(1)", "scroll", "Scroll down"),
    ]

    @dataclass
    class UndoRequested(Message):
        """The app is to open the undo of a run, or of all runs that were started with it."""

        run: Run
        whole_process: bool

    def __init__(
        self,
        job: str,
        runs: Sequence[Run] = (),
        *,
        title: str = "",
        plan: Callable[[Cancellation], Plan] | None = None,
        start: Callable[[Plan], list[Run]] | None = None,
    ) -> None:
        super().__init__(title or f"Run {job}", classes="large")
        self._job = job
        self._runs = list(runs)
        self._custom_plan = plan
        self._custom_start = start
        self._plans: list[Plan] = []
        self._showing_sql = False
        self._starting = False

        self._document = Document(lambda _: text(_PLANNING, "quiet"))
        self._document.can_focus = False
        self._summary = Static(classes="summary")
        self._close_button = ActionButton("Cancel", "back", id="close")
        self._start_button = ActionButton("", "start", danger=True, id="go")
        self._stop_button = ActionButton("Stop", "stop")
        self._decide_button = ActionButton("Decide", "decide")
        self._log_button = ActionButton("Open log", "log")
        self._trust_button = ActionButton("Trust…", "trust")

    def body(self) -> Iterable[Widget]:
        buttons = Buttons(
            self._close_button,
            self._trust_button,
            self._start_button,
            self._stop_button,
            self._decide_button,
            self._log_button,
        )
        return self._document, self._summary, buttons

    @property
    def _can_start(self) -> bool:
        return bool(self._plans) and not self._runs

    @property
    def _has_active_run(self) -> bool:
        return any(run.status.active for run in self._runs)

    @property
    def _open_notice_id(self) -> int | None:
        """Return the id of the first notice of these runs that waits for a decision, if any."""
        for run in self._runs:
            if run.notice and run.notice.state == "open":
                return run.notice.id
        return None

    @property
    def _may_decide(self) -> bool:
        return self._open_notice_id is not None and self.has_permission(Permission.RUN)

    @property
    def _undoable_runs(self) -> list[Run]:
        return [run for run in self._runs if run.undo_until and not run.status.active]

    def why_not(self, action: str) -> str | None:
        if action == "sql" and (self._runs or not any(plan.sql for plan in self._plans)):
            return "There is no SQL on show."
        if action == "decide" and not self._open_notice_id:
            return "Nothing waits for a decision."
        if action == "undo" and (not self._undoable_runs or self._has_active_run):
            return "It takes ended runs, of which one has an archive."
        if action == "trust" and not untrusted_target(self._runs or self._plans):
            return NOTHING_TO_TRUST
        if action == "stop" and not self._has_active_run:
            return "Nothing is running."
        if action == "log" and not self._runs:
            return "It has not run yet."
        return None

    def on_mount(self) -> None:
        self._show_state()
        self._poll_timer = self.set_interval(_POLL_SECONDS, self._reload_runs, pause=not self._runs)
        if not self._runs:
            self._load_plans()

    @exclusive_worker
    async def _load_plans(self) -> None:
        try:
            self._plans = await call_cancellable(self._make_plans)
        except BesomError as error:
            message = text(f"✗ {error}", "bad", lines=True)
            self._document.show(lambda _: message)
        self._show_state()

    def _make_plans(self, cancellation: Cancellation) -> list[Plan]:
        """Plan the work. This queries the targets, so it runs in a thread."""
        if self._custom_plan:
            return [self._custom_plan(cancellation)]
        return self.workspace.runs.plan(self._job, cancellation=cancellation)

    def _show_state(self) -> None:
        """Show the runs if there are any, or else the plans, and offer the buttons that fit."""
        may_run = self.has_permission(Permission.RUN)
        if self._runs:
            self._show_runs()
        elif self._plans:
            self._show_plans()
        self._start_button.display = may_run and self._can_start
        self._stop_button.display = may_run and self._has_active_run
        self._decide_button.display = self._may_decide
        self._log_button.display = bool(self._runs)
        self._trust_button.display = not (self.why_not("trust") or self.permission_refusal("trust"))
        self.refresh_bindings()

    def _show_runs(self) -> None:
        self._document.show(self._draw_runs)
        aside = "  It goes on if you close this, or the terminal." if self._has_active_run else ""
        self._show_summary(line(status(overall(self._runs)), text(aside, "quiet")))
        self._close_button.relabel("Close")

    def _show_plans(self) -> None:
        self._document.show(self._draw_plans)
        failing = overall(self._plans) == Status.ERROR
        if failing:
            self._show_summary(text("It cannot run like this.", "bad"))
        elif self.has_permission(Permission.RUN):
            self._show_summary(self._question())
        else:
            self._show_summary(text(f"To run it takes {Permission.RUN}.", "quiet"))
        self._start_button.relabel(
            "Record this in the log" if failing else button_label(self._plans)
        )
        self._start_button.set_class(not failing and not self._custom_plan, "danger")

    def _question(self) -> Content:
        """Return the question about the plans, below a warning if they change production."""
        asking = text(question(self._plans), "strong")
        warning = production_warning(target for plan in self._plans for target in plan.production)
        return block([text(warning, "danger"), asking]) if warning else asking

    def _show_summary(self, summary: Content) -> None:
        """Change the line above the buttons, but redraw it only if it differs."""
        if not summary.is_same(text(cast(Cell, self._summary.content))):
            self._summary.update(summary)

    def _draw_runs(self, width: int) -> Content:
        return Content("\n\n").join(progress_view(run, width) for run in self._runs)

    def _draw_plans(self, width: int) -> Content:
        views = (plan_view(plan, width, self._showing_sql) for plan in self._plans)
        return Content("\n\n").join(views)

    def action_sql(self) -> None:
        self._showing_sql = not self._showing_sql
        self._show_state()

    def action_start(self) -> None:
        """Start the planned work. A second key press is ignored, unless the start has failed."""
        if not self._starting:
            self._starting = True
            self._start_runs()

    @exclusive_worker
    async def _start_runs(self) -> None:
        try:
            if self._custom_start:
                self._runs = await call_in_thread(self._custom_start, self._plans[0])
            else:
                self._runs = await call_in_thread(self.workspace.runs.start, self._job, self._plans)
        finally:
            self._starting = bool(self._runs)
        self._close_button.focus()
        self._show_state()
        self._poll_timer.resume()

    @exclusive_worker
    async def _reload_runs(self) -> None:
        runs = await call_in_thread(self.workspace.history.get_many, [run.id for run in self._runs])
        was_active = self._has_active_run
        if runs != self._runs:
            self._runs = runs
            self._show_state()
        if not self._has_active_run:
            self._poll_timer.pause()
            if was_active and self.is_active and self._may_decide:
                self.action_decide()

    @exclusive_worker
    async def action_stop(self) -> None:
        await call_in_thread(self.workspace.runs.stop, [run.id for run in self._runs])

    @exclusive_worker
    async def action_decide(self) -> None:
        """Ask about each open notice in turn, until the person cancels."""
        notices = [run.notice for run in self._runs if run.notice and run.notice.state == "open"]
        for notice in notices:
            if notice.id and not await decide(self, notice.id):
                self._poll_timer.resume()  # This shows the decisions that were made before.
                return
        if all(run.status in (Status.SUCCESS, Status.SUSPENDED) for run in self._runs):
            self.close()
        else:  # The person has yet to see what became of the other tasks.
            self._poll_timer.resume()

    @exclusive_worker
    async def action_trust(self) -> None:
        """Offer to trust the target that was refused, and then plan again unless it has run."""
        target = untrusted_target(self._runs or self._plans)
        has_run = bool(self._runs)
        if target and await offer_trust(self, target, notify=has_run) and not has_run:
            self._plan_again()

    def _plan_again(self) -> None:
        """Drop the plans, so that nobody can agree to them any more, and make new ones."""
        self._plans = []
        self._document.show(lambda _: text(_PLANNING, "quiet"))
        self._show_summary(text(""))
        self._close_button.focus()
        self._show_state()
        self._load_plans()

    def action_undo(self) -> None:
        runs = self._undoable_runs
        self.close()
        self.app.post_message(self.UndoRequested(runs[0], whole_process=len(runs) > 1))

    def action_log(self) -> None:
        """Open the log of the first run that has the worst status."""
        worst = overall(self._runs)
        self.app.push_screen(LogDialog(next(run for run in self._runs if run.status == worst)))


async def decide(view: View[Any], notice_id: int) -> bool:
    """Ask for the decision on a notice, and watch its release. Return False if none was made."""
    notice = await call_in_thread(view.workspace.notices.get_open, notice_id)
    runs = await view.dialog(DecisionDialog(notice))
    if not runs:
        return False
    if runs[0].status.active:
        await view.dialog(RunDialog(notice.task, runs))
    else:
        view.notify("Discarded. Nothing was changed, and the next run counts again.")
    return True
