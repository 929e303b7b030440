"""Finding the staged rows of an import that depend on other staged rows, at any depth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...model.schema import Entity, Link
from ...selection.keys import KeySet
from ...selection.walk import RowSet, Walk
from ...targets.base.conditions import has_parent
from ...targets.base.sql import Sql
from .staging import ImportedRows


class Dependants:
    """A set of staged rows, in one table or in several that point to each other.

    Rows are added with `add`, and `spread` then adds all that lead to them through `links`. Each
    step looks up the children of the newest rows in an index, so a long chain takes linear time.
    """

    def __init__(
        self,
        tables: Mapping[Entity, ImportedRows],
        links: Sequence[Link],
        restrictions: Mapping[Entity, Sql] | None = None,
    ) -> None:
        """`links` lead from and to `tables`. They bring in no row that fails its restriction."""
        self._tables = tables
        self._database = next(iter(tables.values())).database
        self._walk = Walk(self._database, lasting=True)
        self._rows = RowSet(self._walk)
        for rows in tables.values():
            self._rows.pin(rows.table)
        for entity, restriction in (restrictions or {}).items():
            self._rows.restrictions[tables[entity].table] = restriction
        for link in links:
            staged = between_staged(link, tables[link.child], tables[link.parent])
            self._walk.follow_down(self._rows, staged, self._rows)
        self._walk.open()

    def _keys(self, entity: Entity) -> KeySet:
        return self._rows.pin(self._tables[entity].table)

    def add(self, entity: Entity, condition: Sql) -> None:
        """Add the entity's staged rows that meet the condition."""
        self._keys(entity).add_rows(self._tables[entity].table, condition)

    def spread(self) -> None:
        """Add every row that leads to one of the set."""
        with self._database.index_lookups(True):
            self._walk.spread()
        self._walk.analyze()

    def has_rows(self, entity: Entity) -> bool:
        """Return whether the set has any row of the entity."""
        return self._keys(entity).size > 0

    def rows_of(self, entity: Entity) -> Sql:
        """Return the condition for the entity's staged rows that are in the set."""
        return self._keys(entity).rows_of(self._tables[entity].table).matching_rows()

    def pointed_to_by(self, link: Link, child: ImportedRows) -> Sql:
        """Return the condition for the child's staged rows that point to a row of the set."""
        dialect = self._database.dialect
        keys = self._keys(link.parent)
        key_table = dialect.name(keys.table)
        is_in_set = dialect.in_key_set(
            dialect.columns("besom_parent", keys.names),
            dialect.columns(key_table, keys.names),
            key_table,
            sought=False,
        )
        staged = between_staged(link, child, self._tables[link.parent])
        return has_parent(self._database, staged, also=is_in_set)


def between_staged(link: Link, child: ImportedRows, parent: ImportedRows) -> Link:
    """Return the link as it holds between the staging tables of its two ends."""
    return replace(link, child=child.table, parent=parent.table, parent_partitions=())
