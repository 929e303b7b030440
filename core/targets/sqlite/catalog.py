"""Read SQLite's catalog from its pragmas, and from the stored definitions where they fall short."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, cast

from ...model.schema import Column, Entity, Index, Kind, Link, LinkAction, Table, Trigger
from ..base.catalog import Catalog
from ..base.sql import bound, number
from .dialect import SQLiteDialect

_MAX_COUNTED_ROWS = 20_000
"""SQLite keeps no row counts. A table with fewer rows than this is counted for its estimate."""
_HIDDEN_IN_VIRTUAL_TABLE = 1
"""The pragma `table_xinfo` marks hidden columns with this value, and generated ones with more."""
_QUOTED_OR_COMMENT = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL
)
_TRIGGER_EVENT = re.compile(r"\b(delete|insert|update)\s+(?:on|of)\b", re.IGNORECASE)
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


class SQLiteCatalog(Catalog):
    """The tables and links of a SQLite file's main database."""

    _schema_version: object = None
    _definitions: Mapping[bytes, list[str]] = {}
    """This is what `_read_definitions` returned at that schema version."""

    @cached_property
    def _dialect(self) -> SQLiteDialect:
        return SQLiteDialect(self)

    def _read_entities(self) -> Iterator[tuple[str, str, bool]]:
        definitions = dict(self._rows("SELECT name, sql FROM sqlite_schema WHERE type = 'table'"))
        tables = self._rows("SELECT name, type FROM pragma_table_list WHERE schema = 'main'")
        for name, table_type in tables:
            is_internal = name.lower().startswith("sqlite_")
            if not is_internal and _has_own_rows(table_type, definitions.get(name, "")):
                yield "main", name, True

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
        columns, primary_key = self._read_columns(entity)
        indexes, collations = self._read_indexes(entity)
        for name, collation in collations.items():
            columns[name] = replace(columns[name], collation=collation)
        if primary_key:
            indexes.insert(0, Index(primary_key, unique=True, primary=True))
            first = columns[primary_key[0]]
            is_rowid = len(primary_key) == 1 and first.type.upper() == "INTEGER"
            if is_rowid:
                columns[first.name] = replace(first, numbered=True)
        # SQLite lets a primary key hold NULL. It counts as a key only while it does not.
        nullable = [name for name in primary_key if columns[name].nullable]
        if nullable and not self._holds_null(entity, nullable):
            for name in nullable:
                columns[name] = replace(columns[name], nullable=False)
        mentions_check = self._rows(
            f"SELECT 1 FROM sqlite_schema WHERE name = {bound(entity.table)} AND sql LIKE '%check%'"
        )
        return Table(
            entity,
            tuple(columns.values()),
            tuple(indexes),
            tuple(self._read_triggers(entity)),
            has_checks=bool(mentions_check),
            has_conflict_clause=self._has_conflict_clause(entity),
        )

    def _read_columns(self, entity: Entity) -> tuple[dict[str, Column], tuple[str, ...]]:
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
                )
            if key_position:
                key_positions[name] = key_position
        return columns, tuple(sorted(key_positions, key=lambda name: key_positions[name]))

    def _read_indexes(self, entity: Entity) -> tuple[list[Index], dict[str, str]]:
        """Return the indexes over plain columns and all rows, and the collations of unique columns.

        No pragma shows a column's collation, so it is taken from the column's first unique index.
        """
        rows = self._rows(
            'SELECT l.name, l."unique", x.name, x.coll'
            f" FROM pragma_index_list({bound(entity.table)}) l JOIN pragma_index_xinfo(l.name) x"
            " WHERE x.key AND NOT l.partial ORDER BY l.seq, x.seqno"
        )
        indexes: list[Index] = []
        collations: dict[str, str] = {}
        for _, group in groupby(map(_IndexColumn._make, rows), lambda column: column.index_name):
            columns = list(group)
            names = tuple(column.name for column in columns if column.name is not None)
            if len(names) < len(columns):
                continue
            unique = bool(columns[0].unique)
            indexes.append(Index(names, unique))
            if unique:
                for name, column in zip(names, columns, strict=True):
                    collations.setdefault(name, column.collation)
        return indexes, collations

    def _holds_null(self, entity: Entity, columns: Sequence[str]) -> bool:
        """Tell whether any row has NULL in any of the columns."""
        any_null = " OR ".join(f"{name} IS NULL" for name in self._dialect.columns("t", columns))
        table = self._dialect.name(entity)
        return bool(self._rows(f"SELECT 1 FROM {table} t WHERE {any_null} LIMIT 1"))

    def _read_triggers(self, entity: Entity) -> Iterator[Trigger]:
        rows = self._rows(
            "SELECT name, sql FROM sqlite_schema"
            f" WHERE type = 'trigger' AND tbl_name = {bound(entity.table)} COLLATE NOCASE"
        )
        for name, definition in rows:
            event = _TRIGGER_EVENT.search(definition)
            if event:
                yield Trigger(name, frozenset([event[1].lower()]), definition[event.end() :])

    def _has_conflict_clause(self, entity: Entity) -> bool:
        """Tell whether the table's definition has an ON CONFLICT clause, which no pragma shows."""
        definitions = self._rows(
            f"SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = {bound(entity.table)}"
        )
        if not definitions:
            return False
        keywords = _QUOTED_OR_COMMENT.sub(" ", definitions[0][0]).upper()
        # A virtual table has no constraints. Its arguments are free text for its module.
        if re.match(r"CREATE\s+VIRTUAL\b", keywords):
            return False
        return re.search(r"\bON\s+CONFLICT\b", keywords) is not None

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


def _has_own_rows(table_type: str, definition: str) -> bool:
    """Tell whether an entry of the pragma `table_list` is an entity.

    A shadow table belongs to its virtual table. Full-text and R-tree tables are entities, unless
    they only index another table's content.
    """
    if table_type != "virtual":
        return table_type == "table"
    if not re.search(r"(?i)using\s+(fts[345]|rtree(_i32)?)\s*\(", definition):
        return False
    return not re.search(r"(?i)\bcontent\s*=", definition)


def _fold_case(name: str) -> bytes:
    """Return a name in the form that SQLite compares. It ignores the case of ASCII letters only."""
    return name.encode(errors="surrogateescape").lower()
