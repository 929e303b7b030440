"""Plans and runs: what a task would do, and what it did. They print as the same JSON."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from pydantic import Field, computed_field

from ..base import Model
from ..wording import counted, elapsed
from .dependence import Bound
from .forecast import Forecast
from .guard import UncascadedLink
from .notice import Notice
from .order import UnorderedPair


class Status(StrEnum):
    """The state of a plan or a run."""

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
        """Whether the run has yet to end."""
        return self in (Status.QUEUED, Status.RUNNING)


class Problem(Model):
    """An error in a plan or a run, with the target and the entity where it happened."""

    target: str | None = None
    entity: str | None = None
    message: str
    row: int | None = Field(default=None, exclude=True)
    """The row of the definition, counted from 0, beside which an editor shows the error."""
    untrusted: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """The target that has to be trusted anew, if that is what the error asks for."""

    def __str__(self) -> str:
        place = ".".join(part for part in (self.target, self.entity) if part)
        return f"{place}: {self.message}" if place else self.message


class Tally(Model):
    """What a task would do, or did, to one entity."""

    target: str
    entity: str
    order: int
    mode: str | None = None
    cleaned: bool = False
    deleted: int = 0
    unlinked: int = 0
    held: int = 0
    """The roots that stay because their family reaches something that must not go. For an export,
    these are the rows that it withholds."""
    undated: int = 0
    """The rows that stay because they have no readable date."""
    spared: int = 0
    """The rows that stay because of a purge's `keep_last`, or a route's `on_missing: keep`."""
    written: int = 0
    overwritten: int = 0
    """Of a route's written rows: those that replaced a row which it had never sent. Of an undo's:
    those in which it resets values that a route wrote."""
    relinked: int = 0
    deactivated: int = 0
    skipped: int = 0
    total: int = 0
    """The rows that an export chose from, or that a file holds."""
    present: int = 0
    """The rows of an imported file that the target has already, or those of an archive that an
    undo did not write because they were back already."""
    conflicts: int = 0
    no_undo: str | None = Field(default=None, exclude_if=lambda reason: reason is None)
    """Why there is no undo for this entity although the task keeps one, as a clause."""
    attached: int = 0
    """The imported rows that point to the target's row in place of a conflicting one."""
    filters: dict[str, tuple[str, str]] = {}
    """For an export, what each kind of filter does to this entity: in a word, and in a sentence."""

    def plus(self, changes: Mapping[str, int]) -> Self:
        """Return a copy with the changes added to the counts. Adding to `cleaned` sets it."""
        sums = {name: getattr(self, name) + change for name, change in changes.items()}
        if "cleaned" in sums:
            sums["cleaned"] = bool(sums["cleaned"])
        return self.replace(**sums)


class SideEffect(Model):
    """Rows that triggers or links changed beside those that the task counted. No undo has them."""

    target: str
    entity: str
    """The table. MySQL does not name it, so there this may list the tables that it can be."""
    inserted: int = 0
    updated: int = 0
    deleted: int = 0

    def plus(self, other: "SideEffect") -> Self:
        """Return the sum of two side effects on the same table."""
        return self.replace(
            inserted=self.inserted + other.inserted,
            updated=self.updated + other.updated,
            deleted=self.deleted + other.deleted,
        )

    def __str__(self) -> str:
        amounts = {"inserted": self.inserted, "updated": self.updated, "deleted": self.deleted}
        changes = ", ".join(f"{rows:,} {verb}" for verb, rows in amounts.items() if rows)
        return f"{self.entity}: {changes}"


class Progress(Model):
    """How far a running task has come."""

    done: int = 0
    total: int = 0
    unit: str = "entities"
    activity: str = ""
    rate: int | None = None
    """The number of rows changed in a second, related ones included."""
    seconds_left: int | None = None

    def __str__(self) -> str:
        parts = []
        if self.total:
            parts.append(f"{self.done:,} of {self.total:,} {self.unit}")
        if self.rate:
            parts.append(f"{self.rate:,} rows/s")
        if self.seconds_left:
            parts.append(f"{elapsed(self.seconds_left).replace('.0 ', ' ')} left")
        if self.activity:
            parts.append(self.activity)
        return " · ".join(parts)


class Outcome(Model):
    """What plans and runs have in common."""

    task: str
    """The task's name, as PROCESS/TASK."""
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
    """The file that an export writes or an import reads."""

    def total(self, count: str) -> int:
        """Add up the field of `Tally` that is named `count` over all entities."""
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
    """What a task would do if it ran now."""

    status: Status = Status.PLANNED
    sql: tuple[str, ...] = ()
    undo: str | None = None
    """For how long the run could be undone."""
    forecast: Forecast | None = None
    guard_off: bool = False
    """Whether the definition says `guard: none`."""
    needs_consent: tuple[UncascadedLink, ...] = ()
    """The links that a person consents to by confirming the plan. Other runs are suspended."""
    unordered: tuple[UnorderedPair, ...] = ()
    """The pairs of tasks without an order in which this task is the one that clears."""
    transmitted: int | None = None
    """For a route, the number of rows that it has sent and not cleaned up."""
    bound: Bound = Bound.EXACT
    """How far the counts of written and removed rows hold, given the tasks in `depends_on`."""
    depends_on: tuple[str, ...] = ()
    """The earlier tasks of the same run that may change those counts, as PROCESS/TASK."""
    may_delete_more: bool = Field(default=False, exclude=True)
    """Whether those tasks may give it rows to delete that it has not counted."""
    may_write_more: bool = Field(default=False, exclude=True)
    production: tuple[str, ...] = ()
    """The production targets that the task would change."""
    fingerprint: str = Field(default="", exclude=True)
    """A hash of the definitions, by which a run can tell that they changed since the preview."""

    def rows(self, number: int) -> str:
        """Put one of the plan's counts into words, such as '5 rows' or 'at least 5 rows'."""
        return self.bound.before(counted(number, "row"))


class Run(Outcome):
    """One execution of a task, from the moment that it is queued."""

    id: int
    step: str
    task_id: str
    parent_task_id: str
    requested_by: str
    queued_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    stop_requested: bool = False
    side_effects: tuple[SideEffect, ...] = ()
    progress: Progress | None = None
    size: int | None = None
    """The roots that a purge counted, or the rows in a route's scope."""
    remaining: int | None = None
    """The due roots that a purge did not get to, without the held ones. It is None for other kinds
    of task, and for a purge that ended before it had counted."""
    oldest_due: datetime | None = None
    """The date of the oldest root that is held or remains, for a purge with `older_than`."""
    decision: str | None = None
    """For a release or a discard, who decided and why."""
    filter: str | None = None
    """The conditions by which the run chose its rows."""
    forgotten_at: datetime | None = None
    """When `forget` erased the values that the log held."""
    undo_until: datetime | None = None
    """When the run's undo archive expires. It is None if there is no archive."""

    @computed_field
    @property
    def duration(self) -> float | None:
        """The seconds that the run took, if it ended in success or in error."""
        if self.status not in (Status.SUCCESS, Status.ERROR):
            return None
        if not self.started_at or not self.finished_at:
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
    """Return the status of several outcomes as a whole: that of an active one, or the worst."""
    return min(
        (outcome.status for outcome in outcomes), key=_WORST_FIRST.index, default=Status.SUCCESS
    )


def report(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Return the JSON document for the plans or the runs of one command."""
    return {
        "status": overall(outcomes).value,
        "warnings": [
            f"{outcome.task}: {warning}" for outcome in outcomes for warning in outcome.warnings
        ],
        "runs": [outcome.model_dump(mode="json") for outcome in outcomes],
    }
