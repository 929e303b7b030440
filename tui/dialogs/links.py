"""These dialogs edit the links that a target declares beside its database's foreign keys."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeAlias

from ...core.model.base import validate
from ...core.model.definitions.target import DeclaredLink
from ...core.model.errors import Refused
from ..view import View
from ..widgets.form import Choice, Field
from .form import FormDialog
from .keys import PlainData, text_field
from .menu import Menu, MenuEntry, choose_item_or_add
from .picker import Option, OptionLoader, Picker

_ColumnLoader: TypeAlias = Callable[[str], Awaitable[Sequence[Option]]]
"""This loader reads the columns of the named entity."""

_ACTIONS = [MenuEntry("e", "Edit", "edit"), MenuEntry("-", "Remove", "remove")]


async def edit_links(
    view: View[Any],
    links: list[PlainData],
    load_entities: OptionLoader,
    load_columns: _ColumnLoader,
) -> list[PlainData] | None:
    """Let the user add, edit or remove one link. Return the new list, or None if cancelled."""
    labels = [_link_label(link) for link in links]
    index = await choose_item_or_add(view, "Links", labels, "Add a link")
    if index is None:
        return None
    old: PlainData = {}
    if index < len(links):
        old = links[index]
        action = await view.dialog(Menu(labels[index], _ACTIONS))
        if action is None:
            return None
        if action == "remove":
            return [*links[:index], *links[index + 1 :]]
    link = await view.dialog(_LinkForm(old, load_entities, load_columns))
    if link is None:
        return None
    return [*links[:index], link, *links[index + 1 :]]


def _link_label(link: PlainData) -> str:
    columns = ", ".join(link["columns"])
    references = ", ".join(link["references"])
    return f"{link['entity']}({columns}) → {link['to']}({references})"


class _LinkForm(FormDialog):
    """This form edits one link, and answers with the link's keys. `old` is empty for a new link."""

    def __init__(
        self, old: PlainData, load_entities: OptionLoader, load_columns: _ColumnLoader
    ) -> None:
        self._old = old
        self._load_entities = load_entities
        self._load_columns = load_columns
        fields = [
            self._entity_field(
                "entity", "From entity", "The entity whose rows point to another's."
            ),
            self._columns_field("columns", entity_field="entity"),
            self._entity_field("to", "To entity", "The entity that is pointed to."),
            self._columns_field("references", entity_field="to"),
            text_field(
                old,
                "where",
                "Only where",
                "e.g. kind = 'process'",
                "A filter on the pointing rows.",
            ),
        ]
        super().__init__("Link", fields, self._validate_link, "Keep")

    def _entity_field(self, name: str, label: str, hint: str) -> Field:
        async def pick(current: str | None) -> str | None:
            return await self.dialog(Picker(label, self._load_entities, current))

        return Field(name, label, Choice(self._old.get(name), pick), hint)

    def _columns_field(self, name: str, entity_field: str) -> Field:
        """Return a field for columns of whichever entity is chosen in `entity_field`."""
        label = "Its columns"

        async def load(_again: bool) -> Sequence[Option]:
            entity = self.form[entity_field]
            if not entity:
                raise Refused("Choose the entity first.")
            return await self._load_columns(entity)

        async def pick(current: list[str] | None) -> list[str] | None:
            return await self.dialog(Picker(label, load, current, several=True))

        choice = Choice(self._old.get(name), pick, ", ".join)
        return Field(name, label, choice, "Mark several in the order in which they pair up.")

    async def _validate_link(self, entries: PlainData) -> PlainData:
        keys = {name: value for name, value in entries.items() if value}
        return validate(DeclaredLink, keys).to_dict()
