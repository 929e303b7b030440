"""Write names and comparisons for MySQL and MariaDB."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

from ...model.schema import Column, Entity, Link, Table
from ..base.dialect import Dialect
from ..base.readings import Readings
from ..base.sql import Bindable, Sql, all_of, any_of, bound, leader, led_by, number
from .readings import readings

MAX_DECIMAL_DIGITS = 65
MAX_DECIMAL_SCALE = 30
INDEX_PREFIX_LENGTH = 100
"""An index takes this many characters of a column that is too long to be indexed whole."""


class MySQLDialect(Dialect):
    """The SQL of MySQL and MariaDB, written so that their planners use indexes."""

    quote_mark = "`"

    def name(self, entity: Entity) -> Sql:
        if not entity.schema:  # It is a temporary table.
            return self.quote(entity.table)
        return super().name(entity)

    def rows_where(self, entity: Entity, condition: Sql) -> Sql:
        """Join the table of keys in front, if `in_key_set` has put one in the condition."""
        first_table, condition = leader(condition)
        rows = super().rows_where(entity, condition)
        return f"{first_table} STRAIGHT_JOIN {rows}" if first_table else rows

    def in_key_set(
        self, values: Sequence[Sql], keys: Sequence[Sql], source: Sql, sought: bool
    ) -> Sql:
        """Write a `sought` condition as a join, since only a join can be told where to start."""
        if not sought:
            return super().in_key_set(values, keys, source, sought)
        key_list = ", ".join(f"{key} AS k{number(position)}" for position, key in enumerate(keys))
        condition = " AND ".join(
            f"{value} = besom_keys.k{number(position)}" for position, value in enumerate(values)
        )
        return led_by(f"(SELECT DISTINCT {key_list} FROM {source}) AS besom_keys", condition)

    def readings(self, link: Link, child: Column, parent: Column) -> Readings:
        return readings(link, child, parent) if link.declared else Readings()

    def as_bindable(self, expression: Sql, column: Column) -> Sql:
        if column.type.startswith("bit"):
            return f"{expression} + 0"
        if column.type.startswith("vector"):  # PyMySQL would read it as text.
            return f"CAST({expression} AS BINARY)"
        if column.kind in ("integer", "decimal", "binary"):
            return expression
        return f"CAST({expression} AS CHAR)"

    def compare_rows(
        self, expressions: Sequence[Sql], operator: Sql, values: Sequence[Bindable]
    ) -> Sql:
        """Compare column by column, since the server uses no index for a comparison of rows."""
        first = expressions[0]
        value = bound(values[0])
        if len(expressions) == 1:
            return f"{first} {operator} {value}"
        strict_operator = operator[0]  # That is < for <=, and > for >=.
        rest = self.compare_rows(expressions[1:], operator, values[1:])
        return any_of([f"{first} {strict_operator} {value}", all_of([f"{first} = {value}", rest])])

    def as_bigint(self, expression: Sql) -> Sql:
        return f"CAST({expression} AS SIGNED)"

    def as_exact_text(self, text: Sql) -> Sql:
        return f"CAST(CONVERT({text} USING utf8mb4) AS BINARY)"

    def like(self, text: Sql, column: Column, pattern: str, exact: bool) -> Sql:
        if exact:
            text = f"CONVERT({text} USING utf8mb4) COLLATE utf8mb4_bin"
        return super().like(text, column, pattern, exact=False)

    def as_time(self, expression: Sql, column: Column) -> Sql:
        """Give NULL for a date with a zero month or day, which would be older than any cutoff."""
        return f"IF(MONTH({expression}) > 0 AND DAYOFMONTH({expression}) > 0, {expression}, NULL)"

    def as_seconds(self, expression: Sql, column: Column) -> Sql:
        return f"TO_SECONDS({self.as_time(expression, column)}) - TO_SECONDS('1970-01-01')"

    def compare_time(
        self, expression: Sql, column: Column, operator: Sql, instant: datetime, zone: tzinfo
    ) -> Sql:
        # The session's zone is UTC, so a TIMESTAMP column is read in that.
        column_zone = UTC if column.kind == "instant" else zone
        clock_time = instant.astimezone(column_zone).replace(tzinfo=None)
        limit = f"CAST({bound(clock_time.isoformat(' '))} AS DATETIME(6))"
        return f"{self.as_time(expression, column)} {operator} {limit}"

    def index_parts(self, table: Table, names: Sequence[str]) -> Sql:
        """List the columns for an index. Of a TEXT or BLOB column, it can take only a prefix."""
        parts: list[Sql] = []
        for column in map(table.column, names):
            part = self.quote(column.name)
            if re.match(r"\w*(text|blob)", column.type):
                part += f"({number(INDEX_PREFIX_LENGTH)})"
            parts.append(part)
        return ", ".join(parts)
