"""The first line of a screen says where you are, and the last line says what you can press."""

from typing import Any, cast

from textual import events
from textual.content import Content
from textual.widget import Widget

from ..text import Cell, fit_to_width, line, text
from ..view import Command, View

_PINNED_ACTIONS = ("help", "app.help", "back", "app.quit", "save")
"""The key bar always shows these actions, at its right end."""


class TopBar(Widget):
    """This bar shows the screen's title on the left, and an aside on the right."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title: Cell = title
        self._aside: Cell = ""

    def show(self, title: Cell, aside: Cell = "") -> None:
        """Change the texts. The bar is redrawn only if they differ."""
        if title != self._title or aside != self._aside:
            self._title = title
            self._aside = aside
            self.refresh()

    def render(self) -> Content:
        logo = Content.styled(" Besom ", "bold $on-accent on $accent")
        left = line(logo, " ", text(self._title, "strong"))
        room_for_aside = max(0, self.size.width - left.cell_length - 3)
        right = text(self._aside).truncate(room_for_aside, ellipsis=True)
        return line(fit_to_width(left, self.size.width - right.cell_length - 1), right)


class KeyBar(Widget):
    """This bar shows as many of the usable keys as fit. A click on one runs its action."""

    def __init__(self) -> None:
        super().__init__()
        self._commands: list[Command] = []
        self._click_zones: list[tuple[int, Command]] = []
        """This lists each drawn command, from left to right, with the column where it ends."""

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.update())
        self.call_after_refresh(self.update)

    def update(self) -> None:
        """Ask the view again which commands can be used, and redraw the bar if they changed."""
        view = cast(View[Any], self.screen)
        usable = [
            command for command in view.commands() if command.binding.show and not command.why_not
        ]
        if usable != self._commands:
            self._commands = usable
            self.refresh()

    def render(self) -> Content:
        pinned = [
            command for command in self._commands if command.binding.action in _PINNED_ACTIONS
        ]
        room = self.size.width - sum(_draw_command(command).cell_length for command in pinned)
        parts: list[Content] = []
        self._click_zones = []

        end = 0
        for command in self._commands:
            label = _draw_command(command)
            if command not in pinned and end + label.cell_length <= room:
                end += label.cell_length
                parts.append(label)
                self._click_zones.append((end, command))
        parts.append(text(" " * max(0, room - end)))

        end = room
        for command in pinned:
            label = _draw_command(command)
            end += label.cell_length
            parts.append(label)
            self._click_zones.append((end, command))
        return line(*parts)

    async def on_click(self, event: events.Click) -> None:
        for end, command in self._click_zones:
            if event.x < end:
                await self.app.run_action(command.binding.action, command.node)
                return


def _draw_command(command: Command) -> Content:
    return line(" ", text(command.keys[0], "key"), " ", command.binding.description, " ")
