"""Write names and comparisons for SQLite.

Any column can hold a value of any type, and every number sorts below every text. So before a value
is compared as a number or a time, it is turned into NULL if it is not one.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, tzinfo

from ...model.schema import TIMES, Column, Entity, Link
from ..base.dialect import Dialect
from ..base.readings import Readings
from ..base.sql import Sql, bound
from .readings import link_collation, readings

_JULIAN_DAY_OF_1970: Sql = "2440587.5"
_SECONDS_PER_DAY: Sql = "86400"
_GLOB_WILDCARDS = {"%": "*", "_": "?"}


class SQLiteDialect(Dialect):
    """SQLite's SQL. It has no row locks, because a writer locks the whole file."""

    for_update = ""

    def name(self, entity: Entity) -> Sql:
        return self.quote(entity.table)

    def link_columns(self, link: Link, qualifier: Sql) -> list[Sql]:
        """Give each column the collation of the parent's column, as a foreign key does."""
        child, parent = self.catalog.table(link.child), self.catalog.table(link.parent)
        collations: list[str | None] = []
        for name, reference in zip(link.columns, link.references, strict=True):
            ends = (child.column(name), parent.column(reference))
            if any(end.collation or link_collation(end) != "BINARY" for end in ends):
                collations.append(link_collation(parent.column(reference)))
            else:
                collations.append(None)
        return self._collated(qualifier, link.columns, collations)

    def referenced_columns(self, link: Link, qualifier: Sql) -> list[Sql]:
        to_itself = Link(link.parent, link.references, link.parent, link.references)
        return self.link_columns(to_itself, qualifier)

    def key_values(self, entity: Entity, names: Sequence[str], qualifier: Sql) -> list[Sql]:
        """Use the collations of the index, which need not be those of its columns."""
        table = self.catalog.table(entity)
        collations = [table.column(name).collation for name in names]
        for index in table.indexes:
            if index.unique and index.columns == tuple(names) and index.collations:
                return self._collated(qualifier, names, index.collations)
        return self._collated(qualifier, names, collations)

    def _collated(
        self, qualifier: Sql, names: Sequence[str], collations: Iterable[str | None]
    ) -> list[Sql]:
        columns = zip(self.columns(qualifier, names), collations, strict=True)
        return [column + self._collate_clause(collation) for column, collation in columns]

    def _collate_clause(self, collation: str | None) -> Sql:
        return f" COLLATE {self.quote(collation)}" if collation else ""

    def readings(self, link: Link, child: Column, parent: Column) -> Readings:
        return readings(link, child, parent, self._collate_clause(link_collation(parent)))

    def as_number(self, expression: Sql) -> Sql:
        return f"CASE WHEN typeof({expression}) IN ('integer', 'real') THEN {expression} END"

    def as_exact_text(self, text: Sql) -> Sql:
        return f"{text} COLLATE BINARY"

    def like(self, text: Sql, column: Column, pattern: str, exact: bool) -> Sql:
        """Use GLOB for an exact match, since SQLite's LIKE ignores case under any collation."""
        if exact:
            return f"{text} GLOB {bound(_like_to_glob(pattern))}"
        return f"{text} LIKE {bound(pattern)} ESCAPE '\\'"

    def holds_times(self, column: Column) -> bool:
        return column.kind in (*TIMES, "text", "any")

    def holds_numbers(self, column: Column) -> bool:
        return column.kind != "text"

    def as_time(self, expression: Sql, column: Column) -> Sql:
        """Check the date first, since `julianday` alone accepts '10:00', 0 and 30 February."""
        day = f"substr({expression}, 1, 10)"
        is_date = f"date({day}, '+0 days') = {day} AND {day} > '0001'"
        return f"CASE WHEN {is_date} THEN julianday({expression}) END"

    def as_seconds(self, expression: Sql, column: Column) -> Sql:
        return f"({self.as_time(expression, column)} - {_JULIAN_DAY_OF_1970}) * {_SECONDS_PER_DAY}"

    def compare_time(
        self, expression: Sql, column: Column, operator: Sql, instant: datetime, zone: tzinfo
    ) -> Sql:
        """Compare in UTC where a stored value has a zone, and by the clock of `zone` elsewhere."""
        in_utc = _julian_day(instant, UTC)
        local = _julian_day(instant, zone)
        if local == in_utc:
            limit = in_utc
        else:
            limit = f"CASE WHEN {has_time_zone(expression)} THEN {in_utc} ELSE {local} END"
        return f"{self.as_time(expression, column)} {operator} {limit}"


def has_time_zone(time: Sql) -> Sql:
    """Return the condition that a time in ISO 8601 has an offset or a Z after its date."""
    return f"substr({time}, 11) GLOB '*[-+Zz]*'"


def _julian_day(instant: datetime, zone: tzinfo) -> Sql:
    """Return the Julian day of what a clock in that zone shows at the instant."""
    clock_time = instant.astimezone(zone).replace(tzinfo=None)
    return f"julianday({bound(clock_time.isoformat())})"


def _like_to_glob(pattern: str) -> str:
    """Translate a LIKE pattern, in which a backslash escapes the next character, for GLOB."""

    def translate(match: re.Match[str]) -> str:
        if match[0] in _GLOB_WILDCARDS:
            return _GLOB_WILDCARDS[match[0]]
        character = match[0][-1]
        return f"[{character}]" if character in "*?[" else character

    return re.sub(r"(?s)\\?.", translate, pattern)
