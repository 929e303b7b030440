"""The rows of one tenant."""


from ..model.graph import reachable
from ..model.schema import Entity, Link
from ..targets.base.conditions import has_parent, pointing
from ..targets.base.sql import FALSE, TRUE, all_of, any_of, unless
from .keys import KeyCondition
from .tenancy import Tenants, equals
from .walk import RowSet, Walk


class TenantRows:
    def __init__(self, tenants: Tenants, tenant: str, entities: list[Entity]) -> None:
        self._tenants, self._tenant, self._database = tenants, tenant, tenants.database
        self._walk = Walk(self._database)
        self._others = RowSet(self._walk)
        self.terms: dict[Link, KeyCondition] = {}
        self._walked = [
            e
            for e in entities
            if e in tenants.owned and e not in tenants.columns and not self._chain(e)
        ]

    def _own(self, entity: Entity) -> str:
        return equals(self._database, entity, self._tenants.columns[entity], self._tenant)

    def _chain(self, entity: Entity, below: tuple[Entity, ...] = ()) -> str | None:
        """Where one unbroken chain of links leads each row to a tenant, the others' rows need not be looked at."""
        database, tenants, table = (
            self._database,
            self._tenants,
            self._database.catalog.table(entity),
        )
        if entity in tenants.columns:
            return None if table.column(tenants.columns[entity]).nullable else self._own(entity)
        link, *others = tenants.leading(entity)
        if (
            others
            or entity in below
            or not self._sound(link)
            or database.catalog.nullable_columns(link)
        ):
            return None
        if not (above := self._chain(link.parent, (*below, entity))):
            return None
        keys = database.dialect.columns(database.dialect.name(link.parent), link.references)
        values = database.dialect.referring(link, database.dialect.name(entity))
        return database.dialect.among(
            values, keys, database.dialect.rows_where(link.parent, above), sought=False
        )

    def _stray(self, entity: Entity) -> str:
        """Rows whose links lead only to rows that are gone, or have no tenant. They may be anybody's."""
        database, tenants, links = self._database, self._tenants, self._tenants.leading(entity)

        def named(link: Link) -> str:
            column = tenants.columns.get(link.parent)
            nullable = column and database.catalog.table(link.parent).column(column).nullable
            return (
                f"besom_parent.{database.dialect.quote(str(column))} IS NOT NULL"
                if nullable
                else TRUE
            )

        if all(self._sound(link) and named(link) == TRUE for link in links):
            return FALSE
        lost = (f"NOT {has_parent(database, link, also=named(link))}" for link in links)
        return all_of([any_of(pointing(database, link) for link in links), *lost])

    def _sound(self, link: Link) -> bool:
        checked = (
            self._database.capabilities.always_checks_links and link.enforced and link.validated
        )
        return checked and not (link.child_partitions or link.parent_partitions)

    def gather(self) -> None:
        """Find the other tenants' rows. A row of this tenant ends a path; one that has no tenant does not."""
        database, tenants, others = self._database, self._tenants, self._others

        def column(entity: Entity) -> str:
            return database.dialect.columns(
                database.dialect.name(entity), [tenants.columns[entity]]
            )[0]

        def passes_on(entity: Entity) -> list[Link]:
            named = entity in tenants.columns
            return (
                []
                if named and not database.exists(entity, f"{column(entity)} IS NULL")
                else tenants.leading(entity)
            )

        links: dict[Entity, list[Link]] = {}
        reachable(
            self._walked,
            lambda entity: (link.parent for link in links.setdefault(entity, passes_on(entity))),
        )
        starts = [entity for entity in links if entity in tenants.columns]
        strays = {
            e: stray
            for e in links
            if e not in starts and database.exists(e, stray := self._stray(e))
        }
        for entity in (*starts, *strays):
            others.pin(entity)
        others.only |= {entity: f"{column(entity)} IS NULL" for entity in starts}
        self.terms = {
            link: self._walk.down(others, link, others) for each in links.values() for link in each
        }
        self._walk.open()
        for entity in starts:
            others.pin(entity).add_rows(
                entity, all_of([f"{column(entity)} IS NOT NULL", unless(self._own(entity))])
            )
        for entity, stray in strays.items():
            others.pin(entity).add_rows(entity, stray)
        self._walk.spread()
        self._walk.settle()

    def allowed(self, entity: Entity) -> str:
        if entity in self._tenants.columns:
            return self._own(entity)
        if entity not in self._tenants.owned:
            return TRUE
        return self._others.outside(entity) if entity in self._walked else str(self._chain(entity))
