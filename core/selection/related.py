"""The rows that a package's custom filter selects.

Take a filter that matches one customer. The export first *descends* to everything that points to
the customer, such as orders and their lines. It then *ascends* to everything that any of these rows
point to, such as products, so that the file can be imported with its links intact. It never
descends from a row that it only ascended to: one product would bring in everybody's orders.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from ..model.graph import reachable
from ..model.schema import Entity, Link
from ..targets.base.conditions import first_row, linked_to_row
from ..targets.base.database import Database
from ..targets.base.scratch import STEP_SQL
from ..targets.base.sql import Sql, all_of, number
from .walk import RowSet, Walk, disjoint


@dataclass(frozen=True)
class PathStep:
    """One row on the path from an exported row back to a row that matches the filter."""

    entity: Entity
    row: Sql
    """The condition that selects this row."""
    link: Link | None
    """The link that brought the row in, or None for the matching row."""
    is_child: bool
    """Whether this row points to the one that brought it in, and not the other way round."""


@dataclass(frozen=True)
class ReachedRow:
    """A single row, with the row set that holds it and the time at which the walk reached it."""

    row_set: RowSet
    entity: Entity
    row: Sql
    reached_at: int


class RelatedRows:
    """The rows that are related to the matches in `root`, by links among a package's entities."""

    def __init__(self, database: Database, root: Entity, entities: list[Entity]) -> None:
        self.database = database
        self.root = root
        self._links = [
            link
            for entity in entities
            for link in database.catalog.links_from(entity)
            if link.parent in entities
        ]
        # The descent never enters the root entity again, as the filter alone decides on its rows.
        self._descents = [link for link in self._links if link.child != root]
        self.below = reachable([root], self._children_of)
        """The entities that the descent can reach, with the root entity."""
        pointed_to = [link.parent for link in self._links if link.child in self.below]
        self.above = reachable(pointed_to, self._parents_of)
        """The entities that the ascent can reach. An entity can be both below and above."""
        self._walk = Walk(database)
        self._descended = RowSet(self._walk)
        self._ascended = RowSet(self._walk)

    def _children_of(self, entity: Entity) -> list[Entity]:
        return [link.child for link in self._descents if link.parent == entity]

    def _parents_of(self, entity: Entity) -> list[Entity]:
        return [link.parent for link in self._links if link.child == entity]

    @contextmanager
    def gather(self, matches: Sql, allowed: Mapping[Entity, Sql], traced: bool) -> Iterator[None]:
        """Walk from the root's rows that meet `matches`. Read the result inside the block.

        No path leads through a row that fails its entity's condition in `allowed`. With `traced`,
        the walk records every single row, which is slower but is what `path` needs.
        """
        descents = [link for link in self._descents if link.parent in self.below]
        self._describe_walk(descents, allowed, traced)
        self._walk.open()
        self._descended.pin(self.root).add_rows(self.root, all_of([matches, allowed[self.root]]))
        catalog = self.database.catalog
        indexed = all(catalog.table(link.child).indexed(link.columns) for link in descents)
        with self.database.index_lookups(indexed and not traced):
            self._walk.spread()
            self._walk.analyze()
            yield

    def _describe_walk(
        self, descents: list[Link], allowed: Mapping[Entity, Sql], traced: bool
    ) -> None:
        self._descended.pin(self.root)
        for row_set, entities in ((self._descended, self.below), (self._ascended, self.above)):
            for entity in entities:
                row_set.restrictions[entity] = allowed[entity]
                if traced:
                    row_set.pin(entity)
        for link in descents:
            self._walk.follow_down(self._descended, link, self._descended)
        for link in self._links:
            if link.child in self.below and not self._only_leads_back(link, descents):
                self._walk.follow_up(self._descended, link, self._ascended)
        ascended_to = reachable(list(self._ascended.link_terms), self._parents_of)
        for link in self._links:
            if link.child in ascended_to:
                self._walk.follow_up(self._ascended, link, self._ascended)

    def _only_leads_back(self, link: Link, descents: list[Link]) -> bool:
        """Return whether ascending the link could only find rows that the descent has already.

        That is so if the descent reaches the child by no other link, and a child has one parent.
        """
        ways_in = [descent for descent in descents if descent.child == link.child]
        if ways_in != [link]:
            return False
        return self.database.catalog.table(link.parent).is_unique(link.references)

    def conditions(self, entity: Entity) -> list[Sql]:
        """Return conditions that together select the entity's related rows, each row once."""
        terms = [*self._descended.terms(entity), *self._ascended.terms(entity)]
        return disjoint([term for term in terms if term.keys.size])

    def path(self, entity: Entity, row: Sql) -> list[PathStep]:
        """Return the rows that lead from a selected row back to one that matches the filter.

        This needs a traced `gather`. Each step goes to the neighbour that the walk reached first,
        so the path cannot go round in a circle.
        """
        descended = first_reached(self._descended, entity, row) is not None
        steps: list[PathStep] = []
        while not descended or entity != self.root:
            neighbours = self._neighbours(entity, row, descended)
            link, neighbour = min(neighbours, key=lambda pair: pair[1].reached_at)
            steps.append(PathStep(entity, row, link, is_child=descended))
            entity = neighbour.entity
            row = neighbour.row
            descended = neighbour.row_set is self._descended
        steps.append(PathStep(entity, row, None, is_child=False))
        return steps

    def _neighbours(
        self, entity: Entity, row: Sql, descended: bool
    ) -> Iterator[tuple[Link, ReachedRow]]:
        """Yield each link that could have brought in the row, with the first row at its other end.

        The walk descends to a row from a parent that it descended to. It ascends to a row from any
        child that it has reached.
        """
        if descended:
            links = [link for link in self._descents if link.child == entity]
            row_sets = [self._descended]
        else:
            links = [link for link in self._links if link.parent == entity]
            row_sets = [self._descended, self._ascended]
        for link in links:
            other_end = link.parent if descended else link.child
            linked = linked_to_row(self.database, link, row, is_child=descended)
            for row_set in row_sets:
                neighbour = first_reached(row_set, other_end, linked)
                if neighbour:
                    yield link, neighbour


def first_reached(row_set: RowSet, entity: Entity, condition: Sql) -> ReachedRow | None:
    """Return the row that the walk reached first, of those in the set that meet a condition."""
    if entity not in row_set.pins:
        return None
    database = row_set.database
    dialect = database.dialect
    keys = row_set.pins[entity].keys
    key_table = dialect.name(keys.table)
    key_columns = dialect.columns(key_table, keys.names)
    values = row_set.pins[entity].values(dialect.name(entity))
    equalities = [column.equality for column in keys.columns]
    same_row = all_of(dialect.all_equal(key_columns, values, equalities))
    step = database.value(
        f"SELECT min({STEP_SQL}) FROM {dialect.source(entity)}"
        f" JOIN {key_table} ON {same_row} WHERE {condition}"
    )
    if not step:
        return None
    in_that_step = (
        f"EXISTS (SELECT 1 FROM {key_table} WHERE {same_row} AND {STEP_SQL} = {number(step)})"
    )
    row = first_row(database, entity, all_of([condition, in_that_step]))
    if row is None:
        return None
    return ReachedRow(row_set, entity, row, keys.added_at[step - 1])
