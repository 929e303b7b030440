"""Queueing runs, and handing them to a worker."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..model.errors import Refused
from ..model.process import Process, Runnable, Task
from ..model.run import Plan, Run
from ..store.definitions import Definitions
from ..store.runs import Runs
from ..tasks.work import Handover
from . import local
from .folder import Folder
from .recovery import recover


def start(
    folder: Folder, queue: Callable[[Definitions, str], list[int]], handover: Handover | None = None
) -> list[Run]:
    """`queue` is given the store, in one transaction, and the parent task id. It may find nothing to queue."""
    recover(folder)
    parent = str(uuid.uuid4())
    with local.launching(folder, parent, handover) as launch:
        with folder.store.writing() as connection:
            queued = Runs(connection).several(queue(folder.definitions(connection), parent))
        launch() if queued else local.release(folder, parent)
    return queued


def new_run(store: Definitions, parent: str, **values: Any) -> dict[str, Any]:
    own = {"task_id": str(uuid.uuid4()), "parent_task_id": parent, "requested_by": store.person, "host": local.HOST}
    return own | values


def queue_tasks(
    store: Definitions, process: Process, tasks: Sequence[Task], parent: str, approved: Sequence[Plan] | None = None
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
    folder: Folder,
    process: str,
    task: Runnable,
    approved: Plan | None,
    request: Mapping[str, Any] | None = None,
    handover: Handover | None = None,
) -> list[Run]:
    """A task that is in no definition. `process` is what its history goes by."""

    def queue(store: Definitions, parent: str) -> list[int]:
        of_task, snapshot_id = store.activate_task(process, task.name, task.plain())
        values = new_run(store, parent, snapshot_id=snapshot_id, kind=task.kind, step="")
        whole = {"after": [], **(request or {}), "approved": approval(approved)}
        return [Runs(store.connection).queue(of_task, request=whole, **values)]

    return start(folder, queue, handover)


def follow_up(store: Definitions, earlier: Any, parent: str, **values: Any) -> dict[str, Any]:
    """The values of a run that releases, discards or undoes what an earlier one found or did."""
    request = {"after": [], "targets": earlier.request.get("targets", []), **values.pop("request", {})}
    same = {"snapshot_id": earlier.snapshot_id, "kind": earlier.kind, "step": earlier.step}
    return new_run(store, parent, request=request, **same | values)


def approval(plan: Plan | None, whole: Iterable[Plan] = ()) -> dict[str, object] | None:
    """A preview with errors approves of nothing, so such a run can only log them."""
    if plan is None:
        return None
    entities = [] if any(each.errors for each in (plan, *whole)) else plan.entities
    named = [(tally.target, tally.entity) for tally in entities]
    return {"fingerprint": plan.fingerprint, "entities": named, "suspends": plan.notice is not None}
