"""The rows of the store, as the rest of the core sees them.

Each field is named after its column in `tables.py`. The records are named tuples, because Home
reads one for every task, and no other typed value is as quick to build.
"""

from datetime import datetime
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from ..model.definitions.notify import Event
from ..model.results.run import Status
from .request import RunAbout, RunRequest


class RunRecord(NamedTuple):
    """A run as workers and their recovery see it. Front ends are given a `Run`."""

    id: int
    of_task: int
    """The id of the `TaskRecord` whose history the run belongs to."""
    holds_task: int | None
    """This equals `of_task` while the run is queued or running, and is None afterwards."""
    snapshot_id: int
    """The id of the snapshot that holds the definition of the task."""
    kind: str
    step: str
    status: Status
    task_id: str
    """The run's UUID, which is also the id of its Celery message."""
    parent_task_id: str
    """The UUID that all runs share which were started together."""
    request: RunRequest
    about: RunAbout
    host: str
    """The machine of the run's worker. It is empty while the run waits for a Celery worker."""
    heartbeat_at: datetime
    heartbeat_tick: float
    """The time of the last heartbeat by the monotonic clock of `host`."""
    doubt: str | None
    """What was being committed, for as long as it is not known whether the commit worked."""
    batch: int | None
    """The last batch of the undo archive that the run's tallies include."""
    log: dict[str, Any]
    """The errors, warnings and progress, under the names that they have in `Run`."""


class TaskRecord(NamedTuple):
    """A task's identity, which follows a rename or a move and outlives a removal."""

    id: int
    process: str
    name: str
    snapshot_id: int | None
    """The id of the task's active definition, or None if the task has been removed."""
    recent: list[str]
    """The statuses of the task's last runs, oldest first."""
    last_run_id: int | None
    paused: bool
    incidents: list[str] | None
    """What people were told is wrong with the task: any of "error", "suspended", "backlog"."""


class SnapshotRecord(NamedTuple):
    """One activated version of a task, a process, a target or a package."""

    id: int
    body: dict[str, Any]
    activated_by: str
    activated_at: datetime


class NoticeRecord(NamedTuple):
    """What the store keeps about a notice besides the evidence, which is in `Notice`."""

    id: int
    run_id: int
    """The last run whose cleanup was suspended with this notice."""
    sample: bytes | None
    """The encrypted sample rows, which are kept only while the notice is open."""
    counted: str
    """The name of the file that holds the keys of the rows that were counted."""
    digest: str
    """The digest of those keys, which tells whether a later run has counted the same rows."""


class ArchiveRecord(NamedTuple):
    """The undo archive of a run."""

    run_id: int
    name: str
    """The name of the archive's folder."""


class NotificationRecord(NamedTuple):
    """A notification that waits in the outbox."""

    id: int
    run_id: int
    event: Event
    url_env: str
    """The environment variable that holds the addresses to send it to."""
    title: str
    body: str
    made_at: datetime
    attempts: int
    """The number of times that sending it has failed."""
    delivered: list[int]
    """The positions, in `url_env`, of the addresses that have accepted it."""


RecordT = TypeVar("RecordT", bound=NamedTuple)


def read_records(
    connection: sa.Connection,
    record_type: type[RecordT],
    table: sa.Table,
    *conditions: sa.ColumnElement[bool],
    order_by: sa.ColumnElement[Any] | None = None,
) -> list[RecordT]:
    """Return the rows of a table that meet the conditions, as records of the given type."""
    query = sa.select(*(table.c[name] for name in record_type._fields)).where(*conditions)
    return [record_type._make(row) for row in connection.execute(query.order_by(order_by))]
