"""Create SQLite's temporary tables."""

from ...model.schema import Column, Entity, Table
from ..base.conversion import RAW
from ..base.scratch import DIGEST, NUMBER, NUMBER_SQL, Scratch
from ..base.sql import Sql, trusted
from .readings import affinity


class SQLiteScratch(Scratch):
    """Keeps temporary tables in the connection's `temp` database, apart from the target's file."""

    def _schema(self) -> str:
        return "temp"

    def _creating(self, table: Table, like: Entity) -> list[Sql]:
        name = trusted(table.entity.table)  # `Scratch` made it of letters, digits and underscores.
        columns = ", ".join(map(self._column_definition, table.columns))
        return [f"CREATE TEMP TABLE {name} ({columns})", *self._indexing(table)]

    def _column_definition(self, column: Column) -> Sql:
        """Copy a column's affinity and collation, so that it holds and compares values alike."""
        if column is NUMBER:
            return f"{NUMBER_SQL} INTEGER PRIMARY KEY AUTOINCREMENT"
        quote = self.dialect.quote
        untyped = column is DIGEST or column.type == RAW or affinity(column) == "none"
        type_name = "" if untyped else quote(column.type)
        definition = f"{quote(column.name)} {type_name}"
        if column.collation:
            definition += f" COLLATE {quote(column.collation)}"
        return definition

    def inserting_new_keys(self, table: Entity, columns: Sql, query: Sql) -> Sql:
        return f"INSERT OR IGNORE INTO {self.dialect.name(table)} ({columns}) {query}"
