"""Read the catalog of MySQL and MariaDB from information_schema.

A link can lead from one database to another, so the whole server is read.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from ...model.definitions.target import Target
from ...model.errors import Refused
from ...model.schema import NUMBERS, Column, Entity, Index, Kind, Link, LinkAction, Table, Trigger
from ..base.catalog import Catalog, Check
from ..base.sql import Sql, bound, trusted
from .fingerprints import Fingerprints
from .grants import Grants
from .triggers import TriggerReader
from .variables import Variables

_SYSTEM_SCHEMAS: Sql = "('mysql', 'sys', 'information_schema', 'performance_schema')"
_KINDS_BY_PATTERN: dict[str, Kind] = {
    "(tiny|small|medium|big)?int|year|bit": "integer",
    "decimal": "decimal",
    "float|double": "float",
    "(var)?char|(tiny|medium|long)?text|set": "text",
    "enum": "enum",
    "uuid": "uuid",
    "(var)?binary|(tiny|medium|long)?blob|vector": "binary",
    "geom.*|(multi)?(point|linestring|polygon)": "binary",
    "date": "date",
    "datetime": "timestamp",
    "timestamp": "instant",
}


class _Storage(NamedTuple):
    """How the server stores one table."""

    system_versioned: bool
    engine: str
    transactional: bool

    @property
    def is_merge_table(self) -> bool:
        return self.engine.upper() == "MRG_MYISAM"


class _ColumnRow(NamedTuple):
    """A row of information_schema.columns."""

    name: str
    declared_type: str
    base_type: str
    is_nullable: str
    default: str | None
    extra: str
    generation_expression: str | None
    collation: str | None

    def to_column(self, *, mariadb: bool) -> Column:
        kind = kind_of(self.base_type)
        return Column(
            self.name,
            self.declared_type,
            kind,
            nullable=self.is_nullable == "YES",
            default=self._default_as_sql(kind, mariadb),
            generated=bool(self.generation_expression),
            self_updating="on update" in self.extra.lower(),
            collation=self.collation,
            choices=parse_labels(self.declared_type) if kind == "enum" else (),
            numbered="auto_increment" in self.extra.lower(),
        )

    def _default_as_sql(self, kind: Kind, mariadb: bool) -> str | None:
        """MariaDB lists a default as SQL. MySQL lists a text or a time without its quotes."""
        if mariadb or self.default is None:
            return None if self.default == "NULL" else self.default
        if "DEFAULT_GENERATED" in self.extra or kind in (*NUMBERS, "binary"):
            return self.default
        return "'" + self.default.replace("\\", "\\\\").replace("'", "''") + "'"


class _IndexColumn(NamedTuple):
    """A row of information_schema.statistics."""

    index_name: str
    unique: int
    invisible: int
    column: str | None
    """This is None for an expression."""


class _KeyColumn(NamedTuple):
    """A row of information_schema.key_column_usage. The rows sort by constraint and position.

    Only the column of a foreign key has a parent and a reference.
    """

    schema: str
    table: str
    constraint_name: str
    parent_schema: str
    parent_table: str
    position: int
    name: str
    reference: str

    @property
    def constraint(self) -> tuple[str, str, str]:
        return self.schema, self.table, self.constraint_name


class MySQLCatalog(Catalog):
    """The tables and links that the account can see, in all databases of the server."""

    schemas_are_databases = True

    def __init__(
        self,
        rows: Callable[[Sql], list[Any]],
        target: Target,
        default_schema: str,
        grants: Grants,
        variables: Variables,
        *,
        mariadb: bool,
    ) -> None:
        super().__init__(rows, target, default_schema)
        self._grants = grants
        self._triggers = TriggerReader(rows)
        self._variables = variables
        self._mariadb = mariadb
        self._fingerprints = Fingerprints(rows, grants, variables, mariadb=mariadb)
        self._links_as_read: list[Link] = []
        self._signs_at_links: object = None
        self._index_columns: dict[Entity, list[_IndexColumn]] = {}

    @cached_property
    def _storage(self) -> dict[tuple[str, str], _Storage]:
        """Map the schema and name of every table to how it is stored."""
        rows = self._rows(
            "SELECT t.table_schema, t.table_name, t.table_type, t.engine, e.transactions"
            " FROM information_schema.tables t"
            " LEFT JOIN information_schema.engines e ON e.engine = t.engine"
            " WHERE t.table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')"
            f" AND t.table_schema NOT IN {_SYSTEM_SCHEMAS}"
        )
        return {
            (schema, table): _Storage(
                system_versioned=table_type == "SYSTEM VERSIONED",
                engine=engine or "",
                transactional=transactions == "YES",
            )
            for schema, table, table_type, engine, transactions in rows
        }

    def _read_entities(self) -> Iterable[tuple[str, str, bool]]:
        return [
            (schema, table, schema == self.default_schema and not storage.is_merge_table)
            for (schema, table), storage in self._storage.items()
        ]

    def _read_other_relations(self) -> Iterable[tuple[str, str, str]]:
        return self._rows(
            "SELECT table_schema, table_name, lower(table_type) FROM information_schema.tables"
            f" WHERE table_type IN ('VIEW', 'SEQUENCE') AND table_schema NOT IN {_SYSTEM_SCHEMAS}"
        )

    def is_system_versioned(self, entity: Entity) -> bool:
        """Tell whether MariaDB keeps the history of the table's rows."""
        return self._storage[entity.schema, entity.table].system_versioned

    def is_merge_table(self, entity: Entity) -> bool:
        """Tell whether the table only shows, and changes, the rows of other tables."""
        return self._storage[entity.schema, entity.table].is_merge_table

    @cached_property
    def _entities_by_folded_location(self) -> dict[tuple[str, str], Entity]:
        fold = self._variables.fold
        return {
            (fold(entity.schema), fold(entity.table)): entity for entity in self.entities.values()
        }

    def _linked_entity(self, schema: str, table: str) -> Entity | None:
        """Find an end of a link. Where case is ignored, the link may spell it differently."""
        fold = self._variables.fold
        return self._entities_by_folded_location.get((fold(schema), fold(table)))

    def estimates(self) -> dict[Entity, int]:
        rows = self._rows(
            "SELECT table_schema, table_name, table_rows FROM information_schema.tables"
            f" WHERE table_schema NOT IN {_SYSTEM_SCHEMAS} AND table_rows IS NOT NULL"
        )
        return {
            self._entities_by_location[schema, table]: int(row_count)
            for schema, table, row_count in rows
            if (schema, table) in self._entities_by_location
        }

    def _read_links(self) -> list[Link]:
        self._signs_at_links = self._fingerprints.signs_of_change()
        self._links_as_read = list(self._query_links())
        return self._links_as_read

    def outdated(self, entities: Sequence[Entity]) -> list[Entity]:
        """Compare the links too, since the audit would not see a cascade along a new one."""
        outdated = super().outdated(entities)
        if self._signs_at_links not in (None, self._fingerprints.signs_of_change()):
            differing = set(self._links_as_read) ^ set(self._query_links())
            outdated += [link.parent for link in differing if link.parent in entities]
        return list(dict.fromkeys(outdated))

    def _query_links(self) -> Iterator[Link]:
        # The actions have a query of their own. A join of the two views takes quadratic time, and
        # MariaDB hides the actions from an account that may only read.
        actions = self._read_link_actions()
        rows = self._rows(
            "SELECT table_schema, table_name, constraint_name,"
            " referenced_table_schema, referenced_table_name,"
            " ordinal_position, column_name, referenced_column_name"
            " FROM information_schema.key_column_usage"
            f" WHERE table_schema NOT IN {_SYSTEM_SCHEMAS}"
        )
        key_columns = list(map(_KeyColumn._make, rows))
        known_names = {(column.schema, column.table, column.name) for column in key_columns}
        all_columns = sorted(column for column in key_columns if column.parent_table)
        for constraint, group in groupby(all_columns, lambda column: column.constraint):
            columns = list(group)
            first = columns[0]
            child = self._linked_entity(first.schema, first.table)
            parent = self._linked_entity(first.parent_schema, first.parent_table)
            if child is None or parent is None:
                continue
            on_delete, on_update = actions.get(constraint, ("unknown", "unknown"))
            references = [column.reference for column in columns]
            if any((parent.schema, parent.table, name) not in known_names for name in references):
                # A link that was made before its parent has the letter case that its author typed.
                with suppress(Refused):
                    references = [self.table(parent).column(name).name for name in references]
            yield Link(
                child,
                tuple(column.name for column in columns),
                parent,
                tuple(references),
                on_delete=on_delete,
                on_update=on_update,
            )

    def _read_link_actions(self) -> dict[tuple[str, str, str], tuple[LinkAction, LinkAction]]:
        """Map each foreign key's schema, table and name to its ON DELETE and ON UPDATE actions."""
        rows = self._rows(
            "SELECT constraint_schema, table_name, constraint_name,"
            " lower(delete_rule), lower(update_rule)"
            " FROM information_schema.referential_constraints"
            f" WHERE constraint_schema NOT IN {_SYSTEM_SCHEMAS}"
        )
        return {
            (schema, table, name): (_link_action(on_delete), _link_action(on_update))
            for schema, table, name, on_delete, on_update in rows
        }

    def checks(self, entity: Entity) -> list[Check]:
        if not self.table(entity).has_checks:
            return []
        is_table = f"CAST(table_name AS BINARY) = {bound(entity.table)}"
        source: Sql = "information_schema.check_constraints"
        if not self._mariadb:
            source += (
                " JOIN information_schema.table_constraints"
                " USING (constraint_schema, constraint_name)"
            )
            is_table += " AND constraint_type = 'CHECK' AND enforced = 'YES'"
        rows = self._rows(
            f"SELECT constraint_name, check_clause FROM {source}"
            f" WHERE constraint_schema = {bound(entity.schema)} AND {is_table} ORDER BY 1"
        )
        checks: list[Check] = []
        for name, clause in rows:
            if not self._mariadb:  # MySQL escapes the whole clause once more.
                clause = re.sub(r"\\(['\\])", r"\1", clause)
            # The view garbles some characters, or shows a question mark for them.
            if clause.isascii() and "?" not in clause:
                checks.append(Check(name, trusted(clause)))
        return checks

    def unseen_parents(self, entity: Entity) -> list[str]:
        parents = self._rows(
            "SELECT DISTINCT referenced_table_schema, referenced_table_name"
            f" FROM information_schema.key_column_usage WHERE {names_table(entity)}"
            " AND referenced_table_name IS NOT NULL"
        )
        return [
            f"{schema}.{table}"
            for schema, table in parents
            if self._linked_entity(schema, table) is None
        ]

    def _read_table(self, entity: Entity) -> Table:
        storage = self._storage[entity.schema, entity.table]
        # The views compare names without regard to case, but two tables may differ only in that.
        this_table = f"{names_table(entity)} AND CAST(table_name AS BINARY) = {bound(entity.table)}"
        columns = self._read_columns(this_table)
        if not columns:
            raise Refused(f"The account may not see the columns of {entity.name}. Grant it SELECT.")
        self._index_columns[entity] = self._read_index_columns(this_table)
        indexes = _to_indexes(self._index_columns[entity], columns)
        triggers = self._read_triggers(entity)
        checks = self._rows(
            "SELECT 1 FROM information_schema.table_constraints"
            f" WHERE {this_table} AND constraint_type = 'CHECK'"
        )
        caveats: list[str] = []
        if storage.system_versioned:
            caveats.append("It is system-versioned: deleted rows stay in its history.")
        if not storage.transactional:
            caveats.append(f"Its engine, {storage.engine}, cannot roll back.")
        return Table(
            entity,
            tuple(column.to_column(mariadb=self._mariadb) for column in columns),
            tuple(indexes),
            tuple(triggers),
            transactional=storage.transactional,
            has_checks=bool(checks),
            caveats=tuple(caveats),
        )

    def _read_columns(self, this_table: Sql) -> list[_ColumnRow]:
        rows = self._rows(
            "SELECT column_name, column_type, data_type, is_nullable, column_default, extra,"
            " generation_expression, collation_name"
            f" FROM information_schema.columns WHERE {this_table} ORDER BY ordinal_position"
        )
        return [_ColumnRow._make(row) for row in rows]

    def _read_index_columns(self, this_table: Sql) -> list[_IndexColumn]:
        invisible = "is_visible = 'NO'"
        if self._mariadb:  # Only from 10.6 on does it read the comment, and have ignored indexes.
            invisible = "FALSE /*M!100600 OR ignored = 'YES' */"
        rows = self._rows(
            f"SELECT index_name, non_unique = 0, {invisible}, column_name"
            f" FROM information_schema.statistics WHERE {this_table}"
            " AND index_type NOT IN ('FULLTEXT', 'SPATIAL', 'VECTOR')"
            " ORDER BY index_name, seq_in_index"
        )
        return [_IndexColumn._make(row) for row in rows]

    def indexed_columns(self, entity: Entity) -> set[str]:
        """Return the columns that a link could point to: those of any index, even an unused one."""
        self.table(entity)
        return {part.column for part in self._index_columns.get(entity, ()) if part.column}

    def has_invisible_index(self, entity: Entity, column: str) -> bool:
        """Tell whether the column is in an index that is invisible or, in MariaDB, ignored."""
        self.table(entity)
        parts = self._index_columns.get(entity, ())
        return any(part.invisible and part.column == column for part in parts)

    def _read_triggers(self, entity: Entity) -> list[Trigger]:
        rows = self._rows(
            "SELECT trigger_name, lower(event_manipulation), action_statement"
            f" FROM information_schema.triggers WHERE event_object_schema = {bound(entity.schema)}"
            f" AND event_object_table = {bound(entity.table)} ORDER BY 1"
        )
        # Without the TRIGGER right, MySQL does not even list triggers. So any of them may exist.
        if not self._mariadb and not self._grants.has("TRIGGER", entity.schema, entity.table):
            rows = [("(if any)", event, None) for event in ("insert", "update", "delete")]
        return [self._triggers.read(name, event, entity.schema, body) for name, event, body in rows]

    def fingerprints(self, entities: Sequence[Entity]) -> dict[Entity, object]:
        return self._fingerprints.read(entities)


