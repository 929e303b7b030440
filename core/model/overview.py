"""The state of a workspace, as its lists show it."""

from dataclasses import dataclass

from .process import Process, Task
from .run import Run, Status
from .target import Target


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


@dataclass(frozen=True)
class ProcessState:
    name: str
    definition: Process
    """Its draft, if it has one."""
    has_draft: bool
    activated: bool
    tasks: tuple[TaskState, ...]


@dataclass(frozen=True)
class TargetState:
    definition: Target
    has_password: bool
    used_by: tuple[str, ...]


@dataclass(frozen=True)
class Overview:
    processes: tuple[ProcessState, ...]
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Change:
    """What activating would do, or did, to one definition."""

    kind: str
    name: str
    action: str
    """added, changed or removed."""
    diff: tuple[str, ...]
