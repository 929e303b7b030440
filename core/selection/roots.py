"""Which rows of its entity a purge is after: old enough, passing the filter, and not among the last."""

from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from ..model.definitions.purge import KeepLast, OlderThan, Purge
from ..model.errors import Refused
from ..model.schema import NUMBERS, TIMES, Entity
from ..targets.base.conditions import matching
from ..targets.base.database import Database
from ..targets.base.scratch import STEP
from ..targets.base.sql import FALSE, TRUE, all_of, any_of, bound, where
from .keys import KeyCondition, KeySet


class Age:
    """The column that tells how old a row is."""

    def __init__(self, database: Database, entity: Entity, older_than: OlderThan) -> None:
        self._database, self._zone = database, ZoneInfo(older_than.timezone)
        ((self._name, self.column),) = database.dialect.fields(
            entity, [database.catalog.table(entity).column(older_than.column).name]
        )
        self._per_second = {"seconds": 1, "milliseconds": 1000, None: 0}[older_than.epoch]
        what = f"The column '{self.column.name}' ({self.column.type})"
        if not self._per_second and self.column.kind in NUMBERS:
            raise Refused(
                f"{what} holds numbers. Say what they count: 'epoch: seconds' or 'epoch: milliseconds'."
            )
        if not self._per_second and not database.dialect.holds_times(self.column):
            raise Refused(f"{what} holds no times, so it cannot tell a row's age.")
        if self._per_second and not database.dialect.holds_numbers(self.column):
            raise Refused(f"{what} holds no numbers, so 'epoch' does not apply to it.")

    @property
    def value(self) -> str:
        """NULL where the row has no date. An epoch of 0 is how programs write 'not yet'."""
        if self._per_second:
            return f"NULLIF({self._database.dialect.as_number(self._name)}, 0)"
        return self._database.dialect.as_time(self._name, self.column)

    @property
    def seconds(self) -> str:
        if self._per_second:
            return f"{self.value} / {self._per_second}"
        return self._database.dialect.as_seconds(self._name, self.column)

    def before(self, instant: datetime) -> str:
        if self._per_second:
            limit = Decimal(str(instant.timestamp())) * self._per_second
            return f"{self.value} < {bound(int(limit) if limit == int(limit) else limit)}"
        return self._database.dialect.compare_time(
            self._name, self.column, "<", instant, self._zone
        )


class Roots:
    """The conditions hold for one connection, since some rest on its temporary tables."""

    def __init__(self, database: Database, entity: Entity, purge: Purge, instant: datetime) -> None:
        self.database, self.entity, self._purge, self._instant = database, entity, purge, instant
        older_than = purge.older_than
        self._zone = ZoneInfo(older_than.timezone if older_than else "UTC")
        self.age = older_than and Age(database, entity, older_than)
        self.cutoff = older_than and older_than.cutoff(instant)
        passing = matching(database, entity, purge.where, None, instant, self._zone)
        self.due = all_of(
            [self.age.before(self.cutoff) if self.age and self.cutoff else TRUE, passing]
        )
        self.undated = all_of([f"{self.age.value} IS NULL", passing]) if self.age else FALSE
        self._ranked = purge.keep_last and self._ranking(purge.keep_last)
        self.last: KeyCondition | None = None
        self.released: KeyCondition | None = None

    @property
    def condition(self) -> str:
        return all_of(
            [
                self.due,
                self.last.misses() if self.last else TRUE,
                self.released.selects() if self.released else TRUE,
            ]
        )

    def find_the_last(self) -> None:
        if not self._ranked:
            return
        database, keys = self.database, KeySet.of_rows(self.database, self.entity, indexed=True)
        names = ", ".join(map(database.dialect.quote, keys.names))
        database.execute(
            f"INSERT INTO {database.dialect.name(keys.table)} ({names}, {STEP.name}) SELECT {names}, 1"
            f" FROM ({self._ranked}) AS besom_ranked WHERE besom_last"
        )
        database.scratch.filled(keys.table)
        self.last = keys.rows_of(self.entity)

    def _ranking(self, keep_last: KeepLast) -> str:
        """Newest first; rows with no date last; and of equals, the highest key."""
        database, entity, table = (
            self.database,
            self.entity,
            self.database.catalog.table(self.entity),
        )
        by = (
            table.column(keep_last.by)
            if keep_last.by
            else self.age.column
            if self.age
            else table.columns[0]
        )
        ((name, _),) = database.dialect.fields(entity, [by.name])
        as_time = database.dialect.as_time(name, by) if database.dialect.holds_times(by) else name
        # Text may or may not be meant as a time. Where the two orders disagree, the last of both stay.
        readings = (
            [self.age.value]
            if self.age and by == self.age.column
            else [as_time, *[name] * (by.kind not in TIMES)]
        )
        identity = database.transfer.identity(entity)
        per = database.dialect.columns(
            database.dialect.name(entity), [table.column(column).name for column in keep_last.per]
        )

        def is_last(value: str) -> str:
            order = [
                f"({value}) IS NULL",
                f"{value} DESC",
                f"{name} IS NULL",
                f"{name} DESC",
                *(f"{key} DESC" for key, _ in identity),
            ]
            over = (
                f"PARTITION BY {', '.join(per)} " if per else ""
            ) + f"ORDER BY {', '.join(order)}"
            return f"row_number() OVER ({over}) <= {keep_last.count}"

        last = any_of(map(is_last, dict.fromkeys(readings)))
        keys = ", ".join(
            f"{key} AS {database.dialect.quote(column.name)}" for key, column in identity
        )
        among = matching(database, entity, keep_last.where, None, self._instant, self._zone)
        return f"SELECT {keys}, {last} AS besom_last FROM {database.dialect.source(entity)}{where(among)}"
