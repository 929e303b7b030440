"""A document is scrollable text that is laid out anew for each width."""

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

DIALOG_FRAME_HEIGHT = 6
"""A widget that grows with its content leaves this many lines for a dialog's frame and buttons."""


def render_strip(widget: Widget, content: Content, width: int, style: Style) -> Strip:
    """Render one line of content, padded to the width, for a widget's `render_line`."""
    return Visual.to_strips(widget, content, width, 1, style, apply_selection=False, pad=True)[0]


class Document(ScrollView, can_focus=True):
    """This widget shows the text that `draw` returns for a width. It renders only visible lines."""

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
        """Return the text as it is laid out now, without styles."""
        return "\n".join(line.plain.rstrip() for line in self._lines)

    def show(self, draw: Callable[[int], Cell]) -> None:
        """Replace the text. If the number of lines stays, only those that differ are redrawn."""
        self._draw = draw
        self._lay_out(self._width)

    def on_resize(self) -> None:
        if self.content_size.width != self._width:
            self._lay_out(self.content_size.width)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if width and not self._width:
            self._lay_out(width)
        return min(len(self._lines), viewport.height - DIALOG_FRAME_HEIGHT)

    def _lay_out(self, width: int) -> None:
        self._width = width
        text_width = width - 1  # The scroll bar takes one column.
        old_lines = self._lines
        self._lines = wrap_lines(self._draw(text_width), text_width) if text_width > 0 else []
        if len(old_lines) != len(self._lines):
            self.virtual_size = Size(text_width, len(self._lines))
            self.refresh(layout=True)
            return
        for index, (old_line, new_line) in enumerate(zip(old_lines, self._lines, strict=True)):
            if not old_line.is_same(new_line):
                self.refresh_line(index)

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        width = self.scrollable_content_region.width
        if index >= len(self._lines) or not self._lines[index].plain:
            return Strip.blank(width, self.rich_style)
        return render_strip(self, self._lines[index], width, self.visual_style)
