"""The one walk over links, which purges, exports and undos all use.

A walk answers: starting from these rows, which rows do the links lead to? *Down* a link lie the
children that point to a row, and *up* a link lies the parent that it points to.

The walk does not list the rows that it reaches. To go down from customers to orders, it keeps the
customers' ids in a key set, and describes the orders by the condition "customer_id is in that set".
Only if the walk goes on to order lines are the orders' ids copied into a second set. So the tables
at the ends of the walk, which are usually the largest, are not read at all. One such copy from set
to set is a *feed*, and spreading means running feeds until no set grows.

A walk is first described, then opened, and then spread as often as needed:

    walk = Walk(database)
    rows = RowSet(walk)
    roots = rows.pin(customer)
    walk.down(rows, link_from_orders, rows)
    walk.open()

    roots.add_rows(customer, condition)
    walk.spread()
    rows.count(orders)
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from ..model.graph import components
from ..model.schema import Column, Entity, Link
from ..targets.base.conditions import link_applies
from ..targets.base.database import Database
from ..targets.base.link_ends import LinkEnd, link_ends
from ..targets.base.sql import TRUE, Sql, all_of
from .keys import ConditionOf, KeyCondition, KeySet, every_row, identity_of


class TooManyRows(Exception):
    """The walk has reached more rows than it was allowed."""


class RowSet:
    """The rows that a walk has reached, in any number of entities.

    An entity's rows are described in one of two ways. Normally they are those that meet any of the
    conditions, or *terms*, of the links that lead into the entity. For a *pinned* entity, the
    identity of every row that is reached is copied into a key set, and that set is its only term.

    A walk may have several row sets, to keep apart rows that must lead on in different ways.
    """

    def __init__(self, walk: "Walk") -> None:
        self.database = walk.database
        self.link_terms: dict[Entity, list[KeyCondition]] = defaultdict(list)
        """For each entity, the rows that each link brings in."""
        self.pins: dict[Entity, KeyCondition] = {}
        """For each pinned entity, the rows whose identity has been recorded."""
        self.restrictions: dict[Entity, Sql] = {}
        """Conditions at which the walk stops.

        In a pinned entity, a link brings in only the rows that meet the condition. In any other
        entity all rows come in, but the walk goes on only from those that meet it.
        """
        walk.row_sets.append(self)

    def pin(self, entity: Entity, applies: ConditionOf = every_row) -> KeySet:
        """Record the entity's rows by their identity, and return the set that holds them.

        Pinned rows stay the same rows whatever happens to their links. A walk starts from rows that
        the caller adds to this set. Pinning an entity again returns the same set.
        """
        if entity not in self.pins:
            self.pins[entity] = KeyCondition(
                KeySet.of_rows(self.database, entity),
                entity,
                identity_of(self.database, entity),
                applies,
                drives_lookup=bool(self.database.catalog.table(entity).key),
            )
        return self.pins[entity].keys

    def terms(self, entity: Entity) -> list[KeyCondition]:
        """Return the terms that together select the entity's rows. They may overlap."""
        if entity in self.pins:
            return [self.pins[entity]]
        return self.link_terms.get(entity, [])

    def conditions(self, entity: Entity, even_empty: bool = False) -> list[Sql]:
        """Return conditions that together select the entity's rows, each row exactly once.

        Terms that have no keys now are left out, unless `even_empty` is set.
        """
        return disjoint([term for term in self.terms(entity) if even_empty or term.keys.size])

    def outside(self, entity: Entity, qualifier: Sql | None = None) -> Sql:
        """Return the condition for the entity's rows that are not in this set."""
        return all_of(term.other_rows(qualifier) for term in self.terms(entity))

    def count(self, entity: Entity) -> int:
        """Count the entity's rows that are in this set."""
        return sum(self.database.count(entity, condition) for condition in self.conditions(entity))


def disjoint(terms: list[KeyCondition]) -> list[Sql]:
    """Return a condition for each term, without the rows that an earlier term selects.

    Callers run one statement for each, because terms that are joined by OR would be answered
    without an index.
    """
    conditions: list[Sql] = []
    for position, term in enumerate(terms):
        selected = term.matching_rows()
        not_earlier: list[Sql] = [earlier.other_rows() for earlier in terms[:position]]
        conditions.append(all_of([selected, *not_earlier]))
    return conditions


