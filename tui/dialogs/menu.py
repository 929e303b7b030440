"""A short list of things to do, each with its key."""

from collections.abc import Iterable, Sequence
from typing import Any

from textual import events
from textual.widget import Widget

from ..text import text
from ..view import key
from ..widgets.table import Column, Row, Table
from .dialog import Dialog


class Menu(Dialog[Any]):
    """Its entries are (key, label, why it cannot be used, value)."""

    BINDINGS = [key("enter", "choose", "choose")]

    def __init__(self, title: str, entries: Sequence[tuple[str, str, str | None, Any]]) -> None:
        super().__init__(title)
        self._entries = entries
        self._table = Table([Column(right=True), Column(), Column(flexible=True)])

    def body(self) -> Iterable[Widget]:
        return [self._table]

    def on_mount(self) -> None:
        self._table.show(
            [
                Row(
                    n,
                    (
                        text(k, "quiet" if why else "key"),
                        text(label, "quiet" if why else ""),
                        text(why or "", "quiet"),
                    ),
                    n,
                )
                for n, (k, label, why, _) in enumerate(self._entries)
            ]
        )

    def on_key(self, event: events.Key) -> None:
        for index, (shortcut, *_) in enumerate(self._entries):
            if shortcut == event.character:
                event.stop()
                self._choose(index)

    def _choose(self, index: int) -> None:
        *_, why_not, value = self._entries[index]
        self.notify(why_not, severity="warning") if why_not else self.close(value)

    def action_choose(self) -> None:
        if self._table.rows:
            self._choose(self._table.current)

    def on_table_clicked(self) -> None:
        self.action_choose()
