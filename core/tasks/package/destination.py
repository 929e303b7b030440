"""This module decides where the tables of a package file go in a target.

Each table of the file goes into the target's table of the same name. If there is none, a new table
is planned and added to the catalog, so that the rest of the import can treat both alike. Nothing
here changes the target: the methods for new tables only return statements.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from ...model.errors import Refused
from ...model.graph import components
from ...model.names import find
from ...model.schema import Column, Entity, Index, Link, Table
from ...model.wording import listed
from ...targets.base.database import Database
from ...targets.base.decoding import RowDecoder
from ...targets.base.sql import Sql
from ...writes.errors import errors_about
from .layout import Layout, PackedIndex, PackedLink, PackedTable, Place

_RESERVED_NAME = re.compile(r"besom_([0-9]|row$|step$|digest$|raw_)", re.IGNORECASE)
_MAX_TYPE_LENGTH_IN_WARNING = 60
_TYPE_ALIGNMENT_PASSES = 3
"""Each pass carries a type at least one link further along a chain of keys."""


class ImportDestination:
    """The tables, columns and links of a target that a package file's rows go into."""

    def __init__(self, database: Database, layout: Layout, warn: Callable[[str], None]) -> None:
        """Raise `Refused` if the file's tables or columns do not fit the target."""
        self.database = database
        self._catalog = database.catalog
        self._warn = warn
        self.decoder = RowDecoder.of(layout.driver)
        """Reads the values and types of the driver that wrote the file."""
        self.same_driver = layout.driver == database.target.address.driver.name
        # A file can reach only what `all` reaches: no other database, and no table of an extension.
        self._reachable = {
            f"{entity.schema}.{entity.table}": entity
            for entity in self._catalog.entities.values()
            if entity.in_all
        }
        self.packed: dict[Entity, PackedTable] = {}
        """The file's table for each entity that gets rows, in the file's order."""
        self.new_tables: dict[Entity, Table] = {}
        """The tables that the import has to create."""
        self.replaced_types: set[Entity] = set()
        """The new tables in which a type was replaced, although the driver is the same."""
        self._entity_at: dict[Place, Entity] = {}
        for packed in layout.tables:
            entity = self._find_existing(packed.place) or self._plan_table(packed)
            if entity in self.packed:
                raise Refused(f"Two tables of the file would both go into {entity.name}.")
            self.packed[entity] = packed
            self._entity_at[packed.place] = entity
        self.columns = {entity: self._match_columns(entity) for entity in self.packed}
        """For each entity, the target's name for each field of a row."""
        self.links = [link for entity in self.packed for link in self._links_from(entity)]
        """The links that imported rows have to satisfy: the target's and the file's together."""
        if not self.same_driver:
            self._align_link_types()

    def _find_existing(self, place: Place) -> Entity | None:
        """Return the target's entity for a place. Letter case is forgiven where one name fits."""
        name = ".".join(self.database.builder.place(place.namespace, place.table))
        if name not in self._reachable and name.casefold() not in map(
            str.casefold, self._reachable
        ):
            return None
        return self._reachable[find(name, self._reachable, "entity")]

    def _plan_table(self, packed: PackedTable) -> Entity:
        """Describe the new table for one of the file's, add it to the catalog and return it."""
        schema, table = self.database.builder.place(packed.place.namespace, packed.place.table)
        name = table if schema == self._catalog.default_schema else f"{schema}.{table}"
        entity = Entity(name, schema, table)
        for identifier in (table, *(column.name for column in packed.columns)):
            if _RESERVED_NAME.match(identifier):
                raise Refused(
                    f"The name '{identifier}' is one that Besom uses for its temporary tables."
                )
        key_widths = _widest_key_by_column(packed)
        columns = tuple(
            self._plan_column(entity, column.column, key_widths.get(column.name, 0))
            for column in packed.columns
        )
        indexes = tuple(self._plan_index(entity, index) for index in packed.indexes)
        self.new_tables[entity] = Table(entity, columns, indexes)
        return self._catalog.register(self.new_tables[entity])

    def _plan_index(self, entity: Entity, packed: PackedIndex) -> Index:
        """Return the index as the target can create it, and warn if it is less strict there."""
        nulls_equal = packed.nulls_equal and packed.unique and not packed.primary
        if nulls_equal and not self.database.builder.can_take_nulls_for_equal():
            self._warn(
                f"{entity.name}: the key on {listed(packed.columns)} will allow NULL more than"
                " once, as the target has no NULLS NOT DISTINCT."
            )
            nulls_equal = False
        return Index(packed.columns, packed.unique, packed.primary, nulls_equal=nulls_equal)

    def _plan_column(self, entity: Entity, column: Column, key_width: int) -> Column:
        """Return the column with the file's own type if the target has that, else the nearest."""
        builder = self.database.builder
        if self.same_driver:
            unchanged = builder.native_column(column)
            if unchanged:
                return unchanged
        nearest = builder.portable_column(column, self.decoder.portable_type(column), key_width)
        if self.same_driver:
            self._warn(
                f"{entity.name}.{column.name} becomes {nearest.type}:"
                f" the target has no type {column.type[:_MAX_TYPE_LENGTH_IN_WARNING]}."
            )
            self.replaced_types.add(entity)
        return nearest

    def _match_columns(self, entity: Entity) -> list[str]:
        table = self._catalog.table(entity)
        with errors_about(entity):
            names = [table.column(column.name).name for column in self.packed[entity].columns]
            if len(set(names)) < len(names):
                raise Refused("Two columns of the file would go into one.")
            return names

    def unfilled_columns(self, entity: Entity) -> list[str]:
        """Return the entity's columns that need a value, but get none from the file."""
        return [
            column.name
            for column in self._catalog.table(entity).columns
            if column.name not in self.columns[entity] and _needs_a_value(column)
        ]

    def _links_from(self, entity: Entity) -> list[Link]:
        """Return the target's links from the entity, and those of the file that the target lacks.

        A link of the file whose parent is nowhere to be found is left out, as it cannot be broken.
        """
        in_target = [] if entity in self.new_tables else self._catalog.links_from(entity)
        links = [
            link
            for link in in_target
            if set(link.columns) <= set(self.columns[entity]) and not link.child_partitions
        ]
        for packed in self.packed[entity].links:
            link = self._resolve_link(entity, packed)
            if link is None:
                if entity in self.new_tables:
                    self._warn(
                        f"{entity.name} is created without its link to {packed.parent},"
                        " which the target lacks."
                    )
            elif not any(_have_same_ends(link, other) for other in in_target):
                links.append(link)
        return list(dict.fromkeys(links))

    def _resolve_link(self, entity: Entity, packed: PackedLink) -> Link | None:
        """Return a link of the file in the target's names, or None if its parent is missing.

        The link is `enforced` if the import is to create it as a foreign key.
        """
        parent = self._entity_at.get(packed.parent) or self._find_existing(packed.parent)
        if parent is None:
            return None
        child_table = self._catalog.table(entity)
        with errors_about(entity):
            columns = tuple(child_table.column(name).name for name in packed.columns)
            parent_table = self._catalog.table(parent)
            references = tuple(parent_table.column(name).name for name in packed.references)
        wants_foreign_key = packed.enforced and entity in self.new_tables
        references_a_key = any(
            index.unique and set(index.columns) == set(references) for index in parent_table.indexes
        )
        if wants_foreign_key and not references_a_key:
            self._warn(
                f"{entity.name} is created without its link to {parent.name}:"
                f" {listed(references)} is no key there."
            )
        enforced = wants_foreign_key and references_a_key and not packed.where
        on_delete = packed.on_delete
        all_nullable = all(child_table.column(name).nullable for name in columns)
        if on_delete == "set null" and not all_nullable:
            on_delete = "no action"
        link = Link(entity, columns, parent, references, on_delete, enforced, where=packed.where)
        return self._catalog.as_compared_here(link)

    @cached_property
    def parents_first(self) -> list[list[Entity]]:
        """The entities in groups, each after those that it points to. A cycle is one group."""
        parents: dict[Entity, list[Entity]] = {entity: [] for entity in self.packed}
        for link in self.links:
            parents[link.child].append(link.parent)
        return components(list(self.packed), parents.__getitem__)

    @cached_property
    def cyclic_links(self) -> list[Link]:
        """The links that are part of a cycle, such as those from a table to itself."""
        groups = {entity: group for group in self.parents_first for entity in group}
        return [link for link in self.links if link.parent in groups[link.child]]

    @property
    def new_links(self) -> list[Link]:
        """The foreign keys that the import has to create."""
        return [link for link in self.links if link.enforced and link.child in self.new_tables]

    def _align_link_types(self) -> None:
        """Give each column of a new foreign key the type of the column that it points to.

        There are several passes, since that column may be in a link itself and change later.
        """
        for _ in range(_TYPE_ALIGNMENT_PASSES):
            for link in self.new_links:
                self._copy_types_from_parent(link)

    def _copy_types_from_parent(self, link: Link) -> None:
        parent_table = self._catalog.table(link.parent)
        references = dict(zip(link.columns, link.references, strict=True))
        columns: list[Column] = []
        for column in self.new_tables[link.child].columns:
            if column.name in references:
                model = parent_table.column(references[column.name])
                column = replace(
                    column, type=model.type, kind=model.kind, collation=model.collation
                )
            columns.append(column)
        self.new_tables[link.child] = replace(self.new_tables[link.child], columns=tuple(columns))
        self._catalog.register(self.new_tables[link.child])

    def create_statements(self, entity: Entity) -> list[Sql]:
        """Return the statements that create a new table. Raise if the account may not run them."""
        links = [link for link in self.new_links if link.child == entity]
        with errors_about(entity):
            self.database.builder.check_may_create(entity)
            return self.database.builder.creating(self.new_tables[entity], links)

    def finish_statements(self) -> list[Sql]:
        """Return the statements that complete the new tables, once their rows are in."""
        return self.database.builder.finishing(list(self.new_tables.values()), self.new_links)

    def index_statements(self) -> list[Sql]:
        """Return the statements that create the new tables' indexes, apart from their keys."""
        return [
            self.database.builder.indexing(table, index.columns)
            for table in self.new_tables.values()
            for index in table.indexes
            if not index.unique
        ]


def _widest_key_by_column(packed: PackedTable) -> dict[str, int]:
    """Return, for each column in a key or a link, the most columns that any of those has.

    An engine that limits the size of a key has to share that size among the key's text columns.
    """
    keys = [link.columns for link in packed.links]
    keys += [index.columns for index in packed.indexes if index.unique]
    widths: dict[str, int] = {}
    for key in keys:
        for name in key:
            widths[name] = max(widths.get(name, 0), len(key))
    return widths


def _needs_a_value(column: Column) -> bool:
    return not (
        column.nullable or column.default is not None or column.generated or column.numbered
    )


def _have_same_ends(link: Link, other: Link) -> bool:
    return link.parent == other.parent and set(link.columns) == set(other.columns)
