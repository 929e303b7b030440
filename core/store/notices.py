"""This module stores notices, each of which asks a person to decide on a suspended cleanup.

A task has at most one open notice. A notice's sample rows are kept only while it is open.
"""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from ..archive.key import Key
from ..model.errors import Refused
from ..model.results.notice import Notice, Sample, State
from ..model.units import now
from .records import NoticeRecord, read_records
from .tables import JOB_NAME, is_possible_id, notices, tasks

_SAMPLE_PURPOSE = b"sample"
_FIELDS_IN_COLUMNS = ("id", "state", "raised_at", "decided_by", "decided_at", "decision_reason")
"""These fields of a `Notice` have columns of their own. The others are in the column `body`."""
_NOT_CLOSED = notices.c.open_for >= 0
"""This condition is also true for a notice whose release is under way."""


@dataclass(frozen=True)
class Notices:
    """The stored notices, as seen in one transaction of the store."""

    connection: sa.Connection

    # Reading

    def record(self, notice_id: int) -> NoticeRecord:
        """Return the record of a notice, or raise `Refused` if there is no such notice."""
        record = self._find(notices.c.id == notice_id) if is_possible_id(notice_id) else None
        if record is None:
            raise Refused(f"There is no notice {notice_id}.")
        return record

    def open_record(self, of_task: int) -> NoticeRecord | None:
        """Return the record of the task's notice that has not been closed, if it has one."""
        return self._find(notices.c.open_for == of_task)

    def _find(self, condition: sa.ColumnElement[bool]) -> NoticeRecord | None:
        return next(iter(read_records(self.connection, NoticeRecord, notices, condition)), None)

    def get(self, notice_id: int, key: Key | None = None) -> Notice:
        """Return a notice. Its sample rows are included only if the key is given."""
        sealed_sample = self.record(notice_id).sample
        (notice,) = self.get_many([notice_id])
        if key is None or not sealed_sample:
            return notice
        sample = Sample.model_validate_json(key.unseal(sealed_sample, _SAMPLE_PURPOSE))
        return notice.replace(sample=sample)

    def get_many(self, ids: Collection[int]) -> list[Notice]:
        """Return these notices, oldest first, without their sample rows."""
        return self._select(notices.c.id.in_(ids)) if ids else []

    def waiting(self) -> list[Notice]:
        """Return the notices that wait for a decision, oldest first."""
        return self._select(_NOT_CLOSED, notices.c.state == "open")

    def latest(self, limit: int) -> list[Notice]:
        """Return the most recent notices in any state, oldest first."""
        query = sa.select(notices.c.id).order_by(notices.c.id.desc()).limit(limit)
        return self.get_many(self.connection.scalars(query).all())

    def _select(self, *conditions: sa.ColumnElement[bool]) -> list[Notice]:
        columns = [notices.c[name] for name in _FIELDS_IN_COLUMNS]
        query = sa.select(*columns, JOB_NAME.label("task"), notices.c.body).join(tasks)
        selected: list[Notice] = []
        for row in self.connection.execute(query.where(*conditions).order_by(notices.c.id)):
            fields = row._asdict()
            body = fields.pop("body")
            selected.append(Notice.model_validate(body | fields))
        return selected

    # Writing

    def put(
        self, of_task: int, notice: Notice, key: Key, digest: str, *, counted: str, run_id: int
    ) -> int:
        """Store a task's open notice, and return its id. `NoticeRecord` explains the arguments.

        A notice that is already open keeps its id if it is about the same rows. If it is not, it
        is replaced.
        """
        body = notice.model_dump(
            mode="json",
            exclude={*_FIELDS_IN_COLUMNS, "task", "sample"},
            exclude_computed_fields=True,
        )
        sealed_sample = None
        if notice.sample:
            sealed_sample = key.seal(notice.sample.model_dump_json().encode(), _SAMPLE_PURPOSE)
        values = {
            "counted": counted,
            "run_id": run_id,
            "body": body,
            "sample": sealed_sample,
            "digest": digest,
        }
        old = self.open_record(of_task)
        if old and old.digest == digest:
            self.connection.execute(notices.update().where(notices.c.id == old.id).values(values))
            return old.id
        self.close(of_task, "replaced")
        insert = notices.insert().values(
            of_task=of_task, open_for=of_task, state="open", raised_at=now(), **values
        )
        return self.connection.execute(insert.returning(notices.c.id)).scalar_one()

    def decide(
        self, notice_id: int, state: State, person: str, reason: str | None, run_id: int
    ) -> None:
        """Record a person's decision, and the run that carries it out.

        A discard closes the notice at once. A release closes it only when that run has succeeded.
        """
        update = notices.update().where(notices.c.id == notice_id)
        self.connection.execute(
            update.values(
                state=state,
                decided_by=person,
                decided_at=now(),
                decision_reason=reason,
                decided_in=run_id,
            )
        )
        if state == "discarded":
            self._close(notices.c.id == notice_id, state)

    def close(self, of_task: int, state: State) -> None:
        """Close the task's open notice with this state, if it has one."""
        self._close(notices.c.open_for == of_task, state)

    def close_as_released(self, notice_id: int) -> None:
        """Close a notice whose release has got through all its rows."""
        self._close(notices.c.id == notice_id, "released")

    def withdraw_for_target(self, name: str) -> None:
        """Withdraw the open notices that involve a target, since it was changed or removed."""
        ids = [notice.id for notice in self._select(_NOT_CLOSED) if name in notice.targets]
        self._close(notices.c.id.in_(ids), "withdrawn")

    def _close(self, condition: sa.ColumnElement[bool], state: State) -> None:
        self.connection.execute(
            notices.update().where(condition).values(state=state, open_for=None, sample=None)
        )

    def reopen(self, run_id: int) -> None:
        """Let a notice wait for a decision again, if this run was to release it and did not."""
        update = notices.update().where(_NOT_CLOSED, notices.c.decided_in == run_id)
        self.connection.execute(
            update.values(state="open", decided_by=None, decided_at=None, decision_reason=None)
        )

    def erase_sample(self, notice_id: int) -> bool:
        """Erase a notice's sample rows, and return whether it had any."""
        update = notices.update().where(notices.c.id == notice_id, notices.c.sample.is_not(None))
        return self.connection.execute(update.values(sample=None)).rowcount > 0
