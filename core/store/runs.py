"""Runs in the store: queueing, claiming, logging and reading them."""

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
from .tables import archives, leftovers, notices, runs, tallies, tasks

RECENT = 10
_SHOWN = (
    "id",
    "kind",
    "step",
    "status",
    "task_id",
    "parent_task_id",
    "requested_by",
    "stop_requested",
)
_TIMES = ("queued_at", "started_at", "finished_at")
_HOLDING = runs.c.holds_task >= 0  # Unlike IS NOT NULL, every planner answers this from the index.


@dataclass(frozen=True, kw_only=True)
class NewRun:
    """The values that a run is added to the store with. `RunRecord` explains them."""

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
    connection: sa.Connection

    # Writing

    def queue(self, run: NewRun) -> int:
        if holder := self._holder(run.of_task):
            job = self.get(holder).task
            raise Refused(
                f"{job} is running already, as run {holder}. Wait for it, or stop it: besom stop {holder}"
            )
        return self._add(run, holds_task=run.of_task, status=Status.QUEUED)

    def note(self, run: NewRun, status: Status) -> int:
        """A run that needs no worker, and is over as it begins."""
        run_id = self._add(run, status=status, started_at=now(), finished_at=now())
        self._add_to_recent(run_id, status)
        return run_id

    def _add(self, run: NewRun, **values: Any) -> int:
        holder = self._holder(run.of_task)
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
            **_alive(),
        )
        run_id = self.connection.execute(insert.values(values).returning(runs.c.id)).scalar_one()
        self.connection.execute(
            tasks.update().where(tasks.c.id == run.of_task).values(last_run_id=holder or run_id)
        )
        return run_id

    def _holder(self, of_task: int) -> int | None:
        return self.connection.scalar(sa.select(runs.c.id).where(runs.c.holds_task == of_task))

    def claim(self, run_id: int, host: str) -> bool:
        return self._update(
            run_id, Status.QUEUED, status=Status.RUNNING, host=host, started_at=now(), **_alive()
        )

    def amend_queued(self, run_id: int, request: RunRequest, **values: Any) -> None:
        self._update(run_id, Status.QUEUED, request=request.to_dict(), **values)

    def save(
        self, run_id: int, log: dict[str, Any], changed: Mapping[int, Tally], **values: Any
    ) -> bool:
        """False if the run is no longer running."""
        if not self._update(run_id, Status.RUNNING, log=log, **_alive(), **values):
            return False
        self._put_tallies(run_id, changed)
        return True

    def _put_tallies(self, run_id: int, changed: Mapping[int, Tally]) -> None:
        if changed:
            self.connection.execute(
                tallies.delete().where(tallies.c.run_id == run_id, tallies.c.position.in_(changed))
            )
            rows = [
                {"run_id": run_id, "position": n, "body": t.model_dump(exclude_defaults=True)}
                for n, t in changed.items()
            ]
            self.connection.execute(tallies.insert(), rows)

    def save_reconciled(self, run_id: int, counts: Sequence[Tally], batch: int | None) -> None:
        self.connection.execute(
            runs.update().where(runs.c.id == run_id).values(batch=batch, doubt=None)
        )
        self._put_tallies(run_id, dict(enumerate(counts)))

    def add_warning(self, run_id: int, warning: str) -> None:
        """On a run that has ended."""
        if (
            log := self.connection.scalar(sa.select(runs.c.log).where(runs.c.id == run_id))
        ) is not None:
            log = log | {"warnings": [*log.get("warnings", []), warning]}
            self.connection.execute(runs.update().where(runs.c.id == run_id).values(log=log))

    def attach_notice(self, run_id: int, notice_id: int) -> None:
        self._update(run_id, Status.RUNNING, notice_id=notice_id)

    def finish(self, run_id: int, was: Status, status: Status, **values: Any) -> bool:
        if not self._update(
            run_id, was, status=status, finished_at=now(), holds_task=None, **values
        ):
            return False
        Notices(self.connection).reopen(run_id)
        self._add_to_recent(run_id, status)
        return True

    def _add_to_recent(self, run_id: int, status: Status) -> None:
        task = self.connection.execute(sa.select(tasks).join(runs).where(runs.c.id == run_id)).one()
        self.connection.execute(
            tasks.update()
            .where(tasks.c.id == task.id)
            .values(recent=[*task.recent, status][-RECENT:])
        )

    def remove_old(self, before: datetime) -> int:
        """Some of the runs that were queued before then, but for those that something still needs."""
        needed = sa.union(
            sa.select(tasks.c.last_run_id).where(tasks.c.last_run_id.is_not(None)),
            sa.select(notices.c.run_id).where(notices.c.open_for >= 0),
            sa.select(archives.c.run_id),
            sa.select(leftovers.c.run_id),
        )
        oldest = sa.select(runs.c.id, runs.c.queued_at, runs.c.holds_task).where(
            runs.c.id.not_in(needed)
        )
        rows = self.connection.execute(oldest.order_by(runs.c.id).limit(1000))
        ids = [row.id for row in rows if row.queued_at < before and row.holds_task is None]
        return (
            self.connection.execute(runs.delete().where(runs.c.id.in_(ids))).rowcount if ids else 0
        )

    def record_heartbeat(self, parent_task_id: str) -> None:
        update = runs.update().where(runs.c.parent_task_id == parent_task_id, _HOLDING)
        self.connection.execute(update.values(**_alive()))

    def request_stop(self, run_id: int) -> None:
        self.finish(run_id, Status.QUEUED, Status.STOPPED, log={})
        self._update(run_id, Status.RUNNING, stop_requested=True)

    def _update(self, run_id: int, was: Status, /, **values: Any) -> bool:
        update = runs.update().where(runs.c.id == run_id, runs.c.status == was).values(values)
        return self.connection.execute(update).rowcount == 1

    # Reading

    def records(self, parent_task_id: str) -> list[RunRecord]:
        return self._records(runs.c.parent_task_id == parent_task_id, order_by=runs.c.id)

    def record(self, run_id: int) -> RunRecord:
        (record,) = self._records(runs.c.id == run_id)
        return record

    def find(self, run_id: int) -> RunRecord | None:
        return next(iter(self._records(runs.c.id == run_id)), None)

    def active_records(self) -> list[RunRecord]:
        return self._records(_HOLDING)

    def _records(
        self, condition: sa.ColumnElement[bool], order_by: sa.ColumnElement[Any] | None = None
    ) -> list[RunRecord]:
        return [
            record._replace(
                status=Status(record.status),
                request=RunRequest.model_validate(record.request),
                about=RunAbout.model_validate(record.about),
            )
            for record in read_records(
                self.connection, RunRecord, runs, condition, order_by=order_by
            )
        ]

    def stop_requested(self, run_id: int) -> bool:
        return bool(
            self.connection.scalar(sa.select(runs.c.stop_requested).where(runs.c.id == run_id))
        )

    def get(self, run_id: int) -> Run:
        found = self.several([run_id]) if 0 < run_id < 2**31 else []
        if not found:
            raise Refused(f"There is no run {run_id}.")
        return found[0]

    def several(self, ids: Collection[int]) -> list[Run]:
        """Oldest first."""
        counted: dict[int, list[Any]] = defaultdict(list)
        query = sa.select(tallies.c.run_id, tallies.c.body).where(tallies.c.run_id.in_(ids))
        for run_id, body in self.connection.execute(
            query.order_by(tallies.c.run_id, tallies.c.position)
        ):
            counted[run_id].append(body)
        columns = [runs.c[name] for name in (*_SHOWN, *_TIMES)]
        columns += [
            (tasks.c.process + "/" + tasks.c.name).label("task"),
            archives.c.expires_at.label("undo_until"),
        ]
        query = sa.select(*columns, runs.c.log, runs.c.about, runs.c.notice_id.label("notice"))
        query = query.select_from(runs.join(tasks).outerjoin(archives)).where(runs.c.id.in_(ids))
        rows = [row._asdict() for row in self.connection.execute(query.order_by(runs.c.id))]
        raised = {
            n.id: n
            for n in Notices(self.connection).several({row["notice"] for row in rows} - {None})
        }
        return [
            Run.model_validate(
                row.pop("log")
                | row.pop("about")
                | row
                | {"entities": counted[row["id"]], "notice": raised.get(row["notice"])}
            )
            for row in rows
        ]

    def page(
        self,
        of_tasks: Sequence[int] | None,
        status: Status | None,
        size: int,
        skip: int = 0,
        before: int | None = None,
        after: int | None = None,
    ) -> list[Run]:
        """Newest first: the runs just older than `before`, just newer than `after`, or else the newest."""
        query = sa.select(runs.c.id).where(*_among(of_tasks, status))
        if before is not None:
            query = query.where(runs.c.id < before)
        query = (
            query.order_by(runs.c.id.desc())
            if after is None
            else query.where(runs.c.id > after).order_by(runs.c.id)
        )
        return self.several(self.connection.scalars(query.offset(skip).limit(size)).all())[::-1]

    def count(self, of_tasks: Sequence[int] | None, status: Status | None) -> int:
        return (
            self.connection.scalar(
                sa.select(sa.func.count()).select_from(runs).where(*_among(of_tasks, status))
            )
            or 0
        )


def _alive() -> dict[str, Any]:
    return {"heartbeat_at": now(), "heartbeat_tick": time.monotonic()}


def _among(of_tasks: Sequence[int] | None, status: Status | None) -> list[sa.ColumnElement[bool]]:
    conditions: list[sa.ColumnElement[bool]] = (
        [] if of_tasks is None else [runs.c.of_task.in_(of_tasks)]
    )
    return conditions if status is None else [*conditions, runs.c.status == status]
