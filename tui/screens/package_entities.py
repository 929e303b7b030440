"""The entities of a package."""

from collections.abc import Callable
from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.package import Package
from ...core.model.errors import BesomError, Refused
from ...core.model.schema import Entity
from ..background import ask, flow
from ..dialogs.entities import Sources
from ..dialogs.filter_editor import FilterEditor
from ..dialogs.picker import Option, Picker
from ..dialogs.schema_options import estimate
from ..text import Cell, line, text
from ..view import key
from ..widgets.form import Edited
from ..widgets.table import Column, Row
from .package_list import PackageList

_ALL = ""


class Members(PackageList):
    BINDINGS = [
        key("space", "toggle_member", "in/out", "Put this entity into the package, or take it out"),
        key("f,enter", "filter", "filter", "Filter this entity"),
        key("v", "via", "via", "Choose the one link that says which tenant its rows belong to"),
    ]

    def __init__(
        self, sources: Sources, initial: dict[str, Any], package: Callable[[], dict[str, Any]]
    ) -> None:
        columns = [
            Column(),
            Column("Entity", flexible=True),
            Column("Rows", right=True, spare=1),
            Column("Filter", flexible=True),
        ]
        super().__init__(columns, "Choose the target first.", sources, package)
        self._chosen: list[str] | None = initial.get("entities")
        self._filters: dict[str, str] = dict(initial.get("entity_filters", {}))
        self.via: dict[str, str] = dict(initial.get("tenancy", {}).get("via", {}))
        self._entities: dict[str, Entity] = {}

    @property
    def keys(self) -> dict[str, Any]:
        return {"entity_filters": dict(self._filters)} | (
            {} if self._chosen is None else {"entities": list(self._chosen)}
        )

    @property
    def _members(self) -> list[str]:
        return (
            [name for name, entity in self._entities.items() if entity.in_all]
            if self._chosen is None
            else self._chosen
        )

    @flow
    async def read(self, target: str) -> None:
        self.show_empty("Reading…")
        try:
            self._entities = {
                entity.name: entity for entity in await self._sources.entities(target)
            }
        except BesomError as error:
            self.show_empty(text(f"✗ {error}", "bad", lines=True))
        else:
            self._draw()

    def _draw(self) -> None:
        def box(on: bool) -> Cell:
            return text("[x]", "key") if on else "[ ]"

        members = set(self._members)
        rows = [
            Row(
                _ALL,
                (box(self._chosen is None), text("All, and any added later", "strong"), "", ""),
                _ALL,
            )
        ]
        for name in dict.fromkeys([*self._entities, *self._members, *self._filters, *self.via]):
            where = (
                line(text("▼ ", "alert"), self._filters[name], "  ")
                if name in self._filters
                else ""
            )
            via = text(f"tenant via {self.via[name]}", "quiet") if name in self.via else ""
            size = text(estimate(self._entities[name]) if name in self._entities else "", "quiet")
            rows.append(
                Row(
                    name,
                    (
                        box(name in members),
                        text(name, "" if name in members else "quiet"),
                        size,
                        line(where, via),
                    ),
                    name,
                )
            )
        self.show(rows)

    def _changed(self) -> None:
        self._draw()
        self.post_message(Edited())

    def action_toggle_member(self) -> None:
        if (name := self.current) == _ALL:
            self._chosen = [] if self._chosen is None else None
        elif name in self._members:
            if name in self._filters:
                self.notify("It has a filter. Remove that first, with f.", severity="warning")
                return
            self._chosen = [each for each in self._members if each != name]
        elif name:
            self._chosen = [*self._members, name]
        self._changed()
        self.go_to(self.cursor + 1)

    @property
    def _entity(self) -> str:
        if not self.current:
            raise Refused("Move to an entity first.")
        return self.current

    @flow
    async def action_filter(self) -> None:
        name, target = self._entity, self.target
        if name not in self._members and name not in self._filters:
            raise Refused("It is not in the package. Put it in with space.")
        package = validate(Package, {"name": "new", "target": target, **self.keys})
        warnings = (
            await ask(self.view.workspace.packages.consequences, package, name)
            if name in self._entities
            else []
        )
        if (
            where := await self.view.dialog(
                FilterEditor(target, name, self._filters.get(name, ""), warnings)
            )
        ) is not None:
            self._filters = {
                entity: each for entity, each in (self._filters | {name: where}).items() if each
            }
            self._changed()

    @flow
    async def action_via(self) -> None:
        if "tenancy" not in self._package():
            raise Refused("Switch tenant filtering on first, under Settings.")
        table, links = await ask(
            self.view.workspace.targets.describe, self.target, name := self._entity
        )
        choices = [Option("", "Any link", "a row is withheld if any leads to another tenant")]
        choices += [
            Option(ln.columns[-1], str(ln), f"→ {ln.parent.name}")
            for ln in links
            if ln.child == table.entity
        ]
        if (
            column := await self.view.dialog(
                Picker(f"The tenant of {name} goes by", choices, self.via.get(name))
            )
        ) is not None:
            self.via = {
                entity: each for entity, each in (self.via | {name: column}).items() if each
            }
            self._changed()
