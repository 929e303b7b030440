"""This module finds the tables that the rows of a cleaner's definition mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...model.definitions.cleaner import CleanerRow, Mode
from ...model.graph import components, reachable
from ...model.schema import Entity
from ...selection.emptying import children_first
from ...targets.base.database import Database
from ...targets.base.documents import Place
from ...targets.connections import Connections
from ..base import place_of


class Position(NamedTuple):
    """A position says where in a cleaner an error belongs."""

    target: str
    entity: str
    row: int


@dataclass(eq=False)
class ListedTable:
    """One table that a cleaner empties."""

    database: Database
    entity: Entity
    row: int
    """The number of the definition's row that lists it."""
    definition: CleanerRow
    mode: Mode
    """How it is emptied. That may be `delete` although the definition says `truncate`."""
    tally: int = 0
    is_archived: bool = False
    """Whether its rows go into the undo archive."""

    @property
    def place(self) -> Place:
        return place_of(self.database, self.entity)

    @property
    def position(self) -> Position:
        return Position(self.database.target.name, self.entity.name, self.row)


def tables_of_row(database: Database, row: CleanerRow) -> list[Entity]:
    """Return the tables that a row means. `all` gives the unprotected ones, children first."""
    catalog = database.catalog
    if row.entity is not None:
        return [catalog.entity(row.entity)]
    spared = {*map(catalog.entity, row.except_), *catalog.protection.entities}
    entities = catalog.entities.values()
    wanted = [entity for entity in entities if entity.in_all and entity not in spared]
    return [entity for cycle in children_first(database, wanted) for entity in cycle]


def sort_by_dependencies(connections: Connections, rows: Sequence[CleanerRow]) -> list[int]:
    """Return the rows' numbers, with each row after those whose tables point to its own.

    Rows that do not depend on each other keep their order.
    """
    children: dict[int, list[Place]] = {}
    row_of_table: dict[Place, int] = {}
    for number, row in enumerate(rows):
        children[number] = []
        if not _lists_tables(connections, row):
            continue
        database = connections.open(row.target)
        for entity in tables_of_row(database, row):
            row_of_table[place_of(database, entity)] = number
            links = database.catalog.links_into(entity)
            children[number] += [place_of(database, link.child) for link in links]

    def referring_rows(number: int) -> list[int]:
        return [row_of_table[child] for child in children[number] if child in row_of_table]

    return [number for cycle in components(range(len(rows)), referring_rows) for number in cycle]


def missing_referrers(connections: Connections, rows: Sequence[CleanerRow]) -> list[CleanerRow]:
    """Return a row for each unlisted table that points to a listed one, at any depth."""
    missing: list[CleanerRow] = []
    for target in dict.fromkeys(row.target for row in rows if _lists_tables(connections, row)):
        database = connections.open(target)
        own_rows = [row for row in rows if row.target == target]
        for entity in _unlisted_referrers(database, own_rows):
            missing.append(CleanerRow(target=target, entity=entity.name))
    return missing


def _unlisted_referrers(database: Database, rows: Sequence[CleanerRow]) -> list[Entity]:
    catalog = database.catalog
    listed = [entity for row in rows for entity in tables_of_row(database, row)]
    reached = reachable(listed, lambda entity: (link.child for link in catalog.links_into(entity)))
    left_out = {*listed, *catalog.protection.entities}
    return [entity for entity in reached if entity not in left_out]


def _lists_tables(connections: Connections, row: CleanerRow) -> bool:
    return connections.target(row.target).address.driver.holds == "tables"
