"""Cutting a large table into ranges."""

from abc import abstractmethod
from collections.abc import Sequence

from ...model.schema import TIMES, Entity, Kind
from .dialect import Field
from .part import Part
from .sql import Bindable

ORDERED: tuple[Kind, ...] = ("integer", "decimal", "text", "uuid", "binary", *TIMES)
"""Kinds whose values sort as they compare, and survive being read and bound again."""


class Paging(Part):
    def position(self, entity: Entity) -> list[Field]:
        """What a large table can be cut into ranges by: its key, else anything that the engine can seek to."""
        key = self.dialect.fields(entity, self.catalog.table(entity).key)
        return (
            key
            if key and all(column.kind in ORDERED for _, column in key)
            else self._address_of_rows(entity)
        )

    @abstractmethod
    def _address_of_rows(self, entity: Entity) -> list[Field]: ...

    def landmarks(
        self, entity: Entity, position: Sequence[Field]
    ) -> list[tuple[Bindable, ...]] | None:
        """Evenly spread positions, where sorting by position would be too slow to find them."""
        return None
