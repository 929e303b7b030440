"""Notices in the store. A task has at most one that is open, and its sample rows are kept only for that long."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from ..archive.key import Key
from ..model.errors import Refused
from ..model.results.notice import Notice, Sample, State
from ..model.units import now
from .records import NoticeRecord, read_records
from .tables import notices, tasks

_SAMPLE = b"sample"
_COLUMNS = ("id", "state", "raised_at", "decided_by", "decided_at", "decision_reason")
_OPEN = notices.c.open_for >= 0


@dataclass(frozen=True)
class Notices:
    connection: sa.Connection

    def record(self, notice_id: int) -> NoticeRecord:
        if not 0 < notice_id < 2**31 or not (found := self._find(notices.c.id == notice_id)):
            raise Refused(f"There is no notice {notice_id}.")
        return found

    def open_record(self, of_task: int) -> NoticeRecord | None:
        return self._find(notices.c.open_for == of_task)

    def _find(self, condition: sa.ColumnElement[bool]) -> NoticeRecord | None:
        return next(iter(read_records(self.connection, NoticeRecord, notices, condition)), None)

    def get(self, notice_id: int, key: Key | None = None) -> Notice:
        """With the key, its sample rows too."""
        sealed, (notice,) = self.record(notice_id).sample, self.several([notice_id])
        return (
            notice.replace(sample=Sample.model_validate_json(key.unseal(sealed, _SAMPLE)))
            if key and sealed
            else notice
        )

    def several(self, ids: Collection[int]) -> list[Notice]:
        return self._select(notices.c.id.in_(ids)) if ids else []

    def waiting(self) -> list[Notice]:
        return self._select(_OPEN, notices.c.state == "open")

    def latest(self, most: int) -> list[Notice]:
        return self.several(
            self.connection.scalars(
                sa.select(notices.c.id).order_by(notices.c.id.desc()).limit(most)
            ).all()
        )

    def _select(self, *conditions: sa.ColumnElement[bool]) -> list[Notice]:
        job = (tasks.c.process + "/" + tasks.c.name).label("task")
        query = sa.select(*(notices.c[name] for name in _COLUMNS), job, notices.c.body).join(tasks)
        rows = (
            row._asdict()
            for row in self.connection.execute(query.where(*conditions).order_by(notices.c.id))
        )
        return [Notice.model_validate({**row.pop("body"), **row}) for row in rows]

    def put(self, of_task: int, notice: Notice, key: Key, digest: str, **values: Any) -> int:
        """The open notice keeps its id if it is about the same rows, and is replaced if not."""
        body = notice.model_dump(
            mode="json", exclude={*_COLUMNS, "task", "sample"}, exclude_computed_fields=True
        )
        sample = notice.sample and key.seal(notice.sample.model_dump_json().encode(), _SAMPLE)
        values |= {"body": body, "sample": sample, "digest": digest}
        if (old := self.open_record(of_task)) and old.digest == digest:
            self.connection.execute(notices.update().where(notices.c.id == old.id).values(values))
            return old.id
        self.close(of_task, "replaced")
        insert = notices.insert().values(
            of_task=of_task, open_for=of_task, state="open", raised_at=now(), **values
        )
        return self.connection.execute(insert.returning(notices.c.id)).scalar_one()

    def close(self, of_task: int, state: State) -> None:
        self._close(notices.c.open_for == of_task, state)

    def _close(self, which: sa.ColumnElement[bool], state: State) -> None:
        self.connection.execute(
            notices.update().where(which).values(state=state, open_for=None, sample=None)
        )

    def withdraw_for_target(self, name: str) -> None:
        self._close(
            notices.c.id.in_(
                [notice.id for notice in self._select(_OPEN) if name in notice.targets]
            ),
            "withdrawn",
        )

    def decide(
        self, notice_id: int, state: State, person: str, reason: str | None, run_id: int
    ) -> None:
        decision = {
            "decided_by": person,
            "decided_at": now(),
            "decision_reason": reason,
            "decided_in": run_id,
        }
        self.connection.execute(
            notices.update().where(notices.c.id == notice_id).values(state=state, **decision)
        )
        if state == "discarded":
            self._close(notices.c.id == notice_id, state)

    def close_as_released(self, notice_id: int) -> None:
        self._close(notices.c.id == notice_id, "released")

    def reopen(self, run_id: int) -> None:
        """A release that did not get through leaves its notice standing."""
        update = notices.update().where(_OPEN, notices.c.decided_in == run_id)
        self.connection.execute(
            update.values(state="open", decided_by=None, decided_at=None, decision_reason=None)
        )

    def erase_sample(self, notice_id: int) -> bool:
        update = notices.update().where(notices.c.id == notice_id, notices.c.sample.is_not(None))
        return bool(self.connection.execute(update.values(sample=None)).rowcount)
