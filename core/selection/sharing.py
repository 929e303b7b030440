"""What a tenant's export does with the rows that no tenant owns. `tenancy` explains the terms.

Links cannot tell a table of countries from one of users, so the package has to say which it is:

- A *shared* entity goes out whole.
- Of a *private* entity, only the rows go that the tenant's exported rows lead to.

Every entity of the package that no tenant owns has to be one or the other, or a tenant's export is
refused. That includes an entity that nothing points to, which may hold sessions or password resets.

An entity is *partly owned* if its links to a tenant are optional, so that some of its rows may lead
to none. It need not be listed. Those rows are private unless the entity is listed as shared.
"""

from collections.abc import Iterable

from ..model.definitions.package import ALL, Tenancy
from ..model.errors import Refused
from ..model.graph import reachable
from ..model.schema import Entity, Link
from .tenancy import Tenants


class Sharing:
    """The entities of a package, sorted by what becomes of their rows that no tenant owns."""

    def __init__(
        self, tenants: Tenants, tenancy: Tenancy, entities: list[Entity], *, strict: bool = True
    ) -> None:
        """Raise `Refused` if the tenancy lists an entity wrongly. Unless `strict`, pass over it."""
        self.tenants = tenants
        self.entities = entities
        self._catalog = tenants.database.catalog
        self._strict = strict
        self._wholly_owned = self._find_wholly_owned()
        open_to_choice = [entity for entity in entities if entity not in self._wholly_owned]

        private = self._resolve("private", tenancy.private)
        if tenancy.shared == ALL:
            # A table that points to a private one, as sessions do to users, is seldom for everyone.
            shared = set(open_to_choice) - set(reachable(private, self._unowned_children))
        else:
            shared = self._resolve("shared", tenancy.shared)
        both = sorted(entity.name for entity in shared & private)
        if both and strict:
            raise Refused(f"The tenancy lists {both[0]} as both shared and private.")

        self.private = [entity for entity in entities if entity in private]
        self.shared = [entity for entity in open_to_choice if entity in shared - private]
        unlisted = [entity for entity in open_to_choice if entity not in shared | private]
        self.undecided = [entity for entity in unlisted if entity not in tenants.owned]
        """The entities that have to be listed before a tenant can be exported."""
        self.partly_owned = [entity for entity in unlisted if entity in tenants.owned]
        """The partly owned entities that are listed as neither."""
        self.narrowed = [*self.private, *self.partly_owned]
        """The entities whose rows may depend on what points to them."""

    def _resolve(self, key: str, names: Iterable[str]) -> set[Entity]:
        entities: set[Entity] = set()
        for name in names:
            try:
                entities.add(self._listed_entity(name))
            except Refused as error:
                if self._strict:
                    raise Refused(f"In the tenancy's '{key}': {error}") from None
        return entities

    def _listed_entity(self, name: str) -> Entity:
        entity = self._catalog.entity(name)
        column = self.tenants.columns.get(entity)
        if column:
            raise Refused(
                f"{entity.name} cannot be listed, as its {column} says whose each row is."
            )
        return entity

    def _unowned_children(self, entity: Entity) -> list[Entity]:
        children = (link.child for link in self._catalog.links_into(entity))
        return [child for child in children if child not in self._wholly_owned]

    def _find_wholly_owned(self) -> set[Entity]:
        """Return the entities in which every row either leads to a tenant or is a stray."""
        tenants = self.tenants
        wholly_owned = set(tenants.columns)

        def is_wholly_owned(entity: Entity) -> bool:
            links = tenants.links_towards_tenant(entity)
            mandatory = [
                link for link in links if link.parent in wholly_owned and self._is_mandatory(link)
            ]
            if any(map(tenants.always_has_tenant, mandatory)):
                return True
            # A row whose mandatory link fails is a stray only if no other link leads anywhere.
            return bool(mandatory) and all(link.parent in wholly_owned for link in links)

        while True:
            known = len(wholly_owned)
            for entity in tenants.owned:
                if entity not in wholly_owned and is_wholly_owned(entity):
                    wholly_owned.add(entity)
            if len(wholly_owned) == known:
                return wholly_owned

    def _is_mandatory(self, link: Link) -> bool:
        """Return whether every row of the link's child uses it."""
        if link.where or link.child_partitions:
            return False
        table = self._catalog.table(link.child)
        return not any(table.column(name).nullable for name in link.columns)
