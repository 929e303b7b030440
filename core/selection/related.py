"""What a custom filter selects: the matching rows, all that point to them, and all that any of these point to."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ..model.graph import reachable
from ..model.schema import Entity, Link
from ..targets.base.conditions import beside, first_row
from ..targets.base.database import Database
from ..targets.base.scratch import STEP
from ..targets.base.sql import all_of
from .walk import RowSet, Walk, disjoint


class RelatedRows:
    """Rows that were only pointed to are kept apart, so that no descent starts from them."""

    def __init__(self, database: Database, root: Entity, entities: list[Entity]) -> None:
        self.database, self.root = database, root
        self._links = [
            link
            for e in entities
            for link in database.catalog.links_from(e)
            if link.parent in entities
        ]
        self._descents = [link for link in self._links if link.child != root]
        self.below = reachable(
            [root], lambda e: (link.child for link in self._descents if link.parent == e)
        )
        pointed_to = [link.parent for link in self._links if link.child in self.below]
        self.above = reachable(
            pointed_to, lambda e: (link.parent for link in self._links if link.child == e)
        )
        self._walk = Walk(database)
        self._down, self._up = RowSet(self._walk), RowSet(self._walk)

    @contextmanager
    def gather(self, matches: str, allowed: Mapping[Entity, str], traced: bool) -> Iterator[None]:
        """No path leads through a row that is not `allowed`. Only `traced` rows can be asked for their path."""
        walk, down, up = self._walk, self._down, self._up
        descents = [link for link in self._descents if link.parent in self.below]
        for layer, entities in ((down, self.below), (up, self.above)):
            for entity in entities:
                layer.only[entity] = allowed[entity]
                if traced or (layer is down and entity == self.root):
                    layer.pin(entity)
        for link in descents:
            walk.down(down, link, down)
        for link in self._links:
            came_by_it = [each for each in descents if each.child == link.child] == [link]
            if link.child in self.below and not (came_by_it and self._is_to_one(link)):
                walk.up(down, link, up)
        reached = reachable(
            list(up.entering), lambda e: (link.parent for link in self._links if link.child == e)
        )
        for link in (link for link in self._links if link.child in reached):
            walk.up(up, link, up)
        walk.open()
        down.pin(self.root).add_rows(self.root, all_of([matches, allowed[self.root]]))
        indexed = all(self.database.catalog.table(ln.child).indexed(ln.columns) for ln in descents)
        with self.database.index_lookups(indexed and not traced):
            walk.spread()
            walk.settle()
            yield

    def _is_to_one(self, link: Link) -> bool:
        indexes = self.database.catalog.table(link.parent).indexes
        return any(index.unique and set(index.columns) <= set(link.references) for index in indexes)

    def conditions(self, entity: Entity) -> list[str]:
        return disjoint(
            [
                term
                for layer in (self._down, self._up)
                for term in layer.terms(entity)
                if term.keys.size
            ]
        )

    def path(self, entity: Entity, row: str) -> list[tuple[Entity, str, Link | None, bool]]:
        """From a selected row back to a matching one: each row, the link that brought it, and whether it points there.

        It always goes to the neighbour that came first, so it cannot go round in a circle.
        """
        layer = self._down if self._first(self._down, entity, row) else self._up
        steps: list[tuple[Entity, str, Link | None, bool]] = []
        while layer is self._up or entity != self.root:
            if layer is self._down:
                ways = [
                    (link, link.parent, self._down)
                    for link in self._descents
                    if link.child == entity
                ]
            else:
                ways = [
                    (ln, ln.child, at)
                    for ln in self._links
                    if ln.parent == entity
                    for at in (self._down, self._up)
                ]
            found = (
                (first, link, other, at)
                for link, other, at in ways
                if (
                    first := self._first(
                        at, other, beside(self.database, link, row, layer is self._down)
                    )
                )
            )
            (_, neighbour), link, other, at = min(found, key=lambda each: each[0][0])
            steps.append((entity, row, link, layer is self._down))
            entity, row, layer = other, neighbour, at
        return [*steps, (entity, row, None, False)]

    def _first(self, layer: RowSet, entity: Entity, condition: str) -> tuple[int, str] | None:
        """Of the layer's rows that meet the condition, the first to come: when it did, and its own condition."""
        if entity not in layer.pins:
            return None
        database, keys, identity = (
            self.database,
            layer.pins[entity].keys,
            self.database.transfer.identity(entity),
        )
        table = database.dialect.name(keys.table)
        same = all_of(
            f"{k} = {v}"
            for k, (v, _) in zip(database.dialect.columns(table, keys.names), identity, strict=True)
        )
        step = database.value(
            f"SELECT min({STEP.name}) FROM {database.dialect.source(entity)} JOIN {table} ON {same} WHERE {condition}"
        )
        if not step:
            return None
        added = f"EXISTS (SELECT 1 FROM {table} WHERE {same} AND {STEP.name} = {step})"
        return keys.added_at[step - 1], str(first_row(database, entity, all_of([condition, added])))
