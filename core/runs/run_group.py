"""A run group gives a worker access to the runs that were started together."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..model.base import validate
from ..model.cancellation import Cancellation
from ..model.definitions.process import Runnable
from ..model.errors import Refused
from ..model.results.run import Status
from ..model.wording import listed
from ..store.records import RunRecord
from ..store.request import RunRequest
from ..store.runs import Runs
from ..targets.connections import Connections, redactor
from ..tasks.log import Log
from ..tasks.state import TaskState
from . import local
from .journal import Journal
from .planner import fingerprint, logging_failures
from .task_state import state_for_run
from .workspace_directory import WorkspaceDirectory


class RunGroup:
    """A group holds what checking the runs and carrying them out have in common.

    It reads the targets once, so a target that is edited meanwhile does not change under a run.
    """

    def __init__(self, directory: WorkspaceDirectory, parent_task_id: str) -> None:
        self.directory = directory
        self.parent_task_id = parent_task_id
        with directory.store.reading() as connection:
            first_run = Runs(connection).records(parent_task_id)[0]
            self._targets = directory.definitions(connection).targets(first_run.request.targets)
        self._redact = redactor(self._targets)

    def records(self) -> list[RunRecord]:
        """Read the group's runs as they stand now."""
        with self.directory.store.reading() as connection:
            return Runs(connection).records(self.parent_task_id)

    def load_task(self, record: RunRecord) -> Runnable:
        """Return the run's task, as it was defined when the run was queued."""
        with self.directory.store.reading() as connection:
            body = self.directory.definitions(connection).snapshot(record.snapshot_id)
        return validate(Runnable, body).resolved(record.request.outputs)

    def load_state(self, record: RunRecord, task: Runnable) -> TaskState:
        """Return what the task is told about its past for this run."""
        return state_for_run(self.directory, record, task, self.fingerprint(task))

    def fingerprint(self, task: Runnable) -> str:
        """Return the fingerprint of the task and of its targets, as this worker uses them."""
        return fingerprint(task, self._targets)

    def new_connections(self, cancellation: Cancellation) -> Connections:
        return self.directory.connections_to(self._targets, cancellation)

    def new_journal(self, record: RunRecord, log: Log) -> Journal:
        return Journal(self.directory, record.id, log, self._redact)

    def check_approval(self, request: RunRequest, task: Runnable, log: Log) -> None:
        """Log an error if the task's plan goes beyond what a person confirmed."""
        approval = request.approved
        if approval is None or log.errors:
            return
        with logging_failures(log):
            if approval.fingerprint not in (None, self.fingerprint(task)):
                raise Refused(
                    "The task or one of its targets was changed after the preview."
                    " Preview it again."
                )
            unapproved = [tally.entity for tally in log.tallies if not approval.covers(tally)]
            if not unapproved:
                return
            if request.is_release:
                explanation = "which the notice did not name. Run the task again."
            else:
                explanation = "which the preview did not name. Preview it again."
            raise Refused(f"It would now reach {listed(unapproved)}, {explanation}")

    @contextmanager
    def claiming(self, record: RunRecord) -> Iterator[bool]:
        """Try to mark a queued run as running on this worker, and yield whether that worked."""
        if record.request.is_remote:
            with local.try_lock(self.directory, record.task_id) as locked:
                yield locked and self._claim(record)
        else:
            # A local worker already holds one lock for all its runs.
            yield self._claim(record)

    def _claim(self, record: RunRecord) -> bool:
        with self.directory.store.writing() as connection:
            return Runs(connection).claim(record.id, local.HOST)

    def skip(self, record: RunRecord, reason: str) -> None:
        """End a queued run as skipped."""
        self._end_unstarted(record, Status.SKIPPED, reason)

    def stop_unstarted(self, record: RunRecord) -> None:
        """End a queued run as stopped."""
        self._end_unstarted(record, Status.STOPPED, "It was stopped before it started.")

    def _end_unstarted(self, record: RunRecord, status: Status, reason: str) -> None:
        with self.directory.store.writing() as connection:
            Runs(connection).finish(record.id, Status.QUEUED, status, log={"warnings": [reason]})
