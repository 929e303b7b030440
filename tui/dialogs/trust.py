"""This module asks a person whether a target may work on the database that it leads to now."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from textual.content import Content

from ...core.display.trust import trust_facts, trust_outcome, trust_question, trust_warning
from ...core.model.results.run import Outcome
from ...core.model.trust import TrustRequest
from ..background import call_cancellable, call_in_thread
from ..text import Cell, block, pairs, text
from ..view import View, key
from .dialog import Question

TRUST = key("T", "trust", "trust", "Trust the database that the target leads to now")
NOTHING_TO_TRUST = "No target was refused for leading to another database."


def untrusted_target(outcomes: Iterable[Outcome]) -> str | None:
    """Return the first target that these plans or runs were refused on for lack of trust."""
    problems = (problem for outcome in outcomes for problem in outcome.errors)
    return next((problem.untrusted for problem in problems if problem.untrusted), None)


async def offer_trust(view: View[Any], target: str, *, notify: bool = True) -> bool:
    """Show what has changed at the target's URL, and ask. Return whether it is trusted now.

    A view that is about to ask a question of its own does without `notify`, which would cover that.
    """
    service = view.workspace.trust
    request = await call_cancellable(partial(service.examine, target))
    if request.has_changed:
        title = f"Trust target {target}?"
        question = Question(title, partial(_draw, request), {"trust": "Trust"}, danger="trust")
        if not await view.dialog(question):
            return False
    await call_in_thread(service.accept, request)
    if notify:
        view.notify(trust_outcome(request))
    return True


def _draw(request: TrustRequest, width: int) -> Content:
    parts: list[Cell] = [pairs(trust_facts(request), width), ""]
    if request.production:
        parts.append(text(trust_warning(request), "danger"))
    return block([*parts, text(trust_question(request), "strong")])
