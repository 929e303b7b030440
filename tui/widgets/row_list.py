"""A person puts the rows of this list in order, by keys or by dragging a row's handle."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from textual import events
from textual.message import Message

from ..text import Cell, text
from ..view import key
from .table import Column, Table

T = TypeVar("T")

HANDLE = "≡"
"""A screen puts this symbol in the first column, where a drag starts."""

_HANDLE_COLUMN = 0
_LEFT_BUTTON = 1
_EDGE_SCROLL_SECONDS = 0.06


class RowList(Table):
    """This table reports each move of a row, and leaves it to its screen to change the order.

    Its cursor is on one cell. `stops` holds the indexes of the columns that the cursor visits.
    """

    BINDINGS = [
        key("K,shift+up", "shift(-1)", "up", "Move this row up"),
        key("J,shift+down", "shift(1)", "down", "Move this row down"),
        key("right,l", "sideways(1)", "right", "Next cell", bar=False),
        key("left,h", "sideways(-1)", "left", "Previous cell", bar=False),
    ]

    @dataclass
    class Moved(Message):
        """The user has moved a row from one index to another."""

        origin: int
        destination: int

        def apply_to(self, items: Sequence[T]) -> list[T]:
            """Return a copy of the items in which this move is made."""
            moved = list(items)
            moved.insert(self.destination, moved.pop(self.origin))
            return moved

    def __init__(
        self, columns: Sequence[Column], stops: Sequence[int], empty: Cell, classes: str = ""
    ) -> None:
        super().__init__(columns, empty, classes=classes)
        self._stops = stops
        self.column = stops[0]
        self._drag_origin: int | None = None
        """This is the index of the row that is being dragged, or None."""
        self._edge_direction = 0
        """This is -1 while a drag is above the visible rows, 1 while it is below, and else 0."""
        self._just_dropped = False

    def on_mount(self) -> None:
        self._edge_scroll_timer = self.set_interval(
            _EDGE_SCROLL_SECONDS, lambda: self.action_move(self._edge_direction), pause=True
        )

    def cells(self, index: int) -> Sequence[Cell]:
        """Underline the cell under the cursor, or the handle of the row that is being dragged."""
        cells = list(self.rows[self._row_drawn_at(index)].cells)
        if index == self.cursor and self.cursor_is_lit:
            marked = self.column if self._drag_origin is None else _HANDLE_COLUMN
            cells[marked] = text(cells[marked], "key").stylize("underline")
        return cells

    def _row_drawn_at(self, index: int) -> int:
        """Return the index of the row to draw at a position.

        During a drag, the dragged row is drawn under the cursor, and the others make room.
        """
        origin = self._drag_origin
        if origin is None:
            return index
        if index == self.cursor:
            return origin
        if origin <= index < self.cursor:
            return index + 1
        if self.cursor < index <= origin:
            return index - 1
        return index

    def action_sideways(self, by: int) -> None:
        stop = self._stops.index(self.column) + by
        self.column = self._stops[max(0, min(stop, len(self._stops) - 1))]
        self._refresh_row(self.cursor)

    def action_shift(self, by: int) -> None:
        if self.search:
            self.notify(
                "Rows cannot be moved while a search hides some. Press esc first.",
                severity="warning",
            )
        elif self._drag_origin is None and 0 <= self.cursor + by < len(self.rows):
            self.post_message(self.Moved(self.cursor, self.cursor + by))
            self.go_to(self.cursor + by)

    def go_to(self, index: int) -> None:
        super().go_to(index)
        if self._drag_origin is not None:
            self.refresh()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._just_dropped = False
        on_handle = self.is_over_row(event) and self.column_at(event) == _HANDLE_COLUMN
        if event.button == _LEFT_BUTTON and on_handle and not self.search:
            self.go_to(self.row_at(event))
            self._drag_origin = self.cursor
            self.capture_mouse()
            self._refresh_row(self.cursor)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._drag_origin is not None:
            self._drag_to(event)

    def on_mouse_up(self, event: events.MouseUp) -> None:
        origin = self._drag_origin
        if origin is None:
            return
        self._drag_to(event)
        self._end_drag()
        if origin != self.cursor:
            self.post_message(self.Moved(origin, self.cursor))

    def on_key(self, event: events.Key) -> None:
        """Ignore keys while a row is being dragged, except that esc puts the row back."""
        origin = self._drag_origin
        if origin is None:
            return
        event.stop()
        event.prevent_default()
        if event.key == "escape":
            self._end_drag()
            self.go_to(origin)

    def on_click(self, event: events.Click) -> None:
        if self._just_dropped:
            # A terminal follows a drop with a click, which must not press what it landed on.
            self._just_dropped = False
            event.prevent_default()
        elif self.column_at(event) in self._stops:
            self.column = self.column_at(event)
            self._refresh_row(self.cursor)

    def _drag_to(self, event: events.MouseEvent) -> None:
        """Move the dragged row to the mouse, and keep scrolling while the mouse is past an edge."""
        row = self.row_at(event)
        first_visible = self.scroll_offset.y
        last_visible = first_visible + self.page_size - 1
        if first_visible <= row <= last_visible:
            self._edge_direction = 0
            self._edge_scroll_timer.pause()
        else:
            self._edge_direction = -1 if row < first_visible else 1
            self._edge_scroll_timer.resume()
        self.go_to(max(first_visible, min(row, last_visible)))

    def _end_drag(self) -> None:
        self._drag_origin = None
        self._just_dropped = True
        self._edge_scroll_timer.pause()
        self.release_mouse()
        self.refresh()
