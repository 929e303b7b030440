"""Durations and shares, as users write them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from pydantic import AfterValidator

from .base import Parsed

_SECONDS_PER_UNIT = {
    "millisecond": 0.001,
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": 86400,
    "week": 7 * 86400,
    "month": 30 * 86400,
    "year": 365 * 86400,
}
# A bare "m" is left out: minutes and months are too far apart to guess which one is meant.
_ABBREVIATIONS = {
    "ms": "millisecond",
    "s": "second",
    "sec": "second",
    "min": "minute",
    "h": "hour",
    "d": "day",
    "w": "week",
}
_MAX_SECONDS = 1000 * _SECONDS_PER_UNIT["year"]


def now() -> datetime:
    """Return the current instant, in UTC."""
    return datetime.now(UTC)


@dataclass(frozen=True)
class Duration(Parsed):
    """A length of time in the unit that the user wrote, such as '12 months'."""

    amount: Decimal
    unit: str
    """The name of the unit, in the singular."""

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*([0-9]{1,15}(?:\.[0-9]{1,6})?)\s*([a-z]*)\s*", text.lower())
        if not match:
            raise ValueError(
                f"'{text[:40]}' is not a duration. Write a number and a unit, such as '30 days'"
            )
        amount, written_unit = match.groups()
        if not written_unit:
            raise ValueError(f"'{amount}' has no unit. Write, for example, '{amount} days'")
        unit = _ABBREVIATIONS.get(written_unit) or written_unit.removesuffix("s")
        if unit not in _SECONDS_PER_UNIT:
            units = ", ".join(f"{name}s" for name in _SECONDS_PER_UNIT)
            raise ValueError(f"'{written_unit[:40]}' is not a unit. Use one of {units}")
        duration = cls(Decimal(amount), unit)
        if duration.follows_calendar and duration.amount % 1:
            raise ValueError(f"{unit}s must be whole")
        if duration.seconds > _MAX_SECONDS:
            raise ValueError("a duration is at most 1,000 years")
        return duration

    def __str__(self) -> str:
        return f"{self.amount} {self.unit}{'' if self.amount == 1 else 's'}"

    @property
    def seconds(self) -> float:
        """The length in seconds, for time-outs and pauses. A month counts as 30 days."""
        return float(self.amount) * _SECONDS_PER_UNIT[self.unit]

    @property
    def follows_calendar(self) -> bool:
        """Whether the unit is months or years, whose length varies."""
        return self.unit in ("month", "year")

    def before(self, instant: datetime) -> datetime:
        """Return the instant that lies this long before the given one."""
        return instant - self._step()

    def after(self, instant: datetime) -> datetime:
        """Return the instant that lies this long after the given one."""
        return instant + self._step()

    def _step(self) -> relativedelta | timedelta:
        """Return the step to add to a time.

        Months and years follow the calendar, and a day that a month lacks becomes its last day.
        """
        if self.follows_calendar:
            return relativedelta(months=int(self.amount) * (12 if self.unit == "year" else 1))
        return timedelta(seconds=self.seconds)


@dataclass(frozen=True)
class Share(Parsed):
    """A percentage, such as '20%'."""

    percent: Decimal

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a share. The % sign is needed, since 0.2 could be a fifth or a five-hundredth."""
        match = re.fullmatch(r"\s*([0-9]{1,3}(?:\.[0-9]{1,6})?)\s*%\s*", text)
        if not match or Decimal(match[1]) > 100:
            raise ValueError(
                f"'{text[:40]}' is not a share. Write one from 0% to 100%, such as 20%"
            )
        return cls(Decimal(match[1]))

    def __str__(self) -> str:
        return f"{self.percent}%"


def _check_positive(duration: Duration) -> Duration:
    if not duration.amount:
        raise ValueError("must be longer than zero")
    return duration


def _check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"'{name[:60]}' is not a time zone. Write one such as Europe/Berlin or UTC"
        ) from None
    return name


PositiveDuration = Annotated[Duration, AfterValidator(_check_positive)]
Zone = Annotated[str, AfterValidator(_check_zone)]
