"""This module shows the diff of a draft, and offers to activate the draft."""

from functools import partial
from typing import Any

from textual.content import Content

from ...core.display.outcomes import describe_dropped_rows
from ..background import call_cancellable, call_in_thread, exclusive_worker
from ..text import Cell, block, diff, text
from ..view import View
from .dialog import Question

_SLOW_COUNT_SECONDS = 0.3
_MAX_ORDER_WARNINGS = 3


async def offer_activation(
    view: View[Any], process: str, task: str | None = None, *, saved: bool = False
) -> bool:
    """Offer to activate the draft of a process or of one task. Return whether it was activated.

    Nothing is asked if the draft does not differ from what is active. With `saved`, the question
    also says that the draft has just been saved.
    """
    processes = view.workspace.processes
    diff_lines = await call_in_thread(processes.draft_diff, process, task)
    if not diff_lines:
        return False
    if not await view.dialog(_ActivationQuestion(process, task, diff_lines, saved)):
        return False
    await call_in_thread(processes.activate, process, task, diff_lines)
    view.notify(f"Activated {_job_name(process, task)}.")
    return True


def _job_name(process: str, task: str | None) -> str:
    return f"{process}/{task}" if task else process


class _ActivationQuestion(Question):
    """This question shows the diff at once, and adds two checks as their results arrive.

    One counts the transmitted rows that a route's draft would drop. The other finds entities that
    one task clears and another writes, with no order between the two.
    """

    def __init__(self, process: str, task: str | None, diff_lines: list[str], saved: bool) -> None:
        super().__init__(
            f"Activate {_job_name(process, task)}?",
            self._draw,
            {"activate": "Activate"},
            decline="Keep as draft",
            focus="activate",
        )
        self.add_class("wide")
        self._process_name = process
        self._task_name = task
        self._diff_lines = diff_lines
        self._intro = "Only what is activated runs; activating starts no run."
        if saved:
            self._intro = f"Saved as a draft. {self._intro}"
        self._effects: list[Cell] = []
        self._order_warnings: list[Cell] = []

    def _draw(self, width: int) -> Content:
        notes = [text(self._intro, "quiet"), *self._effects, *self._order_warnings]
        return block([*notes, "", diff(self._diff_lines, width)])

    def on_mount(self) -> None:
        self._count_dropped_rows()
        self._check_order()

    @exclusive_worker
    async def _count_dropped_rows(self) -> None:
        counting = text("Counting what it would drop…", "quiet")
        timer = self.set_timer(_SLOW_COUNT_SECONDS, lambda: self._show_effects([counting]))
        plans = await call_cancellable(
            partial(self.workspace.runs.plan_routes, self._process_name, self._task_name)
        )
        timer.stop()
        effects: list[Cell] = []
        for plan in plans:
            tone = "alert" if plan.removed or plan.errors else ""
            effects.append(text(f"{plan.task_name}: {describe_dropped_rows(plan)}", tone))
        self._show_effects(effects)

    def _show_effects(self, effects: list[Cell]) -> None:
        self._effects = effects
        self._document.show(self._draw)

    @exclusive_worker
    async def _check_order(self) -> None:
        plans = await call_cancellable(partial(self.workspace.runs.check_draft, self._process_name))
        unordered = [pair for plan in plans for pair in plan.unordered]
        if self._task_name is not None:
            unordered = [pair for pair in unordered if self._task_name in (pair.clear, pair.write)]
        self._order_warnings = [
            text(f"▲ {pair} Or press o on Home.", "alert")
            for pair in unordered[:_MAX_ORDER_WARNINGS]
        ]
        self._document.show(self._draw)
