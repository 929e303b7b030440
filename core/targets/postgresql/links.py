"""PostgreSQL's foreign keys, read as links."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from ...model.graph import reachable
from ...model.schema import Entity, Equality, Link, LinkAction
from ...model.wording import listed
from ..base.sql import Sql
from .catalog_sql import column_names, fires, operator_sql
from .indexes import compares_as_its_columns

_LINK_ACTIONS: dict[str, LinkAction] = {
    "a": "no action",
    "r": "restrict",
    "c": "cascade",
    "n": "set null",
    "d": "set default",
}
_MATCH_SIMPLE = "s"
_MATCH_FULL = "f"

_COMPARISONS: Sql = f"""(SELECT json_agg(json_build_array(
        o.oprname = '=' AND o.oprnamespace = 'pg_catalog'::regnamespace AND (
            p.atttypid = f.atttypid OR (p.atttypid, f.atttypid) = (o.oprleft, o.oprright)),
        {operator_sql("o")},
        (SELECT format_type(oid, -1) FROM pg_type
            WHERE oid = o.oprleft AND oid <> p.atttypid AND typtype <> 'p'),
        (SELECT format_type(oid, -1) FROM pg_type
            WHERE oid = o.oprright AND oid <> f.atttypid AND typtype <> 'p'),
        o.oprleft = o.oprright OR EXISTS (SELECT 1 FROM pg_operator
            WHERE (oprname, oprleft, oprright, oprnamespace)
                = (o.oprname, o.oprright, o.oprleft, o.oprnamespace))
    ) ORDER BY pair.place)
    FROM unnest(c.conpfeqop, c.confkey, c.conkey) WITH ORDINALITY
        AS pair(operator, parent, child, place)
    JOIN pg_operator o ON o.oid = pair.operator
    JOIN pg_attribute p ON p.attrelid = c.confrelid AND p.attnum = pair.parent
    JOIN pg_attribute f ON f.attrelid = c.conrelid AND f.attnum = pair.child)"""
"""This subquery gives the fields of a `_Comparison` for each column of the foreign key `c`."""


class _Comparison(NamedTuple):
    """The operator by which a foreign key compares one column, with the casts that it needs."""

    is_ordinary: bool
    operator: str
    parent_cast: str | None
    child_cast: str | None
    is_reversible: bool

    @property
    def equality(self) -> Equality:
        if self.is_ordinary:
            return Equality()
        return Equality(self.operator, self.parent_cast or "", self.child_cast or "")


class _ForeignKey(NamedTuple):
    """A foreign key, as `pg_constraint` lists it."""

    oid: int
    name: str
    child_oid: int
    columns: list[str]
    parent_oid: int
    references: list[str]
    on_delete: str
    on_update: str
    match: str
    validated: bool
    enforced: bool
    temporal: bool
    cleared_columns: list[str]
    comparisons: list[list[Any]]
    has_ordinary_index: bool


class LinkReader:
    """Reads the links of one database."""

    def __init__(
        self,
        rows: Callable[[Sql], list[Any]],
        entities: Mapping[int, Entity],
        partition_oids: Collection[int],
    ) -> None:
        """`entities` gives the entity of each table and partition, by its OID."""
        self._rows = rows
        self._entities = entities
        self._partition_oids = partition_oids

    def read(self) -> list[Link]:
        """Return the foreign keys. The same key on several partitions of a table is one link."""
        with_idle_triggers = self._keys_with_idle_triggers()
        merged: dict[Link, Link] = {}
        for key in self._foreign_keys():
            link = self._link(key)
            common = replace(link, child_partitions=(), validated=True)
            if key.oid in with_idle_triggers:
                caveat = f"The triggers of the foreign key {key.name} on {link} are switched off."
                link = replace(link, has_gaps=True, caveat=f"{caveat} It is followed all the same.")
            merged[common] = _merge_links(merged[common], link) if common in merged else link
        by_child: dict[Entity, list[Link]] = defaultdict(list)
        for link in merged.values():
            by_child[link.child].append(link)
        return [link for links in by_child.values() for link in self._for_whole_table(links)]

    def _foreign_keys(self) -> Iterator[_ForeignKey]:
        # The row is also read as JSON, because older servers lack some of its columns.
        cleared = (
            "ARRAY(SELECT jsonb_array_elements_text("
            "nullif(newer -> 'confdelsetcols', 'null'))::int2)"
        )
        rows = self._rows(
            f"""SELECT c.oid, conname, conrelid, {column_names("conrelid", "conkey")},
                confrelid, {column_names("confrelid", "confkey")},
                confdeltype::text, confupdtype::text, confmatchtype::text, convalidated,
                coalesce((newer ->> 'conenforced')::bool, true),
                coalesce((newer ->> 'conperiod')::bool, false),
                {column_names("conrelid", cleared)},
                {_COMPARISONS},
                (SELECT {compares_as_its_columns("i")} FROM pg_index i WHERE indexrelid = conindid)
            FROM pg_constraint c, to_jsonb(c) AS newer
            WHERE contype = 'f' AND conparentid = 0 ORDER BY c.oid"""
        )
        for key in map(_ForeignKey._make, rows):
            if key.child_oid in self._entities and key.parent_oid in self._entities:
                yield key

    def _keys_with_idle_triggers(self) -> set[int]:
        """Return the foreign keys of which a trigger does not fire, if only in one partition."""
        rows = self._rows(
            f"""WITH RECURSIVE idle(oid) AS (
                SELECT tgconstraint FROM pg_trigger WHERE tgisinternal AND NOT {fires("tgenabled")}
                UNION SELECT conparentid FROM idle JOIN pg_constraint USING (oid))
            SELECT oid FROM idle"""
        )
        return {oid for (oid,) in rows}

    def _link(self, key: _ForeignKey) -> Link:
        comparisons = list(map(_Comparison._make, key.comparisons))
        link = Link(
            self._entities[key.child_oid],
            tuple(key.columns),
            self._entities[key.parent_oid],
            tuple(key.references),
            child_partitions=self._partitions(key.child_oid),
            parent_partitions=self._partitions(key.parent_oid),
            equalities=tuple(comparison.equality for comparison in comparisons),
            temporal=key.temporal,
            unsupported=_find_unsupported(key, comparisons),
        )
        if not key.enforced:  # The server neither checks such a key nor follows its rules.
            return replace(link, enforced=False)
        return replace(
            link,
            on_delete=_LINK_ACTIONS.get(key.on_delete, "unknown"),
            on_update=_LINK_ACTIONS.get(key.on_update, "unknown"),
            validated=key.validated,
            match_full=key.match == _MATCH_FULL,
            cleared_columns=tuple(key.cleared_columns),
        )

    # Partitions

    @cached_property
    def _tables_below(self) -> defaultdict[int, list[int]]:
        below: defaultdict[int, list[int]] = defaultdict(list)
        for parent, child in self._rows("SELECT inhparent, inhrelid FROM pg_inherits ORDER BY 2"):
            below[parent].append(child)
        return below

    @cached_property
    def _leaf_names(self) -> dict[Entity, dict[int, str]]:
        """For each partitioned table, the names of the partitions that hold rows, by OID."""
        names: dict[Entity, dict[int, str]] = defaultdict(dict)
        for root, oid, name in self._rows(
            """SELECT pg_partition_root(oid)::oid, oid, oid::regclass::text FROM pg_class
            WHERE relispartition AND relkind IN ('r', 'f') ORDER BY 3"""
        ):
            if root in self._entities:
                names[self._entities[root]][oid] = name
        return names

    def _partitions(self, oid: int) -> tuple[int, ...]:
        """Return the OIDs of a partition and of all below it. A whole table gives none."""
        if oid not in self._partition_oids:
            return ()
        return tuple(reachable([oid], self._tables_below.__getitem__))

    def _for_whole_table(self, links: list[Link]) -> Iterator[Link]:
        """Yield one table's links, with those of some partitions extended to the others.

        A partition without the foreign key has usually just been made without it, and its rows mean
        the same as all others.
        """
        by_ends: dict[object, list[Link]] = defaultdict(list)
        for link in links:
            by_ends[_ends(link)].append(link)
        for variants in by_ends.values():
            if all(link.child_partitions for link in variants):
                yield from self._extend(variants, links)
            else:
                yield from variants

    def _extend(self, variants: list[Link], all_links: list[Link]) -> list[Link]:
        """Extend links that have the same ends, but other rules in other partitions."""
        first = variants[0]
        leaves = self._leaf_names[first.child]
        covered = {oid for link in variants for oid in link.child_partitions} & leaves.keys()
        lacking = {oid: name for oid, name in leaves.items() if oid not in covered}
        if not lacking:
            return [replace(first, child_partitions=())] if len(variants) == 1 else variants

        lacks_key = f"{first} has no foreign key to {first.parent.name} in"
        lacks_key += f" {listed(list(lacking.values()))}."
        if any(_is_alternative(other, first, covered, lacking) for other in all_links):
            caveat = f"{lacks_key} It is not followed there, as partitions differ in their parents."
            return [replace(link, caveat=caveat) for link in variants]
        caveat = f"{lacks_key} The link is followed in the whole table."
        if len(variants) == 1:
            extended = replace(first, child_partitions=(), extended_from=first.child_partitions)
            return [replace(extended, has_gaps=True, caveat=caveat)]
        # The partitions disagree on the rule, so the others get none.
        rest = replace(
            first,
            child_partitions=tuple(lacking),
            enforced=False,
            validated=True,
            on_delete="no action",
            on_update="no action",
            cleared_columns=(),
            caveat=caveat,
        )
        return [*variants, rest]


def _ends(link: Link) -> object:
    """Return what tells the rows that a link points to, whatever its rules and partitions."""
    pairs = frozenset(zip(link.columns, link.references, strict=True))
    return pairs, link.parent, link.parent_partitions


def _is_alternative(other: Link, link: Link, covered: set[int], lacking: Collection[int]) -> bool:
    """Tell whether other partitions use the link's columns to point somewhere else instead."""
    columns, other_columns = set(link.columns), set(other.columns)
    return (
        (columns <= other_columns or other_columns <= columns)
        and any(oid in lacking for oid in other.child_partitions)
        and not covered.issubset(other.child_partitions)
    )


