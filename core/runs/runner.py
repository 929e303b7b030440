"""The worker's job: the runs of one process execution, from check to log."""

import threading
import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from ..model.base import validate
from ..model.cancellation import Cancellation
from ..model.errors import BesomError, Refused, RunLost, Stopped
from ..model.process import Runnable
from ..model.run import Status
from ..model.wording import listed
from ..store.archives import Archives
from ..store.runs import Runs
from ..store.store import StoreError
from ..targets.connections import Connections, redactor
from ..tasks.kinds import work_for
from ..tasks.records import Records
from ..tasks.work import Context, Handover, Log
from .folder import Folder
from .journal import Journal
from .memory import conclude, records_to_run
from .notifying import deliver
from .planner import check_whole, fingerprint, logging_failures
from .tidying import settle

TICK = 0.2
HEARTBEAT = 5.0
_GOES_ON = (Status.SUCCESS, Status.SUSPENDED)


class Runner:
    def __init__(self, folder: Folder, parent_task_id: str, stopping: threading.Event, handover: Handover) -> None:
        """Once `stopping` is set, the current run ends cleanly and no other starts."""
        self._folder = folder
        self._parent, self._handover = parent_task_id, handover
        with folder.store.reading() as connection:
            definitions = folder.definitions(connection)
            self._records = Runs(connection).records(parent_task_id)
            self._work: dict[str, tuple[Any, Runnable]] = {}
            """By name, in the order in which they run."""
            for record in self._records:
                task: Runnable = validate(Runnable, definitions.snapshot(record.snapshot_id))
                self._work[task.name] = record, task.resolved(record.request.get("outputs", {}))
            self._warnings: dict[str, list[str]] = defaultdict(list)
            self._after: dict[str, list[str]] = {name: each.request["after"] for name, (each, _) in self._work.items()}
            self._targets = definitions.targets(self._records[0].request if self._records else None)
        self._redact = redactor(self._targets)
        self._journal: Journal | None = None
        self._cancellation = Cancellation()
        self._stopping = stopping
        self._done = threading.Event()

    def run(self) -> None:
        threading.Thread(target=self._keep_watch, daemon=True).start()
        try:
            with suppress(RunLost):
                if len(self._records) == 1 or self._check_whole():
                    self._run_each()
                else:
                    deliver(self._folder)
        finally:
            self._done.set()

    def _check_whole(self) -> bool:
        """If any task fails its checks, none runs."""
        tasks = [(task, self._records_of(record, task)) for record, task in self._work.values()]
        try:
            logs = check_whole(tasks, self._after, self._connections(), preview=False)
        except Stopped:
            for record in self._records:
                self._end_unstarted(record.id, Status.STOPPED, "It was stopped before it started.")
            return False
        self._work = {name: self._work[name] for name in logs}
        for name, (record, task) in self._work.items():
            self._check_approval(record.request, task, logs[name])
            for pair in logs[name].unordered:
                self._warnings[pair.clear].append(str(pair))
                self._warnings[pair.write].append(str(pair))
            for early in logs[name].early_reads:
                self._after[name] = list(dict.fromkeys([*self._after[name], early.read]))
                self._warnings[early.read] += [str(early)] * early.rewritten
        failed = [name for name, log in logs.items() if log.errors]
        for name, (record, _) in self._work.items():
            if logs[name].errors and self._claim(record.id):
                Journal(self._folder, record.id, logs[name], self._redact).finish(Status.ERROR)
            elif failed:
                self._end_unstarted(record.id, Status.SKIPPED, f"Nothing ran: {listed(failed)} failed the checks.")
        return not failed

    def _run_each(self) -> None:
        statuses: dict[str, Status] = {}
        for record, task in self._work.values():
            statuses[task.name] = Status.STOPPED
            if self._stopping.is_set():
                self._end_unstarted(record.id, Status.STOPPED, "It was stopped before it started.")
            elif unmet := [name for name in self._after[task.name] if statuses[name] not in _GOES_ON]:
                self._end_unstarted(
                    record.id, Status.SKIPPED, f"It comes after {listed(unmet)}, which did not succeed."
                )
            elif self._claim(record.id):
                statuses[task.name] = self._run_one(record, task)
                deliver(self._folder)

    def _run_one(self, record: Any, task: Runnable) -> Status:
        log, status = Log(warnings=self._warnings[task.name]), Status.SUCCESS
        connections = self._connections()
        self._journal = journal = Journal(self._folder, record.id, log, self._redact)
        try:
            with connections, logging_failures(log):
                self._settle_earlier(record.of_task)
                work = work_for(
                    task,
                    Context(
                        connections, self._records_of(record, task), log, self._handover, checkpoint=journal.checkpoint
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
        journal.finish(status, lambda connection: self._conclude(connection, record, task, log, status))
        return status

    def _records_of(self, record: Any, task: Runnable) -> Records:
        return records_to_run(self._folder, record, task, fingerprint(task, self._targets))

    def _settle_earlier(self, of_task: int) -> None:
        """Once this run has deleted the same rows, nobody could tell whether an earlier one had."""
        with self._folder.store.reading() as connection:
            unsettled = Archives(connection).unsettled(of_task)
        for run_id in unsettled:
            try:
                settle(self._folder, run_id)
            except BesomError as error:
                raise Refused(f"Run {run_id} has to be cleared up after first, which failed: {error}") from error

    def _conclude(self, connection: sa.Connection, record: Any, task: Runnable, log: Log, status: Status) -> None:
        store, definition = self._folder.definitions(connection), fingerprint(task, self._targets)
        current = store.identity(record.of_task).snapshot_id == record.snapshot_id
        current = current and definition == fingerprint(task, store.targets(record.request))
        conclude(store, record, task, log, status, definition, current)

    def _check_approval(self, request: dict[str, Any], task: Runnable, log: Log) -> None:
        """Nothing goes that the plan which someone confirmed did not name."""
        approved = request.get("approved")
        if approved is None or log.errors:
            return
        named = {tuple(pair) for pair in approved["entities"]}
        with logging_failures(log):
            if approved.get("fingerprint") not in (None, fingerprint(task, self._targets)):
                raise Refused("The task or one of its targets was changed after the preview. Preview it again.")
            if new := [tally.entity for tally in log.tallies if (tally.target, tally.entity) not in named]:
                seen, fix = ("notice", "Run the task") if "release" in request else ("preview", "Preview it")
                raise Refused(f"It would now reach {listed(new)}, which the {seen} did not name. {fix} again.")

    def _connections(self) -> Connections:
        self._cancellation = Cancellation()
        return Connections(self._targets, self._folder.owns, self._cancellation)

    def _claim(self, run_id: int) -> bool:
        with self._folder.store.writing() as connection:
            return Runs(connection).claim(run_id)

    def _end_unstarted(self, run_id: int, status: Status, why: str) -> None:
        with self._folder.store.writing() as connection:
            Runs(connection).finish(run_id, Status.QUEUED, status, log={"warnings": [why]})

    def _keep_watch(self) -> None:
        """Beside the work: store its progress, send heartbeats, and break it off when asked."""
        beaten = time.monotonic()
        while not self._done.wait(TICK):
            journal, cancellation = self._journal, self._cancellation
            try:
                if time.monotonic() - beaten > HEARTBEAT:
                    with self._folder.store.writing() as connection:
                        Runs(connection).beat(self._parent)
                    beaten = time.monotonic()
                if journal:
                    journal.flush()
                with self._folder.store.reading() as connection:
                    if self._stopping.is_set() or (journal and Runs(connection).stop_requested(journal.run_id)):
                        raise Stopped
            except StoreError:
                continue  # The work finds out at its next checkpoint, before it commits.
            except BesomError:
                cancellation.request()
