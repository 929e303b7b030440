"""What a package's `tenancy` means in one database: who the tenants are, and who owns what.

Every entity is one of three kinds:

- It has a *tenant column*, whose value says whose each row is. The entity that lists the tenants
  themselves counts as this kind, with its id as that column.
- It has no such column, but its links lead to an entity that has one. Its rows then belong to the
  tenants that they lead to. An order line is the tenant's whose order it points to.
- Its links lead to no tenant, as with a table of countries. `sharing` says which of its rows go.

Entities of the first two kinds are called *owned*. Links count even where they lead out of the
package, so that leaving out the orders does not make their lines everybody's. `tenant_rows` turns
all this into conditions for one tenant.
"""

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
from ..targets.base.sql import TRUE, Sql, all_of, any_of, number

_MAX_TENANTS_LISTED = 50_000
_MAX_IDS_IN_MESSAGE = 9


def column_equals(database: Database, entity: Entity, column: str, text: str) -> Sql:
    """Return the condition for rows whose column holds a value that a person typed.

    In a column with no type, text that looks like a number may be stored as either, so both match.
    """
    values: list[Value] = [text]
    if database.catalog.table(entity).column(column).kind == "any":
        with suppress(InvalidOperation):
            as_number = Decimal(text)
            if as_number.is_finite():
                values.append(as_number)
    return any_of(
        matching(database, entity, Filter(Condition(column, "=", (value,)), "")) for value in values
    )


