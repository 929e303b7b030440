"""Which schedulers and Celery workers are alive: each says for how long it may be relied on."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, TypeAlias

import sqlalchemy as sa

from ..model.units import now
from ..store.store import put_setting, setting
from .workspace_directory import WorkspaceDirectory

Role: TypeAlias = Literal["schedulers", "workers"]
EVERY = 10.0
LASTING = timedelta(seconds=3 * EVERY)


def announce(
    folder: WorkspaceDirectory,
    role: Role,
    name: str,
    lasting: timedelta = LASTING,
    queues: Sequence[str] = (),
) -> None:
    with folder.store.writing() as connection:
        own = {"until": (now() + lasting).isoformat(), "queues": list(queues)}
        put_setting(connection, role, _entries(connection, role) | {name: own})


def living(connection: sa.Connection, role: Role) -> dict[str, tuple[str, ...]]:
    """Each with its queues."""
    return {name: tuple(entry["queues"]) for name, entry in _entries(connection, role).items()}


def _entries(connection: sa.Connection, role: Role) -> dict[str, dict[str, str | list[str]]]:
    known = setting(connection, role) or {}
    return {
        name: entry
        for name, entry in known.items()
        if datetime.fromisoformat(entry["until"]) > now()
    }
