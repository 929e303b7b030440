"""The base class for targets that are not SQL databases: CSV folders, RDF files, SPARQL endpoints.

These have no transactions and no way to change single rows. An entity (a file or a graph) is
replaced whole, or not at all.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

from ...model.definitions.target import Target
from ...model.errors import Refused
from ...model.schema import Entity, Table

Place: TypeAlias = tuple[str, str, str]
"""A place says where an entity really is: the kind of store, its location, and the name in it."""

BeforeReplace: TypeAlias = Callable[[int, int], None]
"""This callback gets the numbers of rows cleared and written, just before a change takes effect.

It may raise to prevent the change. By then, the new content of a file is all in its temporary file.
"""


class DocumentTarget(ABC):
    """An open target whose entities can be counted, read and replaced whole."""

    unit: ClassVar[str]
    """Messages use this noun for what an entity holds: "row" or "triple"."""
    has_files: ClassVar[bool] = False
    """Whether each entity is in a local file, whose bytes an undo archive can keep."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.twins: list[DocumentTarget] = []
        """These are the targets of this driver that forbid a change. This one may be among them.

        Two targets can lead to the same file or graph, and a protection holds under both names.
        """

    @abstractmethod
    def entities(self) -> list[Entity]:
        """List the entities that `all` stands for."""

    @abstractmethod
    def entity(self, name: str, *, may_be_new: bool = False) -> Entity:
        """Resolve a name that a user wrote. With `may_be_new`, the entity need not exist yet."""

    @abstractmethod
    def place(self, entity: Entity) -> Place:
        """Return where the entity is. The result is the same through any target that reaches it."""

    @abstractmethod
    def listed_entity_at(self, place: Hashable) -> Entity | None:
        """Return the entity that `all` would find at that place once something is there, if any.

        This opens nothing, so it also works for a place that an earlier step has yet to fill.
        """

    def existing_entity(self, name: str) -> Entity:
        """Resolve a name, and refuse it unless the entity exists.

        `except` and `protected` need this, because a name that matches nothing would spare nothing.
        """
        return self.entity(name)

    @abstractmethod
    def count(self, entity: Entity) -> int:
        """Count the entity's rows or triples."""

    @abstractmethod
    def check_writable(self, entity: Entity) -> list[str]:
        """Raise if the entity cannot be replaced. Otherwise return any warnings for the user."""

    @abstractmethod
    def replace(
        self, entity: Entity, clear: bool, content: Iterable[Any], ready: BeforeReplace
    ) -> None:
        """Add the content to the entity in one step. With `clear`, drop what it held before."""

    def file_of(self, entity: Entity) -> Path:
        """Return the real path of the file that holds the entity, if the target `has_files`."""
        assert self.has_files
        return Path(self.place(entity)[1])

    def table(self, entity: Entity) -> Table:
        """Describe the entity as a table. It has no columns unless the driver knows of some."""
        return Table(entity, ())

    @cached_property
    def protectors(self) -> dict[Place, str]:
        """Map each protected place to the name of the target that protects it."""
        return {
            twin.place(entity): twin.target.name
            for twin in self.twins
            for entity in twin.protected_entities(strict=twin is self)
        }

    def holds(self, place: Place) -> bool:
        """Tell whether an entity at that place is one of this target's, or would be."""
        return self.place(document_entity(place[2])) == place

    def read_only_twin(self, entity: Entity) -> str | None:
        """Return the name of a read-only target that reaches the entity too, if there is one."""
        place = self.place(entity)
        for twin in self.twins:
            if twin.target.read_only and twin.holds(place):
                return twin.target.name
        return None

    def protected_entities(self, strict: bool) -> list[Entity]:
        """List the entities that this target protects.

        With `strict`, a name that matches nothing is an error, so that a typo cannot leave an
        entity unprotected.
        """
        resolve = self.existing_entity if strict else self._entity_even_if_missing
        try:
            return [resolve(name) for name in self.target.protected]
        except Refused as error:
            raise Refused(
                f"Target '{self.target.name}' protects something unknown: {error}"
            ) from None

    def _entity_even_if_missing(self, name: str) -> Entity:
        return self.entity(name)


def document_entity(name: str, estimate: int | None = None) -> Entity:
    """Make the entity for a file or a graph, which has a name but no schema."""
    return Entity(name, "", name, estimate)
