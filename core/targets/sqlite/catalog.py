"""Read SQLite's catalog from its pragmas, and from the stored definitions where they fall short."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, takewhile
from typing import NamedTuple, cast

from ...model.graph import reachable
from ...model.schema import (
    Column,
    Entity,
    Index,
    Kind,
    Link,
    LinkAction,
    Table,
    Trigger,
    TriggerWrite,
)
from ..base.catalog import Catalog, Check
from ..base.sql import bound, number, trusted
from .definitions import (
    ROWID_NAMES,
    TableDefinition,
    is_only_without_nulls,
    read_trigger,
    rowid_name,
)
from .dialect import SQLiteDialect

_MAX_COUNTED_ROWS = 20_000
"""SQLite keeps no row counts. A table with fewer rows than this is counted for its estimate."""
_HIDDEN_IN_VIRTUAL_TABLE = 1
"""The pragma `table_xinfo` marks hidden columns with this value, and generated ones with more."""
_FULL_TEXT_MODULES = ("fts3", "fts4", "fts5")
_MODULES_WITH_ROWS = (*_FULL_TEXT_MODULES, "rtree", "rtree_i32")
_VEC_SHADOW_SUFFIX = re.compile(rb"info|chunks|rowids|auxiliary|[a-z_]+[0-9]{2}")
"""sqlite-vec keeps a virtual table's rows in tables that have its name and one of these endings."""
_KINDS_BY_PATTERN: dict[str, Kind] = {
    "BOOL": "boolean",
    "DATETIME|TIMESTAMP": "timestamp",
    "DATE": "date",
    "INT": "integer",
    "CHAR|CLOB|TEXT": "text",
    "BLOB": "binary",
    "REAL|FLOA|DOUB": "float",
    "NUM|DEC": "decimal",
}
"""The first pattern that occurs anywhere in a declared type gives the column's kind."""


class _ForeignKeyColumn(NamedTuple):
    """A row of the pragma `foreign_key_list`, with the name of its table."""

    child: str
    key_number: int
    parent: str
    on_delete: str
    on_update: str
    name: str
    reference: str | None
    """This is None if the foreign key names no columns, and so means the parent's primary key."""


class _IndexColumn(NamedTuple):
    """One key column of an index."""

    index_name: str
    unique: int
    name: str | None
    """This is None for an expression."""
    collation: str
    origin: str
    """This is "pk" for the index of a primary key."""
    partial_definition: str | None
    """This is the CREATE INDEX of a partial index, and None for any other."""


