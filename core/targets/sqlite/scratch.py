"""SQLite's temporary tables."""

from ...model.schema import Column, Entity, Table
from ..base.conversion import RAW
from ..base.scratch import DIGEST, NUMBER, Scratch
from ..base.sql import Sql


class SQLiteScratch(Scratch):
    def _schema(self) -> str:
        return "temp"

    def _creating(self, table: Table, like: Entity) -> list[Sql]:
        columns = ", ".join(map(self._declared, table.columns))
        return [f"CREATE TEMP TABLE {table.entity.table} ({columns})", *self._indexing(table)]

    def _declared(self, column: Column) -> str:
        """With the affinity and the collation of the original, so that it holds and compares values alike."""
        quote = self.dialect.quote
        if column is NUMBER:
            return f"{column.name} INTEGER PRIMARY KEY AUTOINCREMENT"
        declared = (
            ""
            if column is DIGEST or column.type == RAW or column.type.upper() in ("", "ANY")
            else quote(column.type)
        )
        return f"{quote(column.name)} {declared}" + (
            f" COLLATE {quote(column.collation)}" if column.collation else ""
        )

    def adding_new(self, table: Entity, columns: Sql, query: Sql) -> Sql:
        return f"INSERT OR IGNORE INTO {self.dialect.name(table)} ({columns}) {query}"
