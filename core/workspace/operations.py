"""This module reports on the health of a workspace, and moves its store to a server."""

import os
import shutil
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from ..model.errors import Refused
from ..model.results.health import Health
from ..model.results.run import Status
from ..model.units import now
from ..runs.presence import living
from ..runs.recovery import recover
from ..runs.starting import celery_queue_of
from ..runs.workspace_directory import WorkspaceDirectory
from ..store.definitions import DefinitionStore
from ..store.moving import move
from ..store.notices import Notices
from ..store.runs import Runs
from ..store.store import Store, server_url
from .service import READ, Service, needs
from .task_figures import task_figures

_OVERDUE_AFTER = timedelta(minutes=5)


class OperationService(Service):
    """This service is for whoever keeps Besom itself running."""

    @needs(READ)
    def health(self) -> Health:
        """Return the state of the schedulers, workers, runs, notices and disk."""
        recover(self._directory)
        with self._reading() as store:
            connection = store.connection
            schedules = store.schedules()
            overdue = {
                name: due_at
                for name, due_at in schedules.items()
                if due_at < now() - _OVERDUE_AFTER
            }
            active_runs = Runs(connection).active_records()
            status_counts = Counter(run.status for run in active_runs)
            workers = living(connection, "workers")
            # A run has no host until a worker has taken it.
            needed_queues = {
                run.request.queue for run in active_runs if run.request.queue and not run.host
            }
            if self._directory.broker_url:
                needed_queues |= _queues_of_active_tasks(store)
            disk = shutil.disk_usage(self._directory.archives)
            return Health(
                schedulers=tuple(living(connection, "schedulers")),
                workers=workers,
                scheduled=len(schedules),
                overdue=overdue,
                unserved_queues=tuple(sorted(needed_queues.difference(*workers.values()))),
                running=status_counts[Status.RUNNING],
                queued=status_counts[Status.QUEUED],
                failing=_jobs_with_incident(store, "error"),
                backlogs=_jobs_with_incident(store, "backlog"),
                tasks=task_figures(store),
                notices=tuple(notice.task for notice in Notices(connection).waiting()),
                archive_bytes=_bytes_used(self._directory.archives),
                free_bytes=disk.free,
                disk_bytes=disk.total,
            )


def _queues_of_active_tasks(store: DefinitionStore) -> set[str]:
    targets = store.targets()
    queues = set()
    for stored in store.processes().values():
        if stored.active:
            queues.update(celery_queue_of(task, targets) for task in stored.active.tasks.values())
    return queues


def _jobs_with_incident(store: DefinitionStore, incident: str) -> tuple[str, ...]:
    """Return PROCESS/TASK for each active task that has this unresolved incident."""
    process_names = set(store.process_names())
    return tuple(
        f"{task.process}/{task.name}"
        for task in store.task_records()
        if task.snapshot_id and task.process in process_names and incident in (task.incidents or ())
    )


def _bytes_used(path: Path) -> int:
    """Return the size of all files below a directory."""
    total = 0
    for parent, _, names in os.walk(path):
        for name in names:
            with suppress(FileNotFoundError):  # A run is renaming the file.
                total += Path(parent, name).stat().st_size
    return total


def move_store(path: Path) -> dict[str, int]:
    """Move the store from the workspace's own file to $BESOM_STORE_URL.

    Return the number of rows that were moved, for each table.
    """
    url = os.environ.get("BESOM_STORE_URL")
    if not url:
        raise Refused(
            "Set BESOM_STORE_URL to where the store is to go: a PostgreSQL database of its own."
        )
    directory = WorkspaceDirectory(path, create=False, ignore_environment=True)
    recover(directory)
    destination = Store(server_url(url))
    destination.unlock(directory.key)
    try:
        return move(directory.store, destination)
    finally:
        destination.close()
        directory.store.close()
