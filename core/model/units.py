"""Durations and shares, as users write them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from pydantic import AfterValidator

from .base import Parsed

_SECONDS = {
    "millisecond": 0.001,
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": 86400,
    "week": 7 * 86400,
    "month": 30 * 86400,
    "year": 365 * 86400,
}
# No bare "m": minutes and months are too far apart to guess.
_SHORT = {
    "ms": "millisecond",
    "s": "second",
    "sec": "second",
    "min": "minute",
    "h": "hour",
    "d": "day",
    "w": "week",
}
_LONGEST = 1000 * _SECONDS["year"]


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Duration(Parsed):
    amount: Decimal
    unit: str

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*([0-9]{1,15}(?:\.[0-9]{1,6})?)\s*([a-z]*)\s*", text.lower())
        if not match:
            raise ValueError(
                f"'{text[:40]}' is not a duration. Write a number and a unit, such as '30 days'"
            )
        if not match[2]:
            raise ValueError(f"'{match[1]}' has no unit. Write, for example, '{match[1]} days'")
        unit = _SHORT.get(match[2]) or match[2].removesuffix("s")
        if unit not in _SECONDS:
            raise ValueError(
                f"'{match[2][:40]}' is not a unit. Use one of {', '.join(f'{u}s' for u in _SECONDS)}"
            )
        duration = cls(Decimal(match[1]), unit)
        if unit in ("month", "year") and duration.amount % 1:
            raise ValueError(f"{unit}s must be whole")
        if duration.seconds > _LONGEST:
            raise ValueError("a duration is at most 1,000 years")
        return duration

    def __str__(self) -> str:
        return f"{self.amount} {self.unit}{'' if self.amount == 1 else 's'}"

    @property
    def seconds(self) -> float:
        """For time-outs and pauses; a month counts as 30 days."""
        return float(self.amount) * _SECONDS[self.unit]

    def before(self, instant: datetime) -> datetime:
        return instant - self._calendar()

    def after(self, instant: datetime) -> datetime:
        return instant + self._calendar()

    def _calendar(self) -> Any:
        """Months and years follow the calendar, clamped to the month's end."""
        if self.unit in ("month", "year"):
            return relativedelta(months=int(self.amount) * (12 if self.unit == "year" else 1))
        return timedelta(seconds=self.seconds)


@dataclass(frozen=True)
class Share(Parsed):
    percent: Decimal

    @classmethod
    def parse(cls, text: str) -> Self:
        """The sign is needed: 0.2 could be a fifth or a five-hundredth."""
        match = re.fullmatch(r"\s*([0-9]{1,3}(?:\.[0-9]{1,6})?)\s*%\s*", text)
        if not match or Decimal(match[1]) > 100:
            raise ValueError(
                f"'{text[:40]}' is not a share. Write one from 0% to 100%, such as 20%"
            )
        return cls(Decimal(match[1]))

    def __str__(self) -> str:
        return f"{self.percent}%"


def _positive(duration: Duration) -> Duration:
    if not duration.amount:
        raise ValueError("must be longer than zero")
    return duration


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"'{name[:60]}' is not a time zone. Write one such as Europe/Berlin or UTC"
        ) from None
    return name


PositiveDuration = Annotated[Duration, AfterValidator(_positive)]
Zone = Annotated[str, AfterValidator(_zone)]
