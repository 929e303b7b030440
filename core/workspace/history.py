"""Reading runs. Every read first ends the runs of dead workers, so what it says is true."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from ..model.definitions.process import EXPORTS, IMPORTS, ONE_OFF
from ..model.names import find
from ..model.results.run import Run, Status
from ..runs.notifying import untried
from ..runs.recovery import recover
from ..store.runs import Runs
from .service import READ, Service, needs

PAGE_SIZE = 50


class HistoryService(Service):
    @contextmanager
    def _runs(self) -> Iterator[Runs]:
        recover(self._directory)
        with self._directory.store.reading() as connection:
            yield Runs(connection)

    @needs(READ)
    def get(self, run_id: int) -> Run:
        with self._runs() as runs:
            return runs.get(run_id)

    @needs(READ)
    def several(self, ids: Collection[int]) -> list[Run]:
        with self._runs() as runs:
            return runs.several(ids)

    @needs(READ)
    def still_notifying(self, ids: Collection[int]) -> bool:
        """Whether a notification about these runs has yet to be tried."""
        return untried(self._directory, ids)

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
        """Newest first. A page next to a known run (`before`, `after`) is found at once, however deep it lies."""
        with self._runs() as runs:
            return runs.page(
                self._tasks(runs.connection, job), status, size, (number - 1) * size, before, after
            )

    @needs(READ)
    def count(self, job: str | None = None, status: Status | None = None) -> int:
        with self._runs() as runs:
            return runs.count(self._tasks(runs.connection, job), status)

    def _tasks(self, connection: sa.Connection, job: str | None) -> list[int] | None:
        """Removed tasks too."""
        if job is None:
            return None
        store = self._directory.definitions(connection)
        process, _, task = job.partition("/")
        identities = store.identities(process)
        if not identities:
            known = {
                ONE_OFF,
                EXPORTS,
                IMPORTS,
                *store.process_names(),
                *(row.process for row in store.identities()),
            }
            identities = store.identities(process := find(process, known, "process"))
        ids = {row.name: row.id for row in identities}
        return (
            [ids[find(task, ids, "task", f"process '{process}'")]] if task else list(ids.values())
        )
