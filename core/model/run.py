"""Plans and runs: what a task would do, and what it did. They print as the same JSON."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import Field, computed_field

from .base import Model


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


class Progress(Model):
    done: int = 0
    total: int = 0
    unit: str = "entities"
    activity: str = ""

    def __str__(self) -> str:
        amount = f"{self.done:,} of {self.total:,} {self.unit}" if self.total else ""
        return " · ".join(part for part in (amount, self.activity) if part)


class Outcome(Model):
    task: str
    """PROCESS/TASK."""
    kind: str
    status: Status
    entities: tuple[Tally, ...] = ()
    errors: tuple[Problem, ...] = ()
    warnings: tuple[str, ...] = ()
    stack_trace: str | None = None

    @property
    def process_name(self) -> str:
        return self.task.partition("/")[0]

    @property
    def task_name(self) -> str:
        return self.task.partition("/")[2]

    @property
    def deleted(self) -> int:
        return sum(tally.deleted for tally in self.entities)


class Plan(Outcome):
    status: Status = Status.PLANNED
    sql: tuple[str, ...] = ()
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

    @computed_field
    @property
    def duration(self) -> float | None:
        """Seconds, for a run that ended in success or error."""
        if self.status not in (Status.SUCCESS, Status.ERROR) or not self.started_at or not self.finished_at:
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
    return min((outcome.status for outcome in outcomes), key=_WORST_FIRST.index, default=Status.SUCCESS)


def report(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The JSON document of a plan or of a run."""
    return {
        "status": overall(outcomes).value,
        "warnings": [f"{outcome.task}: {warning}" for outcome in outcomes for warning in outcome.warnings],
        "runs": [outcome.model_dump(mode="json") for outcome in outcomes],
    }
