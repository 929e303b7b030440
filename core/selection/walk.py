"""The one walk over links. Sets of keys, kept in the database, feed each other until none grows.

walk = Walk(database)
rows = Rows(walk)
roots = rows.pin(customer)
walk.down(rows, link_from_orders, rows)
walk.open()
roots.add_rows(customer, condition)
walk.spread()
rows.count(orders)
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace

from ..model.graph import components
from ..model.schema import Column, Entity, Link
from ..targets.base.conditions import link_applies
from ..targets.base.database import Database
from ..targets.base.sql import TRUE, all_of
from .keys import KeyCondition, KeySet, identity


class TooManyRows(Exception):
    """The walk has reached more rows than it was allowed."""


class RowSet:
    """Some rows of each of several entities."""

    def __init__(self, walk: "Walk") -> None:
        self.database = walk.database
        self.entering: dict[Entity, list[KeyCondition]] = defaultdict(list)
        self.pins: dict[Entity, KeyCondition] = {}
        self.only: dict[Entity, str] = {}
        """What a row must satisfy to enter a pinned entity through a link, or to lead on from any other."""
        walk.layers.append(self)

    def pin(self, entity: Entity, applies: Callable[[str], str] = lambda qualifier: TRUE) -> KeySet:
        """Keep the entity's rows by their identity, so that they stay the same rows whatever happens to their links."""
        if entity not in self.pins:
            keys, keyed = (
                KeySet.of_rows(self.database, entity),
                bool(self.database.catalog.table(entity).key),
            )
            self.pins[entity] = KeyCondition(
                keys, entity, identity(self.database, entity), applies, keyed
            )
        return self.pins[entity].keys

    def terms(self, entity: Entity) -> list[KeyCondition]:
        return [self.pins[entity]] if entity in self.pins else self.entering.get(entity, [])

    def conditions(self, entity: Entity, even_empty: bool = False) -> list[str]:
        return disjoint([term for term in self.terms(entity) if even_empty or term.keys.size])

    def outside(self, entity: Entity, qualifier: str | None = None) -> str:
        return all_of(term.misses(qualifier) for term in self.terms(entity))

    def count(self, entity: Entity) -> int:
        return sum(self.database.count(entity, condition) for condition in self.conditions(entity))


def disjoint(terms: list[KeyCondition]) -> list[str]:
    """A condition for each term, which no row meets twice. Joined by OR they would be answered without an index."""
    return [
        all_of([term.selects(), *(other.misses() for other in terms[:n])])
        for n, term in enumerate(terms)
    ]


@dataclass(eq=False)
class _Feed:
    source: KeyCondition
    into: KeySet
    values: list[str]
    only: str
    seen: int = 0


