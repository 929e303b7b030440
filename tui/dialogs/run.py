"""From plan to result in one dialog: the counts, the question, then live progress."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from ...core.display.confirmation import question, verb
from ...core.model.cancellation import Cancellation
from ...core.model.errors import BesomError
from ...core.model.people import Permission
from ...core.model.results.run import Plan, Run, Status, overall
from ...core.workspace import Workspace
from ..background import ask, ask_target, flow
from ..forecast import plan_view
from ..outcomes import progress_view, status
from ..text import Cell, line, text
from ..view import View, key
from ..widgets.document import Document
from ..widgets.form import Buttons, Key
from .decision import DecisionDialog
from .dialog import Dialog
from .log import LogDialog


class RunDialog(Dialog[None]):
    """With `runs`, it only watches them. `plan` and `start` are for work that is no job, such as an undo."""

    HELP = (
        "The plan is what a run would do now. A run checks everything again, and reaches nothing that the plan did"
        " not name. It runs in a worker of its own: closing this dialog, or the terminal, does not stop it."
    )
    AUTO_FOCUS = "#close"
    NEEDS = {Permission.RUN: ("start", "stop", "decide", "undo")}
    BINDINGS = [
        key("v", "sql", "SQL", "Show or hide the SQL"),
        key("s", "stop", "stop", "Stop after rolling back the open transaction"),
        key("l", "log", "log", "Open the log"),
        key("u", "undo", "undo", "Put back what this run removed"),
        key("d", "decide", "decide", "Decide the suspended cleanup"),
        key("down,j", "scroll(1)", "scroll", "Scroll down"),
    ]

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
        self._job, self._runs, self._own_plan, self._own_start = job, list(runs), plan, start
        self._plans: list[Plan] = []
        self._sql = self._starting = False
        self._document = Document(
            lambda _: text("Checking the targets and counting rows…", "quiet")
        )
        self._document.can_focus = False
        self._summary = Static(classes="summary")
        self._close = Key("Cancel", "back", id="close")
        self._decide = Key("Decide", "decide")
        self._go, self._stop, self._log = (
            Key("", "start", danger=True, id="go"),
            Key("Stop", "stop"),
            Key("Open log", "log"),
        )

    def body(self) -> Iterable[Widget]:
        return (
            self._document,
            self._summary,
            Buttons(self._close, self._go, self._stop, self._decide, self._log),
        )

    @property
    def _active(self) -> bool:
        return any(run.status.active for run in self._runs)

    @property
    def _notice(self) -> int | None:
        return next(
            (run.notice.id for run in self._runs if run.notice and run.notice.state == "open"), None
        )

    @property
    def _undoable(self) -> list[Run]:
        return [run for run in self._runs if run.undo_until and not run.status.active]

    def why_not(self, action: str) -> str | None:
        return {
            "sql": None
            if any(plan.sql for plan in self._plans) and not self._runs
            else "There is no SQL on show.",
            "decide": None if self._notice else "Nothing waits for a decision.",
            "undo": None
            if len(self._undoable) == 1
            else "It takes one ended run with an archive. See the logs.",
            "stop": None if self._active else "Nothing is running.",
            "log": None if self._runs else "It has not run yet.",
        }.get(action)

    def on_mount(self) -> None:
        self._show()
        self._watching = self.set_interval(0.25, self._reload, pause=not self._runs)
        if not self._runs:
            self._plan()

    @flow
    async def _plan(self) -> None:
        try:
            if self._own_plan:
                self._plans = [await ask_target(self._own_plan)]
            else:
                self._plans = await ask_target(
                    lambda c: self.workspace.runs.plan(self._job, cancellation=c)
                )
        except BesomError as error:
            refusal = text(f"✗ {error}", "bad", lines=True)
            self._document.show(lambda _: refusal)
        self._show()

    def _show(self) -> None:
        summary: Cell = ""
        if self._runs:
            self._document.show(
                lambda width: _spaced(progress_view(run, width) for run in self._runs)
            )
            aside = "  It goes on if you close this, or the terminal." * self._active
            summary = line(status(overall(self._runs)), text(aside, "quiet"))
            self._close.relabel("Close")
        elif self._plans:
            self._document.show(
                lambda width: _spaced(plan_view(plan, width, self._sql) for plan in self._plans)
            )
            failing = overall(self._plans) == Status.ERROR
            summary = (
                text("It cannot run like this.", "bad")
                if failing
                else text(question(self._plans), "strong")
            )
            summary = (
                summary
                if failing or self.may(Permission.RUN)
                else text(f"To run it takes {Permission.RUN}.", "quiet")
            )
            self._go.relabel("Record this in the log" if failing else verb(self._plans))
            self._go.set_class(not failing and not self._own_plan, "danger")
        if not text(summary).is_same(text(self._summary.content)):  # pyright: ignore[reportArgumentType]
            self._summary.update(summary)
        self._go.display = bool(self._plans and not self._runs) and self.may(Permission.RUN)
        self._stop.display, self._log.display = (
            self._active and self.may(Permission.RUN),
            bool(self._runs),
        )
        self._decide.display = self._notice is not None and self.may(Permission.RUN)
        self.refresh_bindings()

    @flow
    async def action_decide(self) -> None:
        if notice := self._notice:
            await decide(self, notice)
            self.close()

    def action_sql(self) -> None:
        self._sql = not self._sql
        self._show()

    def action_start(self) -> None:
        if not self._starting:
            self._starting = True
            self._start()

    @flow
    async def _start(self) -> None:
        try:
            if self._own_start:
                self._runs = await ask(self._own_start, self._plans[0])
            else:
                self._runs = await ask(self.workspace.runs.start, self._job, self._plans)
        finally:
            self._starting = bool(self._runs)
        self._close.focus()
        self._show()
        self._watching.resume()

    @flow
    async def _reload(self) -> None:
        runs = await ask(self.workspace.history.several, [run.id for run in self._runs])
        if runs != self._runs:
            self._runs = runs
            self._show()
        if not self._active:
            self._watching.pause()

    @flow
    async def action_stop(self) -> None:
        await ask(self.workspace.runs.stop, [run.id for run in self._runs])

    def action_undo(self) -> None:
        self.close()
        self.app.push_screen(undo_dialog(self.workspace, self._undoable[0]))

    def action_log(self) -> None:
        worst = overall(self._runs)
        self.app.push_screen(LogDialog(next(run for run in self._runs if run.status == worst)))


async def decide(view: View[Any], notice_id: int) -> None:
    """Ask for the decision on a notice, and watch the runs that a release starts."""
    notice = await ask(view.workspace.notices.undecided, notice_id)
    if runs := await view.dialog(DecisionDialog(notice)):
        if runs[0].status.active:
            await view.dialog(RunDialog(notice.task, runs))
        else:
            view.notify("Discarded. Nothing was changed, and the next run counts again.")


def undo_dialog(workspace: Workspace, run: Run) -> RunDialog:
    """Build the dialog that plans the undo of a run, and offers to start it."""
    return RunDialog(
        run.task,
        title=f"Undo run {run.id} · {run.task}",
        plan=lambda cancellation: workspace.undo.plan(run.id, cancellation=cancellation),
        start=lambda _: workspace.undo.start(run.id),
    )


def _spaced(views: Iterable[Content]) -> Content:
    return Content("\n\n").join(views)
