"""SQLite's catalog, from its pragmas."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import cast

from ...model.schema import Column, Entity, Index, Kind, Link, Table, Trigger
from ..base.catalog import Catalog
from ..base.sql import bound

_COUNTED = 20_000
_QUOTED_OR_COMMENT = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL
)
_KINDS: tuple[tuple[str, Kind], ...] = (
    ("BOOL", "boolean"),
    ("DATETIME|TIMESTAMP", "timestamp"),
    ("DATE", "date"),
    ("INT", "integer"),
    ("CHAR|CLOB|TEXT", "text"),
    ("BLOB", "binary"),
    ("REAL|FLOA|DOUB", "float"),
    ("NUM|DEC", "decimal"),
)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _folded(name: str) -> bytes:
    """SQLite ignores the case of ASCII letters only."""
    return name.encode(errors="surrogateescape").lower()


class SQLiteCatalog(Catalog):
    _stamped: tuple[object, dict[bytes, list[str]]] = (None, {})

    def _read_entities(self) -> Iterable[tuple[str, str, bool]]:
        definitions = dict(self._rows("SELECT name, sql FROM sqlite_schema WHERE type = 'table'"))
        for name, kind in self._rows(
            "SELECT name, type FROM pragma_table_list WHERE schema = 'main'"
        ):
            sql = definitions.get(name, "")
            # Shadow tables belong to their virtual table. An index over another table's content has no rows of its own.
            holds_rows = kind == "table" or (
                kind == "virtual"
                and re.search(r"(?i)using\s+(fts[345]|rtree(_i32)?)\s*\(", sql)
                and not re.search(r"(?i)\bcontent\s*=", sql)
            )
            if holds_rows and not name.lower().startswith("sqlite_"):
                yield "main", name, True

    def estimates(self) -> dict[Entity, int]:
        with_rowid = {
            name for (name,) in self._rows("SELECT name FROM pragma_table_list WHERE NOT wr")
        }
        found: dict[Entity, int] = {}
        for entity in self.entities.values():
            name = _quoted(entity.table)
            ((count,),) = self._rows(
                f"SELECT count(*) FROM (SELECT 1 FROM {name} LIMIT {_COUNTED})"
            )
            if count < _COUNTED:
                found[entity] = count
            elif entity.table in with_rowid:
                span = f"SELECT (SELECT max(_rowid_) FROM {name}) - (SELECT min(_rowid_) FROM {name}) + 1"
                found[entity] = int(self._rows(span)[0][0])
        return found

    def _read_links(self) -> Iterator[Link]:
        by_name = {_folded(entity.table): entity for entity in self.entities.values()}
        rows = self._rows(
            'SELECT m.name, f.id, f."table", f.on_delete, f.on_update, f."from", f."to"'
            " FROM sqlite_schema m JOIN pragma_foreign_key_list(m.name) f"
            " WHERE m.type = 'table' ORDER BY m.name, f.id, f.seq"
        )
        for (child_name, _, parent_name, on_delete, on_update), parts in groupby(
            rows, lambda row: row[:5]
        ):
            child, parent = by_name.get(_folded(child_name)), by_name.get(_folded(parent_name))
            if child and parent:
                columns, references = zip(*(part[5:] for part in parts), strict=True)
                if None in references:
                    references = next(
                        (index.columns for index in self.table(parent).indexes if index.primary), ()
                    )
                if len(references) == len(
                    columns
                ):  # Otherwise SQLite itself refuses to delete from the parent.
                    yield Link(
                        child,
                        columns,
                        parent,
                        self._as_declared(parent, references),
                        on_delete.lower(),
                        on_update=on_update.lower(),
                    )

    def _as_declared(self, entity: Entity, names: tuple[str, ...]) -> tuple[str, ...]:
        declared = {_folded(column.name): column.name for column in self.table(entity).columns}
        return tuple(declared.get(_folded(name), name) for name in names)

    def _read_table(self, entity: Entity) -> Table:
        name = bound(entity.table)
        rows = self._rows(
            f'SELECT name, type, "notnull", dflt_value, hidden, pk FROM pragma_table_xinfo({name})'
        )
        columns = {
            column: Column(
                column, declared, kind_of(declared), not required, default, generated=hidden > 1
            )
            for column, declared, required, default, hidden, _ in rows
            if hidden != 1
        }
        primary = tuple(row[0] for row in sorted(rows, key=lambda row: row[5]) if row[5])
        indexes = [Index(primary, unique=True, primary=True)] if primary else []
        parts = self._rows(
            f'SELECT l.name, l."unique", x.name, x.coll FROM pragma_index_list({name}) l'
            " JOIN pragma_index_xinfo(l.name) x WHERE x.key AND NOT l.partial ORDER BY l.seq, x.seqno"
        )
        for (_, unique), group in groupby(parts, lambda part: part[:2]):
            names, collations = zip(*(part[2:] for part in group), strict=True)
            if None not in names:
                indexes.append(Index(names, bool(unique)))
                for column, collation in zip(names, collations, strict=True):
                    if unique and columns[column].collation is None:
                        columns[column] = replace(columns[column], collation=collation)
        if len(primary) == 1 and columns[primary[0]].type.upper() == "INTEGER":
            columns[primary[0]] = replace(columns[primary[0]], numbered=True)
        # SQLite lets a primary key hold NULL. It counts as a key only while it does not.
        loose = " OR ".join(
            f"t.{_quoted(column)} IS NULL" for column in primary if columns[column].nullable
        )
        if loose and not self._rows(
            f"SELECT 1 FROM {_quoted(entity.table)} t WHERE {loose} LIMIT 1"
        ):
            columns |= {column: replace(columns[column], nullable=False) for column in primary}
        checked = bool(
            self._rows(f"SELECT 1 FROM sqlite_schema WHERE name = {name} AND sql LIKE '%check%'")
        )
        return Table(
            entity,
            tuple(columns.values()),
            tuple(indexes),
            tuple(self._triggers(entity)),
            checked=checked,
            has_conflict_clause=self._has_conflict_clause(entity),
        )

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

    def stamps(self, entities: Sequence[Entity]) -> dict[Entity, object]:
        if (version := self._rows("PRAGMA schema_version")) != self._stamped[0]:
            self._stamped = version, defaultdict(list)
            for name, sql in self._rows(
                """SELECT tbl_name, sql FROM sqlite_schema WHERE type <> 'index' UNION SELECT f."table", m.sql
                FROM sqlite_schema m JOIN pragma_foreign_key_list(m.name) f WHERE m.type = 'table' ORDER BY 2"""
            ):
                self._stamped[1][_folded(name)].append(sql)
        return {entity: self._stamped[1].get(_folded(entity.table)) for entity in entities}

    def _triggers(self, entity: Entity) -> Iterator[Trigger]:
        query = "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = {} COLLATE NOCASE"
        for name, sql in self._rows(query.format(bound(entity.table))):
            if event := re.search(r"(?is)\b(delete|insert|update)\s+(?:on|of)\b", sql):
                yield Trigger(name, frozenset([event[1].lower()]), sql[event.end() :])


def kind_of(declared: str) -> Kind:
    return cast(
        Kind,
        next((kind for pattern, kind in _KINDS if re.search(pattern, declared.upper())), "any"),
    )
