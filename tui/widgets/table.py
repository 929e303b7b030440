"""Every list in the app is this table, which has aligned columns, a cursor and a search."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from rich.cells import cell_len
from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ..text import Cell, fit_to_width, line, shrink_columns, text, wrap_lines
from ..view import key
from .document import DIALOG_FRAME_HEIGHT, render_strip

_COLUMN_GAP = 2
_MARGINS = 2
"""The cursor's mark takes one column of the terminal, and the scroll bar takes another."""
_MAX_AUTO_HEIGHT = 24
_READABLE_WIDTH = 24
"""Spare columns are left out before a flexible column is cut to less than this width."""


@dataclass(frozen=True)
class Column:
    """A column has a title, and rules for its width. A table without titles has no header."""

    title: str = ""
    align_right: bool = False
    """If this is set, the cells are aligned to the right."""
    flexible: bool = False
    """If this is set, the cells may be cut short."""
    drop_order: int = 0
    """Where room is short, the column with the highest number is left out first. 0 always stays."""
    min_width: int = 0
    """The column is this wide even if its cells are narrower."""


@dataclass(frozen=True, eq=False)
class Row:
    """A row has cells to show, a value that it stands for, and a key that the cursor follows."""

    key: Hashable
    cells: Sequence[Cell]
    value: Any = None

    def matches(self, terms: Sequence[str]) -> bool:
        """Return whether the cells contain all of the case-folded search terms."""
        words = " ".join(map(str, self.cells)).casefold()
        return all(term in words for term in terms)

    def looks_like(self, other: "Row") -> bool:
        """Return whether the two rows have the same text and the same styles."""
        return all(
            text(cell).is_same(text(other_cell))
            for cell, other_cell in zip(self.cells, other.cells, strict=True)
        )