class SQLiteCatalog(Catalog):
    """The tables and links of a SQLite file's main database."""

    _schema_version: object = None
    _definitions: Mapping[bytes, list[str]] = {}
    """This is what `_read_definitions` returned at that schema version."""

    @cached_property
    def _dialect(self) -> SQLiteDialect:
        return SQLiteDialect(self)

    def _read_entities(self) -> Iterator[tuple[str, str, bool]]:
        """Leave out the shadow tables, in which a virtual table keeps its rows or its index.

        SQLite knows them only if the module is loaded. A table that may be the shadow of an unknown
        module is an entity, but has to be named.
        """
        tables = self._rows("SELECT name, type FROM pragma_table_list WHERE schema = 'main'")
        virtual = {
            _fold_case(name): self._definition(name) for name, kind in tables if kind == "virtual"
        }
        for name, kind in tables:
            folded = _fold_case(name)
            if kind == "virtual":
                definition = virtual[folded]
                if definition.module in _MODULES_WITH_ROWS and not definition.indexes_other_content:
                    yield "main", name, True
            elif kind != "view" and not folded.startswith(b"sqlite_"):
                owners = {
                    folded.removeprefix(owner + b"_"): definition
                    for owner, definition in virtual.items()
                    if folded.startswith(owner + b"_")
                }
                if not owners or self._has_foreign_keys(name):
                    yield "main", name, True
                elif not _is_shadow(kind, owners):
                    known = (*_MODULES_WITH_ROWS, "vec0")
                    yield "main", name, all(owner.module in known for owner in owners.values())

    def _has_foreign_keys(self, table: str) -> bool:
        return bool(self._rows(f"SELECT 1 FROM pragma_foreign_key_list({bound(table)})"))

    def _definition(self, table: str) -> TableDefinition:
        rows = self._rows(
            f"SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = {bound(table)}"
        )
        return TableDefinition(rows[0][0] if rows else "")

    def unmaintained_text_indexes(self, entity: Entity) -> list[str]:
        maintained = {
            _fold_case(write.table)
            for trigger in self.table(entity).triggers
            if "insert" in trigger.events
            for write in trigger.writes or ()
        }
        names: list[str] = []
        for (name,) in self._rows("SELECT name FROM pragma_table_list WHERE type = 'virtual'"):
            definition = self._definition(name)
            content = definition.option("content") or ""
            is_of_entity = _fold_case(content) == _fold_case(entity.table)
            by_rowid = (definition.option("content_rowid") or "rowid").lower() in ROWID_NAMES
            if is_of_entity and by_rowid and _fold_case(name) not in maintained:
                names.append(name)
        return names

    def _read_other_relations(self) -> list[tuple[str, str, str]]:
        return self._rows("SELECT 'main', name, type FROM sqlite_schema WHERE type = 'view'")

    def estimates(self) -> dict[Entity, int]:
        """Count the rows of a small table, and take the span of a large table's rowids."""
        tables_with_rowid = {
            name for (name,) in self._rows("SELECT name FROM pragma_table_list WHERE NOT wr")
        }
        estimates: dict[Entity, int] = {}
        for entity in self.entities.values():
            name = self._dialect.name(entity)
            first_rows = f"SELECT 1 FROM {name} LIMIT {number(_MAX_COUNTED_ROWS)}"
            count = self._rows(f"SELECT count(*) FROM ({first_rows})")[0][0]
            if count < _MAX_COUNTED_ROWS:
                estimates[entity] = count
            elif entity.table in tables_with_rowid:
                highest = f"(SELECT max(_rowid_) FROM {name})"
                lowest = f"(SELECT min(_rowid_) FROM {name})"
                estimates[entity] = int(self._rows(f"SELECT {highest} - {lowest} + 1")[0][0])
        return estimates

    def _read_links(self) -> Iterator[Link]:
        entities = {_fold_case(entity.table): entity for entity in self.entities.values()}
        rows = self._rows(
            'SELECT m.name, f.id, f."table", f.on_delete, f.on_update, f."from", f."to"'
            " FROM sqlite_schema m JOIN pragma_foreign_key_list(m.name) f"
            " WHERE m.type = 'table' ORDER BY m.name, f.id, f.seq"
        )
        all_columns = map(_ForeignKeyColumn._make, rows)
        for _, group in groupby(all_columns, lambda column: (column.child, column.key_number)):
            columns = list(group)
            first = columns[0]
            child = entities.get(_fold_case(first.child))
            parent = entities.get(_fold_case(first.parent))
            if child is None or parent is None:
                continue
            references = self._referenced_columns(parent, columns)
            if len(references) != len(columns):
                continue  # SQLite itself refuses to delete from the parent of such a link.
            yield Link(
                child,
                tuple(column.name for column in columns),
                parent,
                references,
                on_delete=cast(LinkAction, first.on_delete.lower()),
                on_update=cast(LinkAction, first.on_update.lower()),
            )

    def _referenced_columns(
        self, parent: Entity, foreign_key: Sequence[_ForeignKeyColumn]
    ) -> tuple[str, ...]:
        """Return the columns that a foreign key points to, spelled as the parent declares them."""
        table = self.table(parent)
        names = [column.reference for column in foreign_key if column.reference is not None]
        if not names:
            return next((index.columns for index in table.indexes if index.primary), ())
        spellings = {_fold_case(column.name): column.name for column in table.columns}
        return tuple(spellings.get(_fold_case(name), name) for name in names)

    def _read_table(self, entity: Entity) -> Table:
        definition = self._definition(entity.table)
        columns, primary_key = self._read_columns(entity, definition.is_strict)
        indexes = list(self._read_indexes(entity))
        rowid = rowid_name(columns)
        if rowid and definition.module in _FULL_TEXT_MODULES:
            # The rowid is all that ties a text to the row that it describes, so it is the key.
            columns[rowid] = Column(rowid, "INTEGER", "integer", nullable=False, hidden=True)
            primary_key = (rowid,)
        if definition.module or not definition.has_rowid:
            rowid = None
        if primary_key and not any(index.primary for index in indexes):
            # A primary key without an index is the rowid.
            rowid = None
            indexes.append(Index(primary_key, unique=True, primary=True))
            columns[primary_key[0]] = replace(columns[primary_key[0]], numbered=True)
        indexes.sort(key=lambda index: not index.primary)
        # SQLite lets a primary key hold NULL. It counts as a key only while it does not.
        nullable = [name for name in primary_key if columns[name].nullable]
        if nullable and not self._holds_null(entity, nullable):
            for name in nullable:
                columns[name] = replace(columns[name], nullable=False)
        table = Table(
            entity,
            tuple(columns.values()),
            tuple(indexes),
            tuple(map(self._through_views, self._read_triggers(entity.table))),
            has_checks=definition.has_checks,
            has_conflict_clause=definition.has_conflict_clause,
            reuses_ids=not definition.has_autoincrement,
            hidden_rowid=rowid,
        )
        return _with_collations(table, definition.collations)

    def _read_columns(
        self, entity: Entity, strict: bool
    ) -> tuple[dict[str, Column], tuple[str, ...]]:
        """Return the columns by name, and the names in the primary key."""
        rows = self._rows(
            'SELECT name, type, "notnull", dflt_value, hidden, pk'
            f" FROM pragma_table_xinfo({bound(entity.table)})"
        )
        columns: dict[str, Column] = {}
        key_positions: dict[str, int] = {}
        for name, declared_type, not_null, default, hidden, key_position in rows:
            if hidden != _HIDDEN_IN_VIRTUAL_TABLE:
                columns[name] = Column(
                    name,
                    declared_type,
                    kind_of(declared_type),
                    nullable=not not_null,
                    default=default,
                    generated=hidden > _HIDDEN_IN_VIRTUAL_TABLE,
                    strict=strict,
                )
            if key_position:
                key_positions[name] = key_position
        return columns, tuple(sorted(key_positions, key=lambda name: key_positions[name]))

    def _read_indexes(self, entity: Entity) -> Iterator[Index]:
        """Yield the indexes that can find rows by equality on plain columns.

        An index counts up to its first expression, and a partial one only if it merely leaves out
        NULLs. Neither counts as unique.
        """
        rows = self._rows(
            'SELECT l.name, l."unique", x.name, upper(x.coll), l.origin,'
            " CASE WHEN l.partial THEN"
            " (SELECT sql FROM sqlite_schema m WHERE m.type = 'index' AND m.name = l.name) END"
            f" FROM pragma_index_list({bound(entity.table)}) l JOIN pragma_index_xinfo(l.name) x"
            " WHERE x.key ORDER BY l.seq, x.seqno"
        )
        for _, group in groupby(map(_IndexColumn._make, rows), lambda column: column.index_name):
            columns = list(group)
            first = columns[0]
            plain = list(takewhile(lambda column: column.name is not None, columns))
            names = tuple(column.name or "" for column in plain)
            partial = first.partial_definition
            if not names or (partial and not is_only_without_nulls(partial, names[0])):
                continue
            yield Index(
                names,
                unique=bool(first.unique) and plain == columns and not partial,
                primary=first.origin == "pk",
                collations=tuple(column.collation for column in plain),
            )

    def _holds_null(self, entity: Entity, columns: Sequence[str]) -> bool:
        """Tell whether any row has NULL in any of the columns."""
        any_null = " OR ".join(f"{name} IS NULL" for name in self._dialect.columns("t", columns))
        table = self._dialect.name(entity)
        return bool(self._rows(f"SELECT 1 FROM {table} t WHERE {any_null} LIMIT 1"))

    def _read_triggers(self, table: str) -> list[Trigger]:
        rows = self._rows(
            "SELECT name, sql FROM sqlite_schema"
            f" WHERE type = 'trigger' AND tbl_name = {bound(table)} COLLATE NOCASE"
        )
        return [read_trigger(name, definition) for name, definition in rows]

    def _through_views(self, trigger: Trigger) -> Trigger:
        """Add what is written by the INSTEAD OF triggers of the views that a trigger writes to."""

        def written_instead(write: TriggerWrite) -> Iterator[TriggerWrite]:
            is_view = self._rows(
                "SELECT 1 FROM sqlite_schema"
                f" WHERE type = 'view' AND name = {bound(write.table)} COLLATE NOCASE"
            )
            if is_view:
                for instead in self._read_triggers(write.table):
                    if write.event in instead.events:
                        yield from instead.writes or ()

        return replace(trigger, writes=tuple(reachable(trigger.writes or (), written_instead)))

    def checks(self, entity: Entity) -> list[Check]:
        """Leave out those that would mean something else in a temporary table.

        Such a table has rowids of its own, and collates a column as its unique index does.
        """
        table = self.table(entity)
        if not table.has_checks:
            return []
        ((text,),) = self._rows(
            f"SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = {bound(entity.table)}"
        )
        definition = TableDefinition(text)
        declared = definition.collations
        unreliable = {"rowid", "oid", "_rowid_"}
        for column in table.columns:
            collations = (declared.get(column.name), column.collation)
            if len({(collation or "binary").lower() for collation in collations}) > 1:
                unreliable.add(column.name.lower())
        checks = definition.checks(without=unreliable)
        return [Check(name, trusted(condition)) for name, condition in checks]

    def fingerprints(self, entities: Sequence[Entity]) -> dict[Entity, object]:
        """Use the definitions as stamps. They are read again only if the schema has changed."""
        schema_version = self._rows("PRAGMA schema_version")
        if schema_version != self._schema_version:
            self._definitions = self._read_definitions()
            self._schema_version = schema_version
        return {entity: self._definitions.get(_fold_case(entity.table)) for entity in entities}

    def _read_definitions(self) -> dict[bytes, list[str]]:
        """Map each table's folded name to the SQL of itself, its triggers and its child tables."""
        rows = self._rows(
            "SELECT tbl_name, sql FROM sqlite_schema WHERE type <> 'index'"
            ' UNION SELECT f."table", m.sql'
            " FROM sqlite_schema m JOIN pragma_foreign_key_list(m.name) f"
            " WHERE m.type = 'table' ORDER BY 2"
        )
        definitions: dict[bytes, list[str]] = defaultdict(list)
        for table_name, definition in rows:
            definitions[_fold_case(table_name)].append(definition)
        return definitions


