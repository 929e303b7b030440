"""Scrollable text that is laid out anew for each width, and drawn one visible line at a time."""

from collections.abc import Callable

from textual.binding import Binding
from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style
from textual.visual import Visual
from textual.widget import Widget

from ..text import Cell, wrap_lines
from ..view import key


def strip(widget: Widget, content: Content, width: int, style: Style) -> Strip:
    return Visual.to_strips(widget, content, width, 1, style, apply_selection=False, pad=True)[0]


class Document(ScrollView, can_focus=True):
    BINDINGS = [
        key("down,j", "scroll_down", "scroll", "Scroll down", bar=False),
        Binding("k", "scroll_up", show=False),
    ]

    def __init__(
        self,
        draw: Callable[[int], Cell] = lambda width: "",
        id: str | None = None,
        classes: str = "",
    ) -> None:
        super().__init__(id=id, classes=classes)
        self._draw = draw
        self._width = 0
        self._lines: list[Content] = []

    @property
    def plain(self) -> str:
        return "\n".join(each.plain.rstrip() for each in self._lines)

    def show(self, draw: Callable[[int], Cell]) -> None:
        self._draw = draw
        self._lay_out(self._width)

    def on_resize(self) -> None:
        if self.content_size.width != self._width:
            self._lay_out(self.content_size.width)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if width and not self._width:
            self._lay_out(width)
        return min(
            len(self._lines), viewport.height - 6
        )  # Leaves room for a dialog's frame and buttons.

    def _lay_out(self, width: int) -> None:
        self._width = width
        lines = (
            wrap_lines(self._draw(width - 1), width - 1) if width > 1 else []
        )  # One column is the scroll bar's.
        old, self._lines = self._lines, lines
        if len(old) != len(lines):
            self.virtual_size = Size(width - 1, len(lines))
            self.refresh(layout=True)
            return
        for number, (before, after) in enumerate(zip(old, lines, strict=True)):
            if not before.is_same(after):
                self.refresh_line(number)

    def render_line(self, y: int) -> Strip:
        number, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if number >= len(self._lines) or not self._lines[number].plain:
            return Strip.blank(width, self.rich_style)
        return strip(self, self._lines[number], width, self.visual_style)
