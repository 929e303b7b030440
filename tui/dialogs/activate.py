"""The diff of a draft, and the offer to activate it."""

from typing import Any

from textual.content import Content

from ..background import ask
from ..text import block, diff, text
from ..view import View
from .dialog import Question


async def offer_activation(view: View[Any], process: str, task: str | None = None, *, saved: bool = False) -> bool:
    """Whether it was activated."""
    service, name = view.workspace.processes, f"{process}/{task}" if task else process
    lines = await ask(service.difference, process, task)
    if not lines:
        return False

    def draw(width: int) -> Content:
        intro = "Saved as a draft. " * saved + "Only what is activated runs; activating starts no run."
        return block([text(intro, "quiet"), "", diff(lines, width)])

    question = Question(f"Activate {name}?", draw, {"activate": "Activate"}, decline="Keep as draft", focus="activate")
    question.add_class("wide")
    if not await view.dialog(question):
        return False
    await ask(service.activate, process, task, lines)
    view.notify(f"Activated {name}.")
    return True
