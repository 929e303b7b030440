"""Ending the runs of workers that have died, so that none says "running" for ever."""

import time
from collections.abc import Sequence
from datetime import timedelta

from ..model.results.run import Status
from ..model.units import now
from ..store.archives import Archives
from ..store.outbox import Outbox
from ..store.records import RunRecord
from ..store.runs import Runs
from ..targets.connections import redactor
from . import local
from .incidents import note
from .workspace_directory import WorkspaceDirectory

SILENCE = timedelta(seconds=60)


def recover(folder: WorkspaceDirectory) -> None:
    with folder.store.reading() as connection:
        if not _dead(folder, Runs(connection).active_records()):
            return
    with folder.store.writing() as connection:
        runs, redact = Runs(connection), redactor(folder.definitions(connection).targets())
        dead = _dead(folder, runs.active_records())
        for record, (cause, output) in dead:
            log = record.log | {
                "errors": [
                    *record.log.get("errors", []),
                    {"message": f"{cause} {_aftermath(record)}"},
                ]
            }
            runs.finish(
                record.id,
                record.status,
                Status.ERROR,
                log=log | {"stack_trace": redact(output) or None},
            )
            note(folder, folder.definitions(connection), record.id)
        unsettled = Archives(connection).unsettled() or Outbox(connection).all()
    for record, _ in dead:
        local.release(folder, _lock(record))
    if dead and unsettled:
        local.launch_tidying(
            folder
        )  # It needs the network, for which a reader must not have to wait.


def _dead(
    folder: WorkspaceDirectory, active: Sequence[RunRecord]
) -> list[tuple[RunRecord, tuple[str, str]]]:
    """With the run of a dead worker, those end that were to follow it."""
    deaths = {
        record.parent_task_id: death
        for record in active
        if record.host and (death := _death(folder, record))
    }
    return [
        (record, deaths[record.parent_task_id])
        for record in active
        if record.parent_task_id in deaths
    ]


def _lock(record: RunRecord) -> str:
    return record.task_id if record.request.is_remote else record.parent_task_id


def _death(folder: WorkspaceDirectory, record: RunRecord) -> tuple[str, str] | None:
    """What happened to the run's worker, and what it printed."""
    if (
        record.host == local.HOST
        and (output := local.last_words(folder, _lock(record))) is not None
    ):
        return "The worker died.", output
    here = record.host == local.HOST
    if (
        timedelta(seconds=time.monotonic() - record.heartbeat_tick)
        if here
        else now() - record.heartbeat_at
    ) > SILENCE:
        return (
            f"The worker on {record.host} gave no sign of life for {SILENCE.seconds} seconds.",
            "",
        )
    return None


def _aftermath(record: RunRecord) -> str:
    if record.status == Status.QUEUED:
        return "This task had not started, so it changed nothing."
    if record.doubt:
        return f"The counts are what it had committed, except for {record.doubt}, which may or may not have happened."
    return "The counts are what it had committed; the rest was rolled back."
