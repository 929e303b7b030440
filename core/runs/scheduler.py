"""Starting the processes that are due. Any number of schedulers may run: a time is claimed as its runs are queued."""

import time
from collections.abc import Container
from dataclasses import replace
from datetime import timedelta
from functools import partial

from ..model.people import SCHEDULER
from ..model.results.run import Run
from ..model.units import now
from ..store.definitions import DefinitionStore
from ..store.runs import Runs
from .recovery import recover
from .starting import launcher, queue_tasks
from .workspace_directory import WorkspaceDirectory

_PASS = 0.5
_SLACK = timedelta(minutes=5)


def due(store: DefinitionStore) -> list[str]:
    instant = now()
    return [name for name, due_at in store.schedules().items() if due_at <= instant]


def start_due(folder: WorkspaceDirectory, only: Container[str] | None = None) -> list[Run]:
    """One pass, for half a second at most. What it does not get to, or has no room for, stays due."""
    ends = time.monotonic() + _PASS
    recover(folder)
    with folder.store.reading() as connection:
        store, busy = (
            folder.definitions(connection),
            {each.parent_task_id for each in Runs(connection).active_records()},
        )
        names = [name for name in due(store) if only is None or name in only]
        room = len(names) if folder.broker_url else store.settings().max_processes - len(busy)
    started: list[Run] = []
    if names and room > 0:
        with launcher(folder) as launch:
            for name in names:
                started += (runs := launch(partial(_queue_if_due, name)))
                if not (room := room - bool(runs)) or (started and time.monotonic() > ends):
                    break
    return started


def bring_forward(folder: WorkspaceDirectory) -> None:
    """A time that was set while the clock was ahead would hold its process back for as long."""
    with folder.store.writing() as connection:
        store, instant = folder.definitions(connection), now()
        for name, stored in store.processes().items():
            schedule = stored.active and stored.active.schedule
            if (
                schedule
                and stored.due_at
                and stored.due_at > (soonest := schedule.next_after(instant)) + _SLACK
            ):
                store.put_due(name, soonest)


def _queue_if_due(name: str, store: DefinitionStore, parent: str) -> list[int]:
    instant, stored = now(), store.processes(name).get(name)
    if not stored or stored.paused or not (stored.due_at and stored.due_at <= instant):
        return []
    if not stored.active or not stored.active.schedule:
        return []
    paused = {row.name for row in store.identities(name) if row.paused}
    tasks = [task for task in stored.active.ordered if task.name not in paused]
    if store.running(name) & {task.name for task in tasks}:
        return []  # It stays due, and starts once when that run has ended.
    store.put_due(name, stored.active.schedule.next_after(instant, stored.due_at))
    return queue_tasks(replace(store, person=SCHEDULER), stored.active, tasks, parent)
