"""PostgreSQL's foreign keys, read as links."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ...model.schema import Entity, Link, LinkAction
from ..base.sql import Sql, number
from .catalog_sql import column_names

_LINK_ACTIONS: dict[str, LinkAction] = {
    "a": "no action",
    "r": "restrict",
    "c": "cascade",
    "n": "set null",
    "d": "set default",
}


class _ForeignKey(NamedTuple):
    """A foreign key, as `pg_constraint` lists it."""

    child_oid: int
    columns: list[str]
    parent_oid: int
    references: list[str]
    on_delete: str
    on_update: str
    validated: bool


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

    def read(self) -> Iterable[Link]:
        """Return the foreign keys. The same key on several partitions of a table is one link."""
        links: dict[Link, Link] = {}
        for foreign_key in self._foreign_keys():
            common = Link(
                self._entities[foreign_key.child_oid],
                tuple(foreign_key.columns),
                self._entities[foreign_key.parent_oid],
                tuple(foreign_key.references),
                on_delete=_LINK_ACTIONS[foreign_key.on_delete],
                on_update=_LINK_ACTIONS[foreign_key.on_update],
                parent_partitions=self._partitions(foreign_key.parent_oid),
            )
            link = replace(
                common,
                validated=foreign_key.validated,
                child_partitions=self._partitions(foreign_key.child_oid),
            )
            links[common] = _merge_links(links[common], link) if common in links else link
        return links.values()

    def _foreign_keys(self) -> Iterator[_ForeignKey]:
        rows = self._rows(
            f"""SELECT conrelid, {column_names("conrelid", "conkey")},
                confrelid, {column_names("confrelid", "confkey")},
                confdeltype::text, confupdtype::text, convalidated
            FROM pg_constraint WHERE contype = 'f' AND conparentid = 0"""
        )
        for key in map(_ForeignKey._make, rows):
            if key.child_oid in self._entities and key.parent_oid in self._entities:
                yield key

    def _partitions(self, oid: int) -> tuple[int, ...]:
        """Return the OIDs of a partition and of all below it. A whole table gives none."""
        if oid not in self._partition_oids:
            return ()
        rows = self._rows(f"SELECT relid::oid FROM pg_partition_tree({number(oid)})")
        return tuple(partition for (partition,) in rows)


def _merge_links(first: Link, second: Link) -> Link:
    """Merge two links that differ only in their child's partitions and in being validated."""
    if first.child_partitions and second.child_partitions:
        partitions = first.child_partitions + second.child_partitions
    else:  # One of them covers the whole table.
        partitions = ()
    validated = first.validated and second.validated
    return replace(first, child_partitions=partitions, validated=validated)
