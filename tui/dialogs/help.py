"""Help for whatever has the focus."""

from collections.abc import Callable
from typing import Any

from textual.content import Content

from ..text import block, hanging, heading, line, text
from ..view import Command, View
from .dialog import Question


class HelpDialog(Question):
    def __init__(self, view: View[Any]) -> None:
        super().__init__("Help", _drawing(view), {}, decline="Close")


def _drawing(view: View[Any]) -> Callable[[int], Content]:
    commands = view.commands()
    sections = {
        "Here": [command for command in commands if command.node is view],
        "In this list or field": [
            c for c in commands if c.node is not view and c.node is not view.app
        ],
        "Everywhere": [command for command in commands if command.node is view.app],
    }

    def entry(command: Command, width: int) -> Content:
        keys = text(" ".join(command.keys).ljust(13), "quiet" if command.why_not else "key")
        return hanging(
            keys,
            line(command.title, text(f"  ({command.why_not})" if command.why_not else "", "quiet")),
            width,
        )

    def draw(width: int) -> Content:
        parts = [
            block([heading(title), *(entry(c, width) for c in found)])
            for title, found in sections.items()
            if found
        ]
        return block([view.HELP or "Tab moves between fields and buttons.", *parts])

    return draw
