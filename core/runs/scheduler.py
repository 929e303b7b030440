"""The scheduler starts the processes that are due.

Any number of schedulers may run at once. The transaction that queues a process's runs also moves
its due time on, so only one scheduler can start it.
"""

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

_PASS_SECONDS = 0.5
_CLOCK_TOLERANCE = timedelta(minutes=5)
_CALENDAR_TOLERANCE = timedelta(days=4)
"""A month after 28 February is 28 March, but a schedule may rightly be due on the 31st."""


def due_processes(store: DefinitionStore) -> list[str]:
    """Return the names of the processes that are due, the one that has waited longest first."""
    instant = now()
    return [name for name, due_at in store.schedules().items() if due_at <= instant]


def start_due(directory: WorkspaceDirectory, only: Container[str] | None = None) -> list[Run]:
    """Start due processes for about half a second at most, and return their runs.

    A process for which there is no time or no free worker stays due.
    """
    deadline = time.monotonic() + _PASS_SECONDS
    recover(directory)
    with directory.store.reading() as connection:
        store = directory.definitions(connection)
        names = [name for name in due_processes(store) if only is None or name in only]
        if directory.broker_url:
            free_slots = len(names)  # Celery limits how many runs are under way at once.
        else:
            busy = {record.parent_task_id for record in Runs(connection).active_records()}
            free_slots = store.settings().max_processes - len(busy)
    if not names or free_slots <= 0:
        return []

    started: list[Run] = []
    with launcher(directory) as launch:
        for name in names:
            runs = launch(partial(_queue_if_due, name))
            if runs:
                started += runs
                free_slots -= 1
            if free_slots == 0 or (started and time.monotonic() > deadline):
                break
    return started


def correct_due_times(directory: WorkspaceDirectory) -> None:
    """Correct due times that lie beyond the schedule's next time.

    Such a time was set while the clock was ahead, and would hold its process back for as long.
    """
    with directory.store.writing() as connection:
        store = directory.definitions(connection)
        instant = now()
        for name, stored in store.processes().items():
            if stored.active is None or stored.active.schedule is None or stored.due_at is None:
                continue
            schedule = stored.active.schedule
            tolerance = _CALENDAR_TOLERANCE if schedule.follows_calendar else _CLOCK_TOLERANCE
            if stored.due_at > schedule.next_after(instant) + tolerance:
                store.start_schedule(name, schedule, instant)


def _queue_if_due(name: str, store: DefinitionStore, parent_task_id: str) -> list[int]:
    """Queue the process's tasks that are not paused, unless another scheduler was quicker."""
    instant = now()
    stored = store.processes(name).get(name)
    if stored is None or stored.paused or stored.due_at is None or stored.due_at > instant:
        return []
    process = stored.active
    if process is None or process.schedule is None:
        return []
    paused = {record.name for record in store.task_records(name) if record.paused}
    tasks = [task for task in process.ordered if task.name not in paused]
    if store.running(name) & {task.name for task in tasks}:
        return []  # The process stays due, and starts once when that run has ended.
    store.advance_schedule(name, process.schedule, stored.due_at, instant)
    return queue_tasks(replace(store, person=SCHEDULER), process, tasks, parent_task_id)