class Tenants:
    """The tenants of one database, and the columns and links that tie rows to them."""

    def __init__(self, database: Database, tenancy: Tenancy, entities: list[Entity]) -> None:
        """Raise `Refused` if the tenancy could not keep the tenants of `entities` apart."""
        self.database = database
        self._catalog = database.catalog
        self._tenancy = tenancy
        self._via = {self._catalog.entity(name): column for name, column in tenancy.via.items()}
        self._scope = reachable(entities, self._deciding_parents)
        """The package's entities, and all that they point to directly or through others."""

        declared = self._find_tenant_columns()
        referenced = self._find_referenced_columns(declared)
        self.columns = referenced | declared
        """The tenant column of each entity whose rows say themselves whose they are."""
        self.entity = self._find_tenant_entity(referenced)
        """The entity that has one row for each tenant, if there is one."""
        if self.entity:
            self.columns[self.entity] = self._id_column(self.entity, referenced.get(self.entity))
        self._check(entities)

    def _find_tenant_columns(self) -> dict[Entity, str]:
        """Return the entities in scope that have the tenant column, each with its exact name."""
        columns: dict[Entity, str] = {}
        for entity in self._scope:
            name = self._tenant_column_in(entity)
            if name:
                columns[entity] = name
        return columns

    def _tenant_column_in(self, entity: Entity) -> str | None:
        table = self._catalog.table(entity)
        name = self._tenancy.column
        if any(column.name.casefold() == name.casefold() for column in table.columns):
            return table.column(name).name
        return None

    def _find_referenced_columns(self, tenant_columns: dict[Entity, str]) -> dict[Entity, str]:
        """Return the columns that tenant columns point to. They hold tenant ids as well."""
        referenced: dict[Entity, str] = {}
        for entity, name in tenant_columns.items():
            for link in self._catalog.links_from(entity):
                if link.columns == (name,) and not link.where:
                    referenced[link.parent] = link.references[0]
        return referenced

    def _find_tenant_entity(self, referenced: dict[Entity, str]) -> Entity | None:
        """Return the entity that the tenancy names, or else one whose key is the tenant's id."""
        if self._tenancy.entity:
            return self._catalog.entity(self._tenancy.entity)
        for entity in referenced:
            if self._catalog.table(entity).key == (self.columns[entity],):
                return entity
        return None

    def _id_column(self, tenant_entity: Entity, referenced: str | None) -> str:
        """Return the column of the tenant entity that holds a tenant's id."""
        name = referenced or self._tenant_column_in(tenant_entity)
        if name:
            return name
        key = self._catalog.table(tenant_entity).key
        if len(key) == 1:
            return key[0]
        raise Refused(
            f"The tenant entity {tenant_entity.name} has neither the tenant column"
            " nor a key of one column."
        )

    def _check(self, entities: list[Entity]) -> None:
        tenancy = self._tenancy
        if not any(entity in self.columns for entity in self._scope):
            raise Refused(
                f"No entity of the package has the tenant column '{tenancy.column}',"
                " or points to one that has. Every tenant would get all rows."
            )
        if (tenancy.label or tenancy.provider) and not self.entity:
            raise Refused(
                "'label' and 'provider' are columns of the tenants' own entity."
                " Name it with 'entity'."
            )
        for entity in self._via:
            self._deciding_links(entity)  # This refuses a wrong `via` outside the scope too.
        if self.database.capabilities.hides_what_is_not_granted:
            self._check_all_visible(entities)

    def _check_all_visible(self, entities: list[Entity]) -> None:
        """Refuse unless the account can read everything on the way up to the tenant columns.

        A link or a tenant column that it cannot see would let every tenant's rows through.
        """

        def check_and_get_parents(entity: Entity) -> list[Entity]:
            self.database.rights.check_readable(entity)
            if entity in self.columns:
                return []
            if entity not in self._via:
                unseen = self._catalog.unseen_parents(entity)
                if unseen:
                    raise Refused(
                        f"{entity.name} points to {unseen[0]}, which may say whose its rows are."
                        " Grant SELECT on that."
                    )
            return self._deciding_parents(entity)

        reachable(entities, check_and_get_parents)

    def _deciding_links(self, entity: Entity) -> list[Link]:
        """Return the links that can tie the entity's rows to a tenant: all, or those of `via`."""
        links = self._catalog.links_from(entity)
        if entity not in self._via:
            return links
        name = self._catalog.table(entity).column(self._via[entity]).name
        chosen = [link for link in links if name in link.columns]
        if not chosen:
            raise Refused(
                f"'via' names {entity.name}.{name}, which is in no link."
                " Declare the link in the target."
            )
        return chosen

    def _deciding_parents(self, entity: Entity) -> list[Entity]:
        return [link.parent for link in self._deciding_links(entity)]

    @cached_property
    def owned(self) -> list[Entity]:
        """The entities that have a tenant column, or whose links lead to one that has."""
        links = [link for entity in self._scope for link in self._deciding_links(entity)]
        return reachable(
            self.columns, lambda entity: (link.child for link in links if link.parent == entity)
        )

    def links_towards_tenant(self, entity: Entity) -> list[Link]:
        """Return the links that lead from the entity towards a tenant column."""
        return [link for link in self._deciding_links(entity) if link.parent in self.owned]

    def may_be_null(self, entity: Entity) -> bool:
        """Return whether the entity has a tenant column that allows NULL."""
        name = self.columns.get(entity)
        return name is not None and self._catalog.table(entity).column(name).nullable

    def always_has_tenant(self, link: Link) -> bool:
        """Return whether every row that uses the link has a parent, whose tenant is not NULL."""
        if link.child_partitions or link.parent_partitions or link.has_gaps:
            return False
        is_checked = self.database.capabilities.always_checks_links and link.enforced
        return is_checked and link.validated and not self.may_be_null(link.parent)

    def list_tenants(self, condition: Sql = TRUE) -> list[Tenant]:
        """Return the tenants whose row meets the condition.

        Where tenants have no entity of their own, they are the values of all tenant columns.
        """
        entities = [self.entity] if self.entity else list(self.columns)
        by_id: dict[str, Tenant] = {}
        for entity in entities:
            for tenant in self._read_tenants(entity, condition):
                by_id[tenant.id] = tenant
        return list(by_id.values())

    def _read_tenants(self, entity: Entity, condition: Sql) -> list[Tenant]:
        database = self.database
        table = self._catalog.table(entity)
        wanted = {
            "id": self.columns[entity],
            "label": self._tenancy.label,
            "provider": self._tenancy.provider,
        }
        names = {attribute: table.column(name).name for attribute, name in wanted.items() if name}
        fields = database.dialect.fields(entity, list(names.values()))
        values: list[Sql] = []
        texts: list[Sql] = []
        for position, (value, column) in enumerate(fields):
            alias = f"c{number(position)}"
            values.append(f"{value} AS {alias}")
            texts.append(database.transfer.display_text(f"t.{alias}", column))
        id_value, _ = fields[0]
        source = database.dialect.rows_where(entity, all_of([condition, f"{id_value} IS NOT NULL"]))
        rows = database.rows(
            f"SELECT {', '.join(texts)}"
            f" FROM (SELECT DISTINCT {', '.join(values)} FROM {source}) AS t"
            f" ORDER BY t.c0 LIMIT {number(_MAX_TENANTS_LISTED)}"
        )
        return [Tenant(**dict(zip(names, row, strict=True))) for row in rows]

    def find(self, id_or_label: str, provider: str | None) -> str:
        """Return the id of the tenant that has that id, or else of the one that has that label."""
        if provider and not self._tenancy.provider:
            raise Refused("The package's tenancy names no provider column.")
        if self.entity:
            return self._find_in_tenant_entity(self.entity, id_or_label, provider)
        for entity, column in self.columns.items():
            has_id = column_equals(self.database, entity, column, id_or_label)
            if self.database.exists(entity, has_id):
                return id_or_label
        raise Refused(
            f"There is no tenant '{id_or_label}': no row has that {self._tenancy.column}."
        )

    def _find_in_tenant_entity(self, entity: Entity, id_or_label: str, provider: str | None) -> str:
        database = self.database
        tenancy = self._tenancy
        of_provider = TRUE
        if tenancy.provider and provider:
            of_provider = column_equals(database, entity, tenancy.provider, provider)
        with suppress(Refused):  # A label need not be a valid value of the id's type.
            has_id = column_equals(database, entity, self.columns[entity], id_or_label)
            if database.exists(entity, all_of([of_provider, has_id])):
                return id_or_label
        labelled: list[Tenant] = []
        if tenancy.label:
            has_label = column_equals(database, entity, tenancy.label, id_or_label)
            labelled = self.list_tenants(all_of([of_provider, has_label]))
        if len(labelled) > 1:
            ids = ", ".join(tenant.id for tenant in labelled[:_MAX_IDS_IN_MESSAGE])
            raise Refused(f"Several tenants are called '{id_or_label}'. Give the id: {ids}.")
        if not labelled:
            with_provider = f" with the provider {provider!r}" if provider else ""
            raise Refused(f"There is no tenant '{id_or_label}' in {entity.name}{with_provider}.")
        return labelled[0].id
