"""This service reads the history of runs."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from ..model.definitions.process import EXPORTS, IMPORTS, ONE_OFF
from ..model.names import find
from ..model.results.run import Run, Status
from ..runs.notifying import has_untried_notifications
from ..runs.recovery import recover
from ..store.runs import Runs
from ..store.task_names import stored_task_name
from .service import READ, Service, needs

PAGE_SIZE = 50


class HistoryService(Service):
    """Every read of runs first ends those of dead workers, so that the statuses are true."""

    @contextmanager
    def _reading_runs(self) -> Iterator[Runs]:
        recover(self._directory)
        with self._directory.store.reading() as connection:
            yield Runs(connection)

    @needs(READ)
    def get(self, run_id: int) -> Run:
        """Return one run, or refuse if there is none with that id."""
        with self._reading_runs() as runs:
            return runs.get(run_id)

    @needs(READ)
    def get_many(self, ids: Collection[int]) -> list[Run]:
        """Return the runs that have these ids."""
        with self._reading_runs() as runs:
            return runs.get_many(ids)

    @needs(READ)
    def has_pending_notifications(self, ids: Collection[int]) -> bool:
        """Return whether a notification about these runs has yet to be tried."""
        return has_untried_notifications(self._directory, ids)

    @needs(READ)
    def page(
        self,
        job: str | None = None,
        status: Status | None = None,
        *,
        size: int = PAGE_SIZE,
        number: int = 1,
        before: int | None = None,
        after: int | None = None,
    ) -> list[Run]:
        """Return one page of the runs of a job, or of all jobs, newest first.

        Choose the page by its `number`, or by the id of a run that it lies `before` or `after`. The
        second way is equally quick however deep the page lies.
        """
        offset = (number - 1) * size
        with self._reading_runs() as runs:
            task_ids = self._task_ids(runs.connection, job)
            return runs.page(task_ids, status, size, offset, before, after)

    @needs(READ)
    def count(self, job: str | None = None, status: Status | None = None) -> int:
        """Return the number of runs on all pages together."""
        with self._reading_runs() as runs:
            return runs.count(self._task_ids(runs.connection, job), status)

    def _task_ids(self, connection: sa.Connection, job: str | None) -> list[int] | None:
        """Return the ids of a job's tasks, removed ones included. None stands for all jobs."""
        if job is None:
            return None
        store = self._directory.definitions(connection)
        process, _, task = job.partition("/")
        identities = store.task_records(process)
        if not identities:
            process_names = {
                ONE_OFF,
                EXPORTS,
                IMPORTS,
                *store.process_names(),
                *(identity.process for identity in store.task_records()),
            }
            process = find(process, process_names, "process")
            identities = store.task_records(process)
        ids_by_name = {identity.name: identity.id for identity in identities}
        if not task:
            return list(ids_by_name.values())
        stored_name = stored_task_name(process, task, store.key)
        if stored_name in ids_by_name:
            return [ids_by_name[stored_name]]
        return [ids_by_name[find(task, ids_by_name, "task", f"process '{process}'")]]
