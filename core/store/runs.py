"""This module stores runs: it queues, claims, logs and ends them, and reads the history."""

import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from ..model.errors import Refused
from ..model.results.run import Run, Status, Tally
from ..model.units import now
from .notices import Notices
from .records import RunRecord, read_records
from .request import RunAbout, RunRequest
from .tables import JOB_NAME, archives, is_possible_id, leftovers, notices, runs, tallies, tasks

_RECENT_STATUSES = 10
"""The number of its last statuses that a task keeps for Home."""
_REMOVED_AT_ONCE = 1000
_FIELDS_IN_COLUMNS = (
    "id",
    "kind",
    "step",
    "status",
    "task_id",
    "parent_task_id",
    "requested_by",
    "stop_requested",
    "queued_at",
    "started_at",
    "finished_at",
    "forgotten_at",
)
"""These fields of a `Run` have columns of their own. Most others are in `log` or in `about`."""
_ACTIVE = runs.c.holds_task >= 0
"""The run is queued or running. Unlike IS NOT NULL, every planner answers this from the index."""


@dataclass(frozen=True, kw_only=True)
class NewRun:
    """The values with which a run is added to the store. `RunRecord` explains them."""

    of_task: int
    snapshot_id: int
    kind: str
    step: str
    parent_task_id: str
    requested_by: str
    host: str
    request: RunRequest
    about: RunAbout = field(default_factory=RunAbout)


