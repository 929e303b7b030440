"""The list behind every list: aligned columns, a cursor and a search. It draws only the lines in sight."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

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
from .document import strip

GAP = 2


@dataclass(frozen=True)
class Column:
    title: str = ""
    right: bool = False
    flexible: bool = False
    """Whether it may be cut short."""
    spare: int = 0
    """Where room is short, the column with the highest number is left out first."""
    least: int = 0


@dataclass(frozen=True, eq=False)
class Row:
    key: Hashable
    cells: Sequence[Cell]
    value: Any = None

    @property
    def words(self) -> str:
        return " ".join(map(str, self.cells)).casefold()

    def same(self, other: "Row") -> bool:
        return all(text(a).is_same(text(b)) for a, b in zip(self.cells, other.cells, strict=True))


class Table(ScrollView, can_focus=True, inherit_bindings=False):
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
        table: "Table"

    @dataclass
    class Clicked(Message):
        """A click on a cell. The cursor is on its row by now."""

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
        """Those that the search leaves."""
        self.cursor = 0
        self.search = ""
        self._typing = False
        self._all: list[Row] = []
        self._natural = [0] * len(columns)
        self._widths = [0] * len(columns)

    @property
    def current(self) -> Any:
        """The value of the row under the cursor."""
        return self.rows[self.cursor].value if self.rows else None

    @property
    def header_height(self) -> int:
        return int(any(column.title for column in self.columns))

    # Content

    def show(self, rows: Sequence[Row], cursor_key: Hashable = None) -> None:
        """The cursor stays on its row, and only lines that differ are drawn again."""
        self._all = list(rows)
        self._natural = [
            max(column.least, len(column.title), *(cell_len(str(row.cells[index])) for row in rows))
            for index, column in enumerate(self.columns)
        ]
        self._filter(
            cursor_key
            if cursor_key is not None
            else self.rows[self.cursor].key
            if self.rows
            else None
        )

    def show_empty(self, message: Cell) -> None:
        self.empty = message
        self.show([])
        self.refresh(layout=True)

    def find(self, search: str) -> None:
        self.search = search
        self.cursor = 0
        self._filter(None)

    def _filter(self, cursor_key: Hashable) -> None:
        old, old_widths, terms = self.rows, self._widths, self.search.casefold().split()
        self.rows = (
            [row for row in self._all if all(term in row.words for term in terms)]
            if terms
            else self._all
        )
        self._fit()
        if len(old) != len(self.rows) or old_widths != self._widths:
            self.virtual_size = Size(1, len(self.rows) + self.header_height if self.rows else 0)
            self.refresh(layout=True)
        else:
            top = self.scroll_offset.y
            for index in range(top, min(len(old), top + self.size.height)):
                if not old[index].same(self.rows[index]):
                    self._refresh_row(index)
        place = next(
            (index for index, row in enumerate(self.rows) if row.key == cursor_key), self.cursor
        )
        if place != self.cursor or len(old) != len(self.rows):
            self.go_to(place)
        self.post_message(self.Highlighted(self))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        lines = (
            len(self.rows) + self.header_height
            if self.rows
            else len(wrap_lines(self._placeholder, width - 2))
        )
        return min(lines, viewport.height - 6, 24)

    def on_resize(self) -> None:
        self._fit()
        self.refresh()
        self.go_to(self.cursor)

    def _fit(self) -> None:
        widths, room = list(self._natural), self.content_size.width - 2
        flexible = [index for index, column in enumerate(self.columns) if column.flexible]

        def gaps() -> int:
            return GAP * (sum(map(bool, widths)) - 1)

        for index in sorted(range(len(widths)), key=lambda index: -self.columns[index].spare):
            needed = sum(
                min(width, 24) if place in flexible else width for place, width in enumerate(widths)
            )
            if self.columns[index].spare and needed + gaps() > room:
                widths[index] = 0
        self._widths = shrink_columns(widths, flexible, room - gaps())

    # Drawing

    @property
    def _placeholder(self) -> Cell:
        return f"Nothing matches '{self.search}'." if self._all else self.empty

    def render_line(self, y: int) -> Strip:
        width, style = self.scrollable_content_region.width, self.visual_style
        index = y - self.header_height + self.scroll_offset.y
        if not self.rows:
            lines = wrap_lines(text(self._placeholder, "quiet", lines=True), width - 2)
            content = line(" ", lines[y] if y < len(lines) else "")
        elif y < self.header_height:
            content = line(
                " ", self._joined([text(column.title, "quiet") for column in self.columns])
            )
        elif index >= len(self.rows):
            return Strip.blank(width, self.rich_style)
        elif index == self.cursor:
            style = self.get_visual_style("table--cursor") if self.lit else style
            content = line(
                text("▌", "accent" if self.lit else "faint"), self._joined(self.cells(index))
            )
        else:
            content = line(" ", self._joined(self.cells(index)))
        return strip(self, fit_to_width(content, width), width, style)

    @property
    def lit(self) -> bool:
        return self.has_focus or not self.can_focus

    def cells(self, index: int) -> Sequence[Cell]:
        return self.rows[index].cells

    def _joined(self, cells: Sequence[Cell]) -> Content:
        shown = zip(cells, self._widths, self.columns, strict=True)
        return Content(" " * GAP).join(
            fit_to_width(cell, width, column.right) for cell, width, column in shown if width
        )

    def _refresh_row(self, index: int) -> None:
        self.refresh(
            Region(0, index + self.header_height - self.scroll_offset.y, self.size.width, 1)
        )

    def on_focus(self) -> None:
        self._refresh_row(self.cursor)

    def on_blur(self) -> None:
        self._typing = False
        self._refresh_row(self.cursor)

    # Keys and mouse

    @property
    def page_size(self) -> int:
        return max(1, self.scrollable_content_region.height - self.header_height)

    def go_to(self, index: int) -> None:
        old, self.cursor = self.cursor, max(0, min(index, len(self.rows) - 1))
        top = min(self.cursor, max(self.scroll_offset.y, self.cursor - self.page_size + 1))
        if top != self.scroll_offset.y and self.size.height:
            self.scroll_to(y=top, animate=False, immediate=True, force=True)
        if old != self.cursor:
            self._refresh_row(old)
            self._refresh_row(self.cursor)
            self.post_message(self.Highlighted(self))

    def action_move(self, by: int) -> None:
        self.go_to(self.cursor + by)

    def action_page(self, by: int) -> None:
        self.go_to(self.cursor + by * self.page_size)

    def action_search(self) -> None:
        self._search_for(self.search, typing=True)

    def on_key(self, event: events.Key) -> None:
        if event.key == "escape" and (self._typing or self.search):
            self._search_for("", typing=False)
        elif self._typing and event.key == "enter":
            self._search_for(self.search, typing=False)
        elif self._typing and event.key == "backspace":
            self._search_for(self.search[:-1], typing=True)
        elif self._typing and event.is_printable:
            self._search_for(self.search + str(event.character), typing=True)
        else:
            return
        event.stop()

    def _search_for(self, search: str, typing: bool) -> None:
        kept = self.rows[self.cursor].key if self.rows and not typing else None
        self.search, self._typing, self.cursor = search, typing, 0
        self._filter(kept)
        self.refresh()
        note = line(
            text(f"/{search}{'▏' * typing}", "key"),
            f"  {len(self.rows):,} of {len(self._all):,} · esc clears",
        )
        self.border_subtitle = note if typing or search else None

    def row_at(self, event: events.MouseEvent) -> int:
        """It may lie outside the rows."""
        return event.screen_y - self.content_region.y - self.header_height + self.scroll_offset.y

    def column_at(self, event: events.MouseEvent) -> int:
        x = event.screen_x - self.content_region.x
        for index, width in enumerate(self._widths):
            if width and (x := x - width - GAP) < 0:
                return index
        return len(self._widths)

    def on_row(self, event: events.MouseEvent) -> bool:
        return (
            self.scroll_offset.y
            <= self.row_at(event)
            < min(len(self.rows), self.scroll_offset.y + self.page_size)
        )

    def on_click(self, event: events.Click) -> None:
        if self.on_row(event):
            self.go_to(self.row_at(event))
            self.post_message(self.Clicked(self, self.column_at(event), event.chain > 1))
