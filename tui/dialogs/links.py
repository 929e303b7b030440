"""Editing the links that a target declares."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.target import DeclaredLink
from ...core.model.errors import Refused
from ..view import View
from ..widgets.form import Choice, Field, Input
from .form import FormDialog
from .menu import Menu
from .picker import Option, Picker

_Plain = dict[str, Any]


async def edit_links(
    view: View[Any],
    links: list[_Plain],
    entities: Callable[[bool], Awaitable[Sequence[Option]]],
    columns: Callable[[str], Awaitable[Sequence[Option]]],
) -> list[_Plain] | None:
    """One change: a link added, edited or removed. None if there was none."""
    entries = [("", _label(link), None, index) for index, link in enumerate(links)]
    index = (
        await view.dialog(Menu("Links", [*entries, ("a", "Add a link", None, len(links))]))
        if links
        else 0
    )
    if index is None:
        return None
    action = "edit"
    if index < len(links):
        action = await view.dialog(
            Menu(
                _label(links[index]), [("e", "Edit", None, "edit"), ("d", "Remove", None, "remove")]
            )
        )
    if action != "edit":
        return action and links[:index] + links[index + 1 :]
    old = links[index] if index < len(links) else {}

    def entity(name: str, label: str, hint: str) -> Field:
        return Field(
            name,
            label,
            Choice(old.get(name), lambda now: view.dialog(Picker(label, entities, now))),
            hint,
        )

    def columns_of(owner: str, name: str, label: str) -> Field:
        async def load(_: bool) -> Sequence[Option]:
            if not form.form[owner]:
                raise Refused("Choose the entity first.")
            return await columns(form.form[owner])

        pick = Choice(
            old.get(name),
            lambda now: view.dialog(Picker(label, load, now, several=True)),
            ", ".join,
        )
        return Field(name, label, pick, "Mark several in the order in which they pair up.")

    async def submit(entries: _Plain) -> _Plain:
        return validate(
            DeclaredLink, {key: value for key, value in entries.items() if value}
        ).to_dict()

    fields = [
        entity("entity", "From entity", "The entity whose rows point to another's."),
        columns_of("entity", "columns", "Its columns"),
        entity("to", "To entity", "The entity that is pointed to."),
        columns_of("to", "references", "Its columns"),
        Field(
            "where",
            "Only where",
            Input(old.get("where", ""), "e.g. kind = 'process'"),
            "A filter on the pointing rows.",
        ),
    ]
    form = FormDialog("Link", fields, submit, "Keep")
    link = await view.dialog(form)
    return link and [*links[:index], link, *links[index + 1 :]]


def _label(link: _Plain) -> str:
    return f"{link['entity']}({', '.join(link['columns'])}) → {link['to']}({', '.join(link['references'])})"
