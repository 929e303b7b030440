"""The worker's job: the runs of one process execution, from check to log."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import sqlalchemy as sa

from ..model.base import validate
from ..model.cancellation import Cancellation
from ..model.definitions.process import Runnable
from ..model.errors import BesomError, Refused, RunLost, Stopped
from ..model.results.run import Status
from ..model.wording import listed
from ..store.archives import Archives
from ..store.records import RunRecord
from ..store.request import RunRequest
from ..store.runs import Runs
from ..store.store import StoreError
from ..targets.connections import Connections, redactor
from ..tasks.base import Context, Log, WorkerInput
from ..tasks.registry import work_for
from ..tasks.state import TaskState
from . import local
from .journal import Journal
from .notifying import deliver
from .planner import check_whole, fingerprint, logging_failures
from .queue_order import next_in_turn, unchecked
from .task_state import conclude, records_to_run
from .tidying import settle
from .workspace_directory import WorkspaceDirectory

TICK = 0.2
HEARTBEAT = 5.0
_GOES_ON = (Status.SUCCESS, Status.SUSPENDED)


class Runner:
    """All that one step leaves for the next is in the store, so each may be taken by another worker."""

    def __init__(
        self,
        folder: WorkspaceDirectory,
        parent_task_id: str,
        stopping: threading.Event,
        worker_input: WorkerInput,
    ) -> None:
        """Once `stopping` is set, the current run ends cleanly and no other starts."""
        self._folder = folder
        self._parent, self._worker_input = parent_task_id, worker_input
        with folder.store.reading() as connection:
            self._targets = folder.definitions(connection).targets(
                Runs(connection).records(parent_task_id)[0].request.targets
            )
        self._redact = redactor(self._targets)
        self._journal: Journal | None = None
        self._cancellation = Cancellation()
        self._stopping = stopping

    def run(self) -> None:
        with self.watching():
            self.check()
            while record := next_in_turn(self._folder, self._parent):
                self.take_turn(record)

    @contextmanager
    def watching(self) -> Iterator[None]:
        threading.Thread(
            target=self._keep_watch, args=[done := threading.Event()], daemon=True
        ).start()
        try:
            with suppress(RunLost):
                yield
        finally:
            done.set()

    def _task(self, record: RunRecord) -> Runnable:
        with self._folder.store.reading() as connection:
            body = self._folder.definitions(connection).snapshot(record.snapshot_id)
        return validate(Runnable, body).resolved(record.request.outputs)

    def check(self) -> None:
        """Settles the order of several runs. If any task fails its checks, none runs."""
        with self._folder.store.reading() as connection:
            records = Runs(connection).records(self._parent)
        if not unchecked(records):
            return
        work = {task.name: (record, task) for record in records for task in [self._task(record)]}
        after = {name: list(record.request.after) for name, (record, _) in work.items()}
        tasks = [(task, self._records_of(record, task)) for record, task in work.values()]
        try:
            logs = check_whole(tasks, after, self._connections(), preview=False)
        except Stopped:
            for record in records:
                self._end_unstarted(record.id, Status.STOPPED, "It was stopped before it started.")
            return
        warnings: dict[str, list[str]] = defaultdict(list)
        for name, log in logs.items():
            self._check_approval(work[name][0].request, work[name][1], log)
            for pair in log.unordered:
                warnings[pair.clear].append(str(pair))
                warnings[pair.write].append(str(pair))
            for early in log.early_reads:
                after[name] = list(dict.fromkeys([*after[name], early.read]))
                warnings[early.read] += [str(early)] * early.rewritten
        if failed := [name for name, log in logs.items() if log.errors]:
            for name in sorted(logs, key=lambda name: name in failed):
                if name not in failed:
                    self._end_unstarted(
                        work[name][0].id,
                        Status.SKIPPED,
                        f"Nothing ran: {listed(failed)} failed the checks.",
                    )
                else:
                    with self._claimed(work[name][0]) as mine:
                        if mine:
                            Journal(
                                self._folder, work[name][0].id, logs[name], self._redact
                            ).finish(Status.ERROR)
            deliver(self._folder)
            return
        with self._folder.store.writing() as connection:
            for turn, name in enumerate(logs):
                waits_for = {other: work[other][0].id for other in after[name]}
                settled = {"turn": turn, "waits_for": waits_for, "warnings": tuple(warnings[name])}
                Runs(connection).amend_queued(
                    work[name][0].id, work[name][0].request.replace(**settled)
                )

    def take_turn(self, record: RunRecord) -> None:
        with self._folder.store.reading() as connection:
            statuses = {each.id: each.status for each in Runs(connection).records(self._parent)}
        unmet = [
            name
            for name, other in record.request.waits_for.items()
            if statuses.get(other) not in _GOES_ON
        ]
        if self._stopping.is_set():
            self._end_unstarted(record.id, Status.STOPPED, "It was stopped before it started.")
        elif unmet:
            self._end_unstarted(
                record.id, Status.SKIPPED, f"It comes after {listed(unmet)}, which did not succeed."
            )
        else:
            with self._claimed(record) as mine:
                if mine:
                    self._run_one(record, self._task(record))
            deliver(self._folder)

    def _run_one(self, record: RunRecord, task: Runnable) -> None:
        log, status = Log(warnings=list(record.request.warnings)), Status.SUCCESS
        connections = self._connections()
        self._journal = journal = Journal(self._folder, record.id, log, self._redact)
        try:
            with connections, logging_failures(log):
                self._settle_earlier(record.of_task)
                work = work_for(
                    task,
                    Context(
                        connections,
                        self._records_of(record, task),
                        log,
                        self._worker_input,
                        checkpoint=journal.checkpoint,
                    ),
                )
                work.plan()
                self._check_approval(record.request, task, log)
                if not log.errors:
                    work.execute()
        except Stopped:
            status = Status.STOPPED
        self._journal = None
        journal.flush()
        try:
            settle(self._folder, record.id, log)
        except BesomError as error:
            log.warn(f"Clearing up after the run failed, and is tried again later: {error}")
        status = Status.ERROR if log.errors else Status.SUSPENDED if log.counted else status
        journal.finish(
            status, lambda connection: self._conclude(connection, record, task, log, status)
        )

    def _records_of(self, record: RunRecord, task: Runnable) -> TaskState:
        return records_to_run(self._folder, record, task, fingerprint(task, self._targets))

    def _settle_earlier(self, of_task: int) -> None:
        """Once this run has deleted the same rows, nobody could tell whether an earlier one had."""
        with self._folder.store.reading() as connection:
            unsettled = Archives(connection).unsettled(of_task)
        for run_id in unsettled:
            try:
                settle(self._folder, run_id)
            except BesomError as error:
                raise Refused(
                    f"Run {run_id} has to be cleared up after first, which failed: {error}"
                ) from error

    def _conclude(
        self, connection: sa.Connection, record: RunRecord, task: Runnable, log: Log, status: Status
    ) -> None:
        store, definition = self._folder.definitions(connection), fingerprint(task, self._targets)
        current = store.identity(record.of_task).snapshot_id == record.snapshot_id
        current = current and definition == fingerprint(task, store.targets(record.request.targets))
        conclude(store, record, task, log, status, definition, current)

    def _check_approval(self, request: RunRequest, task: Runnable, log: Log) -> None:
        """Nothing goes that the plan which someone confirmed did not name."""
        approved = request.approved
        if approved is None or log.errors:
            return
        with logging_failures(log):
            if approved.fingerprint not in (None, fingerprint(task, self._targets)):
                raise Refused(
                    "The task or one of its targets was changed after the preview. Preview it again."
                )
            if new := [tally.entity for tally in log.tallies if not approved.covers(tally)]:
                seen, fix = (
                    ("notice", "Run the task") if request.is_release else ("preview", "Preview it")
                )
                raise Refused(
                    f"It would now reach {listed(new)}, which the {seen} did not name. {fix} again."
                )

    def _connections(self) -> Connections:
        self._cancellation = Cancellation()
        return Connections(self._targets, self._folder.owns, self._cancellation)

    @contextmanager
    def _claimed(self, record: RunRecord) -> Iterator[bool]:
        """Gives whether this worker has the run. A local one holds its lock already, for all its runs."""
        with (
            local.holding(self._folder, record.task_id)
            if record.request.is_remote
            else nullcontext(True) as mine
        ):
            if mine:
                with self._folder.store.writing() as connection:
                    mine = Runs(connection).claim(record.id, local.HOST)
            yield mine

    def _end_unstarted(self, run_id: int, status: Status, why: str) -> None:
        with self._folder.store.writing() as connection:
            Runs(connection).finish(run_id, Status.QUEUED, status, log={"warnings": [why]})

    def _keep_watch(self, done: threading.Event) -> None:
        """Beside the work: store its progress, send heartbeats, and break it off when asked."""
        beaten = time.monotonic()
        while not done.wait(TICK):
            journal, cancellation = self._journal, self._cancellation
            try:
                if time.monotonic() - beaten > HEARTBEAT:
                    with self._folder.store.writing() as connection:
                        Runs(connection).beat(self._parent)
                    beaten = time.monotonic()
                if journal:
                    journal.flush()
                with self._folder.store.reading() as connection:
                    if self._stopping.is_set() or (
                        journal and Runs(connection).stop_requested(journal.run_id)
                    ):
                        raise Stopped
            except StoreError:
                continue  # The work finds out at its next checkpoint, before it commits.
            except BesomError:
                cancellation.request()
