"""The rows of a package that an export takes. Its three kinds of filter combine as AND."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..model.definitions.package import CustomFilter, Export
from ..model.errors import Refused
from ..model.filters.parser import Filter
from ..model.names import find
from ..model.schema import Entity
from ..model.units import now
from ..targets.base.conditions import matching
from ..targets.base.database import Database
from ..targets.base.sql import TRUE, all_of
from .related import RelatedRows
from .tenancy import Tenants
from .tenant_rows import TenantRows


def entities_of(database: Database, names: tuple[str, ...] | None) -> list[Entity]:
    catalog = database.catalog
    catalog.check_names()
    if names is None:
        return [entity for entity in catalog.entities.values() if entity.in_all]
    return list(dict.fromkeys(map(catalog.entity, names)))


class Subset:
    """Making it checks the whole package. `gather` and all that follows belong in one snapshot."""

    def __init__(self, database: Database, export: Export) -> None:
        self.database, package, self._instant = database, export.package, now()
        self.entities = entities_of(database, package.entities)
        self.filters: dict[Entity, Filter] = {}
        for name, where in package.entity_filters.items():
            if (entity := self._member(name, "An entity filter")) in self.filters:
                raise Refused(f"{entity.name} has two entity filters. Join them with 'and'.")
            self.filters[entity] = where
        self.passing = {
            entity: self._matching(entity, self.filters.get(entity)) for entity in self.entities
        }
        customs = {each.name: each for each in package.custom_filters}
        self.custom: CustomFilter | None = None
        self.related, self._matches = None, TRUE
        if export.filter:
            self.custom = customs[
                find(export.filter, customs, "custom filter", f"package '{package.name}'")
            ]
            root = self._member(self.custom.entity, f"The custom filter '{self.custom.name}'")
            self.related, self._matches = (
                RelatedRows(database, root, self.entities),
                self._matching(root, self.custom.where),
            )
        self.tenants = package.tenancy and Tenants(database, package.tenancy, self.entities)
        self.tenant = self.tenant_rows = None
        if self.tenants and export.tenant:
            self.tenant = self.tenants.find(export.tenant, export.provider)
            self.tenant_rows = TenantRows(self.tenants, self.tenant, self.entities)

    def _member(self, name: str, what: str) -> Entity:
        if (entity := self.database.catalog.entity(name)) not in self.entities:
            raise Refused(f"{what} is on {entity.name}, which is not among the package's entities.")
        return entity

    def _matching(self, entity: Entity, where: Filter | None) -> str:
        return matching(self.database, entity, where, instant=self._instant)

    @contextmanager
    def gather(self, traced: bool = False) -> Iterator[None]:
        """Choose the rows. Read them inside the block, where they are looked up by their keys."""
        if self.tenant_rows:
            self.tenant_rows.gather()
        if not self.related:
            yield
            return
        allowed = {entity: self.allowed(entity) for entity in self.entities}
        with self.related.gather(self._matches, allowed, traced):
            yield

    def of_tenant(self, entity: Entity) -> str:
        return self.tenant_rows.allowed(entity) if self.tenant_rows else TRUE

    def allowed(self, entity: Entity) -> str:
        return all_of([self.of_tenant(entity), self.passing[entity]])

    def conditions(self, entity: Entity) -> list[str]:
        """No row meets two."""
        parts = self.related.conditions(entity) if self.related else [TRUE]
        return [all_of([part, self.allowed(entity)]) for part in parts]

    def may_withhold(self, entity: Entity) -> bool:
        return bool(
            self.tenant
            and self.tenants
            and entity in self.tenants.owned
            and entity not in self.tenants.columns
        )
