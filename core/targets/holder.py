"""A target that is no SQL database: its entities are replaced whole, or not at all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, TypeAlias

from ..model.schema import Entity, Table
from ..model.target import Target

Place: TypeAlias = tuple[str, str, str]
Ready: TypeAlias = Callable[[int, int], None]
"""Called with the numbers of rows cleared and written, just before the change is made. It may raise to prevent that."""


class Holder(ABC):
    unit: ClassVar[str]

    def __init__(self, target: Target) -> None:
        self.target = target
        self.twins: list[Holder] = []
        """The targets of this driver that protect anything, itself included."""

    @abstractmethod
    def entities(self) -> list[Entity]: ...

    @abstractmethod
    def entity(self, name: str, *, may_be_new: bool = False) -> Entity: ...

    @abstractmethod
    def place(self, entity: Entity) -> Place:
        """The same for one entity under any target's name."""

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

    def protector(self, entity: Entity) -> str | None:
        """The target that protects it."""
        for twin in self.twins:
            if any(twin.place(each) == self.place(entity) for each in twin.protected(strict=twin is self)):
                return twin.target.name
        return None

    @abstractmethod
    def protected(self, strict: bool) -> list[Entity]:
        """With `strict`, a name that fits nothing is an error: a typo must not unprotect."""


def named(name: str, estimate: int | None = None) -> Entity:
    return Entity(name, "", name, estimate)
