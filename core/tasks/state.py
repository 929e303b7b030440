"""What a task is told about its past, and where it may keep files.

Tasks never reach the store themselves. The runner reads it and hands them a `TaskState`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ..archive.key_files import KeyFileStore
from ..archive.undo import Archive
from ..guard.stage import GuardState
from ..model.errors import Refused
from ..model.results.run import Run
from ..model.undo import UndoChoices


def _refuse_in_a_plan(*_: object) -> NoReturn:
    raise Refused("A plan changes nothing.")


@dataclass(frozen=True)
class UndoRequest:
    """The run that an undo reverses."""

    run: Run
    archive: Archive | None
    """The run's archive, or None if it removed nothing."""
    into: str | None
    """The target that a person named, because the rows' own target is gone or has moved."""
    later: Sequence[tuple[int, Archive]]
    """The archives of all later runs, each with the id of its run."""
    choices: UndoChoices
    undo_id: int | None = None
    """The id of the undo's own run. A plan has none."""
    only_counts: bool = False
    """Whether a plan is to take for granted that all missing rows can come back."""


@dataclass(frozen=True)
class TaskState:
    """What one task remembers between its runs."""

    archives: Path
    """The workspace's folder of archives."""
    guard: GuardState
    transmitted: KeyFileStore
    """The keys that the task has sent, if it is a route."""
    transmitted_by_others: Sequence[KeyFileStore] = ()
    """The keys that each other active task has sent."""
    undoing: UndoRequest | None = None
    """Is set if this run undoes an earlier run of the task."""
    new_archive: Callable[[], Archive] = _refuse_in_a_plan
    register_temporary_index: Callable[[dict[str, str]], None] = _refuse_in_a_plan
    """Records an index before it is created, so that it is dropped however the run ends."""
