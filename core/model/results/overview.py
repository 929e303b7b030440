"""The state of a workspace, as its lists show it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..definitions.process import Process, Task
from ..definitions.target import Target
from .notice import Notice
from .run import Run, Status


@dataclass(frozen=True)
class TaskState:
    definition: Task
    """Its draft, if it has one."""
    step: str
    job: str | None
    """PROCESS/TASK of its snapshot; None if it was never activated."""
    has_draft: bool
    last: Run | None
    recent: tuple[Status, ...]
    """Of its last runs, oldest first."""
    paused: bool = False
    runs_hidden: bool = False
    """From someone who may not read them."""


@dataclass(frozen=True)
class ProcessState:
    name: str
    definition: Process
    """Its draft, if it has one."""
    has_draft: bool
    activated: bool
    tasks: tuple[TaskState, ...]
    due_at: datetime | None = None
    paused: bool = False


@dataclass(frozen=True)
class TargetState:
    definition: Target
    has_password: bool
    used_by: tuple[str, ...]


@dataclass(frozen=True)
class Overview:
    processes: tuple[ProcessState, ...]
    targets: tuple[str, ...]
    notices: tuple[Notice, ...] = ()
    scheduler_alive: bool = False

    @property
    def unattended(self) -> bool:
        """Whether schedules exist that nothing will start."""
        return not self.scheduler_alive and any(
            state.due_at and not state.paused for state in self.processes
        )


@dataclass(frozen=True)
class Snapshot:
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
    """added, changed or removed."""
    diff: tuple[str, ...]
