"""Creating tables in SQLite, where any words make a type."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...model.schema import Column, Link, Table
from ..base.building import TableBuilder
from ..base.decoding import Family, PortableType
from ..base.sql import Sql
from .catalog import kind_of

_PLAIN = re.compile(
    r"(((tiny|small|big)?int|integer|n?(var)?char|text|blob|real|float|double|numeric|decimal|boolean|date|datetime)"
    r"(\([0-9]+(, ?[0-9]+)?\))?)?",
    re.IGNORECASE | re.ASCII,
)
_TYPES: dict[Family, str] = {
    "smallint": "INTEGER",
    "integer": "INTEGER",
    "bigint": "INTEGER",
    "decimal": "NUMERIC",
    "real": "REAL",
    "double": "REAL",
    "boolean": "BOOLEAN",
    "binary": "BLOB",
    "date": "DATE",
    "timestamp": "DATETIME",
    "instant": "DATETIME",
}


class SQLiteBuilder(TableBuilder):
    def own(self, column: Column) -> Column:
        collation = (
            column.collation if str(column.collation).upper() in ("NOCASE", "RTRIM") else None
        )
        name = (
            "" if column.type.upper() == "ANY" else column.type
        )  # Outside a STRICT table, it would convert.
        return replace(column, type=name, kind=kind_of(name), collation=collation)

    def shaped(self, column: Column, shape: PortableType, keyed: int) -> Column:
        name = _TYPES.get(shape.family, "VARCHAR" if shape.sizes else "TEXT")
        name += f"({','.join(map(str, shape.sizes))})" if shape.sizes else ""
        return replace(column, type=name, kind=kind_of(name), collation=None)

    def _type(self, column: Column, table: Table) -> Sql:
        name = column.type if _PLAIN.fullmatch(column.type) else self.dialect.quote(column.type)
        return name + (
            f" COLLATE {self.dialect.quote(column.collation)}" if column.collation else ""
        )

    def creating(self, table: Table, links: Sequence[Link]) -> list[Sql]:
        parts = ", ".join([*self._columns(table), *self._keys(table), *map(self._link, links)])
        return [f"CREATE TABLE {self.dialect.name(table.entity)} ({parts})"]

    def indexing(self, table: Table, columns: Sequence[str]) -> Sql:
        name, quote = "_".join([table.entity.table, "by", *columns]), self.dialect.quote
        return f"CREATE INDEX {quote(name)} ON {quote(table.entity.table)} {self._listed(columns)}"
