"""The roots of a purge: the rows that are old enough, pass its filter and are not spared."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from ..model.definitions.purge import KeepLast, Purge
from ..model.filters.parser import Filter
from ..model.schema import TIMES, Column, Entity
from ..targets.base.conditions import matching
from ..targets.base.database import Database
from ..targets.base.scratch import STEP_SQL
from ..targets.base.sql import FALSE, Sql, all_of, any_of, number, where
from ..targets.base.zones import Assumed, ColumnZone
from .ages import age_of
from .keys import KeyCondition, KeySet


class Roots:
    """The SQL conditions that select a purge's roots.

    They are valid on one connection only, since some of them name its temporary tables.
    """

    def __init__(self, database: Database, entity: Entity, purge: Purge, instant: datetime) -> None:
        """`instant` is the run's "now", from which the cutoff and the filter's times are taken."""
        self.database = database
        self.entity = entity
        self._instant = instant
        older_than = purge.older_than
        self._zones: list[ColumnZone] = [Assumed.UTC, Assumed.SERVER]
        """The zones in which times without one may be. A row goes only if it would in each."""
        if older_than and older_than.timezone:
            self._zones = [ZoneInfo(older_than.timezone)]
        self.age = age_of(database, entity, older_than) if older_than else None
        self.cutoff = older_than.cutoff(instant) if older_than else None

        passes_filter = all_of(self._readings_of(purge.where))
        self._passes_filter: Sql = passes_filter
        self.due: Sql = passes_filter
        """The condition for the rows that are old enough and pass the filter."""
        self.undated: Sql = FALSE
        """The condition for the rows that pass the filter, but stay because they have no date."""
        if self.age and self.cutoff:
            self.due = all_of([self.age.before(self.cutoff), passes_filter])
            self.undated = all_of([f"{self.age.value} IS NULL", passes_filter])

        # The query is written now, so that a mistake in `keep_last` shows before anything runs.
        self._last_rows: Sql | None = None
        if purge.keep_last:
            self._last_rows = " UNION ".join(
                self._last_rows_query(purge.keep_last, ranked)
                for ranked in self._readings_of(purge.keep_last.where)
            )
        self._spared: KeyCondition | None = None
        self.released: KeyCondition | None = None
        """When a notice is released, the rows that it counted. No other row is a root then."""

    @property
    def condition(self) -> Sql:
        """The condition for the roots. It is complete only after `find_spared_rows`."""
        conditions: list[Sql] = [self.due]
        if self._spared:
            conditions.append(self._spared.other_rows())
        if self.released:
            conditions.append(self.released.matching_rows())
        return all_of(conditions)

    def check_dates(self) -> None:
        """Raise `Refused` if a sample of the rows shows that their dates would be misread."""
        if self.age:
            self.age.check_values(self._passes_filter)

    def find_spared_rows(self) -> None:
        """Put the rows that `keep_last` spares into a key set. A run does this as it starts."""
        if not self._last_rows:
            return
        database = self.database
        keys = KeySet.of_rows(database, self.entity, indexed=True)
        table = keys.create_table()
        columns = ", ".join(map(database.dialect.quote, keys.names))
        database.execute(
            f"INSERT INTO {database.dialect.name(table)} ({columns}, {STEP_SQL})"
            f" SELECT {columns}, 1 FROM ({self._last_rows}) AS besom_spared"
        )
        database.scratch.analyze(table)
        self._spared = keys.rows_of(self.entity)

    def narrow_like(self, other: "Roots") -> None:
        """Take over the spared and the released rows of an entity whose rows include these."""
        if other._spared:
            self._spared = replace(other._spared, entity=self.entity)
        if other.released:
            self.released = replace(other.released, entity=self.entity)

    def _readings_of(self, filter_: Filter | None) -> list[Sql]:
        """Return the filter's condition, or two conditions if the zone makes a difference."""
        conditions: list[Sql] = [
            matching(self.database, self.entity, filter_, None, self._instant, zone)
            for zone in self._zones
        ]
        return list(dict.fromkeys(conditions))

    def _last_rows_query(self, keep_last: KeepLast, ranked: Sql) -> Sql:
        """Return a query for the identity of the last rows among those that meet `ranked`."""
        database = self.database
        dialect = database.dialect
        column = self._ranking_column(keep_last)
        is_last = any_of(
            self._is_among_last(keep_last, column, sort_value)
            for sort_value in self._sort_values(column)
        )
        identity = ", ".join(
            f"{value} AS {dialect.quote(key_column.name)}"
            for value, key_column in database.transfer.identifying_fields(self.entity)
        )
        source = dialect.source(self.entity)
        ranking = f"SELECT {identity}, {is_last} AS besom_last FROM {source}{where(ranked)}"
        return f"SELECT * FROM ({ranking}) AS besom_ranked WHERE besom_last"

    def _ranking_column(self, keep_last: KeepLast) -> Column:
        table = self.database.catalog.table(self.entity)
        if keep_last.by:
            return table.column(keep_last.by)
        if self.age:
            return self.age.column
        return table.columns[0]

    def _sort_values(self, column: Column) -> list[Sql]:
        """Return each expression by which the column can be sorted.

        Text may or may not be meant as a time. Where the two orders disagree, the last rows of both
        are spared.
        """
        if self.age and column == self.age.column:
            return [self.age.value]
        dialect = self.database.dialect
        as_stored = _expression_for(self.database, self.entity, column)
        as_time = dialect.as_time(as_stored, column) if dialect.holds_times(column) else as_stored
        if column.kind in TIMES or as_time == as_stored:
            return [as_time]
        return [as_time, as_stored]

    def _is_among_last(self, keep_last: KeepLast, column: Column, sort_value: Sql) -> Sql:
        """Return the condition for the last rows of each group, by one way of sorting.

        The newest rows rank first, and rows with no date last. Of equal rows, the highest key wins.
        """
        database = self.database
        dialect = database.dialect
        as_stored = _expression_for(database, self.entity, column)
        order: list[Sql] = [
            f"({sort_value}) IS NULL",
            f"{sort_value} DESC",
            f"{as_stored} IS NULL",
            f"{as_stored} DESC",
        ]
        for key, _ in database.transfer.identifying_fields(self.entity):
            order.append(f"{key} DESC")
        window: Sql = f"ORDER BY {', '.join(order)}"
        if keep_last.per:
            table = database.catalog.table(self.entity)
            names = [table.column(name).name for name in keep_last.per]
            groups = ", ".join(dialect.columns(dialect.name(self.entity), names))
            window = f"PARTITION BY {groups} {window}"
        return f"row_number() OVER ({window}) <= {number(keep_last.count)}"


def _expression_for(database: Database, entity: Entity, column: Column) -> Sql:
    ((expression, _),) = database.dialect.fields(entity, [column.name])
    return expression
