"""The rows of a package that an export takes.

A row is exported if it passes all three kinds of filter: it is the tenant's, the custom filter
reaches it, and it meets its entity's own filter. Each kind is optional.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ..model.definitions.package import CustomFilter, Export, Package
from ..model.errors import Refused
from ..model.filters.parser import Filter
from ..model.names import find
from ..model.schema import Entity
from ..model.units import now
from ..targets.base.conditions import matching
from ..targets.base.database import Database
from ..targets.base.sql import TRUE, Sql, all_of
from .private_rows import PrivateRows
from .related import RelatedRows
from .sharing import Sharing
from .sharing_advice import undecided_refusal
from .tenancy import Tenants
from .tenant_rows import TenantRows


def entities_of(database: Database, names: tuple[str, ...] | None) -> list[Entity]:
    """Return the entities that a package names, or all of the target's if it names none."""
    catalog = database.catalog
    catalog.check_names()
    if names is None:
        return [entity for entity in catalog.entities.values() if entity.in_all]
    return list(dict.fromkeys(map(catalog.entity, names)))


class Subset:
    """The rows of one export.

    Creating a subset checks the package against the target. Then call `gather`, and read the rows
    by their `conditions`, all within one snapshot.
    """

    def __init__(self, database: Database, export: Export) -> None:
        package = export.package
        self.database = database
        self._instant = now()
        self.entities = entities_of(database, package.entities)
        self.filters = self._entity_filters(package)
        """The entity filters, for the entities that have one."""
        self.filter_conditions: dict[Entity, Sql] = {
            entity: self._matching(entity, self.filters.get(entity)) for entity in self.entities
        }
        """For every entity, the condition for the rows that pass its entity filter."""

        self.custom: CustomFilter | None = None
        """The custom filter that the export has chosen."""
        self.related: RelatedRows | None = None
        self._custom_matches: Sql = TRUE
        if export.filter:
            by_name = {custom.name: custom for custom in package.custom_filters}
            name = find(export.filter, by_name, "custom filter", f"package '{package.name}'")
            self.custom = by_name[name]
            root = self._package_entity(self.custom.entity, f"The custom filter '{name}'")
            self.related = RelatedRows(database, root, self.entities)
            self._custom_matches = self._matching(root, self.custom.where)

        self.tenants: Tenants | None = None
        self.tenant: str | None = None
        """The id of the tenant that is exported, or None for an export of all tenants."""
        self.tenant_rows: TenantRows | None = None
        self.sharing: Sharing | None = None
        self.private_rows: PrivateRows | None = None
        if package.tenancy:
            self.tenants = Tenants(database, package.tenancy, self.entities)
            self.sharing = Sharing(self.tenants, package.tenancy, self.entities)
            if export.tenant:
                self.tenant = self.tenants.find(export.tenant, export.provider)
                if self.sharing.undecided:
                    raise Refused(undecided_refusal(self.sharing))
                self.tenant_rows = TenantRows(self.tenants, self.tenant, self.entities)
                self.private_rows = PrivateRows(
                    self.sharing, self.tenant_rows, self.filter_conditions
                )

    def _entity_filters(self, package: Package) -> dict[Entity, Filter]:
        filters: dict[Entity, Filter] = {}
        for name, where in package.entity_filters.items():
            entity = self._package_entity(name, "An entity filter")
            if entity in filters:
                raise Refused(f"{entity.name} has two entity filters. Join them with 'and'.")
            filters[entity] = where
        return filters

    def _package_entity(self, name: str, filter_label: str) -> Entity:
        """Return the entity that a filter is on, which has to be one of the package's."""
        entity = self.database.catalog.entity(name)
        if entity not in self.entities:
            raise Refused(
                f"{filter_label} is on {entity.name}, which is not among the package's entities."
            )
        return entity

    def _matching(self, entity: Entity, where: Filter | None) -> Sql:
        return matching(self.database, entity, where, instant=self._instant)

    @contextmanager
    def gather(self, traced: bool = False) -> Iterator[None]:
        """Choose the rows. Read them inside the block, where they are looked up by their keys.

        With `traced`, `related.path` can afterwards tell what brought a row in.
        """
        if self.tenant_rows:
            self.tenant_rows.gather()
        if self.private_rows:
            self.private_rows.gather()
        if not self.related:
            yield
            return
        allowed: dict[Entity, Sql] = {entity: self._allowed(entity) for entity in self.entities}
        with self.related.gather(self._custom_matches, allowed, traced):
            yield

    def tenant_condition(self, entity: Entity) -> Sql:
        """Return the condition for the rows that the tenant's export may hold.

        In an entity that `is_narrowed`, all these rows pass the entity filter too.
        """
        if self.private_rows and self.is_narrowed(entity):
            return self.private_rows.reached(entity)
        return self.tenant_rows.allowed(entity) if self.tenant_rows else TRUE

    def _allowed(self, entity: Entity) -> Sql:
        """Return the condition for the rows that pass both the tenant and the entity filter."""
        return all_of([self.tenant_condition(entity), self.filter_conditions[entity]])

    def conditions(self, entity: Entity) -> list[Sql]:
        """Return conditions that together select the entity's exported rows, each row once."""
        if not self.related:
            return [self._allowed(entity)]
        return [
            all_of([related, self._allowed(entity)]) for related in self.related.conditions(entity)
        ]

    def is_narrowed(self, entity: Entity) -> bool:
        """Return whether rows of the entity stay out unless the tenant's rows point to them."""
        return bool(self.tenant and self.sharing and entity in self.sharing.narrowed)

    def may_withhold(self, entity: Entity) -> bool:
        """Return whether links, and not a tenant column, keep rows of the entity out."""
        if not self.tenant or not self.tenants:
            return False
        if self.is_narrowed(entity):
            return True
        return entity in self.tenants.owned and entity not in self.tenants.columns
