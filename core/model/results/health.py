"""Whether a workspace is being looked after, for people and for monitoring."""

from datetime import datetime

from pydantic import computed_field

from ..base import Model
from ..wording import absolute, listed, size

# A disk is nearly full when its free space is below both of these.
_LOW_FREE_PERCENT = 5
_LOW_FREE_BYTES = 10**10

GROWING_RUNS = 3
"""A backlog is a problem once it has grown in this many runs in a row."""


class TaskFigures(Model):
    """What a task's last run did and left. A figure is None if no run has told it."""

    task: str
    last_success: datetime | None = None
    removed: int | None = None
    held: int | None = None
    remaining: int | None = None
    oldest_due: datetime | None = None


class Health(Model):
    """The state of a workspace's schedulers, workers, runs and disk at one instant."""

    schedulers: tuple[str, ...]
    """The schedulers that are alive."""
    workers: dict[str, tuple[str, ...]]
    """The Celery workers that are alive, each with its queues."""
    scheduled: int
    """The number of processes with a schedule that is not paused."""
    overdue: dict[str, datetime]
    """The processes that are late, each with the time when it was due."""
    unserved_queues: tuple[str, ...]
    running: int
    queued: int
    failing: tuple[str, ...]
    """The tasks whose last run ended in error."""
    backlogs: tuple[str, ...]
    """The tasks whose backlog keeps growing."""
    tasks: tuple[TaskFigures, ...]
    notices: tuple[str, ...]
    archive_bytes: int
    free_bytes: int
    disk_bytes: int

    @computed_field
    @property
    def problems(self) -> list[str]:
        """A sentence for each thing that is wrong. An open notice does not count as one."""
        problems = []
        if self.scheduled and not self.schedulers:
            problems.append("Schedules exist, but no scheduler is alive.")
        for queue in self.unserved_queues:
            problems.append(f"No worker is alive for the queue {queue}.")
        if self.overdue:
            since = absolute(min(self.overdue.values()))
            problems.append(f"Overdue, since {since}: {listed(list(self.overdue))}.")
        if self.failing:
            problems.append(f"The last run failed: {listed(self.failing)}.")
        if self.backlogs:
            problems.append(
                f"The backlog grew in {GROWING_RUNS} runs in a row: {listed(self.backlogs)}."
            )
        if self.free_bytes < min(self.disk_bytes * _LOW_FREE_PERCENT / 100, _LOW_FREE_BYTES):
            problems.append(f"The archives' disk has only {size(self.free_bytes)} left.")
        return problems
