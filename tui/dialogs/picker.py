"""Pick, don't type: a searchable list, which may come from a live target."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from textual import events
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Static

from ...core.model.errors import BesomError
from ..background import flow
from ..text import Cell, line, text
from ..view import key
from ..widgets.table import Column, Row, Table
from .dialog import Dialog


@dataclass(frozen=True)
class Option:
    value: Any
    label: Cell
    note: Cell = ""


def options(values: Iterable[str]) -> list[Option]:
    return [Option(value, value) for value in values]


class Picker(Dialog[Any]):
    """Answers with a value; with `several`, a list in the order marked, which with `none` may be empty at once.

    `source` may be a loader, which is told whether to read again. With `typed`, a name that is not in the list can
    be chosen too, and that text describes it.
    """

    HELP = "Type to narrow the list. Where several can be picked, space marks one and enter takes all that are marked."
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
        source: Sequence[Option] | Callable[[bool], Awaitable[Sequence[Option]]],
        current: Any = None,
        *,
        several: bool = False,
        none: bool = False,
        typed: str = "",
        empty: str = "There is nothing to choose.",
    ) -> None:
        super().__init__(title)
        self._source, self._several, self._typed, self._empty = source, several, typed, empty
        self._current = None if several else current
        self._marked: dict[Any, None] = dict.fromkeys(current or ()) if several else {}
        self._options: Sequence[Option] = ()
        self._matching: list[Option] = []
        self._loading = callable(source)
        self._touched = none
        self._search = ""
        self._search_is_spent = False
        self._prompt = Static(classes="prompt")
        self._table = _Marks(
            [Column(least=1 * several), Column(flexible=True), Column(flexible=True)], self._marked
        )
        self._table.can_focus = False
        self._count = Static(classes="hint")

    def body(self) -> Iterable[Widget]:
        return self._prompt, self._table, self._count

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {
            "mark": self._several,
            "mark_all": self._several,
            "reload": callable(self._source),
        }.get(action, True)

    def on_mount(self) -> None:
        if callable(self._source):
            self.action_reload(again=False)
        else:
            self._options = self._source
            self._narrow()

    @flow
    async def action_reload(self, again: bool = True) -> None:
        if not callable(self._source):
            return
        self._options, self._loading = (), True
        self._table.show_empty("Reading…")
        self._narrow()
        try:
            self._options = await self._source(again)
            self._table.empty = self._empty
        except BesomError as error:
            self._table.show_empty(
                text(f"✗ {error}\nPress ctrl+r to try again.", "bad", lines=True)
            )
        self._loading = False
        self._narrow()

    def on_key(self, event: events.Key) -> None:
        """The picker takes the typing itself, so that keys typed ahead act in the order in which they came."""
        if event.key == "backspace":
            self._search_for(self._search[:-1])
        elif event.key == "ctrl+u":
            self._search_for("")
        elif event.is_printable and not (self._several and event.key == "space"):
            self._search_for(("" if self._search_is_spent else self._search) + str(event.character))
        else:
            return
        event.stop()

    def on_paste(self, event: events.Paste) -> None:
        self._search_for(self._search + event.text.strip())

    def _search_for(self, search: str) -> None:
        self._search, self._search_is_spent, self._current = search, False, None
        self._narrow()

    def _narrow(self) -> None:
        hint = text("Type to search" + ", or to enter your own" * bool(self._typed), "quiet")
        self._prompt.update(
            line(text("/ ", "key"), self._search, text("▏", "accent"), "" if self._search else hint)
        )
        search = self._search.strip()
        folded = search.casefold()
        terms = folded.split()
        labels = ((option, str(option.label).casefold()) for option in self._options)
        fitting = [
            (option, label) for option, label in labels if all(term in label for term in terms)
        ]
        if terms:
            fitting.sort(key=lambda pair: (pair[1] != folded, not pair[1].startswith(folded)))
        self._matching = [option for option, _ in fitting]
        if (
            self._typed
            and search
            and not self._loading
            and all(option.value != search for option in self._matching)
        ):
            self._matching.append(Option(search, search, text(self._typed, "accent")))
        if self._options and not self._matching:
            self._table.empty = f"Nothing matches '{search}'."
        self._table.cursor = 0
        self._table.rows = []
        rows = [
            Row(n, ("", option.label, option.note), option.value)
            for n, option in enumerate(self._matching)
        ]
        self._table.show(rows, next((row.key for row in rows if row.value == self._current), 0))
        self._table.refresh(layout=True)
        self._tell_count()

    def _tell_count(self) -> None:
        shown = (
            f"{len(self._matching):,} of {len(self._options):,}" if len(self._options) > 12 else ""
        )
        marked = text(f"{len(self._marked):,} marked  ", "accent") if self._several else ""
        self._count.update(line(marked, shown))
        self._count.display = bool(shown or marked)

    def action_move(self, by: int) -> None:
        self._table.action_move(by)

    def action_mark(self) -> None:
        if self._matching:
            self._toggle([self._table.current])
            self._search_is_spent = True  # The next letter starts a new search.
            self._table.action_move(1)

    def action_mark_all(self) -> None:
        self._toggle([option.value for option in self._matching])

    def _toggle(self, values: list[Any]) -> None:
        all_marked = all(value in self._marked for value in values)
        for value in values:
            self._marked.pop(value) if all_marked else self._marked.setdefault(value)
        self._touched = True
        self._table.refresh()
        self._tell_count()

    def action_choose(self) -> None:
        if self._several and (self._marked or self._touched):
            self.close(list(self._marked))
        elif self._matching:
            self.close([self._table.current] if self._several else self._table.current)

    def on_table_clicked(self) -> None:
        self._toggle([self._table.current]) if self._several else self.close(self._table.current)


class _Marks(Table):
    def __init__(self, columns: Sequence[Column], marked: dict[Any, None]) -> None:
        super().__init__(columns)
        self._marked = marked

    def cells(self, index: int) -> Sequence[Cell]:
        _, label, note = self.rows[index].cells
        marked = self._marked and self.rows[index].value in self._marked
        return text("●", "accent") if marked else text("○", "faint"), label, text(note, "quiet")
