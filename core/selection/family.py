"""Roots with everything that belongs to them, and the roots that must stay because of it."""

from collections.abc import Sequence

from ..model.errors import Contention
from ..model.graph import components, reachable
from ..model.schema import Entity, Link
from ..targets.base.conditions import joined
from ..targets.base.sql import TRUE, all_of
from .keys import KeyCondition
from .tree import LinkTree
from .walk import RowSet, Walk


def blocking(tree: LinkTree) -> list[Link]:
    """The links through which a row can hold a root: `keep`, and those that lead back to the root's own entity."""
    return [
        *tree.links("keep"),
        *(link for link in tree.links("delete") if link.child == tree.root),
    ]


class HeldRoots:
    """The roots that stay. A family stays whole, so any root that shares a row with it stays too."""

    def __init__(self, tree: LinkTree, is_root: str) -> None:
        self._walk = walk = Walk(tree.database, lasting=True)
        self._above, below = RowSet(walk), RowSet(walk)
        self.roots = self._above.pin(tree.root).rows_of(tree.root)
        self._above.only[tree.root] = is_root
        layer = dict.fromkeys(tree.deleted, below) | {tree.root: self._above}
        for entity in (entity for entity in tree.in_cycles if entity in layer):
            self._above.pin(entity)
            layer[entity].pin(entity)
        for link in tree.links("keep"):
            walk.up(None, link, self._above)
        links = tree.links("delete")
        children = [tree.root, *(link.child for link in links)]
        shared = [entity for entity in tree.deleted if children.count(entity) > 1]
        leading_there = reachable(
            shared, lambda entity: (link.parent for link in links if link.child == entity)
        )
        for link in links:
            walk.up(self._above, link, self._above)
            if link.child in leading_there:
                walk.down(layer[link.parent], link, layer[link.child])
                walk.up(layer[link.child], link, self._above)
        walk.open()

    def add(self, blocked: dict[Link, str]) -> int:
        """From rows that block, each under its link. Returns how many more roots are held."""
        before = self.roots.keys.size
        for link, condition in blocked.items():
            self._walk.point(link, self._above, condition)
        self._walk.spread()
        return self.roots.keys.size - before

    def again(self) -> None:
        self._walk.again()


class Family:
    """The rows that go with some roots, on one connection."""

    def __init__(self, tree: LinkTree, is_root: str, holds: HeldRoots | None) -> None:
        self.tree, self.database, self.holds = tree, tree.database, holds
        self.is_root = all_of([is_root, holds.roots.misses() if holds else TRUE])
        self.walk = walk = Walk(tree.database)
        self.rows = rows = RowSet(walk)
        self._among = TRUE
        keyed = bool(tree.database.catalog.table(tree.root).key)
        self._roots = rows.pin(tree.root, lambda _: TRUE if keyed else self._among)
        rows.only[tree.root] = self.is_root
        # No lock stops a new row from pointing through a declared link. It must not go before its children are read.
        loose = [
            link.child
            for link in tree.links("delete")
            if not link.enforced and self._has_referrers(link.child)
        ]
        for entity in (*tree.in_cycles, *loose, *tree.orphans):
            rows.pin(entity)
        self.terms: dict[Link, KeyCondition] = {
            step.link: walk.down(
                rows, step.link, rows if tree.effective(step) == "delete" else None
            )
            for step in tree.steps
        }
        self._parents = RowSet(walk)
        for entity in tree.orphans:
            rows.pin(entity).distinct = True
            for link in tree.database.catalog.links_into(entity):
                if link.child in (*tree.deleted, *tree.orphans):
                    walk.up(rows, link, self._parents)
        walk.open()

    def _has_referrers(self, entity: Entity) -> bool:
        return bool(self.database.catalog.links_into(entity))

    def start(self, among: str, *, lock: bool = False) -> int:
        """With the roots that meet a condition. Returns how many there are."""
        self.walk.clear()
        self._among = among
        return self._roots.add_rows(self.tree.root, all_of([among, self.is_root]), lock=lock)

    def starting(self) -> str:
        values = self.rows.pins[self.tree.root].values(self.database.dialect.name(self.tree.root))
        return self._roots.adding(
            self.tree.root, values, self.is_root, self.database.dialect.for_update
        )

    def blocked(self, links: Sequence[Link] | None = None) -> dict[Link, str]:
        """After a spread: the links through which rows hold a root, each with the condition for these rows."""
        kept = self.tree.links("keep")
        conditions = {
            link: all_of(
                [
                    self.terms[link].selects(),
                    TRUE if link in kept else self.rows.outside(link.child),
                ]
            )
            for link in (blocking(self.tree) if links is None else links)
            if self.terms[link].keys.size
        }
        return {
            link: each
            for link, each in conditions.items()
            if self.database.exists(link.child, each)
        }

    def gather(self, among: str, *, lock: bool = False, most: int | None = None) -> int:
        """The unheld roots that meet a condition, with all that goes with them. Returns how many it started from."""
        fruitless = 0
        while True:
            roots = self.start(among, lock=lock)
            self.walk.spread(lock=lock, most=most if roots > 1 else None)
            if not self.holds or not (blocked := self.blocked()):
                self._find_orphans(lock)
                return roots
            if not self.holds.add(blocked):
                if (fruitless := fruitless + 1) > 2:
                    raise Contention("The rows that hold a root keep changing.")
                self.holds.again()

    def _find_orphans(self, lock: bool) -> None:
        """Parents of rows that go, if nothing else points to them. They may leave orphans in their turn."""
        database, catalog = self.database, self.database.catalog
        groups = components(
            self.tree.orphans, lambda entity: (link.child for link in catalog.links_into(entity))
        )
        found = bool(groups)
        while found:
            found = False
            for entity in (entity for group in groups for entity in group):
                alone = all_of(self._no_referrer_stays(link) for link in catalog.links_into(entity))
                for condition in self._parents.conditions(entity):
                    if (
                        lock
                    ):  # First, so that the next statement sees every referrer that can ever come.
                        database.lock(entity, condition)
                    found |= bool(
                        self.rows.pin(entity).add_rows(entity, all_of([condition, alone]))
                    )
                self.walk.spread(lock=lock)

    def _no_referrer_stays(self, link: Link) -> str:
        database = self.database
        alias = "besom_referrer" if link.child == link.parent else None
        child = alias or database.dialect.name(link.child)
        stays = all_of(
            [
                joined(database, link, child, database.dialect.name(link.parent)),
                self.rows.outside(link.child, child),
            ]
        )
        return f"NOT EXISTS (SELECT 1 FROM {database.dialect.source(link.child)}{f' AS {alias}' if alias else ''} WHERE {stays})"

    def unlinking(self, link: Link) -> str:
        """The rows that stay, and lose that link."""
        return all_of([self.terms[link].selects(), self.rows.outside(link.child)])
