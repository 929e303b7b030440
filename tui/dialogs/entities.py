"""The lists that editors pick from, read from the live targets."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from ...core.model.address import Driver
from ...core.model.schema import Entity
from ...core.model.target import Target
from ..background import ask, ask_target
from ..view import View
from .picker import Option, Picker


class Sources:
    """Each list is read once for an editor, and again on request."""

    def __init__(self, view: View[Any]) -> None:
        self._view = view
        self.targets: dict[str, Target] = {}
        self._entities: dict[str, list[Entity]] = {}

    async def read_targets(self) -> None:
        self.targets = {
            state.definition.name: state.definition for state in await ask(self._view.workspace.targets.all)
        }

    async def entities(self, target: str, again: bool = False) -> list[Entity]:
        if again or target not in self._entities:
            self._entities[target] = await ask_target(lambda c: self._view.workspace.targets.entities(target, c))
        return self._entities[target]

    def entity_options(self, target: str, first: Sequence[Option] = ()) -> Callable[[bool], Awaitable[list[Option]]]:
        async def load(again: bool) -> list[Option]:
            found = await self.entities(target, again)
            return [*first, *(Option(entity.name, entity.name, estimate(entity)) for entity in found)]

        return load

    async def pick_target(self, current: str | None, driver: Driver | None = None) -> str | None:
        async def load(_: bool) -> list[Option]:
            await self.read_targets()
            fitting = (target for target in self.targets.values() if driver in (None, target.address.driver))
            return [Option(t.name, t.name, t.address.driver.label + ", read-only" * t.read_only) for t in fitting]

        empty = f"There is no {driver.label + ' ' if driver else ''}target yet. Add one from Home, with t."
        return await self._view.dialog(Picker("Target", load, current, empty=empty))

    async def pick_entity(self, target: str, current: Any, first: Sequence[Option] = ()) -> Any:
        return await self._view.dialog(Picker(f"Entity in {target}", self.entity_options(target, first), current))


def estimate(entity: Entity) -> str:
    return "" if entity.estimate is None else f"~{entity.estimate:,} rows" if entity.estimate else "empty"
