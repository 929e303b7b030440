"""The runner is a worker's main loop. It takes runs that were started together to their end.

Several runs are first checked together (`process_check.py`). Then each is carried out in its turn
(`task_run.py`). Meanwhile a second thread sends heartbeats and looks for a request to stop
(`watchdog.py`).
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..model.errors import RunLost
from ..model.results.run import Run, Status
from ..model.wording import listed
from ..store.records import RunRecord
from ..store.runs import Runs
from ..tasks.base import WorkerInput
from ..tasks.observer import RunObserver
from .notifying import deliver
from .process_check import check_process
from .queue_order import next_in_turn
from .run_group import RunGroup
from .task_run import run_task
from .watchdog import Watchdog
from .workspace_directory import WorkspaceDirectory


class Runner:
    """A runner works on the runs that share a parent task id.

    A local worker calls `run`. A Celery worker takes one step for each message: `check` or
    `take_turn`. That works because everything that one step leaves for the next is in the store.
    """

    def __init__(
        self,
        directory: WorkspaceDirectory,
        parent_task_id: str,
        stopping: threading.Event,
        worker_input: WorkerInput,
        observer: RunObserver | None = None,
    ) -> None:
        """Once `stopping` is set, the current run ends cleanly and no other run starts."""
        self._group = RunGroup(directory, parent_task_id)
        self._watchdog = Watchdog(directory, parent_task_id, stopping)
        self._stopping = stopping
        self._worker_input = worker_input
        self._observer = observer or RunObserver()

    def run(self) -> None:
        """Check the runs, and then carry them out one after another."""
        group = self._group
        with self.watching():
            self.check()
            while record := next_in_turn(group.directory, group.parent_task_id):
                self.take_turn(record)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Run the watchdog during the block, which ends quietly if this worker loses its run."""
        with self._watchdog.running(), suppress(RunLost):
            yield

    def check(self) -> None:
        """Check several runs together and fix their order, unless that has been done."""
        check_process(self._group, self._watchdog)

    def take_turn(self, record: RunRecord) -> None:
        """Carry out the run whose turn it is, or end it if it must not start."""
        group = self._group
        unsuccessful = self._unsuccessful_predecessors(record)
        if self._stopping.is_set():
            group.stop_unstarted(record)
        elif unsuccessful:
            group.skip(record, f"It comes after {listed(unsuccessful)}, which did not succeed.")
        else:
            with group.claiming(record) as claimed:
                if claimed:
                    run_task(group, record, self._watchdog, self._worker_input, self._observer)
            deliver(group.directory)

    def _unsuccessful_predecessors(self, record: RunRecord) -> list[str]:
        """Return the names of the tasks that the run waits for, and that did not succeed."""
        waits_for = record.request.waits_for
        if not waits_for:
            return []
        with self._group.directory.store.reading() as connection:
            predecessors = Runs(connection).get_many(list(waits_for.values()))
        done = {run.id for run in predecessors if _lets_later_tasks_run(run)}
        return [name for name, run_id in waits_for.items() if run_id not in done]


def _lets_later_tasks_run(run: Run) -> bool:
    """A suspended cleanup holds nothing up. A suspended write does, as later tasks rely on it."""
    if run.status == Status.SUSPENDED:
        return not (run.notice and run.notice.stops_task)
    return run.status == Status.SUCCESS
