"""A target that is no SQL database: its entities are replaced whole, or not at all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

from ...model.definitions.target import Target
from ...model.errors import Refused
from ...model.schema import Entity, Table

Place: TypeAlias = tuple[str, str, str]
Ready: TypeAlias = Callable[[int, int], None]
"""Called with the numbers of rows cleared and written, just before the change is made. It may raise to prevent that."""


class DocumentTarget(ABC):
    unit: ClassVar[str]

    def __init__(self, target: Target) -> None:
        self.target = target
        self.twins: list[DocumentTarget] = []
        """The targets of this driver that protect anything, itself included."""

    @abstractmethod
    def entities(self) -> list[Entity]: ...

    @abstractmethod
    def entity(self, name: str, *, may_be_new: bool = False) -> Entity: ...

    @abstractmethod
    def place(self, entity: Entity) -> Place:
        """The same for one entity under any target's name."""

    @abstractmethod
    def in_all_at(self, place: Hashable) -> Entity | None:
        """The entity that `all` would find at that place, once something is there. It opens nothing."""

    def known(self, name: str) -> Entity:
        """For `except` and `protected`, where a name that fits nothing would spare nothing."""
        return self.entity(name)

    @abstractmethod
    def count(self, entity: Entity) -> int: ...

    @abstractmethod
    def check_writable(self, entity: Entity) -> list[str]:
        """Raise if it cannot be replaced. Returns warnings."""

    @abstractmethod
    def replace(self, entity: Entity, clear: bool, content: Iterable[Any], ready: Ready) -> None:
        """With what it holds, unless `clear`, and then the content."""

    def table(self, entity: Entity) -> Table:
        return Table(entity, ())

    @cached_property
    def protectors(self) -> dict[Place, str]:
        """For each protected place, the target that protects it."""
        return {
            twin.place(entity): twin.target.name
            for twin in self.twins
            for entity in twin.protected(strict=twin is self)
        }

    def protected(self, strict: bool) -> list[Entity]:
        """With `strict`, a name that fits nothing is an error: a typo must not unprotect."""
        try:
            return [
                self.known(name) if strict else self._perhaps(name)
                for name in self.target.protected
            ]
        except Refused as error:
            raise Refused(
                f"Target '{self.target.name}' protects something unknown: {error}"
            ) from None

    def _perhaps(self, name: str) -> Entity:
        return self.entity(name)


def named(name: str, estimate: int | None = None) -> Entity:
    return Entity(name, "", name, estimate)
