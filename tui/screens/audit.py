"""The audit log."""

from collections.abc import Iterable

from textual.widget import Widget

from ...core.model.people import Event
from ...core.model.wording import absolute
from ..background import ask, flow
from ..text import pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .page import BACK, Page, panel


class AuditScreen(Page[None]):
    HELP = "What people did, newest first. What the scheduler starts is in the history of runs."
    AUTO_FOCUS = "Table"
    BINDINGS = [
        key("left_square_bracket", "turn(-1)", "newer", "Newer page", priority=True),
        key("right_square_bracket", "turn(1)", "older", "Older page", priority=True),
        BACK,
    ]

    def __init__(self, person: str | None = None) -> None:
        super().__init__(f"Audit log of {person}" if person else "Audit log")
        self._person, self._page = person, 1
        columns = [
            Column("When"),
            Column("Who", flexible=True),
            Column("Did"),
            Column("What", flexible=True),
        ]
        self._table, self._detail = (
            Table([*columns, Column("Detail", flexible=True, spare=1)], "Nothing yet."),
            Document(),
        )

    def body(self) -> Iterable[Widget]:
        return panel(self._table, ""), panel(self._detail, "Details", "below")

    def on_mount(self) -> None:
        self.action_turn(0)

    @flow
    async def action_turn(self, by: int) -> None:
        if (page := self._page + by) and (
            events := await ask(self.workspace.people.events, page, self._person)
        ):
            self._page, self._table.border_title = page, text(f"Page {page}")
            rows = [
                Row(
                    e.id,
                    (
                        absolute(e.at, zone=False),
                        e.person,
                        e.action,
                        e.subject,
                        text(e.detail, "quiet"),
                    ),
                    e,
                )
                for e in events
            ]
            self._table.show(rows, rows[0].key)
        elif by:
            self.notify(f"This is the {'oldest' if by > 0 else 'newest'} page.")

    def on_table_highlighted(self) -> None:
        event: Event | None = self._table.current
        facts = (
            [
                ("When", absolute(event.at)),
                ("What", f"{event.person} {event.action} {event.subject}"),
                ("Detail", event.detail),
            ]
            if event
            else []
        )
        self._detail.show(lambda width: pairs([fact for fact in facts if fact[1]], width))
