"""The runs that belong to one start of a process, including the releases that followed from it."""

import sqlalchemy as sa

from .records import RunRecord
from .runs import Runs
from .tables import runs


def runs_of_start(connection: sa.Connection, run_id: int) -> list[RunRecord]:
    """Return the runs that were started with this one, in the order in which they were made.

    A release finishes the work of a suspended run, so it counts as a part of that run's start.
    """
    record = Runs(connection).record(run_id)
    first = _suspended_run_of(connection, record) or record
    together = Runs(connection).records(first.parent_task_id)
    together = sorted(together, key=lambda run: run.request.turn or 0)
    releases = [release for run in together for release in _releases_of(connection, run)]
    return together + sorted(releases, key=lambda release: release.id)


def _suspended_run_of(connection: sa.Connection, release: RunRecord) -> RunRecord | None:
    """Return the last run that was suspended with the notice which this run releases, if any."""
    if not release.request.is_release:
        return None
    query = sa.select(sa.func.max(runs.c.id)).where(
        runs.c.of_task == release.of_task,
        runs.c.notice_id == release.request.release,
        runs.c.id < release.id,
    )
    run_id = connection.scalar(query)
    return Runs(connection).record(run_id) if run_id else None


def _releases_of(connection: sa.Connection, run: RunRecord) -> list[RunRecord]:
    """Return the releases that followed a suspended run. One that fails may be made again."""
    notice_id = connection.scalar(sa.select(runs.c.notice_id).where(runs.c.id == run.id))
    if notice_id is None:
        return []
    later_runs = (
        sa.select(runs.c.id, runs.c.notice_id, runs.c.request)
        .where(runs.c.of_task == run.of_task, runs.c.id > run.id)
        .order_by(runs.c.id)
    )
    release_ids: list[int] = []
    for later in connection.execute(later_runs).all():
        if later.request.get("release") == notice_id:
            release_ids.append(later.id)
        elif later.notice_id is not None:
            break  # Any further release belongs to that run.
    return [Runs(connection).record(release_id) for release_id in release_ids]
