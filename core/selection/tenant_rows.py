"""The rows that one tenant's export may hold. `tenancy` explains the terms.

An entity with a tenant column is simply filtered by it. For an entity that is owned through its
links, the rule is one of exclusion: a row is *withheld* if any link leads from it to another
tenant's row, even if a second link leads to this tenant. There are two ways to apply that rule.

- If one chain of mandatory, enforced links leads from the entity to a tenant column, each row has
  exactly one tenant. Nested subqueries along the chain then select this tenant's rows. That needs
  no temporary table, and does not read the other tenants' rows.
- Otherwise a walk goes down from the rows of all other tenants, and what it reaches is withheld.
  It also starts from *stray* rows, whose parents are gone or have no tenant, as those could be
  anybody's.
"""

from ..model.graph import reachable
from ..model.schema import Entity, Link
from ..targets.base.conditions import has_parent, uses_link
from ..targets.base.sql import FALSE, TRUE, Sql, all_of, any_of, unless
from .keys import KeyCondition
from .tenancy import Tenants, column_equals
from .walk import RowSet, Walk


class TenantRows:
    """The conditions that keep other tenants' rows out. Call `gather` before `allowed`."""

    def __init__(self, tenants: Tenants, tenant: str, entities: list[Entity]) -> None:
        self._tenants = tenants
        self._tenant = tenant
        self._database = tenants.database
        self._walk = Walk(self._database)
        self._withheld = RowSet(self._walk)
        self.terms: dict[Link, KeyCondition] = {}
        """For each link of the walk, the rows that point through it to a withheld row."""
        self._chains: dict[Entity, Sql] = {}
        """For each entity that a chain of links decides, the condition for this tenant's rows."""
        self._walked: list[Entity] = []
        """The entities that only the walk can decide."""
        for entity in entities:
            if entity in tenants.owned and entity not in tenants.columns:
                chain = self._chain_condition(entity)
                if chain:
                    self._chains[entity] = chain
                else:
                    self._walked.append(entity)

    def allowed(self, entity: Entity) -> Sql:
        """Return the condition for the rows of a package's entity that may be exported."""
        if entity in self._tenants.columns:
            return self._has_tenant_id(entity)
        if entity not in self._tenants.owned:
            return TRUE
        if entity in self._walked:
            return self._withheld.outside(entity)
        return self._chains[entity]

    def _has_tenant_id(self, entity: Entity) -> Sql:
        return column_equals(self._database, entity, self._tenants.columns[entity], self._tenant)

    def _tenant_column(self, entity: Entity) -> Sql:
        dialect = self._database.dialect
        (column,) = dialect.columns(dialect.name(entity), [self._tenants.columns[entity]])
        return column

    def _chain_condition(self, entity: Entity, visited: tuple[Entity, ...] = ()) -> Sql | None:
        """Return the condition for this tenant's rows, or None if no unbroken chain gives one."""
        if entity in self._tenants.columns:
            return None if self._tenants.may_be_null(entity) else self._has_tenant_id(entity)
        link, *other_links = self._tenants.links_towards_tenant(entity)
        if other_links or link.temporal or entity in visited:
            return None
        if not self._tenants.always_has_tenant(link) or self._database.catalog.nullable_columns(
            link
        ):
            return None
        parent_condition = self._chain_condition(link.parent, (*visited, entity))
        if not parent_condition:
            return None
        dialect = self._database.dialect
        return dialect.equal_to_any(
            dialect.link_columns(link, dialect.name(entity)),
            dialect.columns(dialect.name(link.parent), link.references),
            dialect.rows_where(link.parent, parent_condition),
            sought=False,
            equalities=dialect.link_equalities(link),
        )

    def gather(self) -> None:
        """Find the rows to withhold, in the entities that no chain decides.

        A row that carries this tenant's id stops the walk. A row whose tenant is NULL does not.
        """
        links = self._links_to_walk()
        with_column = [entity for entity in links if entity in self._tenants.columns]
        strays: dict[Entity, Sql] = {}
        for entity in links:
            if entity not in with_column:
                is_stray = self._stray_condition(entity)
                if self._database.exists(entity, is_stray):
                    strays[entity] = is_stray

        for entity in (*with_column, *strays):
            self._withheld.pin(entity)
        for entity in with_column:
            self._withheld.restrictions[entity] = f"{self._tenant_column(entity)} IS NULL"
        for entity_links in links.values():
            for link in entity_links:
                self.terms[link] = self._walk.follow_down(self._withheld, link, self._withheld)
        self._walk.open()

        for entity in with_column:
            has_a_tenant = f"{self._tenant_column(entity)} IS NOT NULL"
            of_another_tenant = all_of([has_a_tenant, unless(self._has_tenant_id(entity))])
            self._withheld.pin(entity).add_rows(entity, of_another_tenant)
        for entity, is_stray in strays.items():
            self._withheld.pin(entity).add_rows(entity, is_stray)
        self._walk.spread()
        self._walk.analyze()

    def _links_to_walk(self) -> dict[Entity, list[Link]]:
        """Return the walked entities and all above them, each with its links towards a tenant.

        An entity in which every row names its tenant has no such links, as its parents add nothing.
        """
        links: dict[Entity, list[Link]] = {}

        def record_and_get_parents(entity: Entity) -> list[Entity]:
            links[entity] = (
                []
                if self._every_row_has_a_tenant(entity)
                else self._tenants.links_towards_tenant(entity)
            )
            return [link.parent for link in links[entity]]

        reachable(self._walked, record_and_get_parents)
        return links

    def _every_row_has_a_tenant(self, entity: Entity) -> bool:
        if entity not in self._tenants.columns:
            return False
        return not self._database.exists(entity, f"{self._tenant_column(entity)} IS NULL")

    def _stray_condition(self, entity: Entity) -> Sql:
        """Return the condition for rows whose parents are all gone or have no tenant."""
        database = self._database
        links = self._tenants.links_towards_tenant(entity)
        if all(map(self._tenants.always_has_tenant, links)):
            return FALSE
        conditions: list[Sql] = [any_of(uses_link(database, link) for link in links)]
        for link in links:
            parent_has_tenant = TRUE
            if self._tenants.may_be_null(link.parent):
                column = database.dialect.quote(self._tenants.columns[link.parent])
                parent_has_tenant = f"besom_parent.{column} IS NOT NULL"
            conditions.append(f"NOT {has_parent(database, link, also=parent_has_tenant)}")
        return all_of(conditions)
