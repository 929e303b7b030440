"""A database's entities, tables and links, read once for each connection and only when needed."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from ...model.definitions.target import DeclaredLink, Target
from ...model.errors import Refused
from ...model.names import find
from ...model.schema import Entity, Link, Table
from .protection import Protection
from .sql import Sql


class _LinkIndex(NamedTuple):
    by_parent: defaultdict[Entity, list[Link]]
    by_child: defaultdict[Entity, list[Link]]


class Check(NamedTuple):
    """A CHECK constraint."""

    name: str
    condition: Sql
    """The condition, which names the table's columns without a qualifier."""
    validated: bool = False
    """Whether the database vouches that every stored row meets it."""


class Catalog(ABC):
    """What the database says of its schema, with the links that targets declare."""

    schemas_are_databases: ClassVar[bool] = False
    """Whether a target stands for its default schema alone, though it can reach the others."""

    def __init__(
        self, rows: Callable[[Sql], list[Any]], target: Target, default_schema: str
    ) -> None:
        self._rows = rows
        self._target = target
        self.default_schema = default_schema
        self.twins: list[tuple[Target, str]] = []
        """These other targets reach the same database, so their protections and links hold too.

        Each comes with its own default schema.
        """
        self._tables: dict[Entity, Table] = {}
        self._link_index: _LinkIndex | None = None
        self.protection = Protection(self, target)

    # What each engine supplies

    @abstractmethod
    def _read_entities(self) -> Iterable[tuple[str, str, bool]]:
        """Return each table's schema, its name, and whether `all: true` includes it."""

    @abstractmethod
    def _read_links(self) -> Iterable[Link]:
        """Return all foreign keys."""

    @abstractmethod
    def _read_table(self, entity: Entity) -> Table:
        """Return the entity's columns, indexes and triggers."""

    @abstractmethod
    def estimates(self) -> dict[Entity, int]:
        """Return a cheap estimate of the number of rows, for the entities that have one."""

    @abstractmethod
    def fingerprints(self, entities: Sequence[Entity]) -> dict[Entity, object]:
        """Return a fingerprint of each entity's structure, read afresh at every call.

        It differs once the columns have changed, or what a delete from the entity sets off.
        """

    def outdated(self, entities: Sequence[Entity]) -> list[Entity]:
        """Return those of the entities that have other columns now than when they were read."""

        def columns_of(table: Table) -> list[tuple[str, str]]:
            return [(column.name, column.type) for column in table.columns]

        return [
            entity
            for entity in entities
            if entity in self._tables
            and columns_of(self._tables[entity]) != columns_of(self._read_table(entity))
        ]

    @abstractmethod
    def checks(self, entity: Entity) -> list[Check]:
        """Return the enforced checks that can be tried on a copy of a row, without side effects."""

    def base_types(self, entity: Entity) -> dict[str, str]:
        """For each column whose type has constraints of its own, return the type without them."""
        return {}

    def required_columns(self, entity: Entity) -> list[str]:
        """Name the columns that an INSERT has to give a value for."""
        return [
            column.name
            for column in self.table(entity).columns
            if column.refuses_new_nulls or not column.nullable
            if column.default is None and not column.generated and not column.numbered
        ]

    def unseen_parents(self, entity: Entity) -> list[str]:
        """Name the tables that the entity points to, but that are hidden from this account."""
        return []

    def unmaintained_text_indexes(self, entity: Entity) -> list[str]:
        """Name the full-text indexes on the entity's rowids that no trigger tells of new rows."""
        return []

    def _read_other_relations(self) -> Iterable[tuple[str, str, str]]:
        """Return the schema, the name and the kind of each view and the like."""
        return []

    def heirs(self, entity: Entity) -> list[Entity]:
        """Return the entities that inherit from the entity, at any depth."""
        return []

    def foreign_heirs(self, entity: Entity) -> list[str]:
        """Name the tables that inherit from the entity, but whose rows are in another server."""
        return []

    def with_heirs(self, entity: Entity) -> Entity:
        """Return an entity without links, for reading the rows of the entity and of its heirs."""
        return entity

    def part_of(self, name: str) -> Entity | None:
        """If the name is that of a partition, return the entity that the partition belongs to."""
        return None

    # Entities and tables

    @cached_property
    def entities(self) -> dict[str, Entity]:
        """All entities, by the names that users write. Those of the default schema come first."""
        tables = sorted(self._read_entities())
        tables.sort(key=lambda table: table[0] != self.default_schema)
        entities: dict[str, Entity] = {}
        for schema, table, in_all in tables:
            name = _relative_name(schema, table, self.default_schema)
            if name in entities:  # Another table has a dot in its name.
                name = f'"{schema}"."{table}"'
            entities[name] = Entity(name, schema, table, in_all=in_all)
        return entities

    @cached_property
    def _entities_by_location(self) -> dict[tuple[str, str], Entity]:
        """All entities, by their schema and table."""
        return {(entity.schema, entity.table): entity for entity in self.entities.values()}

    def entity(self, name: str) -> Entity:
        """Return the entity that a user means by the name. Raise `Refused` if there is none."""
        if name not in self.entities:
            partitioned = self.part_of(name)
            if partitioned:
                raise Refused(f"'{name}' is a partition. Name its table, '{partitioned.name}'.")
            schema, dot, table = name.partition(".")
            if dot and schema.casefold() == self.default_schema.casefold():
                name = table
            if name not in self.entities:
                self._refuse_other_relation(name)
        return self.entities[find(name, self.entities, "entity", f"target '{self._target.name}'")]

    @cached_property
    def _other_relations(self) -> dict[str, str]:
        """The kind of each view and the like, by the name that users would write."""
        return {
            _relative_name(schema, relation, self.default_schema): kind
            for schema, relation, kind in self._read_other_relations()
        }

    def _refuse_other_relation(self, name: str) -> None:
        """Raise if the name means a view or the like, and not a table in another letter case."""
        fits_a_table = name.casefold() in map(str.casefold, self.entities)
        for relation, kind in self._other_relations.items():
            if relation == name or (relation.casefold() == name.casefold() and not fits_a_table):
                raise Refused(f"'{relation}' is a {kind}, and Besom works only on tables.")

    def entity_at(self, schema: str, table: str) -> Entity:
        """Return the entity with exactly this schema and table. Raise `Refused` if it is gone."""
        if (schema, table) not in self._entities_by_location:
            raise Refused(
                f"The table {schema}.{table} is no longer in target '{self._target.name}'."
            )
        return self._entities_by_location[schema, table]

    def entity_seen_from(self, default_schema: str, name: str) -> Entity:
        """Return the entity that the name means to a target which has that default schema."""
        if default_schema == self.default_schema:
            return self.entity(name)
        entities = {
            _relative_name(entity.schema, entity.table, default_schema): entity
            for entity in self.entities.values()
        }
        return entities[find(name.removeprefix(f"{default_schema}."), entities, "entity")]

    def table(self, entity: Entity) -> Table:
        """Return the entity's columns, indexes and triggers."""
        if entity not in self._tables:
            self._tables[entity] = self._read_table(entity)
        return self._tables[entity]

    def register(self, table: Table) -> Entity:
        """Have `table()` know a temporary or a planned table, without listing it in `entities`."""
        self._tables[table.entity] = table
        return table.entity

    # Links

    def links_into(self, entity: Entity) -> list[Link]:
        """Return the links whose parent is the entity, both enforced and declared."""
        return self._load_links().by_parent[entity]

    def links_from(self, entity: Entity) -> list[Link]:
        """Return the links whose child is the entity, both enforced and declared."""
        return self._load_links().by_child[entity]

    def nullable_columns(self, link: Link) -> list[str]:
        """Return the link's columns that can be set to NULL, or none if that cannot cut it.

        One NULL is enough to cut a link, unless it is MATCH FULL.
        """
        names = [
            column.name
            for column in map(self.table(link.child).column, link.columns)
            if column.nullable and not (column.generated or column.refuses_new_nulls)
        ]
        if link.match_full and len(names) < len(link.columns):
            return []
        return names

    def as_compared_here(self, link: Link) -> Link:
        """Have a link from a file compare like its foreign key here, or else as a declared one."""
        for known in self.links_into(link.parent):
            if not known.declared and _column_pairs(known) == _column_pairs(link):
                by_column = dict(zip(known.columns, known.equalities, strict=False))
                equalities = tuple(by_column[name] for name in link.columns if by_column)
                return replace(link, equalities=equalities)
        return replace(link, declared=not link.enforced)

    def _load_links(self) -> _LinkIndex:
        if self._link_index is None:
            index = _LinkIndex(defaultdict(list), defaultdict(list))
            for link in sorted(self._enforced_and_declared_links(), key=str):
                index.by_parent[link.parent].append(link)
                index.by_child[link.child].append(link)
            self._link_index = index
        return self._link_index

    def _enforced_and_declared_links(self) -> list[Link]:
        """Return each link once. A declared link that repeats a foreign key is left out.

        With a filter, it takes the place of a foreign key that the database does not enforce.
        A foreign key of some partitions then holds in those alone, and the filter decides the rest.
        """
        links = list(self._read_links())
        of_whole_tables = [link for link in links if not link.child_partitions]
        foreign_keys = set(map(_column_pairs, of_whole_tables))
        enforced = {
            _column_pairs(link)
            for link in of_whole_tables
            if link.enforced and not link.extended_from
        }
        for target, schema in [(self._target, self.default_schema), *self.visible_twins()]:
            for declared in target.links:
                link = self._resolve_link(declared, target, schema)
                pairs = _column_pairs(link)
                if link.where and pairs in enforced:
                    raise Refused(
                        f"A link declared in target '{target.name}' does not fit: {link} is a"
                        f" foreign key to {link.parent.name}, which holds for every row, so 'where'"
                        " cannot limit it. Remove the link from 'links'."
                    )
                if link.where:
                    links = [*_making_room_for(link, links), link]
                elif pairs not in foreign_keys:
                    links.append(link)
        return list(dict.fromkeys(links))

    def _resolve_link(self, link: DeclaredLink, target: Target, default_schema: str) -> Link:
        try:
            child = self.table(self.entity_seen_from(default_schema, link.entity))
            parent = self.table(self.entity_seen_from(default_schema, link.to))
            return Link(
                child.entity,
                tuple(child.column(name).name for name in link.columns),
                parent.entity,
                tuple(parent.column(name).name for name in link.references),
                enforced=False,
                where=link.where,
                declared=True,
            )
        except Refused as error:
            raise Refused(
                f"A link declared in target '{target.name}' does not fit: {error}"
            ) from None

    # What targets declare

    def check_names(self) -> None:
        """Raise `Refused` if the target or a twin names a table or a column that is not there."""
        self.protection.load()
        self.protection.side_effect_tables()
        self._load_links()

    def visible_twins(self) -> list[tuple[Target, str]]:
        """Return the twins, each with only what it says of the schemas that this account can see.

        The account cannot change anything in the other schemas.
        """
        visible_schemas = {entity.schema for entity in self.entities.values()}

        def is_visible(name: str, default_schema: str) -> bool:
            if default_schema in visible_schemas:
                return True
            return "." in name and name.partition(".")[0] in visible_schemas

        twins: list[tuple[Target, str]] = []
        for twin, schema in self.twins:
            protected = tuple(name for name in twin.protected if is_visible(name, schema))
            links = tuple(link for link in twin.links if is_visible(link.to, schema))
            twins.append((twin.replace(protected=protected, links=links), schema))
        return twins


def _column_pairs(link: Link) -> tuple[Entity, Entity, frozenset[tuple[str, str]]]:
    """Return what two links have in common if they join the same columns, in whatever order."""
    return link.child, link.parent, frozenset(zip(link.columns, link.references, strict=True))


def _making_room_for(declared: Link, links: list[Link]) -> Iterator[Link]:
    """Yield the links, with those on the declared link's columns cut down to what is enforced."""
    for link in links:
        if link.declared or _column_pairs(link) != _column_pairs(declared):
            yield link
        elif link.extended_from:
            limited = replace(link, child_partitions=link.extended_from, extended_from=())
            yield replace(limited, caveat="")
        elif link.enforced:
            yield link


def _relative_name(schema: str, table: str, default_schema: str) -> str:
    """Write a table's name as users do, without the schema if that is the default one."""
    return table if schema == default_schema else f"{schema}.{table}"
