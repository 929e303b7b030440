"""The audit log, which says what people did in the workspace."""

from collections.abc import Iterable, Sequence

from textual.widget import Widget

from ...core.model.people import Event
from ...core.model.wording import absolute
from ..background import call_in_thread, exclusive_worker
from ..text import pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .page import BACK, Page, panel

_COLUMNS = [
    Column("When"),
    Column("Who", flexible=True),
    Column("Did"),
    Column("What", flexible=True),
    Column("Detail", flexible=True, drop_order=1),
]


class AuditScreen(Page[None]):
    """The events of one person, or of everyone if `person` is None, a page at a time."""

    HELP = "What people did, newest first. What the scheduler starts is in the history of runs."
    AUTO_FOCUS = "Table"
    BINDINGS = [
        key("left_square_bracket", "turn(-1)", "newer", "Newer page", priority=True),
        key("right_square_bracket", "turn(1)", "older", "Older page", priority=True),
        BACK,
    ]

    def __init__(self, person: str | None = None) -> None:
        super().__init__(f"Audit log of {person}" if person else "Audit log")
        self._person = person
        self._page_number = 1
        self._table = Table(_COLUMNS, "Nothing yet.")
        self._detail = Document()

    def body(self) -> Iterable[Widget]:
        yield panel(self._table, "")
        yield panel(self._detail, "Details", "below")

    def on_mount(self) -> None:
        self.action_turn(0)

    @exclusive_worker
    async def action_turn(self, by: int) -> None:
        """Show the older (1) or the newer (-1) page if there is one, or load this page (0)."""
        page_number = self._page_number + by
        events: Sequence[Event] = []
        if page_number >= 1:
            events = await call_in_thread(
                self.workspace.people.audit_log, page_number, self._person
            )
        if events:
            self._page_number = page_number
            self._table.border_title = text(f"Page {page_number}")
            self._table.show([_event_row(event) for event in events], events[0].id)
        elif by > 0:
            self.notify("This is the oldest page.")
        elif by < 0:
            self.notify("This is the newest page.")

    def on_table_highlighted(self) -> None:
        event: Event | None = self._table.current
        facts: list[tuple[str, str]] = []
        if event:
            facts.append(("When", absolute(event.at)))
            facts.append(("What", f"{event.person} {event.action} {event.subject}"))
            if event.detail:
                facts.append(("Detail", event.detail))
        self._detail.show(lambda width: pairs(facts, width))


def _event_row(event: Event) -> Row:
    when = absolute(event.at, zone=False)
    cells = (when, event.person, event.action, event.subject, text(event.detail, "quiet"))
    return Row(event.id, cells, event)
