"""Starting the processes that are due. Any number of schedulers may run: a time is claimed as its runs are queued."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa

from ..model.run import Run
from ..model.units import now
from ..store.definitions import Definitions
from ..store.store import put_setting, setting
from .folder import Folder
from .starting import queue_tasks, start

_ALIVE = "schedulers"


def start_due(folder: Folder) -> list[Run]:
    with folder.store.reading() as connection:
        due = folder.definitions(connection).due(now())
    return [run for name in due for run in start(folder, partial(_queue_if_due, name))]


def _queue_if_due(name: str, store: Definitions, parent: str) -> list[int]:
    instant = now()
    stored = store.processes(name).get(name)
    if name not in store.due(instant) or not stored or not stored.active or not stored.active.schedule:
        return []
    paused = {row.name for row in store.identities(name) if row.paused}
    tasks = [task for task in stored.active.ordered if task.name not in paused]
    if store.running(name) & {task.name for task in tasks}:
        return []  # It stays due, and starts once when that run has ended.
    store.put_due(name, stored.active.schedule.next_after(instant, stored.due_at))
    return queue_tasks(replace(store, person="scheduler"), stored.active, tasks, parent)


def announce(folder: Folder, scheduler: str, lasting: timedelta) -> None:
    """Say for how long this scheduler may be relied on."""
    with folder.store.writing() as connection:
        put_setting(connection, _ALIVE, _living(connection) | {scheduler: (now() + lasting).isoformat()})


def any_alive(connection: sa.Connection) -> bool:
    return bool(_living(connection))


def _living(connection: sa.Connection) -> dict[str, str]:
    known = setting(connection, _ALIVE) or {}
    return {name: until for name, until in known.items() if datetime.fromisoformat(until) > now()}
