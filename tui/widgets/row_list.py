"""Rows that a person puts in order: by keys, or by dragging the handle in the first column."""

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


class RowList(Table):
    """It reports a move and changes nothing itself. `stops` are the columns that the cursor visits."""

    BINDINGS = [
        key("K,shift+up", "shift(-1)", "up", "Move this row up"),
        key("J,shift+down", "shift(1)", "down", "Move this row down"),
        key("right,l", "sideways(1)", "right", "Next cell", bar=False),
        key("left,h", "sideways(-1)", "left", "Previous cell", bar=False),
    ]

    @dataclass
    class Moved(Message):
        origin: int
        goal: int

        def applied(self, items: Sequence[T]) -> list[T]:
            moved = list(items)
            moved.insert(self.goal, moved.pop(self.origin))
            return moved

    def __init__(
        self, columns: Sequence[Column], stops: Sequence[int], empty: Cell, classes: str = ""
    ) -> None:
        super().__init__(columns, empty, classes=classes)
        self._stops = stops
        self.column = stops[0]
        self._dragged: int | None = None
        self._edge = 0
        self._dropped = False

    def on_mount(self) -> None:
        self._edge_scroll = self.set_interval(
            0.06, lambda: self.action_move(self._edge), pause=True
        )

    def cells(self, index: int) -> Sequence[Cell]:
        """During a drag, the dragged row is drawn under the cursor, and the others make room."""
        shown = index
        if self._dragged is not None and min(self._dragged, self.cursor) <= index <= max(
            self._dragged, self.cursor
        ):
            shown = (
                self._dragged
                if index == self.cursor
                else index + (1 if self._dragged < self.cursor else -1)
            )
        cells = list(self.rows[shown].cells)
        if index == self.cursor and self.lit:
            marked = self.column if self._dragged is None else 0
            cells[marked] = text(cells[marked], "key").stylize("underline")
        return cells

    def action_sideways(self, by: int) -> None:
        self.column = self._stops[
            max(0, min(self._stops.index(self.column) + by, len(self._stops) - 1))
        ]
        self._refresh_row(self.cursor)

    def action_shift(self, by: int) -> None:
        if self.search:
            self.notify(
                "Rows cannot be moved while a search hides some. Press esc first.",
                severity="warning",
            )
        elif self._dragged is None and 0 <= self.cursor + by < len(self.rows):
            self.post_message(self.Moved(self.cursor, self.cursor + by))
            self.go_to(self.cursor + by)

    def go_to(self, index: int) -> None:
        super().go_to(index)
        if self._dragged is not None:
            self.refresh()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._dropped = False
        if (
            event.button == 1
            and self.on_row(event)
            and self.column_at(event) == 0
            and not self.search
        ):
            self.go_to(self.row_at(event))
            self._dragged = self.cursor
            self.capture_mouse()
            self._refresh_row(self.cursor)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragged is None:
            return
        row, top = self.row_at(event), self.scroll_offset.y
        self._edge = -1 if row < top else 1 if row >= top + self.page_size else 0
        self._edge_scroll.resume() if self._edge else self._edge_scroll.pause()
        self.go_to(max(top, min(row, top + self.page_size - 1)))

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if (origin := self._dragged) is not None:
            self.on_mouse_move(event)  # pyright: ignore[reportArgumentType]
            self._end_drag()
            if origin != self.cursor:
                self.post_message(self.Moved(origin, self.cursor))

    def on_key(self, event: events.Key) -> None:
        """While a row is held, keys do nothing, except that esc puts it back."""
        if (origin := self._dragged) is not None:
            event.stop()
            event.prevent_default()
            if event.key == "escape":
                self._end_drag()
                self.go_to(origin)

    def on_click(self, event: events.Click) -> None:
        """A terminal follows a drop with a click, which must not press what it landed on."""
        if self._dropped:
            self._dropped = False
            event.prevent_default()
        elif self.column_at(event) in self._stops:
            self.column = self.column_at(event)
            self._refresh_row(self.cursor)

    def _end_drag(self) -> None:
        self._dragged, self._dropped = None, True
        self._edge_scroll.pause()
        self.release_mouse()
        self.refresh()
