"""The rows that a purge deletes with its roots, and the roots that it must leave alone.

A *root* is a row that the purge's filter selects, such as an old order. Its *family* is the root
and every row that `delete` links lead down to, such as the order's lines. A family goes whole or
stays whole.

A row *blocks* a family if it has to stay and points into that family: it points through a `keep`
link, or it is a row of the root entity that is no root itself. The family's root is then *held*.
Blocking rows only show once a family has been walked. So `Family.gather` walks down, hands any
blocking rows to `HeldRoots`, which walks back up to their roots, and starts again without those.
"""

from collections.abc import Sequence

from ..model.errors import Contention
from ..model.graph import components, reachable
from ..model.schema import Entity, Link
from ..targets.base.conditions import joined
from ..targets.base.sql import TRUE, Sql, all_of
from .keys import KeyCondition
from .tree import LinkTree
from .walk import RowSet, Walk

_MAX_FRUITLESS_ROUNDS = 2
"""How often `Family.gather` starts again after blocking rows that led to no further held root."""


def blocking_links(tree: LinkTree) -> list[Link]:
    """Return the links through which a row can hold a root.

    They are the `keep` links, and the `delete` links that lead back into the root entity.
    """
    back_to_root = [link for link in tree.links("delete") if link.child == tree.root]
    return [*tree.links("keep"), *back_to_root]


class HeldRoots:
    """The roots that stay, collected over a whole run.

    Its walk goes up from the blocking rows to their roots. A held family stays whole, so a second
    root that shares a row with it has to stay too. To find those, the walk also goes down from the
    held roots, as far as rows can be shared, and up again from there.
    """

    def __init__(self, tree: LinkTree, is_root: Sql) -> None:
        self._walk = Walk(tree.database, lasting=True)
        self._upward = RowSet(self._walk)
        """The rows between a row that stays and its roots, and those roots."""
        downward = RowSet(self._walk)
        self.roots = self._upward.pin(tree.root).rows_of(tree.root)
        self._upward.restrictions[tree.root] = is_root

        # For each entity, this is the row set that holds the members of held families.
        members = dict.fromkeys(tree.deleted, downward)
        members[tree.root] = self._upward
        for entity in tree.in_cycles:
            if entity in members:
                self._upward.pin(entity)
                members[entity].pin(entity)

        for link in tree.links("keep"):
            self._walk.follow_up(None, link, self._upward)
        toward_shared_rows = _entities_toward_shared_rows(tree)
        for link in tree.links("delete"):
            self._walk.follow_up(self._upward, link, self._upward)
            if link.child in toward_shared_rows:
                self._walk.follow_down(members[link.parent], link, members[link.child])
                self._walk.follow_up(members[link.child], link, self._upward)
        self._walk.open()

    def add(self, blocked: dict[Link, Sql]) -> int:
        """Hold the roots above some blocking rows, and return how many more roots are held now.

        `blocked` is what `Family.find_blocking_rows` returns.
        """
        held_before = self.roots.keys.size
        for link, condition in blocked.items():
            self._walk.start_up(link, self._upward, condition)
        self._walk.spread()
        return self.roots.keys.size - held_before

    def rewind(self) -> None:
        """Make the next `add` follow all links anew, because rows may have moved to other roots."""
        self._walk.rewind()


def _entities_toward_shared_rows(tree: LinkTree) -> list[Entity]:
    """Return the entities whose rows can belong to two roots, and all entities above them."""
    links = tree.links("delete")
    ways_in = [tree.root, *(link.child for link in links)]
    shared = [entity for entity in tree.deleted if ways_in.count(entity) > 1]
    return reachable(shared, lambda entity: (link.parent for link in links if link.child == entity))