@dataclass(frozen=True)
class _ReferencedColumns:
    """Names the key set of a step down. Links to the same columns of a parent share one set."""

    rows: RowSet
    parent: Entity
    columns: tuple[Column, ...]
    partitions: tuple[int, ...]


@dataclass(frozen=True)
class _Projection:
    """What a key set takes from an entity: these values, of the rows that meet the condition."""

    entity: Entity
    values: list[Sql]
    condition: Sql


@dataclass(eq=False)
class _Feed:
    """Copies values from the rows that one term selects into another key set."""

    source: KeyCondition
    into: KeySet
    values: list[Sql]
    condition: Sql
    done_step: int = 0
    """The last step of the source's set that this feed has followed."""

    @property
    def is_behind(self) -> bool:
        return self.done_step < self.source.keys.last_step


class Walk:
    """The key sets and feeds of one walk, on one connection."""

    def __init__(self, database: Database, *, lasting: bool = False) -> None:
        """A `lasting` walk is never cleared: its sets are distinct, and grow over many spreads."""
        self.database = database
        self.row_sets: list[RowSet] = []
        self._lasting = lasting
        self._key_sets: dict[Hashable, KeySet] = {}
        self._projections: dict[tuple[RowSet, KeySet], _Projection] = {}
        self._feeds: list[_Feed] = []

    def follow_down(self, source: RowSet, link: Link, target: RowSet | None) -> KeyCondition:
        """Follow a link from the parents in `source` to the children that point to them.

        Return the term for those children. They join `target`; without one, the walk ends at them.
        Pin entities before calling this.
        """
        database = self.database
        child_end, parent_end = link_ends(database.dialect, link)
        term = KeyCondition(
            self._referenced_keys(source, parent_end),
            link.child,
            values=child_end.values,
            link_end=child_end,
            applies=lambda qualifier: link_applies(database, link, qualifier),
            drives_lookup=True,
        )
        if target:
            target.link_terms[link.child].append(term)
        return term

    def _referenced_keys(self, source: RowSet, parent_end: LinkEnd) -> KeySet:
        """Return the set for the values that the link refers to, in the parents of `source`."""
        dialect = self.database.dialect
        link = parent_end.link
        table = self.database.catalog.table(link.parent)
        pin = source.pins.get(link.parent)
        is_key = link.references == table.key and not parent_end.is_converted
        if pin and is_key and not link.parent_partitions:
            return pin.keys  # The pin holds exactly these values already.
        columns = parent_end.key_columns()
        name = _ReferencedColumns(source, link.parent, tuple(columns), link.parent_partitions)
        keys = self._key_set(name, link.parent, columns)
        parent = dialect.name(link.parent)
        self._projections[source, keys] = _Projection(
            link.parent,
            parent_end.keys(parent),
            dialect.in_partitions(parent, link.parent_partitions),
        )
        return keys

    def follow_up(self, source: RowSet | None, link: Link, target: RowSet | None) -> KeyCondition:
        """Follow a link from the children in `source` to the parents that they point to.

        Return the term for those parents, which join `target`. Without a source, the caller names
        the children later, with `start_up`. All sources for one link and target share one key set.
        """
        database = self.database
        dialect = database.dialect
        child_end, parent_end = link_ends(dialect, link)
        parent_table = database.catalog.table(link.parent)
        is_new = (target, link) not in self._key_sets
        keys = self._key_set((target, link), link.child, child_end.key_columns())
        keys.distinct = True  # Many children point to the same parent.
        if source:
            child = dialect.name(link.child)
            self._projections[source, keys] = _Projection(
                link.child,
                child_end.keys(child),
                link_applies(database, link, child),
            )
        term = KeyCondition(
            keys,
            link.parent,
            values=parent_end.values,
            link_end=parent_end,
            applies=lambda qualifier: dialect.in_partitions(qualifier, link.parent_partitions),
            drives_lookup=parent_table.indexed(link.references),
        )
        if target and is_new:
            target.link_terms[link.parent].append(term)
        return term

    def _key_set(self, name: Hashable, like: Entity, columns: list[Column]) -> KeySet:
        if name not in self._key_sets:
            self._key_sets[name] = KeySet(self.database, like, columns)
        return self._key_sets[name]

    def open(self) -> None:
        """Connect the sets and create their tables.

        Call this after the last `follow_down` and `follow_up`, and outside any transaction that may
        roll back.
        """
        for row_set in self.row_sets:
            for pin in row_set.pins.values():
                self._key_sets[pin] = pin.keys
        self._feeds = self._in_order([*self._feeds_along_links(), *self._feeds_into_pins()])
        for keys in self._key_sets.values():
            if self._lasting:
                keys.distinct = True
            keys.create_table()

    def _feeds_along_links(self) -> Iterator[_Feed]:
        """Yield the feeds that give a `follow_down` or `follow_up` the values of its source."""
        for (source, keys), projection in self._projections.items():
            entity = projection.entity
            condition = projection.condition
            if entity not in source.pins:
                condition = all_of([condition, source.restrictions.get(entity, TRUE)])
            for term in source.terms(entity):
                yield _Feed(term, keys, projection.values, condition)

    def _feeds_into_pins(self) -> Iterator[_Feed]:
        """Yield the feeds that record the rows which links bring into pinned entities."""
        for row_set in self.row_sets:
            for entity, pin in row_set.pins.items():
                values = pin.values(self.database.dialect.name(entity))
                condition = row_set.restrictions.get(entity, TRUE)
                for term in row_set.link_terms[entity]:
                    yield _Feed(term, pin.keys, values, condition)

    @staticmethod
    def _in_order(feeds: list[_Feed]) -> list[_Feed]:
        """Put each feed after those that fill its source, so that it usually runs only once.

        Feeds in a cycle have no such order, and run until they bring nothing new. Only a set that
        takes each key once can bring that about, so their sets are made distinct here.
        """
        feeds_into: dict[KeySet, list[_Feed]] = defaultdict(list)
        for feed in feeds:
            feeds_into[feed.into].append(feed)
        ordered: list[_Feed] = []
        for group in components(feeds, lambda feed: feeds_into[feed.source.keys]):
            for feed in group:
                if len(group) > 1 or feed.into is feed.source.keys:
                    feed.into.distinct = True
                ordered.append(feed)
        return ordered

    def start_up(self, link: Link, target: RowSet, condition: Sql) -> int:
        """Start a `follow_up` from the link's children that meet the condition.

        Return how many parents they point to that the link had not reached before.
        """
        dialect = self.database.dialect
        child_end, _ = link_ends(dialect, link)
        values = child_end.keys(dialect.name(link.child))
        return self._key_sets[target, link].add(link.child, values, condition)

    def spread(self, *, lock: bool = False, most: int | None = None) -> int:
        """Follow the links from all new keys until no set grows. Return how many keys that added.

        With `lock`, a row is locked before any row that points to it is read, so that no child can
        arrive unseen. Raise `TooManyRows` as soon as more than `most` keys have been added.
        """
        added = 0
        while feed := next((feed for feed in self._feeds if feed.is_behind), None):
            condition = all_of([feed.source.matching_rows(feed.done_step), feed.condition])
            feed.done_step = feed.source.keys.last_step
            added += feed.into.add(feed.source.entity, feed.values, condition, lock=lock, most=most)
            if most is not None and added > most:
                raise TooManyRows
        return added

    def analyze(self) -> None:
        """Tell the database's planner how large the sets have become."""
        for keys in self._key_sets.values():
            self.database.scratch.analyze(keys.table)

    def statements(self) -> Iterator[Sql]:
        """Yield the statement of each feed as a locking spread would run it, for a plan to show."""
        for feed in self._feeds:
            condition = all_of([feed.source.matching_rows(), feed.condition])
            yield feed.into.insert_statement(
                feed.source.entity, feed.values, condition, self.database.dialect.for_update
            )

    def rewind(self) -> None:
        """Make the next spread follow the links from all keys, because the tables have changed."""
        for feed in self._feeds:
            feed.done_step = 0

    def clear(self) -> None:
        """Empty all sets, so that the walk can start from other rows."""
        self.rewind()
        for keys in self._key_sets.values():
            keys.clear()
