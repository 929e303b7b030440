"""Columns whose content is stored outside their rows."""

from dataclasses import dataclass

from ...model.schema import Entity
from .part import Part


@dataclass(frozen=True)
class LargeObjectColumn:
    """A column that holds only the ids of large objects."""

    name: str
    is_managed: bool
    """Whether a trigger removes the object when its row is deleted."""
    managing_sql: str
    """The statements that create such a trigger. They are for people to read, and are never run."""


class LargeObjects(Part):
    """Finds such columns. Only PostgreSQL has any."""

    def columns_of(self, entity: Entity) -> list[LargeObjectColumn]:
        """Return the entity's columns in which some row points to a large object."""
        return []
