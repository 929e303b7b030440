"""The catalog of MySQL and MariaDB. Links can cross databases, so the whole server is read."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, cast

from ...model.schema import Column, Entity, Index, Kind, Link, Table, Trigger
from ..base.catalog import Catalog
from ..base.sql import bound

_OWN_SCHEMAS = "('mysql', 'sys', 'information_schema', 'performance_schema')"
_FEW_TABLES = 300
"""To list links, MariaDB opens every table. With more than these, that is too slow for every batch."""
_KINDS: tuple[tuple[str, Kind], ...] = (
    ("(tiny|small|medium|big)?int|year|bit", "integer"),
    ("decimal", "decimal"),
    ("float|double", "float"),
    ("(var)?char|(tiny|medium|long)?text|set", "text"),
    ("enum", "enum"),
    ("uuid", "uuid"),
    ("(var)?binary|(tiny|medium|long)?blob|geom.*|(multi)?(point|linestring|polygon)", "binary"),
    ("date", "date"),
    ("datetime", "timestamp"),
    ("timestamp", "instant"),
)


class MySQLCatalog(Catalog):
    hides_triggers: Callable[[Entity], bool]
    """MySQL proper does not even list them without the TRIGGER right."""

    @cached_property
    def _facts(self) -> dict[tuple[str, str], Any]:
        rows = self._rows(
            "SELECT t.table_schema, t.table_name, t.table_type, t.engine, e.transactions"
            " FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine"
            f" WHERE t.table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND t.table_schema NOT IN {_OWN_SCHEMAS}"
        )
        return {row[:2]: row[2:] for row in rows}

    def _read_entities(self) -> Iterable[tuple[str, str, bool]]:
        return [(schema, table, schema == self.default_schema) for schema, table in self._facts]

    def estimates(self) -> dict[Entity, int]:
        rows = self._rows(
            "SELECT table_schema, table_name, table_rows FROM information_schema.tables"
            f" WHERE table_schema NOT IN {_OWN_SCHEMAS} AND table_rows IS NOT NULL"
        )
        return {self._places[row[:2]]: int(row[2]) for row in rows if row[:2] in self._places}

    def _read_links(self) -> Iterator[Link]:
        # Two queries: a join of these views is quadratic, and MariaDB hides the second from a mere reader.
        rules = self._rows(
            "SELECT constraint_schema, table_name, constraint_name, lower(delete_rule), lower(update_rule)"
            f" FROM information_schema.referential_constraints WHERE constraint_schema NOT IN {_OWN_SCHEMAS}"
        )
        # MySQL's RESTRICT is what it calls no action.
        actions = {
            rule[:3]: [action.replace("restrict", "no action") for action in rule[3:]]
            for rule in rules
        }
        rows = self._rows(
            "SELECT table_schema, table_name, constraint_name, referenced_table_schema, referenced_table_name,"
            " ordinal_position, column_name, referenced_column_name FROM information_schema.key_column_usage"
            f" WHERE referenced_table_name IS NOT NULL AND table_schema NOT IN {_OWN_SCHEMAS}"
        )
        for key, parts in groupby(sorted(rows), lambda row: row[:5]):
            child, parent = self._places.get(key[:2]), self._places.get(key[3:])
            if child and parent:
                columns, references = zip(*(part[6:] for part in parts), strict=True)
                on_delete, on_update = actions.get(key[:3], ("unknown", "unknown"))
                yield Link(child, columns, parent, references, on_delete, on_update=on_update)

    def unseen_parents(self, entity: Entity) -> list[str]:
        parents = self._rows(
            "SELECT DISTINCT referenced_table_schema, referenced_table_name FROM information_schema.key_column_usage"
            f" WHERE table_schema = {bound(entity.schema)} AND table_name = {bound(entity.table)}"
            " AND referenced_table_name IS NOT NULL"
        )
        return [".".join(place) for place in parents if tuple(place) not in self._places]

    def _read_table(self, entity: Entity) -> Table:
        kind, engine, transactions = self._facts[entity.schema, entity.table]
        schema, table = bound(entity.schema), bound(entity.table)
        this = f"table_schema = {schema} AND table_name = {table} AND CAST(table_name AS BINARY) = {table}"
        columns = self._rows(
            "SELECT column_name, column_type, data_type, is_nullable, column_default, extra, generation_expression,"
            f" collation_name FROM information_schema.columns WHERE {this} ORDER BY ordinal_position"
        )
        periods = {row[0] for row in columns if row[6] in ("ROW START", "ROW END")}
        parts = self._rows(
            "SELECT index_name, non_unique, column_name FROM information_schema.statistics"
            f" WHERE {this} AND index_type NOT IN ('FULLTEXT', 'SPATIAL') ORDER BY index_name, seq_in_index"
        )
        indexes = [
            Index(
                tuple(part[2] for part in group if part[2] not in periods),
                not int(repeats),
                name == "PRIMARY",
                name,
            )
            for (name, repeats), group in groupby(parts, lambda part: part[:2])
        ]
        triggers = self._rows(
            "SELECT trigger_name, lower(event_manipulation), action_statement FROM information_schema.triggers"
            f" WHERE event_object_schema = {schema} AND event_object_table = {table} ORDER BY 1"
        )
        if self.hides_triggers(entity):
            triggers = [("(if any)", event, None) for event in ("insert", "update", "delete")]
        caveats = ["It is system-versioned: deleted rows stay in its history."] * (
            kind == "SYSTEM VERSIONED"
        )
        caveats += [f"Its engine, {engine}, cannot roll back."] * (transactions != "YES")
        return Table(
            entity,
            tuple(_column(*row) for row in columns),
            tuple(index for index in indexes if index.columns and None not in index.columns),
            tuple(Trigger(name, frozenset([event]), body) for name, event, body in triggers),
            transactional=transactions == "YES",
            checked=bool(
                self._rows(
                    f"SELECT 1 FROM information_schema.table_constraints WHERE {this} AND constraint_type = 'CHECK'"
                )
            ),
            caveats=tuple(caveats),
        )

    def stamps(self, entities: Sequence[Entity]) -> dict[Entity, object]:
        links: list[Any] = []
        for schema in (
            {entity.schema for entity in entities} if len(self.entities) <= _FEW_TABLES else ()
        ):
            links += self._rows(
                "SELECT constraint_schema, referenced_table_name, table_name, constraint_name, delete_rule"
                f" FROM information_schema.referential_constraints WHERE constraint_schema = {bound(schema)}"
            )
        columns = "SELECT column_name, column_type FROM information_schema.columns"
        columns += " WHERE table_schema = {} AND table_name = {}"
        return {
            entity: (
                sorted(self._rows(columns.format(bound(entity.schema), bound(entity.table)))),
                sorted(link for link in links if link[:2] == (entity.schema, entity.table)),
            )
            for entity in entities
        }


def _column(
    name: str,
    declared: str,
    base: str,
    nullable: str,
    default: str | None,
    extra: str,
    generation: str | None,
    collation: str | None,
) -> Column:
    kind = kind_of(base)
    return Column(
        name,
        declared,
        kind,
        nullable == "YES",
        None if default == "NULL" else default,
        generated=bool(generation),
        self_updating="on update" in extra.lower(),
        collation=collation,
        choices=labels(declared) if kind == "enum" else (),
        numbered="auto_increment" in extra.lower(),
    )


def kind_of(base: str) -> Kind:
    return cast(
        Kind, next((kind for pattern, kind in _KINDS if re.fullmatch(pattern, base)), "other")
    )


def labels(declared: str) -> tuple[str, ...]:
    """Of an ENUM or a SET."""
    found = re.findall(r"'((?:[^']|'')*+)'", declared)
    return tuple(label.replace("''", "'").replace("\\\\", "\\") for label in found)
