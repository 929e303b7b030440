"""This module holds the help for whatever has the focus."""

from functools import partial
from typing import Any

from textual.content import Content

from ..text import Cell, block, hanging, heading, line, text
from ..view import Command, View
from .dialog import Question

_KEYS_WIDTH = 13


class HelpDialog(Question):
    """This dialog shows a view's help text, and the commands that work where its focus is."""

    def __init__(self, view: View[Any]) -> None:
        intro = view.HELP or "Tab moves between fields and buttons."
        super().__init__("Help", partial(_draw_help, intro, _sections(view)), {}, decline="Close")


def _sections(view: View[Any]) -> dict[str, list[Command]]:
    """Group the commands under headings, by whether the view, a widget or the app has them."""
    commands = view.commands()
    return {
        "Here": [command for command in commands if command.node is view],
        "In this list or field": [
            command for command in commands if command.node not in (view, view.app)
        ],
        "Everywhere": [command for command in commands if command.node is view.app],
    }


def _draw_help(intro: str, sections: dict[str, list[Command]], width: int) -> Content:
    parts: list[Cell] = [intro]
    for title, commands in sections.items():
        if commands:
            parts.append(heading(title))
            parts += [_draw_command(command, width) for command in commands]
    return block(parts)


def _draw_command(command: Command, width: int) -> Content:
    keys = text(" ".join(command.keys).ljust(_KEYS_WIDTH), "quiet" if command.why_not else "key")
    reason = f"  ({command.why_not})" if command.why_not else ""
    return hanging(keys, line(command.title, text(reason, "quiet")), width)
