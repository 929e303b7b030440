"""What links mean for emptying whole tables: the order, what goes together, and what cannot go."""

from collections.abc import Sequence

from ..model.graph import components
from ..model.schema import Entity, Link
from ..targets.base.conditions import has_parent
from ..targets.base.database import Database

_EFFECTS = {
    "cascade": "would be deleted too",
    "set null": "would lose that link",
    "set default": "would lose that link",
    "unknown": "would be changed or make it fail",
}


def in_use(database: Database, link: Link) -> bool:
    """Return whether any row points to a parent through the link now."""
    return database.exists(link.child, has_parent(database, link))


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


def effect(link: Link) -> str:
    """Say what deleting parents would do to the rows that point to them, to follow "its rows"."""
    if not link.enforced:
        return "would be left pointing to nothing"
    return _EFFECTS.get(link.on_delete, "would make it fail")


def certain_to_fail(database: Database, link: Link) -> bool:
    """Return whether the database refuses to delete a row that is pointed to through the link."""
    if link.on_delete in ("set null", "set default"):
        return len(database.catalog.nullable_columns(link)) < len(link.columns)
    return link.enforced and link.on_delete != "cascade"
