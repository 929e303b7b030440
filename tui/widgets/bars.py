"""The first and the last line of a screen: where you are, and what to press."""

from typing import Any, cast

from textual import events
from textual.content import Content
from textual.widget import Widget

from ..text import Cell, fit_to_width, line, text
from ..view import Command, View


class TopBar(Widget):
    def __init__(self, title: str) -> None:
        super().__init__()
        self._parts: tuple[Cell, Cell] = (title, "")

    def show(self, title: Cell, aside: Cell = "") -> None:
        if (title, aside) != self._parts:
            self._parts = (title, aside)
            self.refresh()

    def render(self) -> Content:
        title, aside = self._parts
        left = line(
            Content.styled(" Besom ", "bold $on-accent on $accent"), " ", text(title, "strong")
        )
        right = text(aside).truncate(max(0, self.size.width - left.cell_length - 3), ellipsis=True)
        return line(fit_to_width(left, self.size.width - right.cell_length - 1), right)


class KeyBar(Widget):
    """As many of the usable keys as fit, and always the one for help."""

    def __init__(self) -> None:
        super().__init__()
        self._commands: list[Command] = []
        self._spans: list[tuple[int, Command]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.update())
        self.call_after_refresh(self.update)

    def update(self) -> None:
        view = cast(View[Any], self.screen)
        usable = [
            command for command in view.commands() if command.binding.show and not command.why_not
        ]
        if usable != self._commands:
            self._commands = usable
            self.refresh()

    def render(self) -> Content:
        def drawn(command: Command) -> Content:
            return line(" ", text(command.keys[0], "key"), " ", command.binding.description, " ")

        last = [
            c
            for c in self._commands
            if c.binding.action in ("help", "app.help", "back", "app.quit", "save")
        ]
        room = self.size.width - sum(drawn(command).cell_length for command in last)
        parts, self._spans, used = [], [], 0
        for command in (command for command in self._commands if command not in last):
            if used + drawn(command).cell_length <= room:
                parts.append(drawn(command))
                self._spans.append((used := used + parts[-1].cell_length, command))
        parts.append(text(" " * max(0, room - used)))
        for command in last:
            parts.append(drawn(command))
            self._spans.append((room := room + parts[-1].cell_length, command))
        return line(*parts)

    async def on_click(self, event: events.Click) -> None:
        if command := next((command for end, command in self._spans if event.x < end), None):
            await self.app.run_action(command.binding.action, command.node)
