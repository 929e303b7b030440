"""Browsing a target: its entities with row estimates, and each one's columns, keys and links."""

import asyncio
from collections.abc import Iterable

from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from ...core.display.outcomes import Grid
from ...core.model import schema
from ...core.model.errors import BesomError
from ...core.model.wording import counted
from ..background import ask, ask_target, flow
from ..outcomes import grid
from ..text import Cell, block, hanging, heading, line, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .page import BACK, Page, panel


class EntitiesScreen(Page[None]):
    HELP = "Row counts are the database's estimates; a plan counts exactly. Tab moves to the details, to scroll them."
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
            [Column("Entity", flexible=True), Column("Rows, estimated", right=True)]
        )
        self._detail = Document()
        self.add_class("browser")

    def body(self) -> Iterable[Widget]:
        yield Container(
            panel(self._table, "Entities", "list"),
            panel(self._detail, "Details", "detail"),
            classes="split",
        )

    def on_mount(self) -> None:
        self.action_reload()

    def action_search(self) -> None:
        self._table.focus().action_search()

    @flow
    async def action_reload(self) -> None:
        self._table.show_empty("Reading…")
        try:
            entities = await ask_target(lambda c: self.workspace.targets.entities(self._target, c))
        except BesomError as error:
            self._table.show_empty(text(f"✗ {error}\nPress r to try again.", "bad", lines=True))
            return
        self._table.show_empty("This target has no entities.")
        self._table.show(
            [
                Row(e.name, (e.name, "" if e.estimate is None else f"{e.estimate:,}"), e.name)
                for e in entities
            ]
        )
        self._table.border_title = text(counted(len(entities), "entity", "entities"))

    @flow
    async def on_table_highlighted(self) -> None:
        entity = self._table.current
        self._detail.border_title = text(entity or "Details")
        self._detail.show(lambda _: "")
        if entity:
            await asyncio.sleep(0.08)  # Not for every row that the cursor passes.
            try:
                table, links = await ask(self.workspace.targets.describe, self._target, entity)
                self._detail.show(lambda width: _structure(table, links, width))
            except BesomError as error:
                problem = text(f"✗ {error}", "bad", lines=True)
                self._detail.show(lambda _: problem)


def _structure(table: schema.Table, links: list[schema.Link], width: int) -> Content:
    def notes(column: schema.Column) -> str:
        return (
            "key"
            if column.name in table.key
            else "generated"
            if column.generated
            else "not null" * (not column.nullable)
        )

    parts: list[Cell] = [
        grid(
            Grid(("Column", "Type", ""), [(c.name, c.type, notes(c)) for c in table.columns]), width
        )
    ]
    parts += [heading("Links")] if links else []
    for link in links:
        action = text(f"  on delete {link.on_delete}" if link.enforced else "  declared", "quiet")
        words = (
            f"{', '.join(link.columns)} → {link.parent.name}"
            if link.child == table.entity
            else str(link)
        )
        parts.append(
            hanging(
                text("out " if link.child == table.entity else "in  ", "accent"),
                line(words, action),
                width,
            )
        )
    parts += [heading("Triggers")] if table.triggers else []
    parts += [
        line(t.name, text(f"  on {', '.join(sorted(t.events))}", "quiet")) for t in table.triggers
    ]
    return block(
        [*parts, *(hanging(text("! ", "alert"), caveat, width) for caveat in table.caveats)]
    )
