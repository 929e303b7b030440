"""From a cleaner's rows to the entities that they mean."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...model.definitions.cleaner import CleanerRow, Mode
from ...model.graph import components, reachable
from ...model.schema import Entity
from ...selection.emptying import children_first
from ...targets.base.database import Database
from ...targets.connections import Connections
from ..base import Place, place


@dataclass(eq=False)
class Listed:
    """One entity that a cleaner lists."""

    database: Database
    entity: Entity
    row: int
    definition: CleanerRow
    mode: Mode
    tally: int = 0

    @property
    def place(self) -> Place:
        return place(self.database, self.entity)

    @property
    def where(self) -> tuple[str, str, int]:
        return self.database.target.name, self.entity.name, self.row


def entities_of(database: Database, row: CleanerRow) -> list[Entity]:
    """`all` leaves out what is protected, and comes in an order in which it can be emptied."""
    catalog = database.catalog
    if row.entity is not None:
        return [catalog.entity(row.entity)]
    spared = {*map(catalog.entity, row.except_), *catalog.protected}
    wanted = [
        entity for entity in catalog.entities.values() if entity.in_all and entity not in spared
    ]
    return [entity for group in children_first(database, wanted) for entity in group]


def sort_by_dependencies(connections: Connections, rows: Sequence[CleanerRow]) -> list[int]:
    """The rows' indexes, with each row after those that point to it, and otherwise as they were."""
    meant = {
        index: (database := connections.open(row.target), entities_of(database, row))
        for index, row in enumerate(rows)
        if _has_tables(connections, row)
    }
    row_of = {
        place(db, entity): index for index, (db, entities) in meant.items() for entity in entities
    }

    def referrers(index: int) -> list[int]:
        if index not in meant:
            return []
        database, entities = meant[index]
        children = (
            place(database, link.child)
            for entity in entities
            for link in database.catalog.links_into(entity)
        )
        return [row_of[child] for child in children if child in row_of]

    return [index for group in components(range(len(rows)), referrers) for index in group]


def missing_referrers(connections: Connections, rows: Sequence[CleanerRow]) -> list[CleanerRow]:
    """A row for each entity that points to a listed one, directly or through others, and is not listed itself."""
    found: list[CleanerRow] = []
    for target in dict.fromkeys(row.target for row in rows if _has_tables(connections, row)):
        database = connections.open(target)
        catalog = database.catalog
        own = [
            entity for row in rows if row.target == target for entity in entities_of(database, row)
        ]
        reached = reachable(
            own, lambda entity, catalog=catalog: (link.child for link in catalog.links_into(entity))
        )
        found += [
            CleanerRow(target=target, entity=e.name)
            for e in reached
            if e not in own and e not in catalog.protected
        ]
    return found


def _has_tables(connections: Connections, row: CleanerRow) -> bool:
    return connections.target(row.target).address.driver.holds == "tables"
