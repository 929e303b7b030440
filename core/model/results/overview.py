"""The state of a workspace, as its lists show it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..definitions.process import Process, Task
from ..definitions.target import Target
from ..trust import ReachedDatabase
from .notice import Notice
from .run import Run, Status


@dataclass(frozen=True)
class TaskOverview:
    """A task as the list of processes shows it."""

    definition: Task
    """The task's draft if it has one, and otherwise its active definition."""
    step: str
    job: str | None
    """The task's active name, as PROCESS/TASK. It is None if the task was never activated."""
    has_draft: bool
    last: Run | None
    recent: tuple[Status, ...]
    """The statuses of the task's last runs, oldest first."""
    paused: bool = False
    runs_hidden: bool = False
    """Whether the runs are left out, because the person may not read them."""


@dataclass(frozen=True)
class ProcessOverview:
    """A process as the list of processes shows it."""

    name: str
    definition: Process
    """The process's draft if it has one, and otherwise its active definition."""
    has_draft: bool
    activated: bool
    tasks: tuple[TaskOverview, ...]
    due_at: datetime | None = None
    paused: bool = False


@dataclass(frozen=True)
class TargetOverview:
    """A target as the list of targets shows it."""

    definition: Target
    has_password: bool
    used_by: tuple[str, ...]
    reached: ReachedDatabase | None = None
    """The database that the target remembers, once it has been used."""


@dataclass(frozen=True)
class Overview:
    """All of a workspace's processes, targets and open notices."""

    processes: tuple[ProcessOverview, ...]
    targets: tuple[str, ...]
    notices: tuple[Notice, ...] = ()
    scheduler_alive: bool = False

    @property
    def unattended(self) -> bool:
        """Whether schedules exist that nothing will start."""
        return not self.scheduler_alive and any(
            process.due_at and not process.paused for process in self.processes
        )


@dataclass(frozen=True)
class Snapshot:
    """One activated version of a definition, with who activated it and when."""

    number: int
    by: str
    at: datetime
    body: dict[str, Any]


@dataclass(frozen=True)
class Change:
    """What activating would do, or did, to one definition."""

    kind: str
    name: str
    action: str
    """This is 'added', 'changed' or 'removed'."""
    diff: tuple[str, ...]
    notes: tuple[str, ...] = ()
    """These sentences say which tasks keep their memory under a new name, and which lose it."""
