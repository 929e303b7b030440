"""How SQLite writes names and comparisons."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from ...model.schema import TIMES, Column, Entity, Link
from ..base.dialect import Dialect
from ..base.sql import Sql, bound


class SQLiteDialect(Dialect):
    for_update = ""

    def name(self, entity: Entity) -> Sql:
        return self.quote(entity.table)

    def referring(self, link: Link, qualifier: Sql) -> list[Sql]:
        """A foreign key compares by its parent's collation."""
        parent = self.catalog.table(link.parent)
        return [
            f"{column} COLLATE {self.quote(collation)}"
            if (collation := parent.column(name).collation)
            else column
            for column, name in zip(
                self.columns(qualifier, link.columns), link.references, strict=True
            )
        ]

    # Any column can hold any type, and every number sorts below every text. So values of another type become NULL.

    def as_number(self, expression: Sql) -> Sql:
        return f"CASE WHEN typeof({expression}) IN ('integer', 'real') THEN {expression} END"

    def exactly(self, text: Sql) -> Sql:
        return f"{text} COLLATE BINARY"

    def like(self, text: Sql, pattern: str, exact: bool) -> Sql:
        if not exact:
            return f"{text} LIKE {bound(pattern)} ESCAPE '\\'"

        def glob(match: re.Match[str]) -> str:
            character = match[0][-1]
            return {"%": "*", "_": "?"}.get(match[0]) or (
                f"[{character}]" if character in "*?[" else character
            )

        return f"{text} GLOB " + bound(re.sub(r"(?s)\\?.", glob, pattern))

    def holds_times(self, column: Column) -> bool:
        return column.kind in (*TIMES, "text", "any")

    def holds_numbers(self, column: Column) -> bool:
        return column.kind != "text"

    def as_time(self, expression: Sql, column: Column) -> Sql:
        """julianday alone would take '10:00', 0 and 30 February for dates."""
        day = f"substr({expression}, 1, 10)"
        return f"CASE WHEN date({day}, '+0 days') = {day} AND {day} > '0001' THEN julianday({expression}) END"

    def as_seconds(self, expression: Sql, column: Column) -> Sql:
        return f"({self.as_time(expression, column)} - 2440587.5) * 86400"

    def compare_time(
        self, expression: Sql, column: Column, operator: Sql, instant: datetime, zone: ZoneInfo
    ) -> Sql:
        in_utc, local = (
            f"julianday({bound(instant.astimezone(z).replace(tzinfo=None).isoformat())})"
            for z in (UTC, zone)
        )
        if local != in_utc:
            has_zone = f"substr({expression}, 11) GLOB '*[-+Zz]*'"
            in_utc = f"CASE WHEN {has_zone} THEN {in_utc} ELSE {local} END"
        return f"{self.as_time(expression, column)} {operator} {in_utc}"
