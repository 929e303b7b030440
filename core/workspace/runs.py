"""Checking, planning, starting and stopping."""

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
from ..targets.connections import Connections
from ..tasks.cleaner.tables import missing_referrers, sort_by_dependencies
from ..tasks.registry import kind_named
from .service import EDIT, READ, RUN, TARGETS, Service, find_process, needs
from .target_checks import prepare_target, require_targets


class RunService(Service):
    @needs(READ, EDIT)
    def check(self, job: str | None = None) -> list[Plan]:
        """The checks of one job, or of every process, with no counting."""
        with self._reading() as store:
            processes = [stored.active for stored in store.processes().values() if stored.active]
            jobs = (
                [_job(store, job)] if job else [(process, process.ordered) for process in processes]
            )
        connections = self._directory.connections()
        return [
            plan
            for process, tasks in jobs
            for plan in planner.plan(self._directory, process, tasks, connections, preview=False)
        ]

    @needs(READ, EDIT)
    def plan(
        self, job: str, file: Definitions | None = None, cancellation: Cancellation | None = None
    ) -> list[Plan]:
        """With a file: as if it had been applied."""
        if file:
            self._require(EDIT, to="Planning a file")
        file = file or Definitions()
        with self._reading() as store:
            known = store.targets()
            targets = known | {
                each.name: prepare_target(self._directory, each, known.get(each.name))
                for each in file.targets
            }
            process, tasks = _job(store, job, file.processes)
        if targets != known or any(target.password for target in file.targets):
            self._require(TARGETS, to="A file that changes a target")
        require_targets(process, targets)
        connections = Connections(targets, self._directory.owns, cancellation)
        return self._hide_samples(
            planner.plan(self._directory, process, tasks, connections, preview=True)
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
        """For an editor, while the task is being written. The process need not exist yet."""
        with self._reading() as store:
            stored = store.processes(process).get(process) or StoredProcess(process)
        whole = stored.current.replace(name=process)
        connections = self._directory.connections(cancellation)
        return self._hide_samples(
            planner.plan(self._directory, whole, [task], connections, preview=preview)
        )[0]

    @needs(READ, EDIT)
    def check_draft(self, process: str, cancellation: Cancellation | None = None) -> list[Plan]:
        """The checks of a process as it is being edited, in the order in which its tasks would run."""
        with self._reading() as store:
            stored = find_process(store, process)
        draft, connections = (
            stored.current.replace(name=stored.name),
            self._directory.connections(cancellation),
        )
        return planner.plan(self._directory, draft, draft.ordered, connections, preview=False)

    @needs(EDIT)
    def plan_routes(
        self, process: str, task: str | None, cancellation: Cancellation | None = None
    ) -> list[Plan]:
        """What the drafts of a process's routes, or of one, would do if they were activated."""
        with self._reading() as store:
            stored = find_process(store, process)
        active = stored.active.tasks if stored.active else {}
        routes = [
            draft.replace(name=name)  # What it has transmitted is kept under its active name.
            for draft in stored.current.tasks.values()
            if kind_named(draft.kind).tracks_transmitted
            and task in (None, draft.name)
            and (name := stored.active_name(draft.name))
            if active[name] != draft
        ]
        bare, connections = (
            stored.current.replace(name=stored.name, steps=()),
            self._directory.connections(cancellation),
        )
        return self._hide_samples(
            planner.plan(self._directory, bare, routes, connections, preview=True)
        )

    @needs(EDIT)
    def sort_by_dependencies(self, rows: Sequence[CleanerRow]) -> list[int]:
        with self._directory.connections() as connections:
            return sort_by_dependencies(connections, rows)

    @needs(EDIT)
    def missing_referrers(self, rows: Sequence[CleanerRow]) -> list[CleanerRow]:
        with self._directory.connections() as connections:
            return missing_referrers(connections, rows)

    @needs(RUN)
    def start(self, job: str, approved: Sequence[Plan] | None = None) -> list[Run]:
        """Queue the job's runs and hand them to a worker. They keep within the `approved` plans, if any are given."""
        return start(
            self._directory,
            lambda store, parent: queue_tasks(store, *_job(store, job), parent, approved),
        )

    @needs(RUN)
    def stop(self, ids: Iterable[int]) -> None:
        """A queued run never starts; a running one rolls back its open transaction."""
        recover(self._directory)
        parents: set[str] = set()
        with self._writing() as store:
            runs = Runs(store.connection)
            for run_id in ids:
                if (run := runs.get(run_id)).status.active:
                    runs.request_stop(run_id)
                    self._audit(store, "stopped", run.task, f"run {run_id}")
                    parents |= (
                        {run.parent_task_id} if runs.record(run_id).request.is_remote else set()
                    )
        if parents:  # The message of the next in turn was to be sent by a stopped run's worker.
            with suppress(Refused), broker.sending(self._directory) as send:
                for parent in parents:
                    send(parent)


def _job(
    store: DefinitionStore, job: str, preferred: Sequence[Process] = ()
) -> tuple[Process, list[Task]]:
    name, _, task = job.partition("/")
    given = {process.name: process for process in preferred}
    name = find(name, {*given, *store.process_names()}, "process")
    stored = None if name in given else find_process(store, name)
    process = stored.active if stored else given[name]
    if process is None or (stored and task in stored.current.tasks and task not in process.tasks):
        raise Refused(f"{job} is a draft, and only what is activated runs. Activate it first.")
    tasks = [process.task(task)] if task else process.ordered
    if not tasks:
        raise Refused(f"{name} has no tasks.")
    return process, tasks
