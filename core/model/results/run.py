"""Plans and runs: what a task would do, and what it did. They print as the same JSON."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from pydantic import Field, computed_field

from ..base import Model
from ..wording import elapsed
from .forecast import Forecast
from .notice import Notice
from .order import UnorderedPair


class Status(StrEnum):
    PLANNED = "planned"
    QUEUED = "queued"
    RUNNING = "running"
    SUCCESS = "success"
    ERROR = "error"
    STOPPED = "stopped"
    SKIPPED = "skipped"
    SUSPENDED = "suspended"
    DECLINED = "declined"

    @property
    def active(self) -> bool:
        return self in (Status.QUEUED, Status.RUNNING)


class Problem(Model):
    target: str | None = None
    entity: str | None = None
    message: str
    row: int | None = Field(default=None, exclude=True)
    """The row of the definition, from 0, that an editor shows it beside."""

    def __str__(self) -> str:
        place = ".".join(part for part in (self.target, self.entity) if part)
        return f"{place}: {self.message}" if place else self.message


class Tally(Model):
    """The counts of one entity."""

    target: str
    entity: str
    order: int
    mode: str | None = None
    cleaned: bool = False
    deleted: int = 0
    unlinked: int = 0
    held: int = 0
    """Roots that stay, because their family reaches something that must not go; rows that an export withholds."""
    undated: int = 0
    spared: int = 0
    """By `keep_last`."""
    written: int = 0
    relinked: int = 0
    deactivated: int = 0
    skipped: int = 0
    total: int = 0
    """The rows that an export chose from, or that a file holds."""
    present: int = 0
    """Rows of a file that the target has already."""
    conflicts: int = 0
    filters: dict[str, tuple[str, str]] = {}
    """For an export, by kind of filter: its part in a word, and in a sentence."""

    def plus(self, changes: Mapping[str, int]) -> Self:
        sums = {name: getattr(self, name) + change for name, change in changes.items()}
        return self.replace(**sums | {"cleaned": bool(sums.get("cleaned", self.cleaned))})


class Progress(Model):
    done: int = 0
    total: int = 0
    unit: str = "entities"
    activity: str = ""
    rate: int | None = None
    """Rows a second, related ones included."""
    seconds_left: int | None = None

    def __str__(self) -> str:
        amount = f"{self.done:,} of {self.total:,} {self.unit}" if self.total else ""
        rate = f"{self.rate:,} rows/s" if self.rate else ""
        left = f"{elapsed(self.seconds_left).replace('.0 ', ' ')} left" if self.seconds_left else ""
        return " · ".join(part for part in (amount, rate, left, self.activity) if part)


class Outcome(Model):
    task: str
    """PROCESS/TASK."""
    kind: str
    status: Status
    entities: tuple[Tally, ...] = ()
    errors: tuple[Problem, ...] = ()
    warnings: tuple[str, ...] = ()
    stack_trace: str | None = None
    notice: Notice | None = None
    cutoff: datetime | None = None
    undoes: int | None = None
    """For an undo, the run whose rows it puts back."""
    file: str | None = None
    """Of an export or an import."""

    def total(self, count: str) -> int:
        return sum(getattr(tally, count) for tally in self.entities)

    @property
    def process_name(self) -> str:
        return self.task.partition("/")[0]

    @property
    def task_name(self) -> str:
        return self.task.partition("/")[2]

    @property
    def deleted(self) -> int:
        return self.total("deleted")

    @property
    def removed(self) -> int:
        """The number of rows that are deleted, unlinked or deactivated."""
        return self.deleted + self.total("unlinked") + self.total("deactivated")

    @property
    def is_undo(self) -> bool:
        return self.undoes is not None


class Plan(Outcome):
    status: Status = Status.PLANNED
    sql: tuple[str, ...] = ()
    undo: str | None = None
    """For how long the run could be undone."""
    forecast: Forecast | None = None
    unordered: tuple[UnorderedPair, ...] = ()
    """The pairs in which this task is the clear."""
    transmitted: int | None = None
    """For a route: the rows that it has sent, and not cleaned up."""
    fingerprint: str = Field(default="", exclude=True)
    """Stands for the definitions behind it, so that a run can tell that it is not what was previewed."""


class Run(Outcome):
    id: int
    step: str
    task_id: str
    parent_task_id: str
    requested_by: str
    queued_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    stop_requested: bool = False
    progress: Progress | None = None
    size: int | None = None
    """The roots that a purge counted, or the rows in a route's scope."""
    decision: str | None = None
    """For a release or a discard: who decided, and why."""
    undo_until: datetime | None = None
    """While its undo archive is kept."""

    @computed_field
    @property
    def duration(self) -> float | None:
        """Seconds, for a run that ended in success or error."""
        if (
            self.status not in (Status.SUCCESS, Status.ERROR)
            or not self.started_at
            or not self.finished_at
        ):
            return None
        return round(max(0.0, (self.finished_at - self.started_at).total_seconds()), 3)


_WORST_FIRST = (
    Status.RUNNING,
    Status.QUEUED,
    Status.ERROR,
    Status.STOPPED,
    Status.SUSPENDED,
    Status.DECLINED,
    Status.PLANNED,
    Status.SUCCESS,
    Status.SKIPPED,
)


def overall(outcomes: Sequence[Outcome]) -> Status:
    return min(
        (outcome.status for outcome in outcomes), key=_WORST_FIRST.index, default=Status.SUCCESS
    )


def report(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The JSON document of a plan or of a run."""
    return {
        "status": overall(outcomes).value,
        "warnings": [
            f"{outcome.task}: {warning}" for outcome in outcomes for warning in outcome.warnings
        ],
        "runs": [outcome.model_dump(mode="json") for outcome in outcomes],
    }
