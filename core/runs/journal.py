"""The journal keeps the store up to date with a run that is under way."""

import threading
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from ..model.errors import RunLost
from ..model.results.run import Run, Status, Tally
from ..store.runs import Runs
from ..tasks.log import Log
from ..tasks.observer import RunObserver
from .incidents import record_outcome
from .planner import redacted_findings
from .workspace_directory import WorkspaceDirectory


class Journal(RunObserver):
    """A journal copies one run's `Log` into the store.

    The task's thread and the watchdog's thread both use it. Every method that writes raises
    `RunLost` if the run has been taken from this worker, which was then believed to be dead.
    """

    def __init__(
        self, directory: WorkspaceDirectory, run_id: int, log: Log, redact: Callable[[str], str]
    ) -> None:
        self.run_id = run_id
        self.log = log
        self._directory = directory
        self._redact = redact
        self._lock = threading.Lock()
        self._saved_body: dict[str, Any] | None = None
        self._saved_tallies: list[Tally] = []
        self._doubt: str | None = None

    def before_commit(self, description: str) -> None:
        """Save the log, with a note that this change is in doubt if the worker dies now."""
        self._doubt = description
        self._save(even_if_unchanged=True)

    def after_commit(self) -> None:
        """Save the log, which now has the counts of that change."""
        self._doubt = None
        self._save(even_if_unchanged=True)

    def flush(self) -> None:
        """Save the log if it has changed since it was last saved."""
        self._save(even_if_unchanged=False)

    def finish(
        self, status: Status, conclude: Callable[[sa.Connection], None] | None = None
    ) -> None:
        """Save the log and end the run. `conclude` is called in the same transaction."""

        def end_run(connection: sa.Connection) -> None:
            if conclude:
                conclude(connection)
            Runs(connection).finish(self.run_id, Status.RUNNING, status)
            record_outcome(self._directory, self._directory.definitions(connection), self.run_id)

        self._save(even_if_unchanged=True, in_transaction=end_run)

    def _save(
        self,
        *,
        even_if_unchanged: bool,
        in_transaction: Callable[[sa.Connection], None] | None = None,
    ) -> None:
        with self._lock:
            body = self._body()
            with self.log.lock:
                tallies = list(self.log.tallies)
                batch = self.log.batch
            changed = self._changed_tallies(tallies)
            if not (even_if_unchanged or changed or body != self._saved_body):
                return
            with self._directory.store.writing() as connection:
                runs = Runs(connection)
                if not runs.save(self.run_id, body, changed, doubt=self._doubt, batch=batch):
                    raise RunLost
                if in_transaction:
                    in_transaction(connection)
            self._saved_body = body
            self._saved_tallies = tallies

    def _body(self) -> dict[str, Any]:
        """Return the log as it is stored, without the tallies, which have a table of their own."""
        body = redacted_findings(self.log, self._redact)
        with self.log.lock:
            body["side_effects"] = list(self.log.side_effects.values())
        body["progress"] = self.log.progress
        counts = self.log.guard.counts
        body["size"] = counts.size if counts else None
        body.update({name: value for name, value in self.log.details if name in Run.model_fields})
        return to_jsonable_python(body)

    def _changed_tallies(self, tallies: list[Tally]) -> dict[int, Tally]:
        """Return the unsaved tallies by position. Tallies are frozen: a change is a new object."""
        saved = self._saved_tallies
        return {
            position: tally
            for position, tally in enumerate(tallies)
            if position >= len(saved) or tally is not saved[position]
        }