class Walk:
    def __init__(self, database: Database, *, lasting: bool = False) -> None:
        """The sets of a `lasting` walk are never cleared, and grow over many spreads."""
        self.database, self._lasting = database, lasting
        self.layers: list[RowSet] = []
        self._sets: dict[Hashable, KeySet] = {}
        self._sources: dict[tuple[RowSet, KeySet], tuple[Entity, list[str], str]] = {}
        self._feeds: list[_Feed] = []

    def down(self, source: RowSet, link: Link, target: RowSet | None) -> KeyCondition:
        """The rows that point to the source's rows. They enter `target`, if there is one. Pin entities first."""
        database, parent = self.database, self.database.dialect.name(link.parent)
        pin, table = source.pins.get(link.parent), database.catalog.table(link.parent)
        if pin and link.references == table.key and not link.parent_partitions:
            keys = pin.keys
        else:
            name = (source, link.parent, link.references, link.parent_partitions)
            keys = self._set(name, link.parent, [table.column(name) for name in link.references])
            only = database.dialect.in_partitions(parent, link.parent_partitions)
            self._sources[source, keys] = (
                link.parent,
                database.dialect.columns(parent, link.references),
                only,
            )
        term = KeyCondition(
            keys,
            link.child,
            lambda q: database.dialect.referring(link, q),
            lambda q: link_applies(database, link, q),
            True,
        )
        if target:
            target.entering[link.child].append(term)
        return term

    def up(self, source: RowSet | None, link: Link, target: RowSet | None) -> KeyCondition:
        """The rows that the source's rows point to. Without a source, `point` says which rows those are."""
        database, child = self.database, self.database.dialect.name(link.child)
        own, theirs = (database.catalog.table(entity) for entity in (link.child, link.parent))
        columns = [
            replace(own.column(name), collation=theirs.column(reference).collation)
            for name, reference in zip(link.columns, link.references, strict=True)
        ]
        known = (target, link) in self._sets
        keys = self._set((target, link), link.child, columns)
        keys.distinct = True
        if source:
            only = link_applies(database, link, child)
            self._sources[source, keys] = (
                link.child,
                database.dialect.columns(child, link.columns),
                only,
            )
        term = KeyCondition(
            keys,
            link.parent,
            lambda q: database.dialect.columns(q, link.references),
            lambda q: database.dialect.in_partitions(q, link.parent_partitions),
            theirs.indexed(link.references),
        )
        if target and not known:
            target.entering[link.parent].append(term)
        return term

    def point(self, link: Link, target: RowSet, condition: str) -> int:
        """Start an `up` from the rows of its child that meet the condition."""
        values = self.database.dialect.columns(self.database.dialect.name(link.child), link.columns)
        return self._sets[target, link].add(link.child, values, condition)

    def _set(self, name: Hashable, like: Entity, columns: list[Column]) -> KeySet:
        return self._sets.setdefault(name, KeySet(self.database, like, columns))

    def open(self) -> None:
        """After the last `down` and `up`, and outside any transaction."""
        for (source, keys), (entity, values, only) in self._sources.items():
            only = all_of([only, TRUE if entity in source.pins else source.only.get(entity, TRUE)])
            self._feeds += [_Feed(term, keys, values, only) for term in source.terms(entity)]
        for layer in self.layers:
            for entity, pin in layer.pins.items():
                self._sets[pin] = pin.keys
                values, only = (
                    pin.values(self.database.dialect.name(entity)),
                    layer.only.get(entity, TRUE),
                )
                self._feeds += [
                    _Feed(term, pin.keys, values, only) for term in layer.entering[entity]
                ]
        into: dict[KeySet, list[_Feed]] = defaultdict(list)
        for feed in self._feeds:
            into[feed.into].append(feed)
        cycles = components(self._feeds, lambda feed: into[feed.source.keys])
        self._feeds = [feed for cycle in cycles for feed in cycle]
        for cycle in cycles:  # Only a set that takes each key once can bring a cycle to its end.
            for feed in cycle:
                feed.into.distinct |= len(cycle) > 1 or feed.into is feed.source.keys
        for keys in self._sets.values():
            keys.distinct |= self._lasting
            _ = keys.table

    def spread(self, *, lock: bool = False, most: int | None = None) -> int:
        """Follow the links from all that is new. With `lock`, a row is locked before any that points to it is read."""
        reached = 0
        while due := [feed for feed in self._feeds if feed.seen < feed.source.keys.step]:
            feed = due[0]
            condition = all_of([feed.source.selects(feed.seen), feed.only])
            feed.seen = feed.source.keys.step
            reached += feed.into.add(
                feed.source.entity, feed.values, condition, lock=lock, most=most
            )
            if most is not None and reached > most:
                raise TooManyRows
        return reached

    def settle(self) -> None:
        """Tell the planner how large the sets have become."""
        for keys in self._sets.values():
            self.database.scratch.filled(keys.table)

    def statements(self) -> Iterator[str]:
        for feed in self._feeds:
            condition = all_of([feed.source.selects(), feed.only])
            yield feed.into.adding(
                feed.source.entity, feed.values, condition, self.database.dialect.for_update
            )

    def again(self) -> None:
        """Have the next spread follow the links from all rows, since the tables have changed."""
        for feed in self._feeds:
            feed.seen = 0

    def clear(self) -> None:
        self.again()
        for keys in self._sets.values():
            keys.clear()
