"""This module starts runs: it queues them in the store, and hands them to a worker."""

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
from ..store.task_names import stored_task_name
from ..tasks.base import WorkerInput
from ..tasks.registry import kind_named
from . import broker, local
from .presence import living
from .recovery import recover
from .workspace_directory import WorkspaceDirectory

QueueRuns: TypeAlias = Callable[[DefinitionStore, str], list[int]]
"""A function that queues runs under a parent task id, in one transaction, and returns their ids.

It may find that there is nothing to queue.
"""


def start(
    directory: WorkspaceDirectory, queue_runs: QueueRuns, worker_input: WorkerInput | None = None
) -> list[Run]:
    """Queue runs, hand them to a worker, and return them without waiting for their end."""
    recover(directory)
    with launcher(directory, worker_input) as launch:
        return launch(queue_runs)


@contextmanager
def launcher(
    directory: WorkspaceDirectory, worker_input: WorkerInput | None = None
) -> Iterator[Callable[[QueueRuns], list[Run]]]:
    """Yield a function that starts runs, and that can be called several times.

    With a broker, the runs go to Celery, and nothing is queued while the broker is down. A
    `worker_input` cannot be sent through a broker, so a run that has one stays on this machine.
    """
    if worker_input or not directory.broker_url:
        yield partial(_start_locally, directory, worker_input)
    else:
        with broker.sending(directory) as send:
            yield partial(_start_with_celery, directory, send)


def _start_locally(
    directory: WorkspaceDirectory, worker_input: WorkerInput | None, queue_runs: QueueRuns
) -> list[Run]:
    parent_task_id = str(uuid.uuid4())
    with local.launching(directory, parent_task_id, worker_input) as launch_worker:
        with directory.store.writing() as connection:
            store = directory.definitions(connection)
            queued = Runs(connection).get_many(queue_runs(store, parent_task_id))
            _audit(store, queued)
        if queued:
            launch_worker()
        else:
            local.release(directory, parent_task_id)
    return queued


def _start_with_celery(
    directory: WorkspaceDirectory, send: Callable[[str], None], queue_runs: QueueRuns
) -> list[Run]:
    parent_task_id = str(uuid.uuid4())
    with directory.store.writing() as connection:
        store = directory.definitions(connection)
        run_ids = queue_runs(store, parent_task_id)
        _assign_celery_queues(store, parent_task_id)
        queued = Runs(connection).get_many(run_ids)
        _audit(store, queued)
    try:
        send(parent_task_id)
    except Refused as error:
        log = {"errors": [{"message": str(error)}]}
        with directory.store.writing() as connection:
            for run_id in run_ids:
                Runs(connection).finish(run_id, Status.QUEUED, Status.ERROR, log=log)
        raise
    return queued


def _assign_celery_queues(store: DefinitionStore, parent_task_id: str) -> None:
    """Give each run its Celery queue, and warn in its log if no worker serves that queue."""
    runs = Runs(store.connection)
    served = {queue for queues in living(store.connection, "workers").values() for queue in queues}
    for record in runs.records(parent_task_id):
        task = validate(Runnable, store.snapshot(record.snapshot_id))
        queue = celery_queue_of(task, store.targets(record.request.targets))
        warnings: list[str] = []
        if queue not in served:
            warnings.append(
                f"No worker is alive for the queue {queue}, so it waits."
                f" Start one: besom worker --queue {queue}"
            )
        request = record.request.replace(queue=queue)
        runs.amend_queued(record.id, request, host="", log={"warnings": warnings})


def celery_queue_of(task: Runnable, targets: Mapping[str, Target]) -> str:
    """Return the task's Celery queue: the first that one of its targets names, or the default."""
    for name in task.targets:
        target = targets.get(name)
        if target and target.queue:
            return target.queue
    return broker.DEFAULT_QUEUE


def _audit(store: DefinitionStore, queued: Sequence[Run]) -> None:
    """Add the runs to the audit log. What the scheduler starts appears in the history only."""
    for run in queued:
        if run.requested_by == SCHEDULER:
            continue
        action = "released" if run.decision else kind_named(run.kind).audit_action
        Audit(store.connection).add(run.requested_by, action, run.task, _audit_detail(run))


