"""What links mean for emptying whole tables: the order, what goes together, and what cannot go."""

from collections.abc import Sequence

from ..model.graph import components
from ..model.schema import Entity, Link
from ..targets.base.conditions import has_parent
from ..targets.base.database import Database


def in_use(database: Database, link: Link) -> bool:
    """Whether any row points through the link now."""
    return database.exists(link.child, has_parent(database, link))


def children_first(database: Database, entities: Sequence[Entity]) -> list[list[Entity]]:
    """In an order in which they can be emptied. Those in a cycle share a list."""
    return components(
        entities, lambda entity: (link.child for link in database.catalog.links_into(entity))
    )


def links_among(database: Database, entities: Sequence[Entity]) -> list[Link]:
    return [
        link
        for entity in entities
        for link in database.catalog.links_into(entity)
        if link.child in entities
    ]


def effect(link: Link) -> str:
    """What emptying the parent would do to the rows that point to it."""
    if not link.enforced:
        return "would be left pointing to nothing"
    return {
        "cascade": "would be deleted too",
        "set null": "would lose that link",
        "set default": "would lose that link",
        "unknown": "would be changed or make it fail",
    }.get(link.on_delete, "would make it fail")


def certain_to_fail(database: Database, link: Link) -> bool:
    """Whether the database refuses to delete a row that another points to through the link."""
    if link.on_delete in ("set null", "set default"):
        return len(database.catalog.nullable_columns(link)) < len(link.columns)
    return link.enforced and link.on_delete != "cascade"
