"""A picker is a searchable list, so that names are picked and not typed."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from textual import events
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Static

from ...core.model.errors import BesomError
from ..background import exclusive_worker
from ..text import Cell, line, text
from ..view import key
from ..widgets.table import Column, Row, Table
from .dialog import Dialog

_SHORT_LIST_LENGTH = 12
"""Only a list that is longer than this shows how many of its options match."""


@dataclass(frozen=True)
class Option:
    """An option is one line of a picker. The search looks at its label, and not at its note."""

    value: Any
    label: Cell
    note: Cell = ""


OptionLoader: TypeAlias = Callable[[bool], Awaitable[Sequence[Option]]]
"""A loader reads options, as from a live target. It is given True if it must not use a cache."""


def options(values: Iterable[str]) -> list[Option]:
    """Return an option for each string, with the string as both its value and its label."""
    return [Option(value, value) for value in values]


class Picker(Dialog[Any]):
    """This dialog answers with the value of the chosen option, or with None.

    `source` is the options, or a loader for them. The cursor starts on the value `current`.

    With `several`, both `current` and the answer are lists, in the order of marking. If nothing
    was ever marked, enter takes the option under the cursor, or with `allow_empty` an empty list.

    With `typed_note`, a name that is not in the list can be chosen too. It is shown with that note.
    """

    HELP = (
        "Type to narrow the list. Where several can be picked, space marks one and enter takes all"
        " that are marked."
    )
    BINDINGS = [
        key("enter", "choose", "choose"),
        key("space", "mark", "mark", "Mark or unmark"),
        key("ctrl+a", "mark_all", "mark all", "Mark or unmark all that match"),
        key("ctrl+r", "reload", "refresh", "Read the list again"),
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
        Binding("pagedown", "move(12)", show=False),
        Binding("pageup", "move(-12)", show=False),
    ]

    def __init__(
        self,
        title: str,
        source: Sequence[Option] | OptionLoader,
        current: Any = None,
        *,
        several: bool = False,
        allow_empty: bool = False,
        typed_note: str = "",
        empty: str = "There is nothing to choose.",
    ) -> None:
        super().__init__(title)
        self._source = source
        self._several = several
        self._typed_note = typed_note
        self._empty_message = empty
        self._preselected = None if several else current
        self._marked: dict[Any, None] = dict.fromkeys(current or ()) if several else {}
        """The keys are the marked values. A dict, unlike a set, keeps the order of marking."""
        self._may_answer_empty = allow_empty
        self._options: Sequence[Option] = ()
        self._matching: list[Option] = []
        self._loading_options = callable(source)
        self._search = ""
        self._next_letter_restarts_search = False

        self._prompt = Static(classes="prompt")
        mark_column = Column(min_width=1 if several else 0)
        columns = [mark_column, Column(flexible=True), Column(flexible=True)]
        self._table = _OptionTable(columns, self._marked)
        self._table.can_focus = False
        self._count = Static(classes="hint")

    def body(self) -> Iterable[Widget]:
        return self._prompt, self._table, self._count

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("mark", "mark_all"):
            return self._several
        if action == "reload":
            return callable(self._source)
        return True

    def on_mount(self) -> None:
        if callable(self._source):
            self.action_reload(again=False)
        else:
            self._options = self._source
            self._table.empty = self._empty_message
            self._show_matches()

    @exclusive_worker
    async def action_reload(self, again: bool = True) -> None:
        if not callable(self._source):
            return
        self._options = ()
        self._loading_options = True
        self._table.show_empty("Reading…")
        self._show_matches()
        try:
            self._options = await self._source(again)
            self._table.empty = self._empty_message
        except BesomError as error:
            message = text(f"✗ {error}\nPress ctrl+r to try again.", "bad", lines=True)
            self._table.show_empty(message)
        self._loading_options = False
        self._show_matches()

    def on_key(self, event: events.Key) -> None:
        """Edit the search here, and not in an input, so that keys typed ahead act in order."""
        if event.key == "backspace":
            self._search_for(self._search[:-1])
        elif event.key == "ctrl+u":
            self._search_for("")
        elif event.is_printable and not (self._several and event.key == "space"):
            prefix = "" if self._next_letter_restarts_search else self._search
            self._search_for(prefix + str(event.character))
        else:
            return
        event.stop()

    def on_paste(self, event: events.Paste) -> None:
        self._search_for(self._search + event.text.strip())

    def _search_for(self, search: str) -> None:
        self._search = search
        self._next_letter_restarts_search = False
        self._preselected = None
        self._show_matches()

    def _show_matches(self) -> None:
        """List the options that match the search, and the search itself if it may be chosen."""
        self._show_prompt()
        search = self._search.strip()
        self._matching = _matching_options(self._options, search)
        may_choose_search = self._typed_note and search and not self._loading_options
        if may_choose_search and all(option.value != search for option in self._matching):
            self._matching.append(Option(search, search, text(self._typed_note, "accent")))
        if self._options and not self._matching:
            self._table.empty = f"Nothing matches '{search}'."

        rows = [
            Row(index, ("", option.label, option.note), option.value)
            for index, option in enumerate(self._matching)
        ]
        cursor_key = next((row.key for row in rows if row.value == self._preselected), 0)
        self._table.cursor = 0
        self._table.rows = []
        self._table.show(rows, cursor_key)
        self._table.refresh(layout=True)
        self._show_count()

    def _show_prompt(self) -> None:
        parts: list[Cell] = [text("/ ", "key"), self._search, text("▏", "accent")]
        if not self._search:
            hint = "Type to search, or to enter your own" if self._typed_note else "Type to search"
            parts.append(text(hint, "quiet"))
        self._prompt.update(line(*parts))

    def _show_count(self) -> None:
        parts: list[Cell] = []
        if self._several:
            parts.append(text(f"{len(self._marked):,} marked  ", "accent"))
        if len(self._options) > _SHORT_LIST_LENGTH:
            parts.append(f"{len(self._matching):,} of {len(self._options):,}")
        self._count.update(line(*parts))
        self._count.display = bool(parts)

    def action_move(self, by: int) -> None:
        self._table.action_move(by)

    def action_mark(self) -> None:
        if self._matching:
            self._toggle_marks([self._table.current])
            self._next_letter_restarts_search = True
            self._table.action_move(1)

    def action_mark_all(self) -> None:
        self._toggle_marks([option.value for option in self._matching])

    def _toggle_marks(self, values: list[Any]) -> None:
        """Mark the values, or unmark them if all of them are marked."""
        all_marked = all(value in self._marked for value in values)
        for value in values:
            if all_marked:
                del self._marked[value]
            else:
                self._marked[value] = None
        self._may_answer_empty = True
        self._table.refresh()
        self._show_count()

    def action_choose(self) -> None:
        if self._several and (self._marked or self._may_answer_empty):
            self.close(list(self._marked))
        elif self._matching:
            self.close([self._table.current] if self._several else self._table.current)

    def on_table_clicked(self) -> None:
        if self._several:
            self._toggle_marks([self._table.current])
        else:
            self.close(self._table.current)


def _matching_options(candidates: Sequence[Option], search: str) -> list[Option]:
    """Return the options whose label has every word of the search, in upper or lower case.

    An exact match comes first, and then the labels that start with the search.
    """
    search = search.casefold()
    terms = search.split()
    if not terms:
        return list(candidates)
    matches: list[tuple[str, Option]] = []
    for option in candidates:
        label = str(option.label).casefold()
        if all(term in label for term in terms):
            matches.append((label, option))
    matches.sort(key=lambda match: (match[0] != search, not match[0].startswith(search)))
    return [option for _, option in matches]


class _OptionTable(Table):
    """This table looks up the marks as it draws, so that marking does not rebuild its rows."""

    def __init__(self, columns: Sequence[Column], marked: dict[Any, None]) -> None:
        super().__init__(columns)
        self._marked = marked

    def cells(self, index: int) -> Sequence[Cell]:
        row = self.rows[index]
        _, label, note = row.cells
        # A picker of one value has no marks, and its values need not be hashable.
        is_marked = bool(self._marked) and row.value in self._marked
        mark = text("●", "accent") if is_marked else text("○", "faint")
        return mark, label, text(note, "quiet")
