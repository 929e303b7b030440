"""Recovery ends the runs of workers that have died, so that no run says "running" for ever."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from ..model.results.run import Status
from ..model.units import now
from ..store.archives import Archives
from ..store.outbox import Outbox
from ..store.records import RunRecord
from ..store.runs import Runs
from ..targets.connections import redactor
from . import local
from .incidents import record_outcome
from .workspace_directory import WorkspaceDirectory

SILENCE = timedelta(seconds=60)
"""A worker that has sent no heartbeat for this long counts as dead."""


@dataclass(frozen=True)
class _Death:
    """What happened to a worker, and what it had printed."""

    cause: str
    output: str = ""


def recover(directory: WorkspaceDirectory) -> None:
    """End the runs of dead workers with an error, and have a new worker clear up after them."""
    # Nearly always there are none, and finding that out does not need the store's write lock.
    with directory.store.reading() as connection:
        if not _abandoned_runs(directory, Runs(connection).active_records()):
            return
    with directory.store.writing() as connection:
        store = directory.definitions(connection)
        runs = Runs(connection)
        redact = redactor(store.targets())
        abandoned = _abandoned_runs(directory, runs.active_records())
        for record, death in abandoned:
            _end_with_error(runs, record, death, redact)
            record_outcome(directory, store, record.id)
        needs_tidying = bool(
            Archives(connection).runs_to_clear_up() or Outbox(connection).waiting()
        )
    for record, _ in abandoned:
        local.release(directory, _lock_name(record))
    if abandoned and needs_tidying:
        # Tidying needs the network, and someone who only reads the history must not wait for that.
        local.launch_tidying(directory)


def _abandoned_runs(
    directory: WorkspaceDirectory, active: Sequence[RunRecord]
) -> list[tuple[RunRecord, _Death]]:
    """Return the runs whose worker has died, and the runs that were to follow them."""
    deaths: dict[str, _Death] = {}
    for record in active:
        death = _find_death(directory, record)
        if death:
            deaths[record.parent_task_id] = death
    return [
        (record, deaths[record.parent_task_id])
        for record in active
        if record.parent_task_id in deaths
    ]


def _find_death(directory: WorkspaceDirectory, record: RunRecord) -> _Death | None:
    """Return how the run's worker died, or None if it lives or the run has no worker yet."""
    if not record.host:
        return None
    if record.host == local.HOST:
        output = local.dead_worker_output(directory, _lock_name(record))
        if output is not None:
            return _Death("The worker died.", output)
        silent_for = timedelta(seconds=time.monotonic() - record.heartbeat_tick)
    else:
        silent_for = now() - record.heartbeat_at
    if silent_for > SILENCE:
        return _Death(
            f"The worker on {record.host} gave no sign of life for {SILENCE.seconds} seconds."
        )
    return None


def _lock_name(record: RunRecord) -> str:
    """A Celery worker takes a lock for each run, and a local worker has one for all its runs."""
    return record.task_id if record.request.is_remote else record.parent_task_id


def _end_with_error(
    runs: Runs, record: RunRecord, death: _Death, redact: Callable[[str], str]
) -> None:
    error = {"message": f"{death.cause} {_describe_effect(record)}"}
    log = record.log | {
        "errors": [*record.log.get("errors", []), error],
        "stack_trace": redact(death.output) or None,
    }
    runs.finish(record.id, record.status, Status.ERROR, log=log)


def _describe_effect(record: RunRecord) -> str:
    """Say what an abandoned run has done to its targets."""
    if record.status == Status.QUEUED:
        return "This task had not started, so it changed nothing."
    if record.doubt:
        return (
            f"The counts are what it had committed, except for {record.doubt},"
            " which may or may not have happened."
        )
    return "The counts are what it had committed; the rest was rolled back."
