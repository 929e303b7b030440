"""The ways in which a number can stand for a date, and which of them some numbers fit.

A *reading* is one such way. Under the wrong one, every row looks decades old, or none ever does.
A number has no zone. So a time is converted as its clock shows it, and comes back labelled UTC.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Final, TypeAlias

UNIX_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LAST_PLAUSIBLE_YEAR = 2200
_PLACEHOLDERS = (1, 2**31 - 1, 2**32 - 1, 2**53 - 1, 2**63 - 1, 2**64 - 1)
"""Programs write these for "always" and "never", as they do with 0, -1, nines and the year 9999."""
_PLACEHOLDER_YEARS = (2999, 9999)
_LEAST_FITTING_SHARE = 0.1
"""At least this share of the values has to fit a reading. The rest may be no dates at all."""
_TOLERATED_STRAYS = 3
_TOLERATED_STRAY_SHARE = 0.1
_DATES_THAT_ARE_NO_CHANCE = 5
"""By chance, about one count of seconds in a hundred spells a date and an hour."""


@dataclass(frozen=True)
class Epoch:
    """A count of some unit since a start."""

    name: str
    per_second: int
    start: datetime = UNIX_EPOCH
    first_plausible_year: int = 1980

    @property
    def is_utc(self) -> bool:
        """Unix time is UTC by definition, but .NET's ticks count whatever a clock showed."""
        return self.start == UNIX_EPOCH

    def number_at(self, time: datetime) -> Decimal:
        """Return the number that stands for the time."""
        elapsed = time.replace(tzinfo=UTC) - self.start
        return Decimal(elapsed // _MICROSECOND) * self.per_second / 10**6

    def time_of(self, number: Decimal) -> datetime | None:
        """Return the time that the number stands for, or None if there is no such time."""
        try:
            return self.start + int(number * 10**6 / self.per_second) * _MICROSECOND
        except OverflowError:
            return None

    def __str__(self) -> str:
        return f"epoch: {self.name}"


@dataclass(frozen=True)
class Digits:
    """A date's own digits, from the year down, so that a later date is a larger number."""

    pattern: str
    first_plausible_year: int = 1900
    is_utc: bool = False

    @property
    def time_digits(self) -> int:
        """How many digits follow those of the day."""
        return len(self.pattern) - len("%Y%m%d")

    def number_at(self, time: datetime) -> Decimal:
        """Return the number of the day, hour, minute or second in which the time lies."""
        return Decimal(time.strftime(self.pattern))

    def time_of(self, number: Decimal) -> datetime | None:
        """Return the time that the number stands for, or None if it is no date."""
        digits = str(int(number))
        if number != int(number) or len(digits) != len("YYYYMMDD") + self.time_digits:
            return None
        try:
            return datetime.strptime(digits, self.pattern).replace(tzinfo=UTC)
        except ValueError:
            return None

    def __str__(self) -> str:
        return f'format: "{self.pattern}"'


Reading: TypeAlias = Epoch | Digits

EPOCHS: Final = {
    epoch.name: epoch
    for epoch in (
        Epoch("seconds", 1),
        Epoch("milliseconds", 10**3),
        Epoch("microseconds", 10**6),
        # Read as nanoseconds, all of today's ticks would lie in 1990.
        Epoch("nanoseconds", 10**9, first_plausible_year=1992),
        Epoch("ticks", 10**7, start=datetime.min.replace(tzinfo=UTC)),
    )
}
FORMATS: Final = {
    pattern: Digits(pattern) for pattern in ("%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S")
}


def objection_to(reading: Reading, sample: Collection[Decimal], present: datetime) -> str | None:
    """Say why the sample is implausible under the reading, and what fits. Return None if it fits.

    Each value counts once, however many rows have it, and placeholders do not count.
    """
    values = {value for value in sample if not _is_placeholder(reading, value)}
    unfit = {value for value in values if not _fits(reading, value)}
    if _spell_dates_by_no_chance(reading, values, present):
        unfit = values
    if not unfit:
        return None
    fitting = len(values) - len(unfit)
    rival = max(
        (other for other in (*FORMATS.values(), *EPOCHS.values()) if other != reading),
        key=lambda other: sum(_fits(other, value) for value in unfit),
    )
    strays = [value for value in unfit if _fits(rival, value)]
    if len(strays) > max(_TOLERATED_STRAYS, _TOLERATED_STRAY_SHARE * len(values)) and fitting:
        return (
            f"{_misreading(reading, max(strays))} Some values fit that reading and others fit"
            f" '{rival}'. Convert them to one unit, or tell them apart with 'where'."
        )
    if len(strays) > fitting:
        example = max(strays)
        return (
            f"{_misreading(reading, example)} With '{rival}' it is {_day(rival, example)}."
            " Write that instead."
        )
    if fitting < _LEAST_FITTING_SHARE * len(values):
        return (
            f"{_misreading(reading, max(unfit))} No other 'epoch' or 'format' fits either."
            " To select rows by the number itself, use 'where'."
        )
    return None


def _fits(reading: Reading, value: Decimal) -> bool:
    time = reading.time_of(value)
    return time is not None and reading.first_plausible_year <= time.year <= _LAST_PLAUSIBLE_YEAR


def _is_placeholder(reading: Reading, value: Decimal) -> bool:
    if value <= 0 or value in _PLACEHOLDERS or set(str(int(value))) == {"9"}:
        return True
    time = reading.time_of(value)
    return time is not None and time.year in _PLACEHOLDER_YEARS


def _spell_dates_by_no_chance(reading: Reading, values: set[Decimal], present: datetime) -> bool:
    """Recognise dates such as 2027010412, which as seconds lie in a plausible future."""
    if not isinstance(reading, Epoch) or len(values) < _DATES_THAT_ARE_NO_CHANCE:
        return False
    if min(values) <= reading.number_at(present):
        return False
    return any(all(_fits(digits, value) for value in values) for digits in FORMATS.values())


def _misreading(reading: Reading, value: Decimal) -> str:
    return f"With '{reading}', its value {value:f} is {_day(reading, value)}."


def _day(reading: Reading, value: Decimal) -> str:
    time = reading.time_of(value)
    if time:
        return time.date().isoformat()
    return "after the year 9999" if isinstance(reading, Epoch) else "no date"
