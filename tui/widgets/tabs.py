"""A line of tabs, each of which shows one widget and hides the others."""

from collections.abc import Mapping

from textual import events
from textual.content import Content
from textual.widget import Widget

from ..text import line, text
from ..view import key


class Tabs(Widget, can_focus=True):
    BINDINGS = [
        key("right", "turn(1)", "next tab"),
        key("left", "turn(-1)", "previous tab", bar=False),
        key("down,enter", "app.focus_next", "into it", "Go into this tab"),
        key("up", "app.focus_previous", "up", bar=False),
    ]

    def __init__(self, panes: Mapping[str, Widget]) -> None:
        super().__init__()
        self._panes, self.offered = panes, list(panes)
        self.show(self.offered[0])

    def offer(self, names: list[str]) -> None:
        self.offered = names
        self.show(self.current if self.current in names else names[0])

    def show(self, name: str) -> None:
        self.current = name
        for each, pane in self._panes.items():
            pane.display = each == name
        self.refresh()

    def action_turn(self, by: int) -> None:
        self.show(self.offered[(self.offered.index(self.current) + by) % len(self.offered)])

    def render(self) -> Content:
        chosen = "bold $on-accent on $accent" if self.has_focus else "bold underline $accent"
        marks = "▸◂" if self.has_focus else "[]"
        return line(
            *(
                Content.styled(f"{marks[0]}{name}{marks[1]}", chosen) + " "
                if name == self.current
                else text(f" {name}  ", "quiet")
                for name in self.offered
            ),
            text(" ^t next tab", "quiet"),
        )

    def on_click(self, event: events.Click) -> None:
        x = event.x - self.styles.padding.left
        for name in self.offered:
            if (x := x - len(name) - 3) < 0:
                self.show(name)
                return
