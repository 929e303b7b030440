"""Queueing runs, and handing them to a worker."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from ..model.base import validate
from ..model.definitions.process import Process, Runnable, Task
from ..model.definitions.target import Target
from ..model.errors import Refused
from ..model.people import SCHEDULER
from ..model.results.run import Plan, Run, Status
from ..store.definitions import DefinitionStore
from ..store.people import Audit
from ..store.records import RunRecord
from ..store.request import Approval, RunAbout, RunRequest
from ..store.runs import NewRun, Runs
from ..tasks.base import WorkerInput
from ..tasks.registry import kind_named
from . import broker, local
from .presence import living
from .recovery import recover
from .workspace_directory import WorkspaceDirectory

Queue: TypeAlias = Callable[[DefinitionStore, str], list[int]]
"""Given the store, in one transaction, and the parent task id, it queues runs. It may find nothing to queue."""


def start(
    folder: WorkspaceDirectory, queue: Queue, worker_input: WorkerInput | None = None
) -> list[Run]:
    """A `worker_input` cannot travel, so a run that has one stays on this machine."""
    recover(folder)
    with launcher(folder, worker_input) as launch:
        return launch(queue)


@contextmanager
def launcher(
    folder: WorkspaceDirectory, worker_input: WorkerInput | None = None
) -> Iterator[Callable[[Queue], list[Run]]]:
    """For several starts. While the broker is down, nothing is queued."""
    if worker_input or not folder.broker_url:
        yield partial(_start_here, folder, worker_input)
    else:
        with broker.sending(folder) as send:
            yield partial(_start_remote, folder, send)


def _start_here(
    folder: WorkspaceDirectory, worker_input: WorkerInput | None, queue: Queue
) -> list[Run]:
    parent = str(uuid.uuid4())
    with local.launching(folder, parent, worker_input) as launch:
        with folder.store.writing() as connection:
            store = folder.definitions(connection)
            queued = _audited(store, queue(store, parent))
        launch() if queued else local.release(folder, parent)
    return queued


def _start_remote(
    folder: WorkspaceDirectory, send: Callable[[str], None], queue: Queue
) -> list[Run]:
    parent = str(uuid.uuid4())
    with folder.store.writing() as connection:
        store, runs = folder.definitions(connection), Runs(connection)
        ids, served = queue(store, parent), set().union(*living(connection, "workers").values())
        for record in runs.records(parent):
            name = queue_of(
                validate(Runnable, store.snapshot(record.snapshot_id)),
                store.targets(record.request.targets),
            )
            waiting = [
                f"No worker is alive for the queue {name}, so it waits. Start one: besom worker --queue {name}"
            ]
            log = {"warnings": waiting * (name not in served)}
            runs.amend_queued(record.id, record.request.replace(queue=name), host="", log=log)
        queued = _audited(store, ids)
    try:
        send(parent)
    except Refused as error:
        with folder.store.writing() as connection:
            for run_id in ids:
                Runs(connection).finish(
                    run_id, Status.QUEUED, Status.ERROR, log={"errors": [{"message": str(error)}]}
                )
        raise
    return queued


def queue_of(task: Runnable, targets: Mapping[str, Target]) -> str:
    named = (targets[name].queue for name in task.targets if name in targets)
    return next(filter(None, named), broker.DEFAULT_QUEUE)


def _audited(store: DefinitionStore, ids: list[int]) -> list[Run]:
    """What the scheduler starts is in the history alone."""
    runs = Runs(store.connection).several(ids)
    for run in (run for run in runs if run.requested_by != SCHEDULER):
        action = "released" if run.decision else kind_named(run.kind).audit_action
        about = run.decision or (run.undoes and f"undoes run {run.undoes}") or run.file
        Audit(store.connection).add(
            run.requested_by, action, run.task, f"run {run.id}{f': {about}' if about else ''}"
        )
    return runs


def queue_tasks(
    store: DefinitionStore,
    process: Process,
    tasks: Sequence[Task],
    parent: str,
    approved: Sequence[Plan] | None = None,
) -> list[int]:
    identities = {row.name: row for row in store.identities(process.name)}
    names = {task.name for task in tasks}
    before, outputs = process.order_among(names), process.outputs
    plans = {plan.task_name: plan for plan in approved or ()}
    if approved is not None and plans.keys() != names:
        raise Refused(f"{process.name} was changed after the preview. Preview it again.")

    run_ids: list[int] = []
    for task in tasks:
        identity = identities[task.name]
        assert identity.snapshot_id is not None, "Only the tasks of an active process are queued."
        plan = plans.get(task.name)
        request = RunRequest(
            after=tuple(before[task.name]),
            outputs={name: outputs[name] for name in task.reads_from},
            approved=Approval.of_plan(plan, plans.values()) if plan else None,
        )
        run = NewRun(
            of_task=identity.id,
            snapshot_id=identity.snapshot_id,
            kind=task.kind,
            step=process.step_of(task.name),
            parent_task_id=parent,
            requested_by=store.person,
            host=local.HOST,
            request=request,
        )
        run_ids.append(Runs(store.connection).queue(run))
    return run_ids


def start_alone(
    folder: WorkspaceDirectory,
    process: str,
    task: Runnable,
    approved: Plan | None,
    unsaved_targets: Sequence[Target] = (),
    worker_input: WorkerInput | None = None,
) -> list[Run]:
    """A task that is in no definition. `process` is what its history goes by."""

    def queue(store: DefinitionStore, parent: str) -> list[int]:
        of_task, snapshot_id = store.activate_task(process, task.name, task.to_dict())
        approval = Approval.of_plan(approved) if approved else None
        run = NewRun(
            of_task=of_task,
            snapshot_id=snapshot_id,
            kind=task.kind,
            step="",
            parent_task_id=parent,
            requested_by=store.person,
            host=local.HOST,
            request=RunRequest(targets=tuple(unsaved_targets), approved=approval),
            about=RunAbout(file=task.package_file),
        )
        return [Runs(store.connection).queue(run)]

    return start(folder, queue, worker_input)


def follow_up(
    store: DefinitionStore,
    earlier: RunRecord,
    parent: str,
    *,
    request: RunRequest,
    about: RunAbout,
    kind: str | None = None,
) -> NewRun:
    """Describe a run that releases, discards or undoes what an earlier run found or did."""
    return NewRun(
        of_task=earlier.of_task,
        snapshot_id=earlier.snapshot_id,
        kind=kind or earlier.kind,
        step=earlier.step,
        parent_task_id=parent,
        requested_by=store.person,
        host=local.HOST,
        request=request.replace(targets=earlier.request.targets),
        about=about,
    )
