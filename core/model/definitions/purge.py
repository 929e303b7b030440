"""The definition of a purge."""

from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from typing import Literal, Self, TypeAlias
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from ..base import NONE, Definition, Identifier, Name, Parsed
from ..filters.parser import Filter
from ..numeric_dates import EPOCHS, FORMATS, Reading
from ..units import Duration, PositiveDuration, Zone
from .guard import Guard
from .task import WEEK, BaseTask, Guarding, Retention

Action: TypeAlias = Literal["delete", "unlink", "keep"]


@dataclass(frozen=True)
class Moment(Parsed):
    """A date and time, with or without a zone."""

    value: datetime

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            value = datetime.fromisoformat(text.strip())
        except ValueError:
            value = None
        if value is None or not MINYEAR < value.year < MAXYEAR:
            raise ValueError(
                f"'{text[:40]}' is not a time. Write one such as 2026-01-31 or 2026-01-31T12:00:00Z"
            )
        return cls(value)

    def __str__(self) -> str:
        return self.value.isoformat().replace("+00:00", "Z")


class OlderThan(Definition):
    """Selects rows by their date: those over an age, or those before a fixed time."""

    column: Identifier
    age: PositiveDuration | None = None
    before: Moment | None = None
    epoch: Literal["seconds", "milliseconds", "microseconds", "nanoseconds", "ticks"] | None = None
    """The unit of a column that holds its times as numbers since 1970, or as .NET's ticks."""
    format: str | None = None
    """The pattern of a column that holds dates as numbers, such as %Y%m%d for 20270104."""
    timezone: Zone | None = None
    """The zone of times that have none. By default they may be in UTC or in the server's zone."""

    @model_validator(mode="after")
    def _check_one_cutoff(self) -> Self:
        if (self.age is None) == (self.before is None):
            raise ValueError("give either an age, such as '12 months', or a time for 'before'")
        return self

    @field_validator("format")
    @classmethod
    def _check_format(cls, pattern: str | None) -> str | None:
        if pattern is not None and pattern not in FORMATS:
            raise ValueError(f"must be one of {', '.join(FORMATS)}")
        return pattern

    @model_validator(mode="after")
    def _check_one_reading(self) -> Self:
        if self.epoch and self.format:
            raise ValueError("give either 'epoch' or 'format'")
        return self

    @property
    def reading(self) -> Reading | None:
        """How the column's numbers stand for dates, or None if it holds dates or times."""
        if self.epoch:
            return EPOCHS[self.epoch]
        return FORMATS[self.format] if self.format else None

    def cutoff(self, instant: datetime) -> datetime:
        """Return the time before which rows are old, for a run that starts at `instant`."""
        if self.before:
            cutoff = self.before.value
            if not cutoff.tzinfo:
                cutoff = cutoff.replace(tzinfo=ZoneInfo(self.timezone or "UTC"))
            return cutoff.astimezone(UTC)
        return self.age.before(instant) if self.age else instant

    def __str__(self) -> str:
        if self.age:
            return f"{self.column} is older than {self.age}"
        return f"{self.column} is before {self.before}"


class KeepLast(Definition):
    """Spares the newest rows, overall or in each group, even if they are due."""

    count: int = Field(ge=1, le=10**9)
    per: tuple[Identifier, ...] = ()
    by: Identifier | None = None
    """The column that tells which rows are the newest. By default it is that of `older_than`."""
    where: Filter | None = None


class Pace(Definition):
    """How hard a purge may work the database, and for how long."""

    workers: int = Field(default=1, ge=1, le=16)
    pause: Duration = Duration.parse("0 seconds")
    max_runtime: PositiveDuration | None = None
    replicas: tuple[Name, ...] = ()
    """The targets to wait for while they lag by more than `max_lag`."""
    max_lag: PositiveDuration = Duration.parse("5 seconds")


class Purge(BaseTask):
    """A task that deletes rows by their age or by a filter, with all that belongs to them."""

    kind: Literal["purge"]
    target: Name
    entity: Identifier
    inherited: bool = False
    """Whether to take the rows of the PostgreSQL tables that inherit from the entity too."""
    older_than: OlderThan | None = None
    where: Filter | None = None
    related: dict[Identifier, Action] = {}
    """What to do with the rows that point to deleted rows, by link."""
    keep_last: KeepLast | None = None
    orphans: tuple[Identifier, ...] = ()
    """The parent entities whose rows go too, if the run removes the last row pointing to them."""
    undo: Retention = WEEK
    guard: Guarding = Guard()
    pace: Pace = Pace()
    temporary_indexes: bool = False

    @model_validator(mode="after")
    def _check_selection(self) -> Self:
        if self.older_than is None and self.where is None:
            raise ValueError(
                "a purge needs 'older_than', 'where' or both. To empty a table, use a cleaner"
            )
        if self.keep_last and not (self.keep_last.by or self.older_than):
            raise ValueError("keep_last needs 'by': the column that tells which rows are the last")
        if self.inherited and self.orphans:
            raise ValueError("'orphans' cannot be combined with 'inherited'")
        return self

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.target, *self.pace.replicas]))

    @property
    def summary(self) -> str:
        conditions = []
        if self.older_than:
            conditions.append(str(self.older_than))
        if self.where:
            conditions.append(f"({self.where})")
        tables = f"{self.target}.{self.entity}"
        if self.inherited:
            tables += " and the tables that inherit from it"
        return f"Deletes from {tables} where {' and '.join(conditions)}"

    @property
    def filter_text(self) -> str:
        if self.older_than and self.where:
            return f"{self.older_than} and ({self.where})"
        return str(self.older_than or self.where)

    @property
    def retention(self) -> Duration | None:
        return None if self.undo == NONE else self.undo
