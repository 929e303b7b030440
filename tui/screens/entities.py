"""The browser of a target's entities, with the columns, keys, links and triggers of each."""

import asyncio
from collections.abc import Iterable
from functools import partial

from textual.content import Content
from textual.widget import Widget

from ...core.display.outcomes import Grid
from ...core.model import schema
from ...core.model.errors import BesomError
from ...core.model.wording import counted
from ..background import call_cancellable, call_in_thread, exclusive_worker
from ..outcomes import grid
from ..text import Cell, block, hanging, heading, line, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .page import BACK, Page, list_with_detail

_DEBOUNCE_SECONDS = 0.08


class EntitiesScreen(Page[None]):
    """The entities of one target with their estimated sizes, and the structure of one of them."""

    HELP = (
        "Row counts are the database's estimates; a plan counts exactly."
        " Tab moves to the details, to scroll them."
    )
    AUTO_FOCUS = "Table"
    BINDINGS = [
        key("r,ctrl+r", "reload", "refresh", "Read the entities again"),
        key("slash", "search", "search"),
        BACK,
    ]

    def __init__(self, target: str) -> None:
        super().__init__(f"Targets › {target}")
        self._target = target
        self._table = Table(
            [Column("Entity", flexible=True), Column("Rows, estimated", align_right=True)]
        )
        self._detail = Document()
        self.add_class("browser")

    def body(self) -> Iterable[Widget]:
        yield list_with_detail(self._table, "Entities", self._detail, "Details")

    def on_mount(self) -> None:
        self.action_reload()

    def action_search(self) -> None:
        self._table.focus()
        self._table.action_search()

    @exclusive_worker
    async def action_reload(self) -> None:
        self._table.show_empty("Reading…")
        try:
            entities = await call_cancellable(
                partial(self.workspace.targets.entities, self._target)
            )
        except BesomError as error:
            self._table.show_empty(text(f"✗ {error}\nPress r to try again.", "bad", lines=True))
            return
        self._table.show_empty("This target has no entities.")
        self._table.show([_entity_row(entity) for entity in entities])
        self._table.border_title = text(counted(len(entities), "entity", "entities"))

    @exclusive_worker
    async def on_table_highlighted(self) -> None:
        entity: str | None = self._table.current
        self._detail.border_title = text(entity or "Details")
        self._detail.show(lambda _: "")
        if not entity:
            return
        # The wait spares the target a query for every row that the cursor only passes.
        await asyncio.sleep(_DEBOUNCE_SECONDS)
        try:
            table, links = await call_in_thread(
                self.workspace.targets.describe, self._target, entity
            )
            self._detail.show(lambda width: _draw_structure(table, links, width))
        except BesomError as error:
            problem = text(f"✗ {error}", "bad", lines=True)
            self._detail.show(lambda _: problem)


def _entity_row(entity: schema.Entity) -> Row:
    estimate = "" if entity.estimate is None else f"{entity.estimate:,}"
    return Row(entity.name, (entity.name, estimate), entity.name)


def _draw_structure(table: schema.Table, links: list[schema.Link], width: int) -> Content:
    columns = [(column.name, column.type, _column_note(table, column)) for column in table.columns]
    parts: list[Cell] = [grid(Grid(("Column", "Type", ""), columns), width)]
    if links:
        parts.append(heading("Links"))
    for link in links:
        parts.append(_draw_link(table, link, width))
    if table.triggers:
        parts.append(heading("Triggers"))
    for trigger in table.triggers:
        events = ", ".join(sorted(trigger.events))
        parts.append(line(trigger.name, text(f"  on {events}", "quiet")))
    for caveat in filter(None, (table.inheritance_caveat, *table.caveats)):
        parts.append(hanging(text("! ", "alert"), caveat, width))
    return block(parts)


def _column_note(table: schema.Table, column: schema.Column) -> str:
    if column.name in table.key:
        return "key"
    if column.generated:
        return "generated"
    return "" if column.nullable else "not null"


def _draw_link(table: schema.Table, link: schema.Link, width: int) -> Content:
    """Draw a link that leads out of the table to a parent, or into it from a child."""
    if link.child == table.entity:
        direction = "out "
        description = f"{', '.join(link.columns)} → {link.parent.name}"
    else:
        direction = "in  "
        description = str(link)
    rule = f"  on delete {link.on_delete}" if link.enforced else "  declared"
    return hanging(text(direction, "accent"), line(description, text(rule, "quiet")), width)
