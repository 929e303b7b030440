"""Runs in the store: queueing, claiming, logging and reading them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from ..model.errors import Refused
from ..model.run import Run, Status, Tally
from ..model.units import now
from .tables import runs, tallies, tasks

RECENT = 10
_SHOWN = ("id", "kind", "step", "status", "task_id", "parent_task_id", "requested_by", "stop_requested")
_TIMES = ("queued_at", "started_at", "finished_at")
_HOLDING = runs.c.holds_task >= 0  # Unlike IS NOT NULL, every planner answers this from the index.


@dataclass(frozen=True)
class Runs:
    connection: sa.Connection

    # Writing

    def queue(self, of_task: int, job: str, **values: Any) -> int:
        if holder := self.connection.scalar(sa.select(runs.c.id).where(runs.c.holds_task == of_task)):
            raise Refused(f"{job} is running already, as run {holder}. Wait for it, or stop it: besom stop {holder}")
        values |= {"of_task": of_task, "holds_task": of_task, "status": Status.QUEUED, "stop_requested": False}
        insert = runs.insert().values(queued_at=now(), heartbeat_at=now(), log={}, **values)
        run_id = self.connection.execute(insert.returning(runs.c.id)).scalar_one()
        self.connection.execute(tasks.update().where(tasks.c.id == of_task).values(last_run_id=run_id))
        return run_id

    def claim(self, run_id: int) -> bool:
        return self._update(run_id, Status.QUEUED, status=Status.RUNNING, started_at=now())

    def save(self, run_id: int, log: dict[str, Any], changed: Mapping[int, Tally], doubt: str | None) -> bool:
        """False if the run is no longer running."""
        if not self._update(run_id, Status.RUNNING, log=log, doubt=doubt, heartbeat_at=now()):
            return False
        if changed:
            self.connection.execute(tallies.delete().where(tallies.c.run_id == run_id, tallies.c.position.in_(changed)))
            rows = [
                {"run_id": run_id, "position": n, "body": t.model_dump(exclude_defaults=True)}
                for n, t in changed.items()
            ]
            self.connection.execute(tallies.insert(), rows)
        return True

    def finish(self, run_id: int, was: Status, status: Status, **values: Any) -> bool:
        if not self._update(run_id, was, status=status, finished_at=now(), holds_task=None, **values):
            return False
        task = self.connection.execute(sa.select(tasks).join(runs).where(runs.c.id == run_id)).one()
        self.connection.execute(
            tasks.update().where(tasks.c.id == task.id).values(recent=[*task.recent, status][-RECENT:])
        )
        return True

    def beat(self, parent_task_id: str) -> None:
        update = runs.update().where(runs.c.parent_task_id == parent_task_id, _HOLDING)
        self.connection.execute(update.values(heartbeat_at=now()))

    def request_stop(self, run_id: int) -> None:
        self.finish(run_id, Status.QUEUED, Status.STOPPED)
        self._update(run_id, Status.RUNNING, stop_requested=True)

    def _update(self, run_id: int, was: Status, /, **values: Any) -> bool:
        update = runs.update().where(runs.c.id == run_id, runs.c.status == was).values(values)
        return self.connection.execute(update).rowcount == 1

    # Reading

    def records(self, parent_task_id: str) -> list[sa.Row[Any]]:
        query = sa.select(runs).where(runs.c.parent_task_id == parent_task_id).order_by(runs.c.id)
        return list(self.connection.execute(query))

    def active_records(self) -> list[sa.Row[Any]]:
        return list(self.connection.execute(sa.select(runs).where(_HOLDING)))

    def stop_requested(self, run_id: int) -> bool:
        return bool(self.connection.scalar(sa.select(runs.c.stop_requested).where(runs.c.id == run_id)))

    def get(self, run_id: int) -> Run:
        found = self.several([run_id]) if 0 < run_id < 2**31 else []
        if not found:
            raise Refused(f"There is no run {run_id}.")
        return found[0]

    def several(self, ids: Collection[int]) -> list[Run]:
        """Oldest first."""
        counted: dict[int, list[Any]] = defaultdict(list)
        query = sa.select(tallies.c.run_id, tallies.c.body).where(tallies.c.run_id.in_(ids))
        for run_id, body in self.connection.execute(query.order_by(tallies.c.run_id, tallies.c.position)):
            counted[run_id].append(body)
        columns = [runs.c[name] for name in (*_SHOWN, *_TIMES)]
        query = sa.select(*columns, (tasks.c.process + "/" + tasks.c.name).label("task"), runs.c.log).join(tasks)
        rows = (row._asdict() for row in self.connection.execute(query.where(runs.c.id.in_(ids)).order_by(runs.c.id)))
        return [Run.model_validate({**row.pop("log"), **row, "entities": counted[row["id"]]}) for row in rows]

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
            query.order_by(runs.c.id.desc()) if after is None else query.where(runs.c.id > after).order_by(runs.c.id)
        )
        return self.several(self.connection.scalars(query.offset(skip).limit(size)).all())[::-1]

    def count(self, of_tasks: Sequence[int] | None, status: Status | None) -> int:
        return (
            self.connection.scalar(sa.select(sa.func.count()).select_from(runs).where(*_among(of_tasks, status))) or 0
        )


def _among(of_tasks: Sequence[int] | None, status: Status | None) -> list[sa.ColumnElement[bool]]:
    conditions: list[sa.ColumnElement[bool]] = [] if of_tasks is None else [runs.c.of_task.in_(of_tasks)]
    return conditions if status is None else [*conditions, runs.c.status == status]
