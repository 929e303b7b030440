"""Keeping a workspace running: its health, its Celery workers, and moving its store."""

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
from ..runs.starting import queue_of
from ..runs.workspace_directory import WorkspaceDirectory
from ..store.moving import move
from ..store.notices import Notices
from ..store.runs import Runs
from ..store.store import Store, server_url
from .service import READ, Service, needs

_GRACE = timedelta(minutes=5)


class OperationService(Service):
    @needs(READ)
    def health(self) -> Health:
        directory = self._directory
        recover(directory)
        with self._reading() as store:
            connection, schedules, targets = store.connection, store.schedules(), store.targets()
            active, workers = Runs(connection).active_records(), living(connection, "workers")
            queues = {
                record.request.queue
                for record in active
                if record.request.queue and not record.host
            }
            for stored in store.processes().values() if directory.broker_url else ():
                queues |= {
                    queue_of(task, targets)
                    for task in (stored.active.tasks.values() if stored.active else ())
                }
            defined, states = (
                set(store.process_names()),
                Counter(record.status for record in active),
            )
            failing = (
                t
                for t in store.identities()
                if t.snapshot_id and t.process in defined and "error" in (t.incidents or ())
            )
            disk = shutil.disk_usage(directory.archives)
            return Health(
                schedulers=tuple(living(connection, "schedulers")),
                workers=workers,
                scheduled=len(schedules),
                overdue={
                    name: due_at for name, due_at in schedules.items() if due_at < now() - _GRACE
                },
                unserved_queues=tuple(sorted(queues.difference(*workers.values()))),
                running=states[Status.RUNNING],
                queued=states[Status.QUEUED],
                failing=tuple(f"{task.process}/{task.name}" for task in failing),
                notices=tuple(notice.task for notice in Notices(connection).waiting()),
                archive_bytes=_used(directory.archives),
                free_bytes=disk.free,
                disk_bytes=disk.total,
            )


def _used(directory: Path) -> int:
    total = 0
    for parent, _, names in os.walk(directory):
        for name in names:
            with suppress(FileNotFoundError):  # A run is renaming it.
                total += Path(parent, name).stat().st_size
    return total


def move_store(path: Path) -> dict[str, int]:
    """From the workspace's own file to BESOM_STORE_URL. Returns the rows of each table."""
    if not (url := os.environ.get("BESOM_STORE_URL")):
        raise Refused(
            "Set BESOM_STORE_URL to where the store is to go: a PostgreSQL database of its own."
        )
    directory = WorkspaceDirectory(path, create=False, apart=True)
    recover(directory)
    destination = Store(server_url(url))
    try:
        return move(directory.store, destination)
    finally:
        destination.close()
        directory.store.close()
