"""Checking, planning, starting and stopping."""

import uuid
from collections.abc import Iterable, Sequence

from ..model.cancellation import Cancellation
from ..model.cleaner import CleanerRow
from ..model.definitions import Definitions
from ..model.errors import Refused
from ..model.names import find
from ..model.process import Process, Task
from ..model.run import Plan, Run
from ..runs import local, planner
from ..runs.recovery import recover
from ..store.definitions import Definitions as StoredDefinitions
from ..store.runs import Runs
from ..targets.connections import Connections
from ..tasks.cleaner_rows import sort_by_dependencies
from .processes import require_targets
from .service import Service, stored_process
from .targets import accepted


class RunService(Service):
    def check(self, job: str | None = None) -> list[Plan]:
        """The checks of one job, or of every process, with no counting."""
        with self._reading() as store:
            processes = [stored.active for stored in store.processes().values() if stored.active]
            jobs = [_job(store, job)] if job else [(process, planner.in_order(process)) for process in processes]
        connections = self._folder.connections()
        return [
            plan for process, tasks in jobs for plan in planner.plan(process.name, tasks, connections, preview=False)
        ]

    def plan(self, job: str, file: Definitions | None = None, cancellation: Cancellation | None = None) -> list[Plan]:
        """With a file: as if it had been applied."""
        file = file or Definitions()
        with self._reading() as store:
            targets = store.targets()
            targets |= {
                target.name: accepted(self._folder, target, targets.get(target.name)) for target in file.targets
            }
            process, tasks = _job(store, job, file.processes)
        require_targets(process, targets)
        return planner.plan(process.name, tasks, Connections(targets, self._folder.owns, cancellation), preview=True)

    def plan_unsaved(self, task: Task, cancellation: Cancellation | None = None, *, preview: bool = False) -> Plan:
        """For an editor, while the task is being written."""
        return planner.plan("", [task], self._folder.connections(cancellation), preview=preview)[0]

    def sort_by_dependencies(self, rows: Sequence[CleanerRow]) -> list[int]:
        with self._folder.connections() as connections:
            return sort_by_dependencies(connections, rows)

    def start(self, job: str, approved: Sequence[Plan] | None = None) -> list[Run]:
        """Queue the job's runs and hand them to a worker. They keep within the `approved` plans, if any are given."""
        recover(self._folder)
        parent = str(uuid.uuid4())
        with local.launching(self._folder, parent) as launch:
            with self._writing() as store:
                ids = _queue(store, *_job(store, job), parent, approved)
                queued = Runs(store.connection).several(ids)
            launch()
        return queued

    def stop(self, ids: Iterable[int]) -> None:
        """A queued run never starts; a running one rolls back its open transaction."""
        recover(self._folder)
        with self._writing() as store:
            runs = Runs(store.connection)
            for run_id in ids:
                runs.request_stop(runs.get(run_id).id)


def _job(store: StoredDefinitions, job: str, preferred: Sequence[Process] = ()) -> tuple[Process, list[Task]]:
    name, _, task = job.partition("/")
    given = {process.name: process for process in preferred}
    name = find(name, {*given, *store.process_names()}, "process")
    stored = None if name in given else stored_process(store, name)
    process = stored.active if stored else given[name]
    if process is None or (stored and task in stored.current.tasks and task not in process.tasks):
        raise Refused(f"{job} is a draft, and only what is activated runs. Activate it first.")
    tasks = [process.task(task)] if task else planner.in_order(process)
    if not tasks:
        raise Refused(f"{name} has no tasks.")
    return process, tasks


def _queue(
    store: StoredDefinitions, process: Process, tasks: list[Task], parent: str, approved: Sequence[Plan] | None
) -> list[int]:
    identities = {row.name: row for row in store.identities(process.name)}
    before, names = process.predecessors(), {task.name for task in tasks}
    plans = {plan.task_name: plan for plan in approved or ()}
    if approved is not None and plans.keys() != names:
        raise Refused(f"{process.name} was changed after the preview. Preview it again.")
    return [
        Runs(store.connection).queue(
            identities[task.name].id,
            f"{process.name}/{task.name}",
            snapshot_id=identities[task.name].snapshot_id,
            kind=task.kind,
            step=process.step_of(task.name),
            task_id=str(uuid.uuid4()),
            parent_task_id=parent,
            requested_by=store.person,
            host=local.HOST,
            request={
                "after": [name for name in before[task.name] if name in names],
                "approved": _approval(plans[task.name], plans.values()) if plans else None,
            },
        )
        for task in tasks
    ]


def _approval(plan: Plan, whole: Iterable[Plan]) -> dict[str, object]:
    """A preview with errors approves of nothing, so such a run can only log them."""
    entities = [] if any(each.errors for each in whole) else plan.entities
    return {"fingerprint": plan.fingerprint, "entities": [(tally.target, tally.entity) for tally in entities]}
