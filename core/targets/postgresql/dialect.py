"""How PostgreSQL writes names and comparisons."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from ...model.schema import Column, Entity
from ..base.dialect import Dialect
from ..base.sql import TRUE, Sql, bound
from .catalog import PostgreSQLCatalog


class PostgreSQLDialect(Dialect):
    catalog: PostgreSQLCatalog

    def source(self, entity: Entity) -> Sql:
        """Without ONLY, tables that inherit would be reached too. With it, a partitioned table would have no rows."""
        return (
            self.name(entity) if self.catalog.partitioned(entity) else f"ONLY {self.name(entity)}"
        )

    def among(self, values: Sequence[Sql], keys: Sequence[Sql], source: Sql, sought: bool) -> Sql:
        """An array leaves the planner no choice but the index, and is looked up in the index's order."""
        if sought and len(values) == 1:
            return f"{values[0]} = ANY(ARRAY(SELECT {keys[0]} FROM {source}))"
        return super().among(values, keys, source, sought)

    def as_bindable(self, expression: Sql, column: Column) -> Sql:
        return expression if column.kind == "integer" else f"{expression}::text"

    def in_partitions(self, qualifier: Sql, partitions: Sequence[int]) -> Sql:
        return (
            f"{qualifier}.tableoid IN ({', '.join(map(str, partitions))})" if partitions else TRUE
        )

    def as_text(self, expression: Sql, column: Column) -> Sql:
        return f"{expression}::text" if column.kind == "enum" else expression

    def as_seconds(self, expression: Sql, column: Column) -> Sql:
        return f"extract(epoch FROM {expression})"

    def compare_time(
        self, expression: Sql, column: Column, operator: Sql, instant: datetime, zone: ZoneInfo
    ) -> Sql:
        if column.kind == "instant":
            return f"{expression} {operator} {bound(instant.isoformat())}::timestamptz"
        return f"{expression} {operator} {bound(instant.astimezone(zone).replace(tzinfo=None).isoformat())}::timestamp"
