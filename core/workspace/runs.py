"""This service checks, plans, starts and stops the runs of saved tasks."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from ..model.cancellation import Cancellation
from ..model.definitions.cleaner import CleanerRow
from ..model.definitions.file import Definitions
from ..model.definitions.process import Process, Task
from ..model.errors import Refused
from ..model.names import find
from ..model.results.run import Plan, Run
from ..runs import broker, planner
from ..runs.recovery import recover
from ..runs.starting import queue_tasks, start
from ..store.definitions import DefinitionStore, StoredProcess
from ..store.runs import Runs
from ..tasks.cleaner.tables import missing_referrers, sort_by_dependencies
from ..tasks.registry import kind_named
from .renames import Renames
from .service import EDIT, READ, RUN, TARGETS, Service, find_process, needs
from .target_checks import prepare_target, require_targets


class RunService(Service):
    """In these methods, a `job` is written PROCESS or PROCESS/TASK."""

    @needs(READ, EDIT)
    def check(self, job: str | None = None) -> list[Plan]:
        """Check one job, or every process, against the live targets. No rows are counted."""
        with self._reading() as store:
            if job:
                jobs = [_resolve_job(store, job)]
            else:
                processes = [
                    stored.active for stored in store.processes().values() if stored.active
                ]
                jobs = [(process, process.ordered) for process in processes]
        connections = self._directory.connections()
        plans = []
        for process, tasks in jobs:
            plans += planner.plan(self._directory, process, tasks, connections, preview=False)
        return plans

    @needs(READ, EDIT)
    def plan(
        self, job: str, file: Definitions | None = None, cancellation: Cancellation | None = None
    ) -> list[Plan]:
        """Return what a job would do now. With a `file`, plan as if that had been applied."""
        if file:
            self._require(EDIT, to="Planning a file")
        file = file or Definitions()
        with self._reading() as store:
            saved_targets = store.targets()
            targets = saved_targets | {
                target.name: prepare_target(self._directory, target, saved_targets.get(target.name))
                for target in file.targets
            }
            process, tasks = _resolve_job(store, job, file.processes)
            task_ids = _task_ids_after_applying(store, file, process.name)
        if targets != saved_targets or any(target.has_secrets for target in file.targets):
            self._require(TARGETS, to="A file that changes a target")
        require_targets(process, targets)
        connections = self._directory.connections_to(targets, cancellation)
        return self._hide_samples(
            planner.plan(
                self._directory, process, tasks, connections, preview=True, task_ids=task_ids
            )
        )

    @needs(EDIT)
    def plan_unsaved(
        self,
        task: Task,
        process: str,
        cancellation: Cancellation | None = None,
        *,
        preview: bool = False,
    ) -> Plan:
        """Check or preview a task that is still in an editor. Its process need not exist yet."""
        with self._reading() as store:
            stored = store.processes(process).get(process) or StoredProcess(process)
        draft = stored.current.replace(name=process)
        connections = self._directory.connections(cancellation)
        plans = planner.plan(self._directory, draft, [task], connections, preview=preview)
        return self._hide_samples(plans)[0]

    @needs(READ, EDIT)
    def check_draft(self, process: str, cancellation: Cancellation | None = None) -> list[Plan]:
        """Check the draft of a process, in the order in which its tasks would run."""
        with self._reading() as store:
            stored = find_process(store, process)
        draft = stored.current.replace(name=stored.name)
        connections = self._directory.connections(cancellation)
        return planner.plan(self._directory, draft, draft.ordered, connections, preview=False)

    @needs(EDIT)
    def plan_routes(
        self, process: str, task: str | None, cancellation: Cancellation | None = None
    ) -> list[Plan]:
        """Return what the edited routes of a process, or one of them, would do once activated."""
        with self._reading() as store:
            stored = find_process(store, process)
        active_tasks = stored.active.tasks if stored.active else {}
        routes = []
        for draft in stored.current.tasks.values():
            if task not in (None, draft.name) or not kind_named(draft.kind).tracks_transmitted:
                continue
            active_name = stored.active_name(draft.name)
            if active_name and active_tasks[active_name] != draft:
                # The keys that a route has transmitted are kept under its active name.
                routes.append(draft.replace(name=active_name))
        empty_process = stored.current.replace(name=stored.name, steps=())
        connections = self._directory.connections(cancellation)
        plans = planner.plan(self._directory, empty_process, routes, connections, preview=True)
        return self._hide_samples(plans)

    @needs(EDIT)
    def sort_by_dependencies(self, rows: Sequence[CleanerRow]) -> list[int]:
        """Return the positions of a cleaner's rows in an order that their links allow."""
        with self._directory.connections() as connections:
            return sort_by_dependencies(connections, rows)

    @needs(EDIT)
    def missing_referrers(self, rows: Sequence[CleanerRow]) -> list[CleanerRow]:
        """Return the rows to add to a cleaner for tables that refer to those that it lists."""
        with self._directory.connections() as connections:
            return missing_referrers(connections, rows)

    @needs(RUN)
    def start(self, job: str, approved: Sequence[Plan] | None = None) -> list[Run]:
        """Queue the runs of a job, hand them to a worker, and return them.

        The runs keep within the `approved` plans, if any are given.
        """

        def queue(store: DefinitionStore, parent_task_id: str) -> list[int]:
            process, tasks = _resolve_job(store, job)
            return queue_tasks(store, process, tasks, parent_task_id, approved)

        return start(self._directory, queue)

    @needs(RUN)
    def stop(self, ids: Iterable[int]) -> None:
        """Ask runs to stop.

        A queued run never starts, and a running one rolls back its open transaction.
        """
        recover(self._directory)
        remote_parent_ids: set[str] = set()
        with self._writing() as store:
            runs = Runs(store.connection)
            for run_id in ids:
                run = runs.get(run_id)
                if not run.status.active:
                    continue
                runs.request_stop(run_id)
                self._audit(store, "stopped", run.task, f"run {run_id}")
                if runs.record(run_id).request.is_remote:
                    remote_parent_ids.add(run.parent_task_id)
        if remote_parent_ids:
            # Under Celery, a run's worker sends the message for the next run. A run that was
            # stopped in the queue has no worker to do that.
            with suppress(Refused), broker.sending(self._directory) as send:
                for parent_task_id in remote_parent_ids:
                    send(parent_task_id)


def _task_ids_after_applying(
    store: DefinitionStore, file: Definitions, process: str
) -> dict[str, int] | None:
    """Return the ids that a process's tasks would have, or None if the file has no processes."""
    if not file.processes:
        return None
    renames = Renames(store, file.processes, prune=False)
    records = store.task_records(renames.stored_name(process))
    return {record.name: record.id for record in records} | renames.task_ids(process)


def _resolve_job(
    store: DefinitionStore, job: str, overrides: Sequence[Process] = ()
) -> tuple[Process, list[Task]]:
    """Return the active process that a job names, and the tasks to run in their order.

    A process among `overrides` takes the place of the stored one with its name.
    """
    name, _, task = job.partition("/")
    overriding = {process.name: process for process in overrides}
    name = find(name, {*overriding, *store.process_names()}, "process")
    if name in overriding:
        process = overriding[name]
    else:
        stored = find_process(store, name)
        process = stored.active
        if process is None or (task in stored.current.tasks and task not in process.tasks):
            raise Refused(f"{job} is a draft, and only what is activated runs. Activate it first.")
    tasks = [process.task(task)] if task else process.ordered
    if not tasks:
        raise Refused(f"{name} has no tasks.")
    return process, tasks
