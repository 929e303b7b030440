"""Editors pick targets, entities and columns through these classes, which read the live targets."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ...core.model.definitions.address import Driver
from ...core.model.definitions.target import Target
from ...core.model.errors import Refused
from ...core.model.schema import Column, Entity
from ..background import call_cancellable, call_in_thread
from ..view import View
from .filter_editor import FilterEditor
from .picker import Option, OptionLoader, Picker
from .schema_options import column_options, entity_options


class TargetCatalog:
    """This class offers the targets and their entities to one editor.

    It reads a target's entities once, and again only on request.
    """

    def __init__(self, view: View[Any]) -> None:
        self._view = view
        self.targets: dict[str, Target] = {}
        self._entities: dict[str, list[Entity]] = {}

    async def read_targets(self) -> None:
        """Fill `targets` from the workspace."""
        states = await call_in_thread(self._view.workspace.targets.all)
        self.targets = {state.definition.name: state.definition for state in states}

    async def entities(self, target: str, again: bool = False) -> list[Entity]:
        """Return the target's entities. With `again`, read them even if they were read before."""
        if again or target not in self._entities:
            read = partial(self._view.workspace.targets.entities, target)
            self._entities[target] = await call_cancellable(read)
        return self._entities[target]

    def entity_options(self, target: str, first: Sequence[Option] = ()) -> OptionLoader:
        """Return a picker's loader, which lists the options in `first` and then the entities."""

        async def load(again: bool) -> list[Option]:
            return [*first, *entity_options(await self.entities(target, again))]

        return load

    async def pick_target(self, current: str | None, driver: Driver | None = None) -> str | None:
        """Let the user pick a target, of one driver if that is given. Return its name, or None."""

        async def load(_again: bool) -> list[Option]:
            await self.read_targets()
            return [
                _target_option(target)
                for target in self.targets.values()
                if driver is None or target.address.driver == driver
            ]

        wanted = f"{driver.label} target" if driver else "target"
        empty = f"There is no {wanted} yet. Add one from Home, with t."
        return await self._view.dialog(Picker("Target", load, current, empty=empty))

    async def pick_entity(
        self, target: str, current: Any, first: Sequence[Option] = (), *, may_be_new: bool = False
    ) -> Any:
        """Let the user pick an entity or an option in `first`. Return its value, or None.

        With `may_be_new`, the name of a new file can be typed. The name of a graph can always be
        typed, because an empty graph is in no list.
        """
        holds = self.targets[target].address.driver.holds if target in self.targets else "tables"
        typed_note = ""
        if holds == "graphs":
            typed_note = "another graph"
        elif holds == "files" and may_be_new:
            typed_note = "a new file"
        load = self.entity_options(target, first)
        picker = Picker(f"Entity in {target}", load, current, typed_note=typed_note)
        return await self._view.dialog(picker)


def _target_option(target: Target) -> Option:
    note = target.address.driver.label
    if target.read_only:
        note += ", read-only"
    return Option(target.name, target.name, note)


class ChosenEntity:
    """A subject is the entity that a form is about. It offers that entity's columns and filter.

    `current` returns the names of the target and the entity that the form holds at the moment.
    """

    def __init__(
        self, view: View[Any], current: Callable[[], tuple[str | None, str | None]]
    ) -> None:
        self._view = view
        self._current = current

    @property
    def target(self) -> str:
        """Return the target's name, or raise `Refused` if none is chosen yet."""
        target, _ = self._current()
        return _require_choice(target, "target")

    @property
    def entity(self) -> str:
        """Return the entity's name, or raise `Refused` if none is chosen yet."""
        _, entity = self._current()
        return _require_choice(entity, "entity")

    async def pick_column(
        self,
        current: str | None,
        title: str = "Column",
        order: Callable[[Column], Any] | None = None,
    ) -> str | None:
        """Let the user pick a column, and return its name or None. `order` is a sort key."""
        return await self._view.dialog(Picker(title, self._column_loader(order), current))

    async def pick_columns(self, current: list[str]) -> list[str] | None:
        """Let the user mark several columns. Return their names, or None if cancelled."""
        picker = Picker("Columns", self._column_loader(), current, several=True)
        return await self._view.dialog(picker)

    async def edit_filter(self, current: str) -> str | None:
        """Open the filter editor. Return the filter's new text, or None if cancelled."""
        return await self._view.dialog(FilterEditor(self.target, self.entity, current))

    def _column_loader(self, order: Callable[[Column], Any] | None = None) -> OptionLoader:
        # The names are read here, so that a missing choice is refused before a picker opens.
        target = self.target
        entity = self.entity

        async def load(_again: bool) -> list[Option]:
            table, _ = await call_in_thread(self._view.workspace.targets.describe, target, entity)
            return column_options(sorted(table.columns, key=order) if order else table.columns)

        return load


def _require_choice(name: str | None, what: str) -> str:
    if not name:
        raise Refused(f"Choose the {what} first.")
    return name
