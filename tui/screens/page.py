"""The frame of every full screen."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.widget import Widget

from ..text import Cell, text
from ..view import View, key
from ..widgets.bars import KeyBar, TopBar

R = TypeVar("R")
W = TypeVar("W", bound=Widget)

BACK = key("escape,q", "back", "back", "Go back")


class Page(View[R], Generic[R]):
    def __init__(self, title: str) -> None:
        super().__init__()
        self.top = TopBar(title)
        self.keys = KeyBar()

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self.top
        yield from self.body()
        yield self.keys

    def action_back(self) -> None:
        self.close()


def panel(widget: W, title: Cell, classes: str = "") -> W:
    widget.add_class("panel", *classes.split())
    widget.border_title = text(title)
    return widget
