"""What a custom filter selects: the matching rows, all that point to them, and all that any of these point to."""

from collections.abc import Mapping
from dataclasses import replace

from ..model.graph import reachable
from ..model.schema import Entity, Link
from ..targets.conditions import joined
from ..targets.database import Database
from ..targets.scratch import STEP
from ..targets.sql import all_of, bound
from .walk import Rows, Walk, disjoint


class Related:
    """Rows that were only pointed to are kept apart, so that no descent starts from them."""

    def __init__(self, database: Database, root: Entity, entities: list[Entity]) -> None:
        self.database, self.root = database, root
        self._links = [link for e in entities for link in database.catalog.links_from(e) if link.parent in entities]
        self._descents = [link for link in self._links if link.child != root]
        self.below = reachable([root], lambda e: (link.child for link in self._descents if link.parent == e))
        pointed_to = [link.parent for link in self._links if link.child in self.below]
        self.above = reachable(pointed_to, lambda e: (link.parent for link in self._links if link.child == e))
        self._walk = Walk(database)
        self._down, self._up = Rows(self._walk), Rows(self._walk)

    def gather(self, matches: str, allowed: Mapping[Entity, str]) -> None:
        """No path leads through a row that is not `allowed`."""
        walk, down, up = self._walk, self._down, self._up
        for layer, entities in ((down, self.below), (up, self.above)):
            for entity in entities:
                layer.pin(entity)
                layer.only[entity] = allowed[entity]
        for link in self._links:
            if link in self._descents and link.parent in self.below:
                walk.down(down, link, down)
            for layer in (layer for layer in (down, up) if link.child in layer.pins):
                walk.up(layer, link, up)
        walk.open()
        down.pin(self.root).add_rows(self.root, all_of([matches, allowed[self.root]]))
        walk.spread()
        walk.settle()

    def conditions(self, entity: Entity) -> list[str]:
        return disjoint([term for layer in (self._down, self._up) for term in layer.terms(entity) if term.keys.size])

    def path(self, entity: Entity, row: str) -> list[tuple[Entity, str, Link | None, bool]]:
        """From a selected row back to a matching one: each row, the link that brought it, and whether it points there.

        It always goes to the neighbour that came first, so it cannot go round in a circle.
        """
        layer = self._down if self._first(self._down, entity, row) else self._up
        steps: list[tuple[Entity, str, Link | None, bool]] = []
        while layer is self._up or entity != self.root:
            if layer is self._down:
                ways = [(link, link.parent, self._down) for link in self._descents if link.child == entity]
            else:
                ways = [
                    (ln, ln.child, at) for ln in self._links if ln.parent == entity for at in (self._down, self._up)
                ]
            found = (
                (first, link, other, at)
                for link, other, at in ways
                if (first := self._first(at, other, self._beside(link, entity, row, layer is self._down)))
            )
            (_, neighbour), link, other, at = min(found, key=lambda each: each[0][0])
            steps.append((entity, row, link, layer is self._down))
            entity, row, layer = other, neighbour, at
        return [*steps, (entity, row, None, False)]

    def _beside(self, link: Link, entity: Entity, row: str, is_child: bool) -> str:
        """The rows at the link's other end. The one row is read into a table of its own, as both ends may be one."""
        database, other = self.database, self.database.name(link.parent if is_child else link.child)
        one = f"(SELECT * FROM {database.rows_where(entity, row)}) AS besom_row"
        ends = ("besom_row", other) if is_child else (other, "besom_row")
        whole = replace(link, child_partitions=(), parent_partitions=())
        return f"EXISTS (SELECT 1 FROM {one} WHERE {joined(database, whole, *ends)})"

    def _first(self, layer: Rows, entity: Entity, condition: str) -> tuple[int, str] | None:
        """Of the layer's rows that meet the condition, the first to come: when it did, and its own condition."""
        if entity not in layer.pins:
            return None
        database, keys, identity = self.database, layer.pins[entity].keys, self.database.transfer.identity(entity)
        table = database.name(keys.table)
        same = all_of(f"{k} = {v}" for k, (v, _) in zip(database.columns(table, keys.names), identity, strict=True))
        selected = ", ".join(database.as_bindable(*field) for field in identity)
        rows = f"{database.source(entity)} JOIN {table} ON {same} WHERE {condition}"
        for step, *values in database.rows(f"SELECT {STEP.name}, {selected} FROM {rows} ORDER BY 1, 2 LIMIT 1"):
            own = all_of(f"{name} = {bound(value)}" for (name, _), value in zip(identity, values, strict=True))
            return keys.added_at[step - 1], own
        return None