def _audit_detail(run: Run) -> str:
    if run.decision:
        return f"run {run.id}: {run.decision}"
    if run.undoes:
        return f"run {run.id}: undoes run {run.undoes}"
    if run.file:
        return f"run {run.id}: {run.file}"
    return f"run {run.id}"


def queue_tasks(
    store: DefinitionStore,
    process: Process,
    tasks: Sequence[Task],
    parent_task_id: str,
    approved: Sequence[Plan] | None = None,
) -> list[int]:
    """Queue a run for each of these tasks of an active process, and return the ids of the runs.

    `approved` holds the plans that a person confirmed. The runs must keep within them.
    """
    identities = {record.name: record for record in store.task_records(process.name)}
    names = {task.name for task in tasks}
    predecessors = process.order_among(names)
    outputs = process.outputs
    plans = {plan.task_name: plan for plan in approved or ()}
    if approved is not None and plans.keys() != names:
        raise Refused(f"{process.name} was changed after the preview. Preview it again.")

    run_ids: list[int] = []
    for task in tasks:
        identity = identities[task.name]
        assert identity.snapshot_id is not None, "Only the tasks of an active process are queued."
        plan = plans.get(task.name)
        request = RunRequest(
            after=tuple(predecessors[task.name]),
            outputs={name: outputs[name] for name in task.reads_from},
            approved=Approval.of_plan(plan, plans.values()) if plan else None,
        )
        run = NewRun(
            of_task=identity.id,
            snapshot_id=identity.snapshot_id,
            kind=task.kind,
            step=process.step_of(task.name),
            parent_task_id=parent_task_id,
            requested_by=store.person,
            host=local.HOST,
            request=request,
            about=RunAbout(filter=task.filter_text),
        )
        run_ids.append(Runs(store.connection).queue(run))
    return run_ids


def start_standalone_task(
    directory: WorkspaceDirectory,
    process: str,
    task: Runnable,
    approved: Plan | None,
    unsaved_targets: Sequence[Target] = (),
    worker_input: WorkerInput | None = None,
) -> list[Run]:
    """Start a task that belongs to no process: a one-off purge, an export or an import.

    `process` is the name under which the history lists it.
    """

    def queue_run(store: DefinitionStore, parent_task_id: str) -> list[int]:
        stored_name = stored_task_name(process, task.name, store.key)
        of_task, snapshot_id = store.activate_task(process, stored_name, task.to_dict())
        about = RunAbout(file=task.package_file, filter=task.filter_text)
        if stored_name != task.name:
            about = about.replace(task=f"{process}/{task.name}")
        approval = Approval.of_plan(approved) if approved else None
        run = NewRun(
            of_task=of_task,
            snapshot_id=snapshot_id,
            kind=task.kind,
            step="",
            parent_task_id=parent_task_id,
            requested_by=store.person,
            host=local.HOST,
            request=RunRequest(targets=tuple(unsaved_targets), approved=approval),
            about=about,
        )
        return [Runs(store.connection).queue(run)]

    return start(directory, queue_run, worker_input)


def follow_up_run(
    store: DefinitionStore,
    earlier: RunRecord,
    parent_task_id: str,
    *,
    request: RunRequest,
    about: RunAbout,
    kind: str | None = None,
) -> NewRun:
    """Describe a run that releases, discards or undoes what an earlier run found or did.

    The new run uses the earlier run's definition, any unsaved targets that it had, and the same
    outputs of the tasks that it reads.
    """
    if not about.undoes:
        about = about.replace(filter=earlier.about.filter)
    return NewRun(
        of_task=earlier.of_task,
        snapshot_id=earlier.snapshot_id,
        kind=kind or earlier.kind,
        step=earlier.step,
        parent_task_id=parent_task_id,
        requested_by=store.person,
        host=local.HOST,
        request=request.replace(targets=earlier.request.targets, outputs=earlier.request.outputs),
        about=about,
    )
