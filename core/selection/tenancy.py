"""One tenant's rows: those that carry its id, and all others but for those that point to another tenant's."""

from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cached_property

from ..model.definitions.package import Tenancy, Tenant
from ..model.errors import Refused
from ..model.filters.parser import Filter
from ..model.filters.tree import Condition, Value
from ..model.graph import reachable
from ..model.schema import Entity, Link
from ..targets.base.conditions import matching
from ..targets.base.database import Database
from ..targets.base.sql import TRUE, all_of, any_of

MOST_TENANTS = 50_000


def equals(database: Database, entity: Entity, column: str, typed: str) -> str:
    """Where a column has no type, what looks like a number may be one."""
    values: list[Value] = [typed]
    with suppress(InvalidOperation):
        untyped = database.catalog.table(entity).column(column).kind == "any"
        values += [Decimal(typed)] * (untyped and Decimal(typed).is_finite())
    return any_of(
        matching(database, entity, Filter(Condition(column, "=", (value,)), "")) for value in values
    )


class Tenants:
    """What a package's tenancy means in one database. Links count even where they lead out of the package."""

    def __init__(self, database: Database, tenancy: Tenancy, entities: list[Entity]) -> None:
        self.database, self._tenancy, catalog = database, tenancy, database.catalog
        self._via = {catalog.entity(name): column for name, column in tenancy.via.items()}
        self.scope = reachable(
            entities, lambda entity: (link.parent for link in self.deciding(entity))
        )
        self.columns = {entity: name for entity in self.scope if (name := self._column_in(entity))}
        """For each entity whose rows say whose they are: the column that does."""
        pointed_to = {
            link.parent: link.references[0]
            for entity, name in self.columns.items()
            for link in catalog.links_from(entity)
            if link.columns == (name,) and not link.where
        }
        self.columns = pointed_to | self.columns
        named = catalog.entity(tenancy.entity) if tenancy.entity else None
        self.entity = named or next(
            (e for e in pointed_to if catalog.table(e).key == (self.columns[e],)), None
        )
        if self.entity:
            self.columns[self.entity] = self._id_of(self.entity, pointed_to.get(self.entity))
        if not self.columns.keys() & set(self.scope):
            raise Refused(
                f"No entity of the package has the tenant column '{tenancy.column}', or points to one that has."
                " Every tenant would get all rows."
            )
        if (tenancy.label or tenancy.provider) and not self.entity:
            raise Refused(
                "'label' and 'provider' are columns of the tenants' own entity. Name it with 'entity'."
            )
        for entity in self._via:
            self.deciding(entity)
        if database.capabilities.hides_what_is_not_granted:
            self._check_in_sight(entities)

    def _check_in_sight(self, entities: list[Entity]) -> None:
        """A link or a tenant column that the account cannot see would let every tenant's rows through."""

        def above(entity: Entity) -> list[Entity]:
            self.database.rights.check_readable(entity)
            if entity in self.columns:
                return []
            if entity not in self._via and (unseen := self.database.catalog.unseen_parents(entity)):
                raise Refused(
                    f"{entity.name} points to {unseen[0]}, which may say whose its rows are. Grant SELECT on that."
                )
            return [link.parent for link in self.deciding(entity)]

        reachable(entities, above)

    def _column_in(self, entity: Entity) -> str | None:
        table, name = self.database.catalog.table(entity), self._tenancy.column
        return (
            table.column(name).name
            if any(c.name.casefold() == name.casefold() for c in table.columns)
            else None
        )

    def _id_of(self, entity: Entity, referenced: str | None) -> str:
        key = self.database.catalog.table(entity).key
        if name := referenced or self._column_in(entity) or (key[0] if len(key) == 1 else None):
            return name
        raise Refused(
            f"The tenant entity {entity.name} has neither the tenant column nor a key of one column."
        )

    def deciding(self, entity: Entity) -> list[Link]:
        """The links through which a row of it may belong to a tenant."""
        links = self.database.catalog.links_from(entity)
        if entity not in self._via:
            return links
        name = self.database.catalog.table(entity).column(self._via[entity]).name
        if chosen := [link for link in links if name in link.columns]:
            return chosen
        raise Refused(
            f"'via' names {entity.name}.{name}, which is in no link. Declare the link in the target."
        )

    @cached_property
    def owned(self) -> list[Entity]:
        """The entities that hold rows of particular tenants."""
        links = [link for entity in self.scope for link in self.deciding(entity)]
        return reachable(
            self.columns, lambda entity: (link.child for link in links if link.parent == entity)
        )

    def leading(self, entity: Entity) -> list[Link]:
        return [link for link in self.deciding(entity) if link.parent in self.owned]

    def listed(self, condition: str = TRUE) -> list[Tenant]:
        """Without an entity of their own, tenants are known by their rows."""
        database, tenancy, found = self.database, self._tenancy, {}
        for entity in [self.entity] if self.entity else self.columns:
            names = {
                "id": self.columns[entity],
                "label": tenancy.label,
                "provider": tenancy.provider,
            }
            names = {
                key: database.catalog.table(entity).column(name).name
                for key, name in names.items()
                if name
            }
            fields = database.dialect.fields(entity, list(names.values()))
            rows = database.dialect.rows_where(
                entity, all_of([condition, f"{fields[0][0]} IS NOT NULL"])
            )
            distinct = ", ".join(f"{value} AS c{n}" for n, (value, _) in enumerate(fields))
            shown = ", ".join(
                database.transfer.shown(f"t.c{n}", column) for n, (_, column) in enumerate(fields)
            )
            query = f"SELECT {shown} FROM (SELECT DISTINCT {distinct} FROM {rows}) AS t ORDER BY t.c0 LIMIT {MOST_TENANTS}"
            found |= {
                row[0]: Tenant(**dict(zip(names, row, strict=True))) for row in database.rows(query)
            }
        return list(found.values())

    def find(self, typed: str, provider: str | None) -> str:
        """The id of the tenant that has that id, or else that label."""
        database, tenancy, entity = self.database, self._tenancy, self.entity
        if provider and not tenancy.provider:
            raise Refused("The package's tenancy names no provider column.")
        if entity is None:
            if any(
                database.exists(e, equals(database, e, name, typed))
                for e, name in self.columns.items()
            ):
                return typed
            raise Refused(f"There is no tenant '{typed}': no row has that {tenancy.column}.")
        among = (
            equals(database, entity, tenancy.provider, provider)
            if tenancy.provider and provider
            else TRUE
        )
        with suppress(Refused):  # A label need not be of the id's type.
            if database.exists(
                entity, all_of([among, equals(database, entity, self.columns[entity], typed)])
            ):
                return typed
        labelled = tenancy.label and self.listed(
            all_of([among, equals(database, entity, tenancy.label, typed)])
        )
        if labelled and labelled[1:]:
            raise Refused(
                f"Several tenants are called '{typed}'. Give the id: {', '.join(t.id for t in labelled[:9])}."
            )
        if not labelled:
            raise Refused(
                f"There is no tenant '{typed}' in {entity.name}{f' with the provider {provider!r}' * bool(provider)}."
            )
        return labelled[0].id
