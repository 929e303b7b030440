"""The rows of private and partly owned entities that a tenant's export has. See `sharing`.

A walk goes up from the tenant's exported rows, along the links within the package. It passes
through a shared row that it reaches, but starts from none: the list of all products must not bring
in everybody who ever added one. It stops at a row that is withheld or fails its entity filter.
"""

from collections.abc import Iterator, Mapping

from ..model.graph import reachable
from ..model.schema import Entity, Link
from ..targets.base.conditions import first_row, link_applies, linked_to_row
from ..targets.base.sql import Sql, all_of
from .related import first_reached
from .sharing import Sharing
from .tenant_rows import TenantRows
from .walk import RowSet, Walk


class PrivateRows:
    """The rows that one tenant's rows lead to. Call `gather` after that of the `TenantRows`."""

    def __init__(
        self, sharing: Sharing, tenant_rows: TenantRows, filters: Mapping[Entity, Sql]
    ) -> None:
        """`filters` has the condition of the entity filter, for every entity of the package."""
        self._sharing = sharing
        self._tenants = sharing.tenants
        self._tenant_rows = tenant_rows
        self._filters = filters
        self._database = self._tenants.database
        catalog = self._database.catalog
        shared = set(sharing.shared)
        self._walked = reachable(
            sharing.narrowed,
            lambda entity: (
                link.child for link in catalog.links_into(entity) if link.child in shared
            ),
        )
        """The narrowed entities, and the shared ones that lead to them."""
        self._links = [
            link
            for entity in sharing.entities
            for link in catalog.links_from(entity)
            if link.parent in self._walked
        ]
        self._with_own_rows = [
            entity
            for entity in self._walked
            if entity in self._tenants.owned and entity not in sharing.private
        ]
        """In these entities, the rows that lead to the tenant go even if nothing points to them."""
        self._descent = Walk(self._database)
        self._own = RowSet(self._descent)
        self._ascent = Walk(self._database)
        self._reached = RowSet(self._ascent)

    def gather(self) -> None:
        """Find the rows."""
        self._find_own_rows()
        for entity in self._walked:
            self._reached.pin(entity).distinct = True
            self._reached.restrictions[entity] = self._may_go(entity)
        for link in self._links:
            source = self._reached if link.child in self._walked else None
            self._ascent.follow_up(source, link, self._reached)
        self._ascent.open()

        for entity in self._with_own_rows:
            for is_own in self._own.conditions(entity):
                self._reached.pin(entity).add_rows(entity, all_of([is_own, self._may_go(entity)]))
        for link in self._links:
            if link.child not in self._walked:
                applies = link_applies(
                    self._database, link, self._database.dialect.name(link.child)
                )
                self._ascent.start_up(
                    link, self._reached, all_of([self._may_go(link.child), applies])
                )
        self._ascent.spread()
        self._ascent.analyze()

    def _find_own_rows(self) -> None:
        """Walk down from the rows that carry the tenant's id to the partly owned entities."""
        tenants = self._tenants

        def links_above(entity: Entity) -> list[Link]:
            return [] if entity in tenants.columns else tenants.links_towards_tenant(entity)

        entities = reachable(
            self._with_own_rows, lambda entity: (link.parent for link in links_above(entity))
        )
        starts = {entity: self._own.pin(entity) for entity in entities if entity in tenants.columns}
        for entity in entities:
            for link in links_above(entity):
                self._descent.follow_down(self._own, link, self._own)
        self._descent.open()
        for entity, keys in starts.items():
            keys.add_rows(entity, self._tenant_rows.allowed(entity))
        self._descent.spread()
        self._descent.analyze()

    def _may_go(self, entity: Entity) -> Sql:
        return all_of([self._tenant_rows.allowed(entity), self._filters[entity]])

    def reached(self, entity: Entity) -> Sql:
        """Return the condition for the rows of a narrowed entity that the tenant's export has."""
        return self._reached.pin(entity).rows_of(entity).matching_rows()

    def referrers(self, entity: Entity, row: Sql) -> Iterator[tuple[Link, Sql]]:
        """Yield the links and rows that lead back from a reached row to one of the tenant's own.

        Each step goes to the row that the walk reached first, so it cannot go round in a circle.
        """
        database = self._database
        while not self._is_own(entity, row):
            pointing: dict[Link, Sql] = {
                link: linked_to_row(database, link, row, is_child=False)
                for link in self._links
                if link.parent == entity
            }
            for link, points_to_row in pointing.items():
                if link.child not in self._walked:
                    is_exported = all_of([points_to_row, self._may_go(link.child)])
                    child = first_row(database, link.child, is_exported)
                    if child:
                        yield link, child
                        return
            children = [
                (link, reached)
                for link, points_to_row in pointing.items()
                if (reached := first_reached(self._reached, link.child, points_to_row))
            ]
            link, earliest = min(children, key=lambda pair: pair[1].reached_at)
            entity = link.child
            row = earliest.row
            yield link, row

    def _is_own(self, entity: Entity, row: Sql) -> bool:
        return entity in self._with_own_rows and any(
            self._database.exists(entity, all_of([row, is_own]))
            for is_own in self._own.conditions(entity)
        )
