"""This module holds a line of tabs, each of which shows one widget and hides the others."""

from collections.abc import Mapping

from textual import events
from textual.content import Content
from textual.widget import Widget

from ..text import line, text
from ..view import key

_TAB_PADDING = 3
"""A tab is this much wider than its name: it has a mark on each side, and a space after it."""


class Tabs(Widget, can_focus=True):
    """This widget switches between panes, which the screen mounts. `panes` holds them by name."""

    BINDINGS = [
        key("right", "turn(1)", "next tab"),
        key("left", "turn(-1)", "previous tab", bar=False),
        key("down,enter", "app.focus_next", "into it", "Go into this tab"),
        key("up", "app.focus_previous", "up", bar=False),
    ]

    def __init__(self, panes: Mapping[str, Widget]) -> None:
        super().__init__()
        self._panes = panes
        self.offered = list(panes)
        self.show(self.offered[0])

    def offer(self, names: list[str]) -> None:
        """Offer only the named tabs. If the current tab is not among them, show the first."""
        self.offered = names
        self.show(self.current if self.current in names else names[0])

    def show(self, name: str) -> None:
        """Show the named pane, and hide the others."""
        self.current = name
        for pane_name, pane in self._panes.items():
            pane.display = pane_name == name
        self.refresh()

    def action_turn(self, by: int) -> None:
        index = self.offered.index(self.current) + by
        self.show(self.offered[index % len(self.offered)])

    def render(self) -> Content:
        return line(*map(self._draw_tab, self.offered), text(" ^t next tab", "quiet"))

    def _draw_tab(self, name: str) -> Content:
        if name != self.current:
            return text(f" {name}  ", "quiet")
        if self.has_focus:
            return Content.styled(f"▸{name}◂", "bold $on-accent on $accent") + " "
        return Content.styled(f"[{name}]", "bold underline $accent") + " "

    def on_click(self, event: events.Click) -> None:
        end = self.styles.padding.left
        for name in self.offered:
            end += len(name) + _TAB_PADDING
            if event.x < end:
                self.show(name)
                return
