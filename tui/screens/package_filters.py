"""The custom filters of a package."""

from collections.abc import Callable
from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.package import CustomFilter
from ...core.model.errors import Invalid
from ..background import flow
from ..dialogs.entities import Sources, Subject
from ..dialogs.form import FormDialog
from ..dialogs.picker import Picker, options
from ..text import text
from ..view import key
from ..widgets.form import Choice, Edited, Field, Input
from ..widgets.table import Column, Row
from .package_list import PackageList


class CustomFilters(PackageList):
    BINDINGS = [
        key("a,n", "edit(True)", "add", "Add a custom filter"),
        key("enter,e", "edit(False)", "edit", "Edit this filter"),
        key("d,delete", "remove", "remove", "Remove this filter"),
    ]

    def __init__(
        self, sources: Sources, filters: list[dict[str, Any]], package: Callable[[], dict[str, Any]]
    ) -> None:
        columns = [
            Column(title, flexible=True) for title in ("Entity", "Name", "Description", "Criteria")
        ]
        super().__init__(columns, "No custom filters yet. Press a to add one.", sources, package)
        self.filters = list(filters)

    def on_mount(self) -> None:
        self._draw()

    def _draw(self, cursor: int | None = None) -> None:
        cells = (
            (
                f["entity"],
                text(f["name"], "strong"),
                text(f.get("description", ""), "quiet"),
                f["where"],
            )
            for f in self.filters
        )
        self.show([Row(n, each, n) for n, each in enumerate(cells)], cursor)

    @flow
    async def action_edit(self, new: bool) -> None:
        place = len(self.filters) if new or not self.rows else self.current
        old, target = (*self.filters, {})[place], self.target

        async def pick_entity(current: str | None) -> str | None:
            members = self._package().get("entities")
            source = options(members) if members else self._sources.entity_options(target)
            return await self.view.dialog(Picker("Entity", source, current))

        async def submit(entries: dict[str, Any]) -> dict[str, Any]:
            custom = validate(
                CustomFilter, {name: value for name, value in entries.items() if value}
            )
            if any(
                each["name"] == custom.name for n, each in enumerate(self.filters) if n != place
            ):
                raise Invalid([("name", f"there is already a custom filter named '{custom.name}'")])
            return custom.to_dict()

        subject = Subject(self.view, lambda: (target, dialog.form["entity"]))
        fields = [
            Field(
                "entity",
                "Entity",
                Choice(old.get("entity"), pick_entity, empty="choose"),
                "The export starts from its rows.",
            ),
            Field("name", "Name", Input(old.get("name", ""))),
            Field("description", "Description", Input(old.get("description", ""), "optional")),
            Field(
                "where",
                "Criteria",
                Choice(old.get("where", ""), subject.edit_filter, empty="choose"),
                "The matching rows go with all that points to them, and all that any of these point to.",
            ),
        ]
        dialog = FormDialog(
            f"Custom filter {old['name']}" if old else "New custom filter", fields, submit, "Keep"
        )
        if custom := await self.view.dialog(dialog):
            self.filters[place : place + 1] = [custom]
            self._draw(place)
            self.post_message(Edited())

    def action_remove(self) -> None:
        if self.rows:
            del self.filters[self.current]
            self._draw()
            self.post_message(Edited())
