"""The package editor's list of custom filters, of which an export can choose one."""

from collections.abc import Callable
from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.package import CustomFilter
from ...core.model.errors import Invalid
from ..background import exclusive_worker
from ..dialogs.entities import ChosenEntity, TargetCatalog
from ..dialogs.form import FormDialog
from ..dialogs.picker import Picker, options
from ..text import text
from ..view import key
from ..widgets.form import Choice, Edited, Field, Input
from ..widgets.table import Column, Row
from .package_list import PackageList

_COLUMNS = [Column(title, flexible=True) for title in ("Entity", "Name", "Description", "Criteria")]


class CustomFilterList(PackageList):
    """The custom filters of a package. `filters` holds each one as the keys of its definition."""

    BINDINGS = [
        key("a,n", "add", "add", "Add a custom filter"),
        key("enter,e", "edit", "edit", "Edit this filter"),
        key("minus,delete", "remove", "remove", "Remove this filter"),
    ]

    def __init__(
        self,
        sources: TargetCatalog,
        filters: list[dict[str, Any]],
        edited_package: Callable[[], dict[str, Any]],
    ) -> None:
        empty = "No custom filters yet. Press a to add one."
        super().__init__(_COLUMNS, empty, sources, edited_package)
        self.filters = list(filters)

    def on_mount(self) -> None:
        self._show_filters()

    def _show_filters(self, cursor: int | None = None) -> None:
        self.show([_filter_row(index, keys) for index, keys in enumerate(self.filters)], cursor)

    def action_add(self) -> None:
        self._edit_filter(len(self.filters))

    def action_edit(self) -> None:
        if self.rows:
            self._edit_filter(self.current)
        else:
            self.action_add()

    @exclusive_worker
    async def _edit_filter(self, index: int) -> None:
        """Edit the filter at this index. The index just past the end adds a new one."""
        edited = await self.view.dialog(self._build_form(index))
        if edited:
            self.filters[index : index + 1] = [edited]
            self._show_filters(index)
            self.post_message(Edited())

    def _build_form(self, index: int) -> FormDialog:
        old = self.filters[index] if index < len(self.filters) else {}
        other_names = {keys["name"] for place, keys in enumerate(self.filters) if place != index}
        target = self.require_target()

        async def pick_entity(current: str | None) -> str | None:
            members = self._edited_package().get("entities")
            choices = options(members) if members else self._sources.entity_options(target)
            return await self.view.dialog(Picker("Entity", choices, current))

        async def submit(entries: dict[str, Any]) -> dict[str, Any]:
            custom = validate(
                CustomFilter, {name: value for name, value in entries.items() if value}
            )
            if custom.name in other_names:
                raise Invalid([("name", f"there is already a custom filter named '{custom.name}'")])
            return custom.to_dict()

        entity = Choice(old.get("entity"), pick_entity, empty="choose")
        subject = ChosenEntity(self.view, lambda: (target, entity.entry))
        fields = [
            Field("entity", "Entity", entity, "The export starts from its rows."),
            Field("name", "Name", Input(old.get("name", ""))),
            Field("description", "Description", Input(old.get("description", ""), "optional")),
            Field(
                "where",
                "Criteria",
                Choice(old.get("where", ""), subject.edit_filter, empty="choose"),
                "The matching rows go with all that points to them,"
                " and all that any of these point to.",
            ),
        ]
        title = f"Custom filter {old['name']}" if old else "New custom filter"
        return FormDialog(title, fields, submit, "Keep")

    def action_remove(self) -> None:
        if self.rows:
            del self.filters[self.current]
            self._show_filters()
            self.post_message(Edited())


def _filter_row(index: int, keys: dict[str, Any]) -> Row:
    cells = (
        keys["entity"],
        text(keys["name"], "strong"),
        text(keys.get("description", ""), "quiet"),
        keys["where"],
    )
    return Row(index, cells, index)
