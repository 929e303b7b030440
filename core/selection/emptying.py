"""What links mean for emptying whole tables: their order, and which of them go together."""

from collections.abc import Sequence

from ..model.graph import components
from ..model.schema import Entity, Link
from ..targets.base.database import Database


def children_first(database: Database, entities: Sequence[Entity]) -> list[list[Entity]]:
    """Put the entities in an order in which they can be emptied, as a list of groups.

    Entities in a cycle of links share a group. Every other entity is a group of its own.
    """
    return components(
        entities, lambda entity: (link.child for link in database.catalog.links_into(entity))
    )


def links_among(database: Database, entities: Sequence[Entity]) -> list[Link]:
    """Return the links that have both ends among the entities."""
    return [
        link
        for entity in entities
        for link in database.catalog.links_into(entity)
        if link.child in entities
    ]
