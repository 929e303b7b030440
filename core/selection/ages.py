"""The column that tells how old a row is, and the conditions on it."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from ..model.definitions.purge import OlderThan
from ..model.errors import Refused
from ..model.numeric_dates import UNIX_EPOCH, Digits, Epoch, Reading, objection_to
from ..model.schema import NUMBERS, Entity
from ..model.units import now
from ..targets.base.database import Database
from ..targets.base.sql import Sql, all_of, bound, number
from ..targets.base.zones import Assumed, ColumnZone

_ROWS_SAMPLED_AT_EACH_END = 500
_INTEGER_LIMIT = 2**63
_YEAR_ONE = -62_000_000_000
"""Roughly the earliest time that Python can represent, in seconds since 1970."""
_DAYS_THAT_NO_YEAR_HAS = (230, 231, 431, 631, 931, 1131)


def age_of(database: Database, entity: Entity, older_than: OlderThan) -> "Age":
    """Return the age that `older_than` describes. Raise `Refused` if its column does not fit."""
    if older_than.reading:
        return NumericAge(database, entity, older_than, older_than.reading)
    return Age(database, entity, older_than)


class Age:
    """A column that holds dates or times."""

    def __init__(self, database: Database, entity: Entity, older_than: OlderThan) -> None:
        self._database = database
        self._dialect = database.dialect
        self._entity = entity
        self._zone = _zone_of_cutoff(older_than)
        self.column = database.catalog.table(entity).column(older_than.column)
        ((expression, _),) = self._dialect.fields(entity, [self.column.name])
        self._expression: Sql = expression
        self._subject = f"The column '{self.column.name}' ({self.column.type})"
        self._check_type()

    def _check_type(self) -> None:
        if self.column.kind in NUMBERS:
            raise Refused(
                f"{self._subject} holds numbers. Say what they are, such as 'epoch: seconds',"
                " 'epoch: milliseconds' or 'format: \"%Y%m%d\"'."
            )
        if not self._dialect.holds_times(self.column):
            raise Refused(f"{self._subject} holds no times, so it cannot tell a row's age.")

    def check_values(self, among: Sql) -> None:
        """Raise `Refused` if the rows that meet `among` seem to hold something else than dates."""

    @property
    def value(self) -> Sql:
        """A row's date in a form that sorts by time, or NULL if the row has none."""
        return self._dialect.as_time(self._expression, self.column)

    def before(self, instant: datetime) -> Sql:
        """Return the condition for the rows whose date lies before the instant."""
        zone = self._database.zone.resolve(self._zone, self._entity, self.column, instant)
        return self._dialect.compare_time(self._expression, self.column, "<", instant, zone)

    def oldest_among(self, condition: Sql) -> Sql:
        """Return an aggregate for the oldest date of some rows. `read_oldest` reads its value."""
        seconds = self._dialect.as_seconds(self._expression, self.column)
        return f"min(CASE WHEN {condition} THEN {seconds} END)"

    def read_oldest(self, value: object) -> datetime | None:
        """Return the time that `oldest_among` found. It is rough, since time zones are ignored."""
        if value is None:
            return None
        return UNIX_EPOCH + timedelta(seconds=round(max(_YEAR_ONE, float(str(value)))))

    def extent(self) -> tuple[float, float] | None:
        """Return the oldest and the newest date in the past, in seconds since 1970, if any.

        This reads the whole table. The result is rough, since time zones are ignored.
        """
        seconds = self._dialect.as_seconds(self._expression, self.column)
        ((oldest, newest),) = self._database.rows(
            f"SELECT min({seconds}), max({seconds}) FROM {self._dialect.source(self._entity)}"
            f" WHERE {seconds} BETWEEN {number(_YEAR_ONE)} AND {number(int(now().timestamp()) + 1)}"
        )
        return None if oldest is None else (float(oldest), float(newest))