def _find_unsupported(key: _ForeignKey, comparisons: list[_Comparison]) -> str:
    """Say what Besom does not understand of a foreign key, if anything."""
    subject = f"The foreign key {key.name}"
    if key.on_delete not in _LINK_ACTIONS or key.on_update not in _LINK_ACTIONS:
        return f"{subject} has an ON DELETE or ON UPDATE rule that Besom does not know."
    if key.match not in (_MATCH_SIMPLE, _MATCH_FULL):
        return f"{subject} has a kind of MATCH that Besom does not know."
    if not all(comparison.is_reversible for comparison in comparisons):
        return f"{subject} compares by an operator that takes its two types in one order only."
    if not key.has_ordinary_index and not key.temporal:
        return (
            f"{subject} rests on a unique index whose collation or operator class tells values"
            " apart that its columns take for equal."
        )
    return ""


def _merge_links(first: Link, second: Link) -> Link:
    """Merge two links that differ only in their child's partitions and in how they are checked."""
    if first.child_partitions and second.child_partitions:
        partitions = first.child_partitions + second.child_partitions
    else:  # One of them covers the whole table.
        partitions = ()
    return replace(
        first,
        child_partitions=partitions,
        validated=first.validated and second.validated,
        has_gaps=first.has_gaps or second.has_gaps,
        caveat=first.caveat or second.caveat,
    )
