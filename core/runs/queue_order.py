"""Whose turn it is among the runs of one start."""

from collections.abc import Sequence
from typing import Any

from ..model.results.run import Status
from ..store.runs import Runs
from .workspace_directory import WorkspaceDirectory


def is_remote(record: Any) -> bool:
    """Whether the run is Celery's."""
    return "queue" in record.request


def unchecked(records: Sequence[Any]) -> bool:
    """Several runs are checked together before any starts."""
    return len(records) > 1 and any(
        each.status == Status.QUEUED and "turn" not in each.request for each in records
    )


def first_waiting(records: Sequence[Any]) -> Any | None:
    """None while one is running, and when all have ended."""
    if any(record.status == Status.RUNNING for record in records):
        return None
    waiting = (record for record in records if record.status == Status.QUEUED)
    return min(waiting, key=lambda record: record.request.get("turn", 0), default=None)


def next_in_turn(folder: WorkspaceDirectory, parent_task_id: str) -> Any | None:
    with folder.store.reading() as connection:
        records = Runs(connection).records(parent_task_id)
    return None if unchecked(records) else first_waiting(records)
