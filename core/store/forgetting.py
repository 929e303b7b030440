"""This module erases from the store the values that runs hold, and leaves their counts.

It names what is kept, and not what goes, so that a field which is added later is erased too.
"""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from ..model.definitions.process import EXPORTS, IMPORTS, ONE_OFF
from ..model.errors import Refused
from ..model.units import now
from .notices import Notices
from .records import RunRecord
from .request import RunAbout, RunRequest
from .runs import Runs
from .tables import archives, notices, notifications, runs, snapshots, tallies, tasks

_ERASED_MESSAGE = "The text of this error was erased with 'forget'."
_KEPT_IN_LOG = ("side_effects",)
"""The numbers of a log are kept too."""
_NO_FINGERPRINT = "forgotten"


@dataclass(frozen=True)
class Forgetting:
    """Erases the values of runs, in one transaction of the store.

    The filter of a saved task is part of its definition, and stays. A one-off purge, an export and
    an import are standalone: their definitions exist only for their runs, and go with them.
    """

    connection: sa.Connection

    def runs_of(self, run_id: int) -> list[RunRecord]:
        """Return a run and the runs that are forgotten with it. Refuse while any is under way.

        Those are its undos and, for a decision, the runs that were suspended with its notice.
        """
        record = Runs(self.connection).record(run_id)
        later_undos = sa.select(runs.c.id, runs.c.about).where(
            runs.c.of_task == record.of_task, runs.c.id > run_id, runs.c.kind == "undo"
        )
        ids = [
            undo.id
            for undo in self.connection.execute(later_undos)
            if undo.about.get("undoes") == run_id
        ]
        decided = sa.select(notices.c.id).where(
            (notices.c.decided_in == run_id) | (notices.c.id == record.request.release)
        )
        suspended = sa.select(runs.c.id).where(
            runs.c.of_task == record.of_task,
            runs.c.notice_id.in_(decided),
            runs.c.id.not_in(sa.select(archives.c.run_id)),
        )
        ids += self.connection.scalars(suspended)
        records = [record, *map(Runs(self.connection).record, ids)]

        notice_ids = self._notice_ids(records)
        for active in Runs(self.connection).active_records():
            if active.id in (run_id, *ids) or active.request.release in notice_ids:
                raise Refused(
                    f"Run {run_id}, or an undo or a release of it, is still running."
                    " Wait for it, or stop it."
                )
        return records

    def erase(self, records: list[RunRecord]) -> bool:
        """Erase the values of what `runs_of` has returned. Return whether any were left."""
        of_task = records[0].of_task
        process = self.connection.scalar(sa.select(tasks.c.process).where(tasks.c.id == of_task))
        is_standalone = process in (ONE_OFF, EXPORTS, IMPORTS)
        erased = [self._erase_run(record, is_standalone) for record in records]
        notice_ids = self._notice_ids(records)
        erased += map(Notices(self.connection).erase_sample, notice_ids)
        if is_standalone:
            self._erase_filter_in_notices(of_task, notice_ids)
            self._erase_unused_definitions(of_task)
        return any(erased)

    def with_same_filter(self, run_id: int) -> list[int]:
        """Return the other one-off runs whose logs still show the filter that this run had.

        Ask before the run is forgotten.
        """
        records = self.runs_of(run_id)
        record = records[0]
        query = (
            sa.select(runs.c.id, runs.c.about)
            .join(tasks)
            .where(tasks.c.id == record.of_task, tasks.c.process == ONE_OFF)
            .where(runs.c.id.not_in([forgotten.id for forgotten in records]))
            .order_by(runs.c.id)
        )
        return [
            other.id
            for other in self.connection.execute(query)
            if record.about.filter and other.about.get("filter") == record.about.filter
        ]

    def _notice_ids(self, records: list[RunRecord]) -> list[int]:
        query = sa.select(runs.c.notice_id).where(
            runs.c.id.in_([record.id for record in records]), runs.c.notice_id.is_not(None)
        )
        return list(self.connection.scalars(query.distinct()))

    def _erase_run(self, record: RunRecord, is_standalone: bool) -> bool:
        """Erase the values in one run's row, tallies and notifications. Return if it had any."""
        about = RunAbout(undoes=record.about.undoes, decision=record.about.decision)
        if not record.about.task:  # The file of a tenant's export is often named after the tenant.
            about = about.replace(file=record.about.file)
        log = _without_values(record.log)
        if not is_standalone and not record.about.undoes:
            about = about.replace(filter=record.about.filter)
            log["cutoff"] = record.log.get("cutoff")
        had_fill = bool(record.request.choices and record.request.choices.fill)
        had_values = had_fill or about != record.about or _has_text(record.log)

        # Clearing up after the run may still need to know its targets.
        queued = record.request
        request = RunRequest(targets=queued.targets, into=queued.into, release=queued.release)
        update = runs.update().where(runs.c.id == record.id)
        self.connection.execute(
            update.values(request=request.to_dict(), about=about.to_dict(), log=log, doubt=None)
        )
        self._erase_filters_in_tallies(record.id)
        self.connection.execute(
            notifications.update()
            .where(notifications.c.run_id == record.id, notifications.c.event == "error")
            .values(body=_ERASED_MESSAGE)
        )
        if not (had_values or is_standalone):
            return False
        marking = update.where(runs.c.forgotten_at.is_(None)).values(forgotten_at=now())
        return self.connection.execute(marking).rowcount > 0 or had_values

    def _erase_filters_in_tallies(self, run_id: int) -> None:
        query = sa.select(tallies.c.position, tallies.c.body).where(tallies.c.run_id == run_id)
        for position, body in self.connection.execute(query).all():
            if body.pop("filters", None):
                is_this_tally = (tallies.c.run_id == run_id) & (tallies.c.position == position)
                self.connection.execute(tallies.update().where(is_this_tally).values(body=body))

    def _erase_filter_in_notices(self, of_task: int, notice_ids: list[int]) -> None:
        """Erase the scope of these notices, and withdraw them: nobody could judge them any more.

        The task's other notices lose their diffs, which compare their filter with an earlier one.
        """
        query = sa.select(notices.c.id, notices.c.open_for, notices.c.body)
        for notice in self.connection.execute(query.where(notices.c.of_task == of_task)).all():
            body = notice.body
            if body.get("edit"):
                body["edit"]["diff"] = []
            if notice.id in notice_ids:
                body["scope"] = ""
                if notice.open_for is not None:
                    Notices(self.connection).close(of_task, "withdrawn")
            update = notices.update().where(notices.c.id == notice.id)
            self.connection.execute(update.values(body=body))

    def _erase_unused_definitions(self, of_task: int) -> None:
        """Empty the task's snapshots that only forgotten runs have used. No task is left to run."""
        in_use = sa.select(runs.c.snapshot_id).where(
            runs.c.of_task == of_task, runs.c.forgotten_at.is_(None)
        )
        update = snapshots.update().where(
            snapshots.c.kind == "task",
            snapshots.c.subject == str(of_task),
            snapshots.c.id.not_in(in_use),
        )
        emptied = self.connection.scalars(update.values(body={}).returning(snapshots.c.id)).all()

        # The guard remembers a hash of the definition, against which a guess could be tested.
        past = self.connection.scalar(sa.select(tasks.c.past).where(tasks.c.id == of_task))
        if past and past.get("snapshot") in emptied:
            past["definition"] = _NO_FINGERPRINT
            self.connection.execute(tasks.update().where(tasks.c.id == of_task).values(past=past))


def _without_values(log: dict[str, Any]) -> dict[str, Any]:
    """Return a log's numbers, and the places of its errors."""
    kept = {
        name: value
        for name, value in log.items()
        if name in _KEPT_IN_LOG or isinstance(value, int | float)
    }
    kept["errors"] = [
        {"target": error.get("target"), "entity": error.get("entity"), "message": _ERASED_MESSAGE}
        for error in log.get("errors", ())
    ]
    return kept


def _has_text(log: dict[str, Any]) -> bool:
    """Return whether a log has any message that could quote a value."""
    has_error = any(error["message"] != _ERASED_MESSAGE for error in log.get("errors", ()))
    return has_error or bool(log.get("warnings") or log.get("stack_trace"))
