"""Queueing runs, and handing them to a worker."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

from ..model.base import validate
from ..model.definitions.package import Export, Import
from ..model.definitions.process import Process, Runnable, Task
from ..model.definitions.target import Target
from ..model.errors import Refused
from ..model.people import SCHEDULER
from ..model.results.run import Plan, Run, Status
from ..store.definitions import DefinitionStore
from ..store.people import Audit
from ..store.runs import Runs
from ..tasks.base import WorkerInput
from . import broker, local
from .presence import living
from .recovery import recover
from .workspace_directory import WorkspaceDirectory

_ACTIONS = {"undo": "undid", "export": "exported", "import": "imported"}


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
                store.targets(record.request),
            )
            waiting = [
                f"No worker is alive for the queue {name}, so it waits. Start one: besom worker --queue {name}"
            ]
            log = {"warnings": waiting * (name not in served)}
            runs.amend_queued(record.id, host="", request=record.request | {"queue": name}, log=log)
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
        action = "released" if run.decision else _ACTIONS.get(run.kind, "ran")
        about = run.decision or (run.undoes and f"undoes run {run.undoes}") or run.file
        Audit(store.connection).add(
            run.requested_by, action, run.task, f"run {run.id}{f': {about}' if about else ''}"
        )
    return runs


def new_run(store: DefinitionStore, parent: str, **values: Any) -> dict[str, Any]:
    own = {
        "task_id": str(uuid.uuid4()),
        "parent_task_id": parent,
        "requested_by": store.person,
        "host": local.HOST,
    }
    return own | values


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

    return [
        Runs(store.connection).queue(
            identities[task.name].id,
            **new_run(
                store,
                parent,
                snapshot_id=identities[task.name].snapshot_id,
                kind=task.kind,
                step=process.step_of(task.name),
                request={
                    "after": before[task.name],
                    "outputs": {name: outputs[name] for name in task.reads_from},
                    "approved": approval(plans.get(task.name), plans.values()),
                },
            ),
        )
        for task in tasks
    ]


def start_alone(
    folder: WorkspaceDirectory,
    process: str,
    task: Runnable,
    approved: Plan | None,
    request: Mapping[str, Any] | None = None,
    worker_input: WorkerInput | None = None,
) -> list[Run]:
    """A task that is in no definition. `process` is what its history goes by."""

    def queue(store: DefinitionStore, parent: str) -> list[int]:
        of_task, snapshot_id = store.activate_task(process, task.name, task.to_dict())
        values = new_run(store, parent, snapshot_id=snapshot_id, kind=task.kind, step="")
        whole = {"after": [], **(request or {}), "approved": approval(approved)}
        about = {"file": task.file} if isinstance(task, Export | Import) else {}
        return [Runs(store.connection).queue(of_task, request=whole, about=about, **values)]

    return start(folder, queue, worker_input)


def follow_up(store: DefinitionStore, earlier: Any, parent: str, **values: Any) -> dict[str, Any]:
    """The values of a run that releases, discards or undoes what an earlier one found or did."""
    request = {
        "after": [],
        "targets": earlier.request.get("targets", []),
        **values.pop("request", {}),
    }
    same = {"snapshot_id": earlier.snapshot_id, "kind": earlier.kind, "step": earlier.step}
    return new_run(store, parent, request=request, **same | values)


def approval(plan: Plan | None, whole: Iterable[Plan] = ()) -> dict[str, object] | None:
    """A preview with errors approves of nothing, so such a run can only log them."""
    if plan is None:
        return None
    entities = [] if any(each.errors for each in (plan, *whole)) else plan.entities
    named = [(tally.target, tally.entity) for tally in entities]
    return {"fingerprint": plan.fingerprint, "entities": named, "suspends": plan.notice is not None}
