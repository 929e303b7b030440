"""A database's entities, tables and links, read once for each connection and only when asked for."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from ...model.definitions.target import DeclaredLink, Target
from ...model.errors import Refused
from ...model.graph import reachable
from ...model.names import find
from ...model.schema import Entity, Link, Table, Trigger
from .sql import Sql

_NAME = r"""(?:"[^"]+"|`[^`]+`|\[[^\]]+\]|[\w$]+)"""
_WRITE = re.compile(
    rf"\b(delete\s+from|update(?:\s+or\s+\w+)?|into|truncate(?:\s+table)?)\s+(?:only\s+)?({_NAME}(?:\.{_NAME})?)",
    re.IGNORECASE,
)
_EVENTS = {"d": "delete", "t": "delete", "u": "update", "i": "insert"}


class Catalog(ABC):
    def __init__(
        self, rows: Callable[[Sql], list[Any]], target: Target, default_schema: str
    ) -> None:
        self._rows = rows
        self._target = target
        self.default_schema = default_schema
        self.twins: list[tuple[Target, str]] = []
        """Other targets that reach this database, with their default schemas. Their protections and links hold."""
        self._tables: dict[Entity, Table] = {}

    @abstractmethod
    def _read_entities(self) -> Iterable[tuple[str, str, bool]]:
        """Schema, table, and whether `all` means it."""

    @abstractmethod
    def _read_links(self) -> Iterable[Link]: ...

    @abstractmethod
    def _read_table(self, entity: Entity) -> Table: ...

    @abstractmethod
    def estimates(self) -> dict[Entity, int]:
        """Row counts that are cheap to get, for the entities that have one."""

    @abstractmethod
    def stamps(self, entities: Sequence[Entity]) -> dict[Entity, object]:
        """Read afresh. One differs once the columns, or what deleting from the entity sets off, have been changed."""

    def unseen_parents(self, entity: Entity) -> list[str]:
        """Tables that it points to, and that the catalog hides from this account."""
        return []

    def _part_of(self, name: str) -> Entity | None:
        """The entity that holds the rows of a table which is not an entity itself."""
        return None

    @cached_property
    def entities(self) -> dict[str, Entity]:
        found: dict[str, Entity] = {}
        for schema, table, in_all in sorted(
            self._read_entities(), key=lambda e: (e[0] != self.default_schema, e)
        ):
            name = table if schema == self.default_schema else f"{schema}.{table}"
            if name in found:
                name = f'"{schema}"."{table}"'
            found[name] = Entity(name, schema, table, in_all=in_all)
        return found

    @cached_property
    def _places(self) -> dict[tuple[str, str], Entity]:
        return {(entity.schema, entity.table): entity for entity in self.entities.values()}

    def entity(self, name: str) -> Entity:
        if name not in self.entities:
            if whole := self._part_of(name):
                raise Refused(f"'{name}' is a partition. Name its table, '{whole.name}'.")
            prefix, dot, rest = name.partition(".")
            if dot and prefix.casefold() == self.default_schema.casefold():
                name = rest
        return self.entities[find(name, self.entities, "entity", f"target '{self._target.name}'")]

    def at(self, schema: str, table: str) -> Entity:
        if (schema, table) not in self._places:
            raise Refused(
                f"The table {schema}.{table} is no longer in target '{self._target.name}'."
            )
        return self._places[schema, table]

    def adopt(self, table: Table) -> Entity:
        """Know a temporary table too, without listing it."""
        self._tables[table.entity] = table
        return table.entity

    def table(self, entity: Entity) -> Table:
        if entity not in self._tables:
            self._tables[entity] = self._read_table(entity)
        return self._tables[entity]

    def nullable_columns(self, link: Link) -> list[str]:
        """The link's columns that can be set to NULL. One is enough to cut it."""
        columns = (self.table(link.child).column(name) for name in link.columns)
        return [column.name for column in columns if column.nullable and not column.generated]

    def links_into(self, entity: Entity) -> list[Link]:
        return self._links[0][entity]

    def links_from(self, entity: Entity) -> list[Link]:
        return self._links[1][entity]

    @cached_property
    def _links(self) -> tuple[dict[Entity, list[Link]], dict[Entity, list[Link]]]:
        links = list(self._read_links())
        enforced = {(link.child, link.columns, link.parent, link.references) for link in links}
        for target, schema in [(self._target, self.default_schema), *self._twins_in_sight]:
            for declared in target.links:
                link = self._declared(declared, target, schema)
                if (link.child, link.columns, link.parent, link.references) not in enforced:
                    links.append(link)
        into: dict[Entity, list[Link]] = defaultdict(list)
        out_of: dict[Entity, list[Link]] = defaultdict(list)
        for link in sorted(dict.fromkeys(links), key=str):
            into[link.parent].append(link)
            out_of[link.child].append(link)
        return into, out_of

    @property
    def _twins_in_sight(self) -> list[tuple[Target, str]]:
        """Each with only what it says of schemas that this account can see. It cannot change the others."""
        seen = {entity.schema for entity in self.entities.values()}

        def visible(name: str, default: str) -> bool:
            return default in seen or ("." in name and name.partition(".")[0] in seen)

        return [
            (
                twin.replace(
                    protected=tuple(name for name in twin.protected if visible(name, schema)),
                    links=tuple(link for link in twin.links if visible(link.to, schema)),
                ),
                schema,
            )
            for twin, schema in self.twins
        ]

    def _declared(self, link: DeclaredLink, target: Target, schema: str) -> Link:
        try:
            child, parent = (
                self.table(self._from_schema(name, schema)) for name in (link.entity, link.to)
            )
            return Link(
                child.entity,
                tuple(child.column(name).name for name in link.columns),
                parent.entity,
                tuple(parent.column(name).name for name in link.references),
                enforced=False,
                where=link.where,
            )
        except Refused as error:
            raise Refused(
                f"A link declared in target '{target.name}' does not fit: {error}"
            ) from None

    @cached_property
    def protected(self) -> dict[Entity, str]:
        """Each with the target that protects it. A name that fits nothing is an error: a typo must not unprotect."""
        found: dict[Entity, str] = {}
        for target, schema in [*self._twins_in_sight, (self._target, self.default_schema)]:
            for name in target.protected:
                try:
                    found[self._part_of(name) or self._from_schema(name, schema)] = target.name
                except Refused as error:
                    raise Refused(
                        f"Target '{target.name}' protects something unknown: {error}"
                    ) from None
        return found

    def _from_schema(self, name: str, schema: str) -> Entity:
        """The entity that `name` means where `schema` is the default."""
        if schema == self.default_schema:
            return self.entity(name)
        known = {
            e.table if e.schema == schema else f"{e.schema}.{e.table}": e
            for e in self.entities.values()
        }
        return known[find(name.removeprefix(f"{schema}."), known, "entity")]

    def check_names(self) -> None:
        """Raise if the target protects or links something that is not there."""
        _ = self.protected, self._links

    def written_by(self, trigger: Trigger) -> list[Entity]:
        """What a trigger's own text names as written, and what that sets off through links and further triggers.

        What it calls, or builds at run time, is not seen.
        """

        def set_off(change: tuple[Entity, str]) -> Iterator[tuple[Entity, str]]:
            entity, event = change
            for other in (other for other in self.table(entity).triggers if event in other.events):
                yield from self._writes(other)
            for link in self.links_into(entity) if event == "delete" else ():
                if link.enforced and link.on_delete not in ("no action", "restrict"):
                    yield link.child, "update" if link.on_delete.startswith("set") else "delete"

        return list(
            dict.fromkeys(entity for entity, _ in reachable(self._writes(trigger), set_off))
        )

    def only_inserted_by(self, trigger: Trigger) -> set[Entity]:
        writes = set(self._writes(trigger))
        return {entity for entity, _ in writes} - {
            entity for entity, event in writes if event != "insert"
        }

    def _writes(self, trigger: Trigger) -> Iterator[tuple[Entity, str]]:
        for verb, written in _WRITE.findall(trigger.body or ""):
            name, event = re.sub(r'["`\[\]]', "", written).casefold(), _EVENTS[verb[0].lower()]
            for entity in self.entities.values():
                if name in (entity.table.casefold(), f"{entity.schema}.{entity.table}".casefold()):
                    yield entity, event
