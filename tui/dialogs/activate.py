"""The diff of a draft, and the offer to activate it."""

from typing import Any

from textual.content import Content

from ...core.display.outcomes import dropping
from ..background import ask, ask_target, flow
from ..text import Cell, block, diff, text
from ..view import View
from .dialog import Question


class _Activation(Question):
    """It also tells how many transmitted rows a route's draft would drop, and which clears it leaves unordered."""

    def __init__(self, process: str, task: str | None, lines: list[str], saved: bool) -> None:
        title = f"Activate {process}/{task}?" if task else f"Activate {process}?"
        super().__init__(
            title, self._draw, {"activate": "Activate"}, decline="Keep as draft", focus="activate"
        )
        self.add_class("wide")
        self._job, self._lines = (process, task), lines
        self._intro = (
            "Saved as a draft. " * saved + "Only what is activated runs; activating starts no run."
        )
        self._effects: list[Cell] = []
        self._unordered: list[Cell] = []

    def _draw(self, width: int) -> Content:
        return block(
            [
                text(self._intro, "quiet"),
                *self._effects,
                *self._unordered,
                "",
                diff(self._lines, width),
            ]
        )

    def on_mount(self) -> None:
        self._count()
        self._check_order()

    @flow
    async def _count(self) -> None:
        slow = self.set_timer(
            0.3, lambda: self._tell([text("Counting what it would drop…", "quiet")])
        )
        plans = await ask_target(lambda c: self.workspace.runs.plan_routes(*self._job, c))
        slow.stop()
        self._tell(
            [
                text(
                    f"{plan.task_name}: {dropping(plan)}",
                    "alert" if plan.removed or plan.errors else "",
                )
                for plan in plans
            ]
        )

    @flow
    async def _check_order(self) -> None:
        process, task = self._job
        plans = await ask_target(lambda c: self.workspace.runs.check_draft(process, c))
        pairs = [
            pair
            for plan in plans
            for pair in plan.unordered
            if task in (None, pair.clear, pair.write)
        ]
        self._unordered = [text(f"▲ {pair} Or press o on Home.", "alert") for pair in pairs[:3]]
        self._document.show(self._draw)

    def _tell(self, effects: list[Cell]) -> None:
        self._effects = effects
        self._document.show(self._draw)


async def offer_activation(
    view: View[Any], process: str, task: str | None = None, *, saved: bool = False
) -> bool:
    """Whether it was activated."""
    service, name = view.workspace.processes, f"{process}/{task}" if task else process
    lines = await ask(service.difference, process, task)
    if not lines:
        return False

    question = _Activation(process, task, lines, saved)
    if not await view.dialog(question):
        return False
    await ask(service.activate, process, task, lines)
    view.notify(f"Activated {name}.")
    return True
