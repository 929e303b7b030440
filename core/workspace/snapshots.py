"""This service lists, compares and restores the snapshots of a task."""

from ..model.base import validate
from ..model.definitions.file import difference
from ..model.definitions.process import Task
from ..model.errors import Refused
from ..model.results.overview import Snapshot
from ..store.definitions import DefinitionStore
from .processes import ProcessService
from .removed_tasks import BroughtBack, bring_back, removed_tasks
from .service import ANY, EDIT, Service, find_process, needs


class SnapshotService(Service):
    """A snapshot is a version of a task that was activated at some time."""

    @needs(*ANY)
    def for_task(self, job: str) -> list[Snapshot]:
        """Return a task's snapshots, oldest first and numbered from 1.

        The last one is active, unless the task has been removed.
        """
        name, _, task = job.partition("/")
        with self._reading() as store:
            removed = removed_tasks(store).get(job)
            if removed:
                return _snapshots_of(store, removed.id)
            stored = find_process(store, name)
            if not task or not stored.active:
                raise Refused("Name an activated task, as PROCESS/TASK.")
            task = stored.active.task(task).name
            task_ids = {identity.name: identity.id for identity in store.task_records(stored.name)}
            return _snapshots_of(store, task_ids[task])

    @needs(*ANY)
    def removed(self) -> dict[str, Snapshot]:
        """Return the last snapshot of each removed task, by PROCESS/TASK."""
        with self._reading() as store:
            return {
                job: last
                for job, record in removed_tasks(store).items()
                for last in _snapshots_of(store, record.id)[-1:]
            }

    @needs(EDIT)
    def bring_back(self, job: str, number: int) -> BroughtBack:
        """Make a snapshot of a removed task a draft, for the caller to activate."""
        body = self._snapshot(job, number).body
        with self._changing_definitions() as store:
            record = removed_tasks(store).get(job)
            if record is None:
                raise Refused(f"{job} has not been removed.")
            task = validate(Task, body | {"name": record.name})
            return bring_back(self._directory, store, record, task)

    def _snapshot(self, job: str, number: int) -> Snapshot:
        snapshots = self.for_task(job)
        if not 0 < number <= len(snapshots):
            raise Refused(f"{job} has the snapshots 1 to {len(snapshots)}.")
        return snapshots[number - 1]

    @needs(*ANY)
    def compare(self, job: str, old: int, new: int) -> list[str]:
        """Return the diff between two snapshots of a task, given by their numbers."""
        return difference(self._snapshot(job, old).body, self._snapshot(job, new).body)

    @needs(EDIT)
    def revert(self, job: str, number: int) -> tuple[str, str]:
        """Make a snapshot the task's draft, under the name that the task has now.

        Return the names of the process and the task, for the caller to activate.
        """
        body = self._snapshot(job, number).body
        name, _, task = job.partition("/")
        with self._reading() as store:
            stored = find_process(store, name)
        active = stored.active.task(task) if stored.active else None
        if not active or stored.current.tasks.get(active.name) != active:
            raise Refused(
                f"{job} has a draft, which this would drop. Activate or discard it first."
            )
        reverted = validate(Task, body | {"name": active.name})
        ProcessService(self._directory).save_task(
            stored.name, reverted, stored.current.step_of(active.name), active.name
        )
        return stored.name, active.name


def _snapshots_of(store: DefinitionStore, of_task: int) -> list[Snapshot]:
    return [
        Snapshot(number, row.activated_by, row.activated_at, row.body)
        for number, row in enumerate(store.snapshots("task", str(of_task)), 1)
    ]