def kind_of(declared_type: str) -> Kind:
    """Return the kind of value that a column of that declared type is meant to hold."""
    for pattern, kind in _KINDS_BY_PATTERN.items():
        if re.search(pattern, declared_type.upper()):
            return kind
    return "any"


def _is_shadow(kind: str, owners: Mapping[bytes, TableDefinition]) -> bool:
    """Tell whether a table belongs to a virtual table whose name it starts with.

    `kind` is what the pragma `table_list` says. `owners` has those virtual tables, each under what
    remains of the table's name.
    """
    for suffix, owner in owners.items():
        if owner.module == "vec0" and _VEC_SHADOW_SUFFIX.fullmatch(suffix):
            return True
        if suffix == b"content" and owner.indexes_other_content:
            return False  # SQLite goes by the name alone, but the user has made this table.
    return kind == "shadow"


def _with_collations(table: Table, declared: Mapping[str, str]) -> Table:
    """Give each column the collation of its unique index, and that of the links into it.

    A foreign key compares by the column's declared collation. Where the column declares none, and
    only an index with a collation makes it unique, a link finds its parent by that one.
    """
    unique = [index for index in table.indexes if index.unique and index.collations]
    unique.sort(key=lambda index: index.columns != table.key)
    in_indexes: dict[str, list[str]] = defaultdict(list)
    for index in unique:
        for name, collation in zip(index.columns, index.collations, strict=True):
            in_indexes[name].append(collation)
    columns: list[Column] = []
    for column in table.columns:
        collations = in_indexes[column.name]
        of_links = declared.get(column.name, "BINARY").upper()
        if of_links == "BINARY" and collations and "BINARY" not in collations:
            of_links = collations[0]
        of_key = collations[0] if collations else None
        columns.append(replace(column, collation=of_key, link_collation=of_links))
    return replace(table, columns=tuple(columns))


def _fold_case(name: str) -> bytes:
    """Return a name in the form that SQLite compares. It ignores the case of ASCII letters only."""
    return name.encode(errors="surrogateescape").lower()
