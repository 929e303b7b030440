"""This service lists, compares and restores the snapshots of a task."""

from ..model.base import validate
from ..model.definitions.file import difference
from ..model.definitions.process import Task
from ..model.errors import Refused
from ..model.results.overview import Snapshot
from .processes import ProcessService
from .service import ANY, EDIT, Service, find_process, needs


class SnapshotService(Service):
    """A snapshot is a version of a task that was activated at some time."""

    @needs(*ANY)
    def for_task(self, job: str) -> list[Snapshot]:
        """Return a task's snapshots, oldest first and numbered from 1. The last one is active."""
        name, _, task = job.partition("/")
        with self._reading() as store:
            stored = find_process(store, name)
            if not task or not stored.active:
                raise Refused("Name an activated task, as PROCESS/TASK.")
            task = stored.active.task(task).name
            task_ids = {identity.name: identity.id for identity in store.task_records(stored.name)}
            rows = store.snapshots("task", str(task_ids[task]))
        return [
            Snapshot(number, row.activated_by, row.activated_at, row.body)
            for number, row in enumerate(rows, 1)
        ]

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
