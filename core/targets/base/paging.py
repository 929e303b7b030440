"""Cutting a large table into ranges, so that it can be worked through a range at a time."""

from abc import abstractmethod
from collections.abc import Sequence

from ...model.schema import TIMES, Column, Entity, Kind
from .dialect import Field
from .part import Part
from .sql import Bindable

SORTABLE_KINDS: tuple[Kind, ...] = ("integer", "decimal", "text", "uuid", "binary", *TIMES)
"""Values of these kinds sort as they compare, and survive being read and bound again."""


def _is_sortable(column: Column) -> bool:
    """Where `=` does not find a type's own operator, `<` does not either, but ORDER BY does."""
    return column.kind in SORTABLE_KINDS and column.equality.operator == "="


class Paging(Part):
    """Chooses what a table's ranges are measured by."""

    def position(self, entity: Entity) -> list[Field]:
        """Return the fields that give a row's position in the table, or none if there are none.

        They are the table's key if that suits, and otherwise anything that the engine can seek to.
        """
        key = self.dialect.fields(entity, self.catalog.table(entity).key)
        if key and all(_is_sortable(column) for _, column in key):
            return key
        return self._position_without_key(entity)

    @abstractmethod
    def _position_without_key(self, entity: Entity) -> list[Field]:
        """Return the `position` of a table that has no suitable key."""

    def range_boundaries(
        self, entity: Entity, position: Sequence[Field]
    ) -> list[tuple[Bindable, ...]] | None:
        """Return evenly spread positions, where sorting would be too slow a way to find them.

        None means that the caller should find them itself, by sorting.
        """
        return None