class Table(ScrollView, can_focus=True, inherit_bindings=False):
    """This list renders only the lines in sight. It shows `empty` while it has no rows."""

    LEAVES_AT_TOP: ClassVar[bool] = False
    """Whether moving up from the first row gives the focus to the widget above the table."""
    ALLOW_SELECT = False
    COMPONENT_CLASSES = {"table--cursor"}
    BINDINGS = [
        key("down,j", "move(1)", "down", "Move down", bar=False),
        key("up,k", "move(-1)", "up", "Move up", bar=False),
        key("slash", "search", "search", "Search this list", bar=False),
        Binding("pagedown,right_square_bracket", "page(1)", show=False),
        Binding("pageup,left_square_bracket", "page(-1)", show=False),
        Binding("home,g", "move(-1000000)", show=False),
        Binding("end,G", "move(1000000)", show=False),
    ]

    @dataclass
    class Highlighted(Message):
        """The cursor has moved, or the rows were replaced."""

        table: "Table"

    @dataclass
    class Clicked(Message):
        """A cell was clicked. The cursor is on its row by now."""

        table: "Table"
        column: int
        double: bool

    def __init__(
        self, columns: Sequence[Column], empty: Cell = "", id: str | None = None, classes: str = ""
    ) -> None:
        super().__init__(id=id, classes=classes)
        self.columns = columns
        self.empty = empty
        self.rows: list[Row] = []
        """These rows match the search. The cursor is an index into them."""
        self.cursor = 0
        self.search = ""
        self._typing_search = False
        self._all_rows: list[Row] = []
        self._full_widths = [0] * len(columns)
        """The columns would need these widths to show every cell whole."""
        self._widths = [0] * len(columns)
        """The columns are drawn with these widths. A column of width 0 is left out."""

    @property
    def current(self) -> Any:
        """Return the value of the row under the cursor, or None if there are no rows."""
        return self.rows[self.cursor].value if self.rows else None

    @property
    def _current_key(self) -> Hashable:
        return self.rows[self.cursor].key if self.rows else None

    @property
    def header_height(self) -> int:
        """Return 1 if any column has a title, and 0 otherwise."""
        return 1 if any(column.title for column in self.columns) else 0

    # Content

    def show(self, rows: Sequence[Row], cursor_key: Hashable = None) -> None:
        """Replace the rows, and redraw only the lines that differ.

        The cursor goes to the row with `cursor_key`. By default it stays on its row.
        """
        self._all_rows = list(rows)
        self._full_widths = [
            max(
                column.min_width,
                len(column.title),
                *(cell_len(str(row.cells[index])) for row in rows),
            )
            for index, column in enumerate(self.columns)
        ]
        self._update_rows(self._current_key if cursor_key is None else cursor_key)

    def show_empty(self, message: Cell) -> None:
        """Remove all rows, and show the message in their place."""
        self.empty = message
        self.show([])
        self.refresh(layout=True)

    def find(self, search: str) -> None:
        """Show only the rows that match the search, with the cursor on the first."""
        self.search = search
        self.cursor = 0
        self._update_rows(None)

    def _update_rows(self, cursor_key: Hashable) -> None:
        """Apply the search, redraw what has changed, and put the cursor on the row with the key."""
        old_rows = self.rows
        old_widths = self._widths
        terms = self.search.casefold().split()
        if terms:
            self.rows = [row for row in self._all_rows if row.matches(terms)]
        else:
            self.rows = self._all_rows
        self._fit_columns()

        count_changed = len(old_rows) != len(self.rows)
        if count_changed or old_widths != self._widths:
            self.virtual_size = Size(1, len(self.rows) + self.header_height if self.rows else 0)
            self.refresh(layout=True)
        else:
            self._refresh_changed_rows(old_rows)

        new_cursor = next(
            (index for index, row in enumerate(self.rows) if row.key == cursor_key), self.cursor
        )
        if new_cursor != self.cursor or count_changed:
            self.go_to(new_cursor)
        self.post_message(self.Highlighted(self))

    def _refresh_changed_rows(self, old_rows: Sequence[Row]) -> None:
        top = self.scroll_offset.y
        for index in range(top, min(len(old_rows), top + self.size.height)):
            if not old_rows[index].looks_like(self.rows[index]):
                self._refresh_row(index)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if self.rows:
            height = len(self.rows) + self.header_height
        else:
            height = len(wrap_lines(self._placeholder, width - _MARGINS))
        return min(height, viewport.height - DIALOG_FRAME_HEIGHT, _MAX_AUTO_HEIGHT)

    def on_resize(self) -> None:
        self._fit_columns()
        self.refresh()
        self.go_to(self.cursor)

    def _fit_columns(self) -> None:
        """Fit the columns into the room: leave out spare ones, and then shrink flexible ones."""
        widths = list(self._full_widths)
        room = self.content_size.width - _MARGINS
        flexible = [index for index, column in enumerate(self.columns) if column.flexible]

        def gaps_width() -> int:
            shown_columns = sum(1 for width in widths if width)
            return _COLUMN_GAP * (shown_columns - 1)

        def needed_width() -> int:
            return gaps_width() + sum(
                min(width, _READABLE_WIDTH) if index in flexible else width
                for index, width in enumerate(widths)
            )

        for index in sorted(range(len(widths)), key=lambda index: -self.columns[index].drop_order):
            if self.columns[index].drop_order and needed_width() > room:
                widths[index] = 0
        self._widths = shrink_columns(widths, flexible, room - gaps_width())

    # Drawing

    @property
    def _placeholder(self) -> Cell:
        """Return the text to show in place of the rows, when there are none."""
        return f"Nothing matches '{self.search}'." if self._all_rows else self.empty

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        style = self.visual_style
        index = y - self.header_height + self.scroll_offset.y
        if not self.rows:
            lines = wrap_lines(text(self._placeholder, "quiet", lines=True), width - _MARGINS)
            content = line(" ", lines[y] if y < len(lines) else "")
        elif y < self.header_height:
            titles = [text(column.title, "quiet") for column in self.columns]
            content = line(" ", self._join_cells(titles))
        elif index >= len(self.rows):
            return Strip.blank(width, self.rich_style)
        elif index == self.cursor:
            if self.cursor_is_lit:
                style = self.get_visual_style("table--cursor")
            mark = text("▌", "accent" if self.cursor_is_lit else "faint")
            content = line(mark, self._join_cells(self.cells(index)))
        else:
            content = line(" ", self._join_cells(self.cells(index)))
        return render_strip(self, fit_to_width(content, width), width, style)

    @property
    def cursor_is_lit(self) -> bool:
        """Return whether keys move the cursor now.

        A table that cannot take the focus is steered by its screen, so its cursor is always lit.
        """
        return self.has_focus or not self.can_focus

    def cells(self, index: int) -> Sequence[Cell]:
        """Return the cells to draw for a row. A subclass overrides this to decorate them."""
        return self.rows[index].cells

    def _join_cells(self, cells: Sequence[Cell]) -> Content:
        return Content(" " * _COLUMN_GAP).join(
            fit_to_width(cell, width, column.align_right)
            for cell, width, column in zip(cells, self._widths, self.columns, strict=True)
            if width
        )

    def _refresh_row(self, index: int) -> None:
        y = index + self.header_height - self.scroll_offset.y
        self.refresh(Region(0, y, self.size.width, 1))

    def on_focus(self) -> None:
        self._refresh_row(self.cursor)

    def on_blur(self) -> None:
        self._typing_search = False
        self._refresh_row(self.cursor)

    # Keys and mouse

    @property
    def page_size(self) -> int:
        """Return how many rows fit in sight."""
        return max(1, self.scrollable_content_region.height - self.header_height)

    def go_to(self, index: int) -> None:
        """Put the cursor on the row that is nearest to the index, and scroll it into sight."""
        old_cursor = self.cursor
        self.cursor = max(0, min(index, len(self.rows) - 1))
        top = min(self.cursor, max(self.scroll_offset.y, self.cursor - self.page_size + 1))
        if top != self.scroll_offset.y and self.size.height:
            self.scroll_to(y=top, animate=False, immediate=True, force=True)
        if old_cursor != self.cursor:
            self._refresh_row(old_cursor)
            self._refresh_row(self.cursor)
            self.post_message(self.Highlighted(self))

    def action_move(self, by: int) -> None:
        if self.LEAVES_AT_TOP and by == -1 and self.cursor == 0:
            self.screen.focus_previous()
        else:
            self.go_to(self.cursor + by)

    def action_page(self, by: int) -> None:
        self.go_to(self.cursor + by * self.page_size)

    def action_search(self) -> None:
        self._search_for(self.search, typing=True)

    def on_key(self, event: events.Key) -> None:
        """Take the keys that edit or clear the search, before any binding sees them."""
        if event.key == "escape" and (self._typing_search or self.search):
            self._search_for("", typing=False)
        elif self._typing_search and event.key == "enter":
            self._search_for(self.search, typing=False)
        elif self._typing_search and event.key == "backspace":
            self._search_for(self.search[:-1], typing=True)
        elif self._typing_search and event.is_printable:
            self._search_for(self.search + str(event.character), typing=True)
        else:
            return
        event.stop()

    def _search_for(self, search: str, typing: bool) -> None:
        """Apply a search and show it in the border. When typing ends, the cursor keeps its row."""
        cursor_key = None if typing else self._current_key
        self.search = search
        self._typing_search = typing
        self.cursor = 0
        self._update_rows(cursor_key)
        self.refresh()
        if typing or search:
            caret = "▏" if typing else ""
            counts = f"  {len(self.rows):,} of {len(self._all_rows):,} · esc clears"
            self.border_subtitle = line(text(f"/{search}{caret}", "key"), counts)
        else:
            self.border_subtitle = None

    def row_at(self, event: events.MouseEvent) -> int:
        """Return the index of the row at the mouse. It may lie before or after all rows."""
        return event.screen_y - self.content_region.y - self.header_height + self.scroll_offset.y

    def column_at(self, event: events.MouseEvent) -> int:
        """Return the index of the column at the mouse, or the column count if it is past them."""
        end = self.content_region.x
        for index, width in enumerate(self._widths):
            if width:
                end += width + _COLUMN_GAP
                if event.screen_x < end:
                    return index
        return len(self._widths)

    def is_over_row(self, event: events.MouseEvent) -> bool:
        """Return whether the mouse is over a visible row. This is not a message handler."""
        top = self.scroll_offset.y
        return top <= self.row_at(event) < min(len(self.rows), top + self.page_size)

    def on_click(self, event: events.Click) -> None:
        if self.is_over_row(event):
            self.go_to(self.row_at(event))
            self.post_message(self.Clicked(self, self.column_at(event), double=event.chain > 1))
