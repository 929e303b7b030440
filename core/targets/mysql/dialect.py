"""How MySQL and MariaDB write names and comparisons."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from ...model.schema import Column, Entity
from ..base.dialect import Dialect
from ..base.sql import Bindable, Sql, all_of, any_of, bound, leader, led_by


class MySQLDialect(Dialect):
    quote_mark = "`"

    def name(self, entity: Entity) -> Sql:
        return super().name(entity) if entity.schema else self.quote(entity.table)

    def rows_where(self, entity: Entity, condition: Sql) -> Sql:
        first, condition = leader(condition)
        return (f"{first} STRAIGHT_JOIN " if first else "") + super().rows_where(entity, condition)

    def among(self, values: Sequence[Sql], keys: Sequence[Sql], source: Sql, sought: bool) -> Sql:
        """Only a join can be told which table to start from."""
        if not sought:
            return super().among(values, keys, source, sought)
        named = ", ".join(f"{key} AS k{n}" for n, key in enumerate(keys))
        equal = " AND ".join(f"{value} = besom_keys.k{n}" for n, value in enumerate(values))
        return led_by(f"(SELECT DISTINCT {named} FROM {source}) AS besom_keys", equal)

    def as_bindable(self, expression: Sql, column: Column) -> Sql:
        if column.kind in ("integer", "decimal", "binary"):
            return f"{expression} + 0" if column.type.startswith("bit") else expression
        return f"CAST({expression} AS CHAR)"

    def compare_rows(
        self, expressions: Sequence[Sql], operator: Sql, values: Sequence[Bindable]
    ) -> Sql:
        """Written out, since a comparison of rows is not answered from an index."""
        first, value = expressions[0], bound(values[0])
        if len(expressions) == 1:
            return f"{first} {operator} {value}"
        rest = self.compare_rows(expressions[1:], operator, values[1:])
        return any_of([f"{first} {operator[0]} {value}", all_of([f"{first} = {value}", rest])])

    def widened(self, expression: Sql) -> Sql:
        return f"CAST({expression} AS SIGNED)"

    def exactly(self, text: Sql) -> Sql:
        return f"CAST(CONVERT({text} USING utf8mb4) AS BINARY)"

    def like(self, text: Sql, pattern: str, exact: bool) -> Sql:
        return super().like(
            f"CONVERT({text} USING utf8mb4) COLLATE utf8mb4_bin" if exact else text, pattern, False
        )

    def as_time(self, expression: Sql, column: Column) -> Sql:
        """A date with a zero month or day is older than any cutoff, but it is no date."""
        return f"IF(MONTH({expression}) > 0 AND DAYOFMONTH({expression}) > 0, {expression}, NULL)"

    def as_seconds(self, expression: Sql, column: Column) -> Sql:
        return f"TO_SECONDS({self.as_time(expression, column)}) - TO_SECONDS('1970-01-01')"

    def compare_time(
        self, expression: Sql, column: Column, operator: Sql, instant: datetime, zone: ZoneInfo
    ) -> Sql:
        local = instant.astimezone(UTC if column.kind == "instant" else zone).replace(tzinfo=None)
        return f"{self.as_time(expression, column)} {operator} CAST({bound(local.isoformat(' '))} AS DATETIME(6))"

    def index_part(self, column: Column) -> Sql:
        return self.quote(column.name) + "(100)" * bool(re.match(r"\w*(text|blob)", column.type))
