"""The package editor's list of entities: which are in the package, and how each is narrowed."""

from collections.abc import Callable
from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.package import ALL, Package
from ...core.model.errors import BesomError, Refused
from ...core.model.schema import Entity
from ..background import call_in_thread, exclusive_worker
from ..dialogs.entities import TargetCatalog
from ..dialogs.filter_editor import FilterEditor
from ..dialogs.picker import Option, Picker
from ..dialogs.schema_options import size_label
from ..dialogs.sharing import ask_sharing
from ..text import Cell, line, text
from ..view import key
from ..widgets.form import Edited
from ..widgets.table import Column, Row
from .package_list import PackageList

_ALL_ENTITIES = ""
"""The first row has this key and value, which no entity has as its name."""

_COLUMNS = [
    Column(),
    Column("Entity", flexible=True),
    Column("Rows", align_right=True, drop_order=1),
    Column("Filter", flexible=True),
]


class EntityList(PackageList):
    """The target's entities, each with a check box, its filter, and its link to a tenant."""

    BINDINGS = [
        key("space", "toggle_member", "in/out", "Put this entity into the package, or take it out"),
        key("f,enter", "filter", "filter", "Filter this entity"),
        key("v", "via", "via", "Choose the one link that says which tenant its rows belong to"),
        key("s", "share", "shared/private", "Choose which entities are shared, and which private"),
    ]

    def __init__(
        self,
        sources: TargetCatalog,
        initial: dict[str, Any],
        edited_package: Callable[[], dict[str, Any]],
    ) -> None:
        super().__init__(_COLUMNS, "Choose the target first.", sources, edited_package)
        self._chosen: list[str] | None = initial.get("entities")
        """These entities are in the package. None means all, including any that are added later."""
        self._entity_filters: dict[str, str] = dict(initial.get("entity_filters", {}))
        self.tenant_links: dict[str, str] = dict(initial.get("tenancy", {}).get("via", {}))
        """For some entities, this names the column of the one link that leads to a row's tenant."""
        tenancy = initial.get("tenancy", {})
        self.sharing: dict[str, Any] = {
            name: tenancy[name] for name in ("shared", "private") if name in tenancy
        }
        """These are the tenancy's keys `shared` and `private`."""
        self._entities: dict[str, Entity] = {}

    def definition_keys(self) -> dict[str, Any]:
        """Return the package's `entity_filters` and, unless it takes all, its `entities`."""
        keys: dict[str, Any] = {"entity_filters": dict(self._entity_filters)}
        if self._chosen is not None:
            keys["entities"] = list(self._chosen)
        return keys

    def _members(self) -> list[str]:
        """Return the names of the entities that are in the package."""
        if self._chosen is not None:
            return self._chosen
        return [name for name, entity in self._entities.items() if entity.in_all]

    @exclusive_worker
    async def read_entities(self, target: str) -> None:
        """Fill the list from a target, or say why its entities cannot be read."""
        self.show_empty("Reading…")
        try:
            entities = await self._sources.entities(target)
        except BesomError as error:
            self.show_empty(text(f"✗ {error}", "bad", lines=True))
            return
        self._entities = {entity.name: entity for entity in entities}
        self._show_entities()

    def _show_entities(self) -> None:
        members = self._members()
        member_set = set(members)
        label = text("All, and any added later", "strong")
        rows = [
            Row(_ALL_ENTITIES, (_check_box(self._chosen is None), label, "", ""), _ALL_ENTITIES)
        ]
        # An entity that the package names is listed even if the target no longer has it.
        names = [*self._entities, *members, *self._entity_filters, *self.tenant_links]
        rows += [self._entity_row(name, name in member_set) for name in dict.fromkeys(names)]
        self.show(rows)

    def _entity_row(self, name: str, is_member: bool) -> Row:
        narrowing: list[Cell] = []
        if name in self._entity_filters:
            narrowing += [text("▼ ", "alert"), self._entity_filters[name], "  "]
        for visibility, names in self.sharing.items():
            if names != ALL and name in names:
                narrowing += [text(visibility, "quiet"), "  "]
        if name in self.tenant_links:
            narrowing.append(text(f"tenant via {self.tenant_links[name]}", "quiet"))
        size = size_label(self._entities[name]) if name in self._entities else ""
        cells = (
            _check_box(is_member),
            text(name, "" if is_member else "quiet"),
            text(size, "quiet"),
            line(*narrowing),
        )
        return Row(name, cells, name)

    def _announce_edit(self) -> None:
        self._show_entities()
        self.post_message(Edited())

    def _require_entity(self) -> str:
        """Return the entity under the cursor. Raise `Refused` if the cursor is on none."""
        if not self.current:
            raise Refused("Move to an entity first.")
        return self.current

    def action_toggle_member(self) -> None:
        name = self.current
        members = self._members()
        if name == _ALL_ENTITIES:
            self._chosen = [] if self._chosen is None else None
        elif name in members:
            if name in self._entity_filters:
                self.notify("It has a filter. Remove that first, with f.", severity="warning")
                return
            self._chosen = [member for member in members if member != name]
        elif name:
            self._chosen = [*members, name]
        self._announce_edit()
        self.go_to(self.cursor + 1)

    @exclusive_worker
    async def action_filter(self) -> None:
        """Edit the entity's filter, with warnings of what a filter means for related entities."""
        name = self._require_entity()
        target = self.require_target()
        if name not in self._members() and name not in self._entity_filters:
            raise Refused("It is not in the package. Put it in with space.")
        package = validate(Package, {"name": "new", "target": target, **self.definition_keys()})
        warnings = []
        if name in self._entities:
            warnings = await call_in_thread(
                self.view.workspace.packages.explain_filter, package, name
            )
        current = self._entity_filters.get(name, "")
        where = await self.view.dialog(FilterEditor(target, name, current, warnings))
        if where is not None:
            _set_or_remove(self._entity_filters, name, where)
            self._announce_edit()

    def _require_tenancy(self) -> None:
        if "tenancy" not in self._edited_package():
            raise Refused("Switch tenant filtering on first, under Settings.")

    @exclusive_worker
    async def action_share(self) -> None:
        self._require_tenancy()
        package = validate(Package, self._edited_package() | {"name": "new"})
        lists = await ask_sharing(self.view, package)
        if lists is not None:
            self.sharing = lists
            self._announce_edit()

    @exclusive_worker
    async def action_via(self) -> None:
        self._require_tenancy()
        target = self.require_target()
        name = self._require_entity()
        table, links = await call_in_thread(self.view.workspace.targets.describe, target, name)
        choices = [Option("", "Any link", "a row is withheld if any leads to another tenant")]
        for link in links:
            if link.child == table.entity:
                choices.append(Option(link.columns[-1], str(link), f"→ {link.parent.name}"))
        picker = Picker(f"The tenant of {name} goes by", choices, self.tenant_links.get(name))
        column = await self.view.dialog(picker)
        if column is not None:
            _set_or_remove(self.tenant_links, name, column)
            self._announce_edit()


def _check_box(checked: bool) -> Cell:
    return text("[x]", "key") if checked else "[ ]"


def _set_or_remove(by_entity: dict[str, str], entity: str, value: str) -> None:
    """Set an entity's value, or remove the entity if the value is blank."""
    if value:
        by_entity[entity] = value
    else:
        by_entity.pop(entity, None)
