"""The dialog that plans an undo, with the choices that `besom undo` has."""

from typing import Any

from textual.content import Content

from ...core.model.cancellation import Cancellation
from ...core.model.results.run import Plan, Run
from ..background import call_in_thread, exclusive_worker
from ..text import block, line, text
from ..view import key
from .picker import Option, Picker
from .run import RunDialog
from .undo_choices import fill_form, where_form


class UndoDialog(RunDialog):
    """This dialog plans the undo of a run, and offers to start it."""

    BINDINGS = [
        key("w", "where", "where…", "Put back only some families"),
        key("f", "fill", "fill…", "Give a value for a column that was added since the run"),
        key("p", "process", "process", "Undo all runs that were started with this one, or only it"),
        key("I", "trust_ids", "ids", "Trust ids, however much a parent has changed", bar=False),
        key("i", "into", "into…", "Name the target that the rows are to go into"),
    ]

    def __init__(self, run: Run, *, whole_process: bool = False) -> None:
        super().__init__(
            run.task,
            title=f"Undo run {run.id} · {run.task}",
            plan=self._plan_one,
            start=self._start_undo,
        )
        self._undone = run
        self._whole_process = whole_process
        self._trust_ids = False
        self._into: str | None = None
        self._where = ""
        self._fill: list[str] = []

    def why_not(self, action: str) -> str | None:
        if action in ("where", "fill", "into", "process", "trust_ids") and self._runs:
            return "The undo has been started."
        if action in ("where", "fill") and self._whole_process:
            return "That is for one run. Press p to undo only this one."
        if action == "process" and (self._where or self._fill):
            return "A filter or a value is for one run. Clear it first."
        return super().why_not(action)

    @property
    def _can_start(self) -> bool:
        """Several undos are not started for the log's sake, since the others would write rows."""
        has_errors = any(plan.errors for plan in self._plans)
        return super()._can_start and not (self._whole_process and has_errors)

    @property
    def _choices(self) -> dict[str, Any]:
        return {"where": self._where or None, "fill": self._fill, "trust_ids": self._trust_ids}

    def _plan_one(self, cancellation: Cancellation) -> Plan:
        return self.workspace.undo.plan(self._undone.id, self._into, cancellation, **self._choices)

    def _make_plans(self, cancellation: Cancellation) -> list[Plan]:
        if not self._whole_process:
            return super()._make_plans(cancellation)
        return self.workspace.undo.plan_process(
            self._undone.id, self._into, cancellation, trust_ids=self._trust_ids
        )

    def _start_undo(self, _plan: Plan) -> list[Run]:
        service = self.workspace.undo
        if self._whole_process:
            return service.start_process(self._undone.id, self._into, trust_ids=self._trust_ids)
        return service.start(self._undone.id, self._into, **self._choices)

    def action_process(self) -> None:
        """Switch `besom undo --whole-process` on or off, and plan again."""
        self._whole_process = not self._whole_process
        self._plan_again()

    def action_trust_ids(self) -> None:
        """Switch `besom undo --trust-ids` on or off, and plan again."""
        self._trust_ids = not self._trust_ids
        self._plan_again()

    def _draw_plans(self, width: int) -> Content:
        """Show the choices above the plan, which does not repeat their values."""
        choices = [("Where  ", self._where), *(("Fill   ", fill) for fill in self._fill)]
        if self._whole_process:
            choices.append(("Runs   ", "All that were started together, the last first"))
        if self._trust_ids:
            choices.append(("Ids    ", "Trusted, however much a parent has changed"))
        lines = [line(text(label, "quiet"), text(value)) for label, value in choices if value]
        plans = super()._draw_plans(width)
        return Content("\n\n").join([block(lines), plans]) if lines else plans

    @exclusive_worker
    async def action_where(self) -> None:
        """Let the user give a filter, as `besom undo --where` does, and plan again."""
        where = await self.dialog(where_form(self._where))
        if where is not None:
            self._where = where
            self._plan_again()

    @exclusive_worker
    async def action_fill(self) -> None:
        """Let the user give values, as `besom undo --fill` does, and plan again."""
        fill = await self.dialog(fill_form(self._fill))
        if fill is not None:
            self._fill = fill
            self._plan_again()

    @exclusive_worker
    async def action_into(self) -> None:
        """Let the user name a target, as `besom undo --target` does, and plan again."""
        targets = [state.definition for state in await call_in_thread(self.workspace.targets.all)]
        choices = [
            Option(target.name, target.name, target.url)
            for target in targets
            if not target.read_only
        ]
        picked = await self.dialog(Picker("Put the rows into", choices, self._into))
        if picked:
            self._into = picked
            self._plan_again()