def names_table(entity: Entity) -> Sql:
    """Return the condition that a row of information_schema is about the entity's table."""
    return f"table_schema = {bound(entity.schema)} AND table_name = {bound(entity.table)}"


def kind_of(base_type: str) -> Kind:
    """Return the kind of a type, given its name without a size or attributes."""
    for pattern, kind in _KINDS_BY_PATTERN.items():
        if re.fullmatch(pattern, base_type):
            return kind
    return "other"


def parse_labels(declared_type: str) -> tuple[str, ...]:
    """Return the labels that an ENUM or SET type lists."""
    literals = re.findall(r"'((?:[^']|'')*+)'", declared_type)
    return tuple(literal.replace("''", "'").replace("\\\\", "\\") for literal in literals)


def _to_indexes(parts: Sequence[_IndexColumn], columns: Sequence[_ColumnRow]) -> list[Index]:
    """Return the indexes over plain columns, without the columns of system versioning.

    An invisible index finds no rows. It is listed only if it is unique, and then without a name.
    """
    period_columns = {
        column.name
        for column in columns
        if column.generation_expression in ("ROW START", "ROW END")
    }
    indexes: list[Index] = []
    for (name, unique, invisible), group in groupby(parts, lambda part: part[:3]):
        listed = [part.column for part in group if part.column not in period_columns]
        names = tuple(column for column in listed if column is not None)
        has_expression = len(names) < len(listed)
        if names and not has_expression and (unique or not invisible):
            usable_name = "" if invisible else name
            indexes.append(Index(names, bool(unique), primary=name == "PRIMARY", name=usable_name))
    return indexes


def _link_action(rule: LinkAction) -> LinkAction:
    """Return what InnoDB does: to it, RESTRICT and SET DEFAULT both mean NO ACTION."""
    return "no action" if rule in ("restrict", "set default") else rule