class Family:
    """The families of some roots, on one connection.

    One instance serves a whole run: `gather` fills it anew for each batch. Afterwards `rows`
    selects all rows that are to be deleted, and `unlink_condition` those that are to lose a link.
    """

    def __init__(self, tree: LinkTree, is_root: Sql, holds: HeldRoots | None) -> None:
        """`holds` is None if no link can hold a root, or if holds are to be ignored."""
        self.tree = tree
        self.database = tree.database
        self.held_roots = holds
        self.is_root: Sql = is_root
        """The condition for the roots that are not known to be held."""
        if holds:
            self.is_root = all_of([is_root, holds.roots.other_rows()])
        self.walk = Walk(tree.database)
        self.rows = RowSet(self.walk)
        """The rows that are to be deleted."""
        self.terms: dict[Link, KeyCondition] = {}
        """For each link of the tree, the rows that point through it to a row in `rows`."""
        self._orphan_candidates = RowSet(self.walk)
        self._among: Sql = TRUE
        self._root_has_key = bool(self.database.catalog.table(tree.root).key)

        self._roots = self.rows.pin(tree.root, self._root_range)
        self.rows.restrictions[tree.root] = self.is_root
        for entity in (*tree.in_cycles, *self._unlockable_entities(), *tree.orphans):
            self.rows.pin(entity)
        for step in tree.steps:
            target = self.rows if tree.effective_action(step) == "delete" else None
            self.terms[step.link] = self.walk.follow_down(self.rows, step.link, target)
        self._follow_links_up_to_orphans()
        self.walk.open()

    def _root_range(self, qualifier: Sql) -> Sql:
        """Return where to search for roots that have no key, as no index finds their digests."""
        return TRUE if self._root_has_key else self._among

    def _unlockable_entities(self) -> list[Entity]:
        """Return the entities that join a family by an unenforced link, and have children too.

        No lock stops a new row from pointing through such a link. These entities are pinned, so
        that a row which arrives late is not deleted before its own children have been read.
        """
        return [
            link.child
            for link in self.tree.links("delete")
            if not link.always_checked and self.database.catalog.links_into(link.child)
        ]

    def _follow_links_up_to_orphans(self) -> None:
        """Have the walk note each row of an `orphans` entity that a deleted row points to."""
        tree = self.tree
        for entity in tree.orphans:
            self.rows.pin(entity).distinct = True
            for link in self.database.catalog.links_into(entity):
                if link.child in tree.deleted or link.child in tree.orphans:
                    self.walk.follow_up(self.rows, link, self._orphan_candidates)

    def start(self, among: Sql, *, lock: bool = False) -> int:
        """Empty the walk, and put in the unheld roots that meet `among`. Return how many."""
        self.walk.clear()
        self._among = among
        return self._roots.add_rows(self.tree.root, all_of([among, self.is_root]), lock=lock)

    def start_statement(self) -> Sql:
        """Return the statement with which a batch locks its roots, for a plan to show."""
        root = self.tree.root
        dialect = self.database.dialect
        values = self.rows.pins[root].values(dialect.name(root))
        return self._roots.insert_statement(root, values, self.is_root, dialect.for_update)

    def find_blocking_rows(self, links: Sequence[Link] | None = None) -> dict[Link, Sql]:
        """Find the rows that block the families of the last spread.

        Return a condition for those rows under each link that has any. Only `links` are tried, if
        they are given.
        """
        if links is None:
            links = blocking_links(self.tree)
        keep_links = self.tree.links("keep")
        blocked: dict[Link, Sql] = {}
        for link in links:
            term = self.terms[link]
            if not term.keys.size:
                continue
            condition = term.matching_rows()
            if link not in keep_links:  # A row of the root entity blocks only if it stays.
                condition = all_of([condition, self.rows.outside(link.child)])
            if self.database.exists(link.child, condition):
                blocked[link] = condition
        return blocked

    def gather(self, among: Sql, *, lock: bool = False, most: int | None = None) -> int:
        """Collect the unheld roots that meet `among`, with their families and orphans.

        Return the number of roots. Raise `TooManyRows` if several roots reach more than `most`
        keys. A single root has no such limit, because a family is never split.
        """
        fruitless_rounds = 0
        while True:
            roots = self.start(among, lock=lock)
            self.walk.spread(lock=lock, most=most if roots > 1 else None)
            if not self.held_roots:
                break
            blocked = self.find_blocking_rows()
            if not blocked:
                break
            if not self.held_roots.add(blocked):
                # Rows block, yet lead to no new root. So links have changed since they were walked.
                fruitless_rounds += 1
                if fruitless_rounds > _MAX_FRUITLESS_ROUNDS:
                    raise Contention("The rows that hold a root keep changing.")
                self.held_roots.rewind()
        self._add_orphans(lock)
        return roots

    def _add_orphans(self, lock: bool) -> None:
        """Add the parents that only deleted rows point to. They may leave orphans in their turn."""
        catalog = self.database.catalog
        groups = components(
            self.tree.orphans, lambda entity: (link.child for link in catalog.links_into(entity))
        )
        children_first = [entity for group in groups for entity in group]
        while True:
            added = sum(self._add_orphans_of(entity, lock) for entity in children_first)
            if not added:
                return

    def _add_orphans_of(self, entity: Entity, lock: bool) -> int:
        links = self.database.catalog.links_into(entity)
        is_orphan = all_of(self._no_referrer_stays(link) for link in links)
        added = 0
        for is_candidate in self._orphan_candidates.conditions(entity):
            if lock:
                # Lock first, so that the next statement sees every referrer that can ever come.
                self.database.lock(entity, is_candidate)
            added += self.rows.pin(entity).add_rows(entity, all_of([is_candidate, is_orphan]))
        self.walk.spread(lock=lock)
        return added

    def _no_referrer_stays(self, link: Link) -> Sql:
        """Return the condition for parents whose children along the link are all being deleted."""
        dialect = self.database.dialect
        child = dialect.name(link.child)
        source = dialect.source(link.child)
        if link.child == link.parent:
            child = "besom_referrer"
            source += f" AS {child}"
        points_here = joined(self.database, link, child, dialect.name(link.parent))
        stays = self.rows.outside(link.child, child)
        return f"NOT EXISTS (SELECT 1 FROM {source} WHERE {all_of([points_here, stays])})"

    def unlink_condition(self, link: Link) -> Sql:
        """Return the condition for the rows that stay, but point to a deleted row by the link."""
        return all_of([self.terms[link].matching_rows(), self.rows.outside(link.child)])