class NumericAge(Age):
    """A column of numbers that stand for dates. The cutoff is converted, and not the column."""

    def __init__(
        self, database: Database, entity: Entity, older_than: OlderThan, reading: Reading
    ) -> None:
        self._reading = reading
        super().__init__(database, entity, older_than)
        self._number: Sql = self._dialect.as_number(self._expression)

    def _check_type(self) -> None:
        if not self._dialect.holds_numbers(self.column):
            key = "epoch" if isinstance(self._reading, Epoch) else "format"
            raise Refused(f"{self._subject} holds no numbers, so '{key}' does not apply to it.")

    def check_values(self, among: Sql) -> None:
        objection = objection_to(self._reading, self._sample(among), now())
        if objection:
            raise Refused(f"{self._subject} does not hold such dates. {objection}")

    def _sample(self, among: Sql) -> list[Decimal]:
        """Read the numbers at both ends of the key, where the oldest and newest rows usually are.

        The condition only blanks values out. In a WHERE it could make the search a full scan.
        """
        table = self._database.catalog.table(self._entity)
        key = self._dialect.columns(self._dialect.name(self._entity), table.key)
        clauses: list[Sql] = [""]
        if key:
            clauses = [f" ORDER BY {', '.join(key)}", f" ORDER BY {' DESC, '.join(key)} DESC"]
        values = [value for clause in clauses for value in self._first_numbers(among, clause)]
        if not any(value > 1 for value in values) and table.indexed((self.column.name,)):
            # Few rows have a date, as in a column for the time of deletion. The index finds them.
            clause = f" WHERE {self._expression} > 1 ORDER BY {self._expression}"
            return self._first_numbers(among, clause)
        return values

    def _first_numbers(self, among: Sql, clause: Sql) -> list[Decimal]:
        rows = self._database.rows(
            f"SELECT CASE WHEN {among} THEN {self._number} END"
            f" FROM {self._dialect.source(self._entity)}{clause}"
            f" LIMIT {number(_ROWS_SAMPLED_AT_EACH_END)}"
        )
        values = [Decimal(str(value)) for (value,) in rows if value is not None]
        return [value for value in values if value.is_finite()]

    @property
    def value(self) -> Sql:
        if isinstance(self._reading, Digits):
            return self._date_in_digits(self._reading)
        # Programs write 0 and -1 for "not yet". A number in a larger unit lands near them too.
        first_year_ends = self._reading.start.replace(year=self._reading.start.year + 1)
        limit = _bound_number(self._reading.number_at(first_year_ends))
        return f"CASE WHEN {self._number} NOT BETWEEN -1 AND {limit} THEN {self._number} END"

    def _date_in_digits(self, digits: Digits) -> Sql:
        """Return the number if it is a date of the calendar, and NULL otherwise."""
        day_unit = 10**digits.time_digits
        whole = self._dialect.as_bigint(self._number)

        def remainder(divisor: int) -> Sql:
            return f"({whole} % {number(divisor)})"

        def days(*amounts: int) -> Sql:
            return ", ".join(number(amount * day_unit) for amount in amounts)

        year_unit = 10_000 * day_unit
        year = f"({whole} - {remainder(year_unit)})"
        month_and_day = f"({remainder(year_unit)} - {remainder(day_unit)})"
        is_leap_year = (
            f"{year} % {number(4 * year_unit)} = 0"
            f" AND ({year} % {number(100 * year_unit)} <> 0"
            f" OR {year} % {number(400 * year_unit)} = 0)"
        )
        conditions: list[Sql] = [
            f"{whole} = {self._number}",
            f"{month_and_day} BETWEEN {days(101)} AND {days(1231)}",
            f"{remainder(100 * day_unit)} - {remainder(day_unit)} BETWEEN {days(1)} AND {days(31)}",
            f"{month_and_day} NOT IN ({days(*_DAYS_THAT_NO_YEAR_HAS)})",
            f"{month_and_day} <> {days(229)} OR ({is_leap_year})",
        ]
        unit = day_unit
        for limit in (24, 60, 60)[: digits.time_digits // 2]:
            conditions.append(f"{remainder(unit)} < {number(limit * unit // 100)}")
            unit //= 100
        # The range is tested first, since the cast could overflow outside it.
        in_range = f"BETWEEN {number(1000 * year_unit)} AND {number(10_000 * year_unit - 1)}"
        return (
            f"CASE WHEN {self._number} {in_range}"
            f" THEN CASE WHEN {all_of(conditions)} THEN {self._number} END END"
        )

    def before(self, instant: datetime) -> Sql:
        zone = UTC if self._reading.is_utc else self._zone
        zone = self._database.zone.resolve(zone, self._entity, self.column, instant)
        limit = _bound_number(self._reading.number_at(instant.astimezone(zone)))
        return f"{self.value} < {limit}"

    def oldest_among(self, condition: Sql) -> Sql:
        return f"min(CASE WHEN {condition} THEN {self._number} END)"

    def read_oldest(self, value: object) -> datetime | None:
        if value is None:
            return None
        number_ = Decimal(str(value))
        time = self._reading.time_of(number_) if number_.is_finite() else None
        return time or super().read_oldest(_YEAR_ONE)

    def extent(self) -> tuple[float, float] | None:
        year_two = _bound_number(self._reading.number_at(datetime(2, 1, 1, tzinfo=UTC)))
        in_the_past = all_of([f"{self._number} > {year_two}", self.before(now())])
        ((oldest, newest),) = self._database.rows(
            f"SELECT min({self._number}), max({self._number})"
            f" FROM {self._dialect.rows_where(self._entity, in_the_past)}"
        )
        return None if oldest is None else (self._seconds(oldest), self._seconds(newest))

    def _seconds(self, value: object) -> float:
        time = self._reading.time_of(Decimal(str(value)))
        assert time is not None
        return (time - UNIX_EPOCH).total_seconds()


def _bound_number(value: Decimal) -> Sql:
    """Bind a whole number as an integer, so that the engine compares it exactly."""
    if value == int(value) and abs(value) < _INTEGER_LIMIT:
        return bound(int(value))
    return bound(value)


def _zone_of_cutoff(older_than: OlderThan) -> ColumnZone:
    """Return the zone in which a column without one is compared with the cutoff."""
    if older_than.timezone:
        return ZoneInfo(older_than.timezone)
    if older_than.before and not older_than.before.value.tzinfo:
        return Assumed.UTC  # Neither has a zone, so they are compared as they are written.
    return Assumed.EARLIER
