"""Create tables in SQLite, where any words make a valid type."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...model.schema import Column, Link, Table
from ..base.building import TableBuilder
from ..base.decoding import Family, PortableType
from ..base.sql import Sql, trusted
from .catalog import kind_of

_COMMON_TYPE = re.compile(
    r"(((tiny|small|big)?int|integer|n?(var)?char|text|blob|real|float|double|numeric|decimal"
    r"|boolean|date|datetime)(\([0-9]+(, ?[0-9]+)?\))?)?",
    re.IGNORECASE | re.ASCII,
)
"""These types are written as they are. Any other is quoted, since it comes from a file."""
_BUILT_IN_COLLATIONS = ("NOCASE", "RTRIM")
"""Apart from the default, only these collations exist in every program that opens the file."""
_TYPES_BY_FAMILY: dict[Family, str] = {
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
    """Writes the statements that create an imported table in SQLite."""

    def native_column(self, column: Column) -> Column:
        collation = column.collation
        if collation is not None and collation.upper() not in _BUILT_IN_COLLATIONS:
            collation = None
        # Outside a STRICT table, the type ANY would convert values. A column with no type does not.
        type_name = "" if column.type.upper() == "ANY" else column.type
        return replace(column, type=type_name, kind=kind_of(type_name), collation=collation)

    def portable_column(self, column: Column, shape: PortableType, keyed: int) -> Column:
        if shape.sizes:
            sizes = ",".join(map(str, shape.sizes))
            type_name = f"{_TYPES_BY_FAMILY.get(shape.family, 'VARCHAR')}({sizes})"
        else:
            type_name = _TYPES_BY_FAMILY.get(shape.family, "TEXT")
        return replace(column, type=type_name, kind=kind_of(type_name), collation=None)

    def _type(self, column: Column, table: Table) -> Sql:
        if _COMMON_TYPE.fullmatch(column.type):
            declaration = trusted(column.type)
        else:
            declaration = self.dialect.quote(column.type)
        if column.collation:
            declaration += f" COLLATE {self.dialect.quote(column.collation)}"
        return declaration

    def creating(self, table: Table, links: Sequence[Link]) -> list[Sql]:
        parts: list[Sql] = [*self._columns(table), *self._keys(table), *map(self._link, links)]
        return [f"CREATE TABLE {self.dialect.name(table.entity)} ({', '.join(parts)})"]

    def indexing(self, table: Table, columns: Sequence[str]) -> Sql:
        index_name = self.dialect.quote("_".join([table.entity.table, "by", *columns]))
        table_name = self.dialect.name(table.entity)
        return f"CREATE INDEX {index_name} ON {table_name} {self._listed(columns)}"
