"""The frame of every full screen, and the helpers that screens build their bodies with."""

from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from textual.app import ComposeResult
from textual.containers import Container
from textual.widget import Widget

from ..dialogs.dialog import Question
from ..text import Cell, text
from ..view import View, key
from ..widgets.bars import KeyBar, TopBar

R = TypeVar("R")
W = TypeVar("W", bound=Widget)

BACK = key("escape,q", "back", "back", "Go back")


class Page(View[R], Generic[R]):
    """A full screen, with a title bar above its body and the usable keys below it."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.top_bar = TopBar(title)
        self.bottom_bar = KeyBar()

    def body(self) -> Iterable[Widget]:
        """Return the widgets that stand between the two bars."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield from self.body()
        yield self.bottom_bar

    def action_back(self) -> None:
        self.close()


def panel(widget: W, title: Cell, classes: str = "") -> W:
    """Give a widget a titled border and any further CSS classes, and return the widget."""
    widget.add_class("panel", *classes.split())
    widget.border_title = text(title)
    return widget


def list_with_detail(table: Widget, title: str, detail: Widget, detail_title: str) -> Container:
    """Lay out a list with a detail pane, which is beside it on a wide screen and else below."""
    return Container(
        panel(table, title, "list"), panel(detail, detail_title, "detail"), classes="split"
    )


def update_title(widget: Widget, title: str) -> None:
    """Set a panel's title only if it differs, so that a screen that polls does not repaint it."""
    content = text(title)
    if content.markup != widget.border_title:
        widget.border_title = content


async def confirm_removal(view: View[Any], subject: str, consequences: str) -> bool:
    """Ask whether to remove something. Return True if the user agrees."""
    question = Question(f"Remove {subject}?", consequences, {"remove": "Remove"}, danger="remove")
    return bool(await view.dialog(question))
