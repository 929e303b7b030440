"""The activated versions of a task."""

from ..model.base import validate
from ..model.definitions.file import difference
from ..model.definitions.process import Task
from ..model.errors import Refused
from ..model.results.overview import Snapshot
from .processes import ProcessService
from .service import ANY, EDIT, Service, find_process, needs


class SnapshotService(Service):
    @needs(*ANY)
    def of(self, job: str) -> list[Snapshot]:
        """Oldest first, numbered from 1. The last one is active."""
        name, _, task = job.partition("/")
        with self._reading() as store:
            stored = find_process(store, name)
            if not task or not stored.active:
                raise Refused("Name an activated task, as PROCESS/TASK.")
            task = stored.active.task(task).name
            (identity,) = (row.id for row in store.identities(stored.name) if row.name == task)
            rows = store.snapshots("task", str(identity))
        return [
            Snapshot(n, row.activated_by, row.activated_at, row.body)
            for n, row in enumerate(rows, 1)
        ]

    def _numbered(self, job: str, number: int) -> Snapshot:
        snapshots = self.of(job)
        if not 0 < number <= len(snapshots):
            raise Refused(f"{job} has the snapshots 1 to {len(snapshots)}.")
        return snapshots[number - 1]

    @needs(*ANY)
    def compare(self, job: str, old: int, new: int) -> list[str]:
        return difference(self._numbered(job, old).body, self._numbered(job, new).body)

    @needs(EDIT)
    def revert(self, job: str, number: int) -> tuple[str, str]:
        """Make a snapshot the task's draft, under today's name. Returns the process and the task to activate."""
        body, (name, _, task) = self._numbered(job, number).body, job.partition("/")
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