@dataclass(frozen=True)
class Runs:
    """The stored runs, as seen in one transaction of the store.

    A run goes from queued to running to its final status. Each step names the status that it
    expects and does nothing if the run has another, so no two workers can take the same step.
    """

    connection: sa.Connection

    # Adding runs

    def queue(self, run: NewRun) -> int:
        """Queue a run and return its id. Raise `Refused` if its task has an active run already."""
        active_id = self._active_run_id(run.of_task)
        if active_id is not None:
            raise Refused(
                f"{self.get(active_id).task} is running already, as run {active_id}."
                f" Wait for it, or stop it: besom stop {active_id}"
            )
        return self._add(run, holds_task=run.of_task, status=Status.QUEUED)

    def add_finished(self, run: NewRun, status: Status) -> int:
        """Add a run that needs no worker and has already ended, and return its id."""
        run_id = self._add(run, status=status, started_at=now(), finished_at=now())
        self._add_to_recent(run_id, status)
        return run_id

    def _add(self, run: NewRun, **values: Any) -> int:
        active_id = self._active_run_id(run.of_task)
        insert = runs.insert().values(
            of_task=run.of_task,
            snapshot_id=run.snapshot_id,
            kind=run.kind,
            step=run.step,
            task_id=str(uuid.uuid4()),
            parent_task_id=run.parent_task_id,
            requested_by=run.requested_by,
            host=run.host,
            request=run.request.to_dict(),
            about=run.about.to_dict(),
            queued_at=now(),
            stop_requested=False,
            log={},
            **_heartbeat(),
            **values,
        )
        run_id = self.connection.execute(insert.returning(runs.c.id)).scalar_one()
        # A run that is still active stays the one that Home shows.
        update = tasks.update().where(tasks.c.id == run.of_task)
        self.connection.execute(update.values(last_run_id=active_id or run_id))
        return run_id

    def _active_run_id(self, of_task: int) -> int | None:
        return self.connection.scalar(sa.select(runs.c.id).where(runs.c.holds_task == of_task))

    # Changing active runs

    def amend_queued(self, run_id: int, request: RunRequest, **values: Any) -> None:
        """Replace the request, and any other columns that are given, if the run is still queued."""
        self._update(run_id, Status.QUEUED, request=request.to_dict(), **values)

    def claim(self, run_id: int, host: str) -> bool:
        """Mark a run as running on this host. Return False if it is no longer queued."""
        values = {"status": Status.RUNNING, "host": host, "started_at": now(), **_heartbeat()}
        return self._update(run_id, Status.QUEUED, **values)

    def save(
        self,
        run_id: int,
        log: dict[str, Any],
        changed_tallies: Mapping[int, Tally],
        *,
        doubt: str | None = None,
        batch: int | None = None,
    ) -> bool:
        """Store a run's log and its changed tallies. Return False if it is no longer running."""
        values = {"log": log, "doubt": doubt, "batch": batch, **_heartbeat()}
        if not self._update(run_id, Status.RUNNING, **values):
            return False
        self._put_tallies(run_id, changed_tallies)
        return True

    def _put_tallies(self, run_id: int, by_position: Mapping[int, Tally]) -> None:
        if not by_position:
            return
        self.connection.execute(
            tallies.delete().where(tallies.c.run_id == run_id, tallies.c.position.in_(by_position))
        )
        rows = [
            {
                "run_id": run_id,
                "position": position,
                "body": tally.model_dump(exclude_defaults=True),
            }
            for position, tally in by_position.items()
        ]
        self.connection.execute(tallies.insert(), rows)

    def attach_notice(self, run_id: int, notice_id: int) -> None:
        """Record the notice with which the guard suspended a running run's cleanup."""
        self._update(run_id, Status.RUNNING, notice_id=notice_id)

    def record_heartbeat(self, parent_task_id: str) -> None:
        """Record a sign of life for all active runs that were started together."""
        update = runs.update().where(runs.c.parent_task_id == parent_task_id, _ACTIVE)
        self.connection.execute(update.values(**_heartbeat()))

    def request_stop(self, run_id: int) -> None:
        """End a queued run at once, or ask the worker of a running run to stop it."""
        self.finish(run_id, Status.QUEUED, Status.STOPPED, log={})
        self._update(run_id, Status.RUNNING, stop_requested=True)

    def finish(self, run_id: int, expected: Status, status: Status, **values: Any) -> bool:
        """End a run with `status`. Return False if its present status is not the expected one."""
        values |= {"status": status, "finished_at": now(), "holds_task": None}
        if not self._update(run_id, expected, **values):
            return False
        Notices(self.connection).reopen(run_id)
        self._add_to_recent(run_id, status)
        return True

    def _add_to_recent(self, run_id: int, status: Status) -> None:
        task = self.connection.execute(sa.select(tasks).join(runs).where(runs.c.id == run_id)).one()
        recent = [*task.recent, status][-_RECENT_STATUSES:]
        self.connection.execute(tasks.update().where(tasks.c.id == task.id).values(recent=recent))

    def _update(self, run_id: int, expected: Status, /, **values: Any) -> bool:
        """Change a run only if it has the expected status, and return whether it had."""
        update = runs.update().where(runs.c.id == run_id, runs.c.status == expected).values(values)
        return self.connection.execute(update).rowcount == 1

    # Changing runs that may have ended

    def save_reconciled(self, run_id: int, counts: Sequence[Tally], batch: int | None) -> None:
        """Store a run's counts, now that it is known whether the batch in doubt was committed."""
        self.connection.execute(
            runs.update().where(runs.c.id == run_id).values(batch=batch, doubt=None)
        )
        self._put_tallies(run_id, dict(enumerate(counts)))

    def add_warning(self, run_id: int, warning: str) -> None:
        """Add a warning to the log of a run that has ended, unless the run has been removed."""
        log = self.connection.scalar(sa.select(runs.c.log).where(runs.c.id == run_id))
        if log is None:
            return
        log["warnings"] = [*log.get("warnings", []), warning]
        self.connection.execute(runs.update().where(runs.c.id == run_id).values(log=log))

    def remove_old(self, before: datetime) -> int:
        """Remove a portion of the runs that were queued before that time, and return how many.

        A run stays if it is active or its task's last, or if an open notice, an undo archive or
        something that has to be cleared up belongs to it.
        """
        needed = sa.union(
            sa.select(tasks.c.last_run_id).where(tasks.c.last_run_id.is_not(None)),
            sa.select(notices.c.run_id).where(notices.c.open_for >= 0),
            sa.select(archives.c.run_id),
            sa.select(leftovers.c.run_id),
        )
        oldest = (
            sa.select(runs.c.id, runs.c.queued_at, runs.c.holds_task)
            .where(runs.c.id.not_in(needed))
            .order_by(runs.c.id)
            .limit(_REMOVED_AT_ONCE)
        )
        ids = [
            row.id
            for row in self.connection.execute(oldest)
            if row.queued_at < before and row.holds_task is None
        ]
        if not ids:
            return 0
        return self.connection.execute(runs.delete().where(runs.c.id.in_(ids))).rowcount

    # Reading runs for workers

    def records(self, parent_task_id: str) -> list[RunRecord]:
        """Return the runs that were started together, in the order in which they were queued."""
        return self._records(runs.c.parent_task_id == parent_task_id, order_by=runs.c.id)

    def record(self, run_id: int) -> RunRecord:
        """Return a run that is known to exist."""
        (record,) = self._records(runs.c.id == run_id)
        return record

    def find(self, run_id: int) -> RunRecord | None:
        """Return a run, or None if there is none with this id."""
        return next(iter(self._records(runs.c.id == run_id)), None)

    def active_records(self) -> list[RunRecord]:
        """Return all runs that are queued or running."""
        return self._records(_ACTIVE)

    def _records(
        self, condition: sa.ColumnElement[bool], order_by: sa.ColumnElement[Any] | None = None
    ) -> list[RunRecord]:
        """Read runs, and parse the three columns that are stored as text or as JSON."""
        unparsed = read_records(self.connection, RunRecord, runs, condition, order_by=order_by)
        return [
            record._replace(
                status=Status(record.status),
                request=RunRequest.model_validate(record.request),
                about=RunAbout.model_validate(record.about),
            )
            for record in unparsed
        ]

    def stop_requested(self, run_id: int) -> bool:
        query = sa.select(runs.c.stop_requested).where(runs.c.id == run_id)
        return bool(self.connection.scalar(query))

    # Reading runs for people

    def get(self, run_id: int) -> Run:
        """Return a run with its log, or raise `Refused` if there is no such run."""
        matches = self.get_many([run_id]) if is_possible_id(run_id) else []
        if not matches:
            raise Refused(f"There is no run {run_id}.")
        return matches[0]

    def get_many(self, ids: Collection[int]) -> list[Run]:
        """Return these runs with their logs, oldest first. It takes three queries at most."""
        tallies_by_run = self._tallies_by_run(ids)
        query = (
            sa.select(
                *(runs.c[name] for name in _FIELDS_IN_COLUMNS),
                JOB_NAME.label("task"),
                archives.c.expires_at.label("undo_until"),
                runs.c.log,
                runs.c.about,
                runs.c.notice_id,
            )
            .select_from(runs.join(tasks).outerjoin(archives))
            .where(runs.c.id.in_(ids))
            .order_by(runs.c.id)
        )
        rows = [row._asdict() for row in self.connection.execute(query)]
        notice_ids = {row["notice_id"] for row in rows if row["notice_id"] is not None}
        notices_by_id = {
            notice.id: notice for notice in Notices(self.connection).get_many(notice_ids)
        }

        selected: list[Run] = []
        for row in rows:
            log = row.pop("log")
            about = row.pop("about")
            row["notice"] = notices_by_id.get(row.pop("notice_id"))
            row["entities"] = tallies_by_run[row["id"]]
            selected.append(Run.model_validate(log | row | about))
        return selected

    def _tallies_by_run(self, ids: Collection[int]) -> defaultdict[int, list[dict[str, Any]]]:
        query = (
            sa.select(tallies.c.run_id, tallies.c.body)
            .where(tallies.c.run_id.in_(ids))
            .order_by(tallies.c.run_id, tallies.c.position)
        )
        bodies: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
        for run_id, body in self.connection.execute(query):
            bodies[run_id].append(body)
        return bodies

    def page(
        self,
        of_tasks: Sequence[int] | None,
        status: Status | None,
        size: int,
        skip: int = 0,
        before: int | None = None,
        after: int | None = None,
    ) -> list[Run]:
        """Return one page of the history, newest first. A filter that is None lets all runs pass.

        The page holds the runs just older than the run `before`, or just newer than the run
        `after`, or else the newest runs.
        """
        query = sa.select(runs.c.id).where(*_history_filter(of_tasks, status))
        if before is not None:
            query = query.where(runs.c.id < before)
        if after is None:
            query = query.order_by(runs.c.id.desc())
        else:
            query = query.where(runs.c.id > after).order_by(runs.c.id)
        ids = self.connection.scalars(query.offset(skip).limit(size)).all()
        return list(reversed(self.get_many(ids)))

    def count(self, of_tasks: Sequence[int] | None, status: Status | None) -> int:
        """Return the number of runs on all pages of the history that has these filters."""
        conditions = _history_filter(of_tasks, status)
        query = sa.select(sa.func.count()).select_from(runs).where(*conditions)
        return self.connection.execute(query).scalar_one()


def _heartbeat() -> dict[str, Any]:
    """Return the values of the columns that say that a run's worker is alive at this moment."""
    return {"heartbeat_at": now(), "heartbeat_tick": time.monotonic()}


def _history_filter(
    of_tasks: Sequence[int] | None, status: Status | None
) -> list[sa.ColumnElement[bool]]:
    conditions: list[sa.ColumnElement[bool]] = []
    if of_tasks is not None:
        conditions.append(runs.c.of_task.in_(of_tasks))
    if status is not None:
        conditions.append(runs.c.status == status)
    return conditions
