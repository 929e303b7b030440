"""How PostgreSQL writes names and comparisons."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from ...model.schema import Column, Entity
from ..base.dialect import Dialect
from ..base.sql import TRUE, Sql, bound, number
from .catalog import PostgreSQLCatalog


class PostgreSQLDialect(Dialect):
    """PostgreSQL departs from standard SQL mostly over inheritance, partitions and casts."""

    catalog: PostgreSQLCatalog

    def source(self, entity: Entity) -> Sql:
        """Add ONLY, or else the tables that inherit from the entity would be reached too.

        A partitioned table goes without, since with ONLY it would have no rows.
        """
        if self.catalog.partitioned(entity):
            return self.name(entity)
        return f"ONLY {self.name(entity)}"

    def in_key_set(
        self, values: Sequence[Sql], keys: Sequence[Sql], source: Sql, sought: bool
    ) -> Sql:
        if sought and len(values) == 1:
            # An array leaves the planner no choice but the index, and is looked up in its order.
            return f"{values[0]} = ANY(ARRAY(SELECT {keys[0]} FROM {source}))"
        return super().in_key_set(values, keys, source, sought)

    def as_bindable(self, expression: Sql, column: Column) -> Sql:
        return expression if column.kind == "integer" else f"{expression}::text"

    def in_partitions(self, qualifier: Sql, partitions: Sequence[int]) -> Sql:
        if not partitions:
            return TRUE
        return f"{qualifier}.tableoid IN ({', '.join(map(number, partitions))})"

    def as_text(self, expression: Sql, column: Column) -> Sql:
        return f"{expression}::text" if column.kind == "enum" else expression

    def as_seconds(self, expression: Sql, column: Column) -> Sql:
        return f"extract(epoch FROM {expression})"

    def compare_time(
        self, expression: Sql, column: Column, operator: Sql, instant: datetime, zone: tzinfo
    ) -> Sql:
        if column.kind == "instant":
            return f"{expression} {operator} {bound(instant.isoformat())}::timestamptz"
        local_time = instant.astimezone(zone).replace(tzinfo=None)
        return f"{expression} {operator} {bound(local_time.isoformat())}::timestamp"
