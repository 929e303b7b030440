"""Whose turn it is among the runs of one start."""

from collections.abc import Sequence

from ..model.results.run import Status
from ..store.records import RunRecord
from ..store.runs import Runs
from .workspace_directory import WorkspaceDirectory


def unchecked(records: Sequence[RunRecord]) -> bool:
    """Several runs are checked together before any starts."""
    return len(records) > 1 and any(
        each.status == Status.QUEUED and not each.request.has_turn for each in records
    )


def first_waiting(records: Sequence[RunRecord]) -> RunRecord | None:
    """None while one is running, and when all have ended."""
    if any(record.status == Status.RUNNING for record in records):
        return None
    waiting = (record for record in records if record.status == Status.QUEUED)
    return min(waiting, key=lambda record: record.request.turn or 0, default=None)


def next_in_turn(folder: WorkspaceDirectory, parent_task_id: str) -> RunRecord | None:
    with folder.store.reading() as connection:
        records = Runs(connection).records(parent_task_id)
    return None if unchecked(records) else first_waiting(records)
