"""Keeps the store up to date with a run that is under way."""

import threading
from collections.abc import Callable

import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from ..model.errors import RunLost
from ..model.results.run import Status, Tally
from ..store.runs import Runs
from ..tasks.base import Log
from .incidents import note
from .planner import findings
from .workspace_directory import WorkspaceDirectory


class Journal:
    def __init__(
        self, folder: WorkspaceDirectory, run_id: int, log: Log, redact: Callable[[str], str]
    ) -> None:
        self.run_id = run_id
        self.log = log
        self._folder, self._store = folder, folder.store
        self._redact = redact
        self._lock = threading.Lock()
        self._saved: tuple[object, list[Tally]] = (None, [])
        self._doubt: str | None = None

    def checkpoint(self, doubt: str | None) -> None:
        """Raises `RunLost` if the run has been taken from this worker."""
        self._doubt = doubt
        self._save(always=True)

    def flush(self) -> None:
        self._save(always=False)

    def finish(
        self, status: Status, conclude: Callable[[sa.Connection], None] = lambda connection: None
    ) -> None:
        """`conclude` shares the transaction."""

        def end(connection: sa.Connection) -> None:
            conclude(connection)
            Runs(connection).finish(self.run_id, Status.RUNNING, status)
            note(self._folder, self._folder.definitions(connection), self.run_id)

        self._save(always=True, then=end)

    def _save(
        self, always: bool, then: Callable[[sa.Connection], None] = lambda connection: None
    ) -> None:
        with self._lock:
            state = {
                "progress": self.log.progress,
                "size": self.log.census and self.log.census.size,
            }
            body = to_jsonable_python(findings(self.log, self._redact) | state)
            with self.log.lock:
                tallies, batch = list(self.log.tallies), self.log.batch
            old_body, old_tallies = self._saved
            changed = {
                n: tally
                for n, tally in enumerate(tallies)
                if n >= len(old_tallies) or tally is not old_tallies[n]
            }
            if not (always or changed or body != old_body):
                return
            with self._store.writing() as connection:
                if not Runs(connection).save(
                    self.run_id, body, changed, doubt=self._doubt, batch=batch
                ):
                    raise RunLost
                then(connection)
            self._saved = body, tallies
