"""When a process is due."""

from datetime import UTC, datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from pydantic import model_validator

from ..base import Definition
from ..units import PositiveDuration, Zone, now


class Schedule(Definition):
    """When a process runs: at a fixed period, or by a cron expression."""

    every: PositiveDuration | None = None
    cron: str | None = None
    timezone: Zone = "UTC"

    @model_validator(mode="after")
    def _check_period_or_cron(self) -> Self:
        if (self.every is None) == (self.cron is None):
            raise ValueError(
                "give either 'every', such as '7 days', or 'cron', such as '0 3 * * *'"
            )
        if self.every and self.every.seconds < 1:
            raise ValueError("'every' is at least 1 second")
        if self.every and self.timezone != "UTC":
            raise ValueError("'timezone' goes with 'cron'; a period is the same in every zone")
        # This raises `ValueError` for a cron expression that cannot be read or never matches.
        self.next_after(now())
        return self

    @property
    def follows_calendar(self) -> bool:
        """Whether the period is months or years, so that it falls on one day of the month."""
        return self.every is not None and self.every.follows_calendar

    def next_after(
        self, instant: datetime, last_due: datetime | None = None, day: int | None = None
    ) -> datetime:
        """Return the first time after `instant` when the process is due.

        A period counts from `last_due`, so that late starts do not add up. Times that were missed
        are skipped. Months and years fall on `day`, or on the last day of a month that lacks it.
        By default, that is the day from which they count.
        """
        if self.every is None:
            return self._next_by_cron(instant)
        due = last_due or instant
        if not self.every.follows_calendar:
            period = timedelta(seconds=self.every.seconds)
            return due + period * ((instant - due) // period + 1)
        same_day = relativedelta(day=day or due.day)
        while due <= instant:
            due = self.every.after(due) + same_day
        return due

    def _next_by_cron(self, instant: datetime) -> datetime:
        from cronsim import CronSim, CronSimError

        if len(str(self.cron).split()) != 5:
            raise ValueError(
                "'cron' has five fields: minute, hour, day of month, month, day of week"
            )
        try:
            times = CronSim(str(self.cron), instant.astimezone(ZoneInfo(self.timezone)))
            # In the hour that repeats when clocks go back, the next time on the clock may be over
            # already.
            for time in times:
                due = time.astimezone(UTC)
                if due > instant:
                    return due
        except CronSimError as error:
            raise ValueError(f"'cron' cannot be read: {str(error).lower()}") from None
        raise ValueError("'cron' names a time that never comes")

    def __str__(self) -> str:
        return f"every {self.every}" if self.every else f"cron {self.cron} ({self.timezone})"
