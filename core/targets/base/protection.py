"""What a target and its twins forbid or allow in a database's tables."""

from typing import TYPE_CHECKING

from ...model.definitions.target import Target
from ...model.errors import Refused
from ...model.schema import Entity

if TYPE_CHECKING:
    from .catalog import Catalog


class Protection:
    """Resolves `protected`, `read_only` and `side_effects` against a catalog."""

    def __init__(self, catalog: "Catalog", target: Target) -> None:
        self._catalog = catalog
        self._target = target
        self._protected: dict[Entity, str] | None = None

    @property
    def entities(self) -> dict[Entity, str]:
        """The protected entities, each with the name of the target that protects it."""
        return self.load()

    def side_effect_tables(self) -> list[Entity]:
        """Return the tables that the target lets triggers delete from, without any undo."""
        try:
            return [self._catalog.entity(name) for name in self._target.side_effects]
        except Refused as error:
            raise Refused(f"In 'side_effects' of target '{self._target.name}': {error}") from None

    @property
    def read_only_twin(self) -> str | None:
        """The name of another target that makes this whole database read-only, if there is one."""
        for twin, schema in self._catalog.twins:
            if twin.read_only and (
                schema == self._catalog.default_schema or not self._catalog.schemas_are_databases
            ):
                return twin.name
        return None

    def _in_read_only_databases(self) -> dict[Entity, str]:
        """Return the entities in the server's other databases that a twin makes read-only."""
        if not self._catalog.schemas_are_databases:
            return {}
        twins_by_schema = {
            schema: twin.name for twin, schema in self._catalog.twins if twin.read_only
        }
        return {
            entity: twins_by_schema[entity.schema]
            for entity in self._catalog.entities.values()
            if entity.schema in twins_by_schema
        }

    def load(self) -> dict[Entity, str]:
        """Look the protected names up, once. Raise `Refused` if one of them is unknown."""
        if self._protected is None:
            self._protected = self._in_read_only_databases() | {
                self._resolve_protected(name, target, schema): target.name
                for target, schema in [
                    *self._catalog.visible_twins(),
                    (self._target, self._catalog.default_schema),
                ]
                for name in target.protected
            }
        return self._protected

    def _resolve_protected(self, name: str, target: Target, default_schema: str) -> Entity:
        """Look a protected name up. An unknown one is an error, since a typo must not unprotect."""
        try:
            return self._catalog.part_of(name) or self._catalog.entity_seen_from(
                default_schema, name
            )
        except Refused as error:
            raise Refused(f"Target '{target.name}' protects something unknown: {error}") from None
