"""These functions tell which run comes next, among runs that were started together."""

from collections.abc import Sequence

from ..model.results.run import Status
from ..store.records import RunRecord
from ..store.runs import Runs
from .workspace_directory import WorkspaceDirectory


def needs_check(records: Sequence[RunRecord]) -> bool:
    """Return whether the runs still have to be checked together. A single run never has to."""
    return len(records) > 1 and any(
        record.status == Status.QUEUED and not record.request.has_turn for record in records
    )


def first_waiting(records: Sequence[RunRecord]) -> RunRecord | None:
    """Return the first queued run, or None while a run is under way and when all have ended."""
    if any(record.status == Status.RUNNING for record in records):
        return None
    queued = [record for record in records if record.status == Status.QUEUED]
    return min(queued, key=lambda record: record.request.turn or 0, default=None)


def next_in_turn(directory: WorkspaceDirectory, parent_task_id: str) -> RunRecord | None:
    """Return the run that may start now, if there is one."""
    with directory.store.reading() as connection:
        records = Runs(connection).records(parent_task_id)
    if needs_check(records):
        return None
    return first_waiting(records)
