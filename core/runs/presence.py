"""This module tracks which schedulers and Celery workers are alive.

Each of them announces itself in the store from time to time, and says how long that is valid.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, TypeAlias, TypedDict

import sqlalchemy as sa

from ..model.units import now
from ..store.store import put_setting, setting
from .workspace_directory import WorkspaceDirectory

Role: TypeAlias = Literal["schedulers", "workers"]
INTERVAL_SECONDS = 10.0
"""The number of seconds between two announcements."""
VALID_FOR = timedelta(seconds=3 * INTERVAL_SECONDS)
"""The time for which an announcement is usually valid."""


class _Announcement(TypedDict):
    until: str
    queues: list[str]


def announce(
    directory: WorkspaceDirectory,
    role: Role,
    name: str,
    lasting: timedelta = VALID_FOR,
    queues: Sequence[str] = (),
) -> None:
    """Record that a scheduler or a worker is alive. A `lasting` of zero says that it has ended."""
    with directory.store.writing() as connection:
        announcements = _valid_announcements(connection, role)
        announcements[name] = {"until": (now() + lasting).isoformat(), "queues": list(queues)}
        put_setting(connection, role, announcements)


def living(connection: sa.Connection, role: Role) -> dict[str, tuple[str, ...]]:
    """Return the names of the living schedulers or workers, each with the queues that it serves."""
    return {
        name: tuple(announcement["queues"])
        for name, announcement in _valid_announcements(connection, role).items()
    }


def _valid_announcements(connection: sa.Connection, role: Role) -> dict[str, _Announcement]:
    stored = setting(connection, role) or {}
    return {
        name: announcement
        for name, announcement in stored.items()
        if datetime.fromisoformat(announcement["until"]) > now()
    }
