"""Where a file's tables go in a target: those that it has, those to be created, and the links among them."""

import re
from collections.abc import Callable
from dataclasses import replace

from ...model.errors import Refused
from ...model.names import find
from ...model.schema import Column, Entity, Index, Link, Table
from ...model.wording import listed
from ...targets.base.database import Database
from ...targets.base.decoding import RowDecoder
from ..removal import naming
from .layout import Layout, PackedLink, PackedTable, Place


class Destination:
    def __init__(self, database: Database, layout: Layout, warn: Callable[[str], None]) -> None:
        self.database, self._warn, catalog = database, warn, database.catalog
        self.foreign, self.same_driver = (
            RowDecoder.of(layout.driver),
            layout.driver == database.target.address.driver.name,
        )
        # What `all` leaves out is out of a file's reach too: other databases, and the tables of extensions.
        self._known = {f"{e.schema}.{e.table}": e for e in catalog.entities.values() if e.in_all}
        self.packed: dict[Entity, PackedTable] = {}
        self.new: dict[Entity, Table] = {}
        self.replaced_types: set[Entity] = set()
        self._places: dict[Place, Entity] = {}
        for packed in layout.tables:
            entity = self._existing(packed.place) or self._plan_table(packed)
            if entity in self.packed:
                raise Refused(f"Two tables of the file would both go into {entity.name}.")
            self.packed[entity], self._places[packed.place] = packed, entity
        self.columns = {entity: self._columns(entity) for entity in self.packed}
        """The target's name for each field of a row."""
        self.links = [link for entity in self.packed for link in self._links_from(entity)]
        if not self.same_driver:
            self._align_types()

    def _existing(self, place: Place) -> Entity | None:
        name = ".".join(self.database.builder.place(place.namespace, place.table))
        fitting = name in self._known or name.casefold() in map(str.casefold, self._known)
        return self._known[find(name, self._known, "entity")] if fitting else None

    def _plan_table(self, packed: PackedTable) -> Entity:
        catalog, builder = self.database.catalog, self.database.builder
        schema, name = builder.place(packed.place.namespace, packed.place.table)
        entity = Entity(
            name if schema == catalog.default_schema else f"{schema}.{name}", schema, name
        )
        for taken in (name, *(column.name for column in packed.columns)):
            if re.match(r"(?i)besom_([0-9]|row$|step$|digest$|raw_)", taken):
                raise Refused(
                    f"The name '{taken}' is one that Besom uses for its temporary tables."
                )
        keys = [
            each.columns
            for each in (*packed.links, *(index for index in packed.indexes if index.unique))
        ]
        keyed = {name: len(key) for key in sorted(keys, key=len) for name in key}

        def typed(column: Column) -> Column:
            if self.same_driver and (own := builder.own(column)):
                return own
            shaped = builder.shaped(column, self.foreign.shape(column), keyed.get(column.name, 0))
            if self.same_driver:
                self._warn(
                    f"{entity.name}.{column.name} becomes {shaped.type}: the target has no type {column.type[:60]}."
                )
                self.replaced_types.add(entity)
            return shaped

        indexes = tuple(
            Index(index.columns, index.unique, index.primary) for index in packed.indexes
        )
        self.new[entity] = Table(
            entity, tuple(typed(each.column) for each in packed.columns), indexes
        )
        return catalog.adopt(self.new[entity])

    def _columns(self, entity: Entity) -> list[str]:
        table = self.database.catalog.table(entity)
        with naming(entity):
            names = [table.column(each.name).name for each in self.packed[entity].columns]
            if len(set(names)) < len(names):
                raise Refused("Two columns of the file would go into one.")
            return names

    def unfilled(self, entity: Entity) -> list[str]:
        """Columns that need a value which the file does not have."""
        others = (
            c
            for c in self.database.catalog.table(entity).columns
            if c.name not in self.columns[entity]
        )
        return [
            c.name
            for c in others
            if not (c.nullable or c.default is not None or c.generated or c.numbered)
        ]

    def _links_from(self, entity: Entity) -> list[Link]:
        """The target's own, and the file's beside them. One that leads to no table cannot be broken."""
        own = [] if entity in self.new else self.database.catalog.links_from(entity)
        links = [
            link
            for link in own
            if set(link.columns) <= set(self.columns[entity]) and not link.child_partitions
        ]
        for packed in self.packed[entity].links:
            link = self._resolved(entity, packed)
            if link is None and entity in self.new:
                self._warn(
                    f"{entity.name} is created without its link to {packed.parent}, which the target lacks."
                )
            elif link and all(
                set(link.columns) != set(other.columns) or link.parent != other.parent
                for other in own
            ):
                links.append(link)
        return list(dict.fromkeys(links))

    def _resolved(self, entity: Entity, packed: PackedLink) -> Link | None:
        catalog = self.database.catalog
        if not (parent := self._places.get(packed.parent) or self._existing(packed.parent)):
            return None
        with naming(entity):
            columns = tuple(catalog.table(entity).column(name).name for name in packed.columns)
            references = tuple(
                catalog.table(parent).column(name).name for name in packed.references
            )
        unique = any(
            index.unique and set(index.columns) == set(references)
            for index in catalog.table(parent).indexes
        )
        if packed.enforced and entity in self.new and not unique:
            self._warn(
                f"{entity.name} is created without its link to {parent.name}: {listed(references)} is no key there."
            )
        enforced = packed.enforced and entity in self.new and unique and not packed.where
        optional = all(catalog.table(entity).column(name).nullable for name in columns)
        action = (
            "no action" if packed.on_delete == "set null" and not optional else packed.on_delete
        )
        return Link(entity, columns, parent, references, action, enforced, where=packed.where)

    @property
    def new_links(self) -> list[Link]:
        return [link for link in self.links if link.enforced and link.child in self.new]

    def _align_types(self) -> None:
        """Each column of a new link gets the type of the one it points to, which may itself be in a link."""
        catalog = self.database.catalog
        for link in self.new_links * 3:
            theirs = dict(
                zip(
                    link.columns,
                    map(catalog.table(link.parent).column, link.references),
                    strict=True,
                )
            )
            columns = tuple(
                replace(c, type=other.type, kind=other.kind, collation=other.collation)
                if (other := theirs.get(c.name))
                else c
                for c in self.new[link.child].columns
            )
            self.new[link.child] = replace(self.new[link.child], columns=columns)
            catalog.adopt(self.new[link.child])

    def creating(self, entity: Entity) -> list[str]:
        with naming(entity):
            self.database.builder.check_may_create(entity)
            return self.database.builder.creating(
                self.new[entity], [ln for ln in self.new_links if ln.child == entity]
            )

    def finishing(self) -> list[str]:
        return self.database.builder.finishing(list(self.new.values()), self.new_links)

    def indexing(self) -> list[str]:
        indexes = (
            (table, index)
            for table in self.new.values()
            for index in table.indexes
            if not index.unique
        )
        return [self.database.builder.indexing(table, index.columns) for table, index in indexes]
