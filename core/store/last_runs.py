"""This module finds each task's last run and last success, without reading all of its history."""

from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from ..model.results.run import Status
from .tables import JOB_NAME, processes, runs, tasks

_CARRIED_OUT = (Status.SUCCESS, Status.ERROR, Status.SUSPENDED, Status.STOPPED)


class LastRuns(NamedTuple):
    """The latest runs of one task. An undo does not count as a run of the task."""

    job: str
    last_run_id: int | None
    """The last run that was started and has ended."""
    succeeded_at: datetime | None


def last_runs(connection: sa.Connection) -> list[LastRuns]:
    """Return the latest runs of each active task of a process."""
    query = sa.select(
        JOB_NAME,
        _of_latest(runs.c.id, runs.c.status.in_(_CARRIED_OUT), runs.c.started_at.is_not(None)),
        _of_latest(runs.c.finished_at, runs.c.status == Status.SUCCESS),
    ).where(tasks.c.snapshot_id.is_not(None), tasks.c.process.in_(sa.select(processes.c.name)))
    return [LastRuns._make(row) for row in connection.execute(query)]


def _of_latest(column: sa.Column[Any], *conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[Any]:
    """Return a subquery for a column of the task's latest run that meets the conditions."""
    query = sa.select(column).where(
        runs.c.of_task == tasks.c.id, runs.c.kind != "undo", *conditions
    )
    return query.order_by(runs.c.id.desc()).limit(1).scalar_subquery()
