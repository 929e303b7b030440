"""This dialog asks, for each entity that no tenant owns, whether it is shared or private."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from textual.widget import Widget

from ...core.model.definitions.package import Package, SharingChoice, Visibility
from ..background import call_cancellable
from ..text import Cell, line, pairs, text
from ..view import View, key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .dialog import Dialog

_COLUMNS = [Column("Entity", flexible=True), Column("Is", min_width=7), Column("The data suggests")]
_MEANINGS = {
    "shared": "Every tenant's export has all of its rows.",
    "private": "An export has only the rows that the tenant's rows point to.",
}


async def ask_sharing(view: View[Any], package: Package) -> dict[str, list[str]] | None:
    """Read the evidence and show the dialog. Return its answer, or None if it was cancelled."""
    choices = await call_cancellable(partial(view.workspace.packages.sharing_choices, package))
    if not choices:
        view.notify("Tenants own every entity of the package, so none is shared or private.")
        return {"shared": [], "private": []}
    return await view.dialog(SharingDialog(choices))


class SharingDialog(Dialog[dict[str, list[str]]]):
    """The dialog answers with the tenancy's keys `shared` and `private`.

    An entity that the package does not list yet starts as private, whatever the data suggests, so
    that nothing is shared without a person's choice.
    """

    HELP = (
        "No tenant owns the rows of these entities. Share those that every tenant may see whole,"
        " such as countries. Keep private those that hold anybody's data, such as users."
    )
    AUTO_FOCUS = "Table"
    BINDINGS = [
        key("s", "choose('shared')", "shared", "Give every tenant all rows of this entity"),
        key("p", "choose('private')", "private", "Give a tenant only the rows that it points to"),
        key("a", "follow_advice", "all as suggested", "Choose what the data suggests, for all"),
        key("enter,ctrl+s", "accept", "accept", "Accept these choices"),
    ]

    def __init__(self, choices: Sequence[SharingChoice]) -> None:
        super().__init__("No tenant owns these entities: shared or private?")
        # The entities that the package does not list yet come first.
        self._choices = sorted(choices, key=lambda choice: choice.chosen is not None)
        self._chosen: dict[str, Visibility] = {
            choice.entity: choice.chosen or "private" for choice in choices
        }
        self._table = Table(_COLUMNS)
        self._detail = Document()
        self._detail.can_focus = False

    def body(self) -> Iterable[Widget]:
        return self._table, self._detail

    def on_mount(self) -> None:
        self._show_choices()

    def _show_choices(self) -> None:
        self._table.show([self._row(choice) for choice in self._choices])
        self.on_table_highlighted()

    def _row(self, choice: SharingChoice) -> Row:
        chosen = self._chosen[choice.entity]
        cells = (
            line(choice.entity, "" if choice.chosen else text(" (new)", "accent")),
            text(chosen, "alert" if chosen == "shared" else "good"),
            text(choice.suggested, "quiet" if chosen == choice.suggested else "strong"),
        )
        return Row(choice.entity, cells, choice)

    def on_table_highlighted(self) -> None:
        choice: SharingChoice | None = self._table.current

        def draw(width: int) -> Cell:
            if not choice:
                return ""
            chosen = self._chosen[choice.entity]
            facts = [(chosen.capitalize(), _MEANINGS[chosen]), ("Evidence", choice.evidence)]
            return pairs(facts, width)

        self._detail.show(draw)

    def action_choose(self, visibility: Visibility) -> None:
        if self._table.current:
            self._chosen[self._table.current.entity] = visibility
            self._show_choices()
            self._table.action_move(1)

    def action_follow_advice(self) -> None:
        self._chosen = {choice.entity: choice.suggested for choice in self._choices}
        self._show_choices()

    def action_accept(self) -> None:
        lists: dict[str, list[str]] = {"shared": [], "private": []}
        for entity, visibility in self._chosen.items():
            lists[visibility].append(entity)
        self.close(lists)
