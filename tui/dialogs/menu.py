"""A menu is a short list of things to do, each with its key."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from textual import events
from textual.widget import Widget

from ..text import text
from ..view import View, key
from ..widgets.table import Column, Row, Table
from .dialog import Dialog


@dataclass(frozen=True)
class MenuEntry:
    """This is one line of a menu."""

    shortcut: str
    """Typing this character chooses the entry. It is empty if the entry has no key."""
    label: str
    value: Any
    why_not: str | None = None
    """If this is set, the entry is dimmed, and choosing it only shows this reason."""


class Menu(Dialog[Any]):
    """This dialog answers with the value of the chosen entry, or with None."""

    BINDINGS = [key("enter", "choose", "choose")]

    def __init__(self, title: str, entries: Sequence[MenuEntry]) -> None:
        super().__init__(title)
        self._entries = entries
        self._table = Table([Column(align_right=True), Column(), Column(flexible=True)])

    def body(self) -> Iterable[Widget]:
        return [self._table]

    def on_mount(self) -> None:
        rows: list[Row] = []
        for index, entry in enumerate(self._entries):
            shortcut = text(entry.shortcut, "quiet" if entry.why_not else "key")
            label = text(entry.label, "quiet" if entry.why_not else "")
            rows.append(Row(index, (shortcut, label, text(entry.why_not or "", "quiet")), entry))
        self._table.show(rows)

    def on_key(self, event: events.Key) -> None:
        for entry in self._entries:
            if entry.shortcut == event.character:
                event.stop()
                self._choose(entry)

    def _choose(self, entry: MenuEntry) -> None:
        if entry.why_not:
            self.notify(entry.why_not, severity="warning")
        else:
            self.close(entry.value)

    def action_choose(self) -> None:
        if self._table.rows:
            self._choose(self._table.current)

    def on_table_clicked(self) -> None:
        self.action_choose()


async def choose_item_or_add(
    view: View[Any], title: str, labels: Sequence[str], add_label: str
) -> int | None:
    """Ask which item of a list to edit, and return its index, or None if the user cancels.

    The index after the last item stands for a new one. An empty list needs no question.
    """
    if not labels:
        return 0
    entries = [MenuEntry("", label, index) for index, label in enumerate(labels)]
    entries.append(MenuEntry("a", add_label, len(labels)))
    return await view.dialog(Menu(title, entries))
