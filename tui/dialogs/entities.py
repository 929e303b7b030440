"""The lists that editors pick from, read from the live targets."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from ...core.model.definitions.address import Driver
from ...core.model.definitions.target import Target
from ...core.model.errors import Refused
from ...core.model.schema import Column, Entity
from ..background import ask, ask_target
from ..view import View
from .filter_editor import FilterEditor
from .picker import Option, Picker
from .schema_options import column_options, estimate


class Sources:
    """Each list is read once for an editor, and again on request."""

    def __init__(self, view: View[Any]) -> None:
        self._view = view
        self.targets: dict[str, Target] = {}
        self._entities: dict[str, list[Entity]] = {}

    async def read_targets(self) -> None:
        self.targets = {
            state.definition.name: state.definition
            for state in await ask(self._view.workspace.targets.all)
        }

    async def entities(self, target: str, again: bool = False) -> list[Entity]:
        if again or target not in self._entities:
            self._entities[target] = await ask_target(
                lambda c: self._view.workspace.targets.entities(target, c)
            )
        return self._entities[target]

    def entity_options(
        self, target: str, first: Sequence[Option] = ()
    ) -> Callable[[bool], Awaitable[list[Option]]]:
        async def load(again: bool) -> list[Option]:
            found = await self.entities(target, again)
            return [
                *first,
                *(Option(entity.name, entity.name, estimate(entity)) for entity in found),
            ]

        return load

    async def pick_target(self, current: str | None, driver: Driver | None = None) -> str | None:
        async def load(_: bool) -> list[Option]:
            await self.read_targets()
            fitting = (
                target
                for target in self.targets.values()
                if driver in (None, target.address.driver)
            )
            return [
                Option(t.name, t.name, t.address.driver.label + ", read-only" * t.read_only)
                for t in fitting
            ]

        empty = f"There is no {driver.label + ' ' if driver else ''}target yet. Add one from Home, with t."
        return await self._view.dialog(Picker("Target", load, current, empty=empty))

    async def pick_entity(
        self, target: str, current: Any, first: Sequence[Option] = (), *, may_be_new: bool = False
    ) -> Any:
        """An empty graph is in no list, so a graph can always be typed."""
        holds = self.targets[target].address.driver.holds if target in self.targets else "tables"
        typed = {"graphs": "another graph", "files": "a new file" * may_be_new}.get(holds, "")
        return await self._view.dialog(
            Picker(f"Entity in {target}", self.entity_options(target, first), current, typed=typed)
        )


class Subject:
    """The entity that a form is about, as it stands there now."""

    def __init__(
        self, view: View[Any], current: Callable[[], tuple[str | None, str | None]]
    ) -> None:
        self._view, self._current = view, current

    @property
    def target(self) -> str:
        return _chosen(self._current()[0], "target")

    @property
    def entity(self) -> str:
        return _chosen(self._current()[1], "entity")

    def _columns(
        self, order: Callable[[Column], Any] | None = None
    ) -> Callable[[bool], Awaitable[list[Option]]]:
        target, entity = self.target, self.entity

        async def load(_: bool) -> list[Option]:
            table, _links = await ask(self._view.workspace.targets.describe, target, entity)
            return column_options(sorted(table.columns, key=order) if order else table.columns)

        return load

    async def pick_column(
        self,
        current: str | None,
        title: str = "Column",
        order: Callable[[Column], Any] | None = None,
    ) -> str | None:
        return await self._view.dialog(Picker(title, self._columns(order), current))

    async def pick_columns(self, current: list[str]) -> list[str] | None:
        return await self._view.dialog(Picker("Columns", self._columns(), current, several=True))

    async def edit_filter(self, current: str) -> str | None:
        return await self._view.dialog(FilterEditor(self.target, self.entity, current))


def _chosen(name: str | None, what: str) -> str:
    if not name:
        raise Refused(f"Choose the {what} first.")
    return name
