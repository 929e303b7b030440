"""What a task is told of its past, and where it may keep files. The store itself is out of its reach."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ..archive.key_files import KeyFileStore
from ..archive.undo import Archive
from ..model.base import NONE
from ..model.definitions.guard import Guard
from ..model.definitions.target import Target
from ..model.errors import Refused
from ..model.results.guard import CleanupCounts, GuardHistory, objection
from ..model.results.run import Run
from ..targets.connections import Connections


def _only_a_plan(*_: object) -> Any:
    raise Refused("A plan changes nothing.")


@dataclass(frozen=True)
class UndoRequest:
    run: Run
    archive: Archive | None
    """None for a run that removed nothing."""
    into: str | None
    """The target that a person named, where the rows' own is gone or has moved."""
    later: Sequence[tuple[int, Archive]]


@dataclass(frozen=True)
class TaskState:
    archives: Path
    counted: KeyFileStore
    transmitted: KeyFileStore
    others: Sequence[KeyFileStore] = ()
    """What each other active task has transmitted."""
    past: GuardHistory = field(default_factory=GuardHistory)
    noticed: str | None = None
    """The file, in `counted`, of the task's open notice."""
    releasing: bool = False
    promised_to_ask: bool = False
    """Whether a person started the run on a preview which said that its cleanup would be suspended."""
    undoing: UndoRequest | None = None
    new_archive: Callable[[], Archive] = _only_a_plan
    register_temporary_index: Callable[[dict[str, str]], None] = _only_a_plan
    """Records a temporary index before it is made, so that it is dropped whatever happens."""

    def objection(self, guard: Guard | Literal["none"], census: CleanupCounts) -> str | None:
        if guard == NONE or self.releasing:
            return None
        promised = (
            "The preview said that it would ask." if self.promised_to_ask and census.rows else None
        )
        return objection(guard, census, self.past) or promised


def target_at(connections: Connections, name: str, location: str) -> Target:
    """The target that leads where `name` once did. Rows must not end up in another database because of an edit."""
    fitting = [
        target for target in connections.targets.values() if target.address.location == location
    ]
    if not fitting:
        raise Refused(f"No target leads to {location} any more, where '{name}' led at the time.")
    return min(fitting, key=lambda target: (target.name != name, target.read_only))
