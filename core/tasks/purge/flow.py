"""The tables that a purge changes, and those on which its counts depend."""

from collections.abc import Hashable, Iterable

from ...model.results.dependence import RowFlow
from ...model.schema import Entity
from ...selection.family import blocking_links
from ..base import place_of
from .hierarchy import Hierarchy


def purge_flow(hierarchy: Hierarchy) -> RowFlow:
    """Describe a purge to the planner, from its trees of links alone."""
    database = hierarchy.database
    deleted: set[Entity] = set()
    unlinked: set[Entity] = set()
    holding: set[Entity] = set()
    for tree in (scope.tree for scope in hierarchy.scopes):
        deleted.update(tree.deleted, tree.orphans)
        unlinked.update(tree.unlinked)
        blockers = blocking_links(tree)
        holding.update(link.child for link in blockers)
        if blockers and tree.families_overlap:  # A row that a held family shares holds others.
            holding.update(tree.deleted)
        for orphan in tree.orphans:
            holding.update(link.child for link in database.catalog.links_into(orphan))

    def places(entities: Iterable[Entity]) -> set[Hashable]:
        return {place_of(database, entity) for entity in entities}

    return RowFlow(
        removes=places(deleted),
        unlinks=places(unlinked),
        raised_by=places(deleted | unlinked),
        lowered_by=places(holding),
        filters=places(deleted | unlinked | holding),
        # A row that would be unlinked now may be deleted instead, once more roots go.
        moves_together=deleted.isdisjoint(unlinked),
    )
