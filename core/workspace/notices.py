"""This service shows the cleanups that the guard suspended, and carries out decisions on them."""

import re
import uuid

from ..model.errors import Refused
from ..model.results.notice import Notice
from ..model.results.run import Run, Status
from ..runs.recovery import recover
from ..runs.starting import follow_up_run, start
from ..store.definitions import DefinitionStore
from ..store.notices import Notices
from ..store.request import Approval, RunAbout, RunRequest
from ..store.runs import Runs
from .service import READ, RUN, Service, needs

MAX_REASON = 2000
# The store cannot hold a NUL or half of a surrogate pair.
_UNSTORABLE_CHARACTER = "[\0\ud800-\udfff]"


class NoticeService(Service):
    """A notice records a suspended cleanup, which waits until a person releases or discards it."""

    @needs(READ)
    def waiting(self) -> list[Notice]:
        """Return the notices that wait for a decision."""
        recover(self._directory)
        with self._reading() as store:
            return Notices(store.connection).waiting()

    @needs(READ)
    def latest(self, limit: int = 200) -> list[Notice]:
        """Return the latest notices, decided ones included."""
        with self._reading() as store:
            return Notices(store.connection).latest(limit)

    @needs(READ)
    def get(self, notice_id: int) -> Notice:
        """Return one notice. It has its sample rows only if the caller may decide on it."""
        recover(self._directory)
        with self._reading() as store:
            sample_key = store.key if RUN in self._permissions(store) else None
            return Notices(store.connection).get(notice_id, sample_key)

    @needs(RUN)
    def get_open(self, notice_id: int) -> Notice:
        """Return one notice, or refuse if it is no longer open."""
        return _require_open(self.get(notice_id))

    @needs(RUN)
    def release(self, notice_id: int, reason: str | None = None) -> list[Run]:
        """Start a run that acts on those of the counted rows that still qualify, and return it."""

        def queue(store: DefinitionStore, parent_task_id: str) -> list[int]:
            runs = Runs(store.connection)
            notices = Notices(store.connection)
            notice = _require_open(notices.get(notice_id))
            suspended_run = runs.record(notices.record(notice_id).run_id)
            # The release may reach the tables that the suspended run would have reached, and no
            # table that has been linked since.
            approval = Approval.of_tallies(runs.get(suspended_run.id).entities)
            request = RunRequest(release=notice_id, approved=approval)
            about = _describe_decision("Released", notice, store.person, reason)
            run = follow_up_run(store, suspended_run, parent_task_id, request=request, about=about)
            run_id = runs.queue(run)
            notices.decide(notice_id, "releasing", store.person, reason, run_id)
            return [run_id]

        return start(self._directory, queue)

    @needs(RUN)
    def discard(self, notice_id: int, reason: str | None = None) -> list[Run]:
        """Close a notice without changing any data, and return the run that logs the decision."""
        recover(self._directory)
        with self._writing() as store:
            runs = Runs(store.connection)
            notices = Notices(store.connection)
            notice = _require_open(notices.get(notice_id))
            suspended_run = runs.record(notices.record(notice_id).run_id)
            about = _describe_decision("Discarded", notice, store.person, reason)
            run = follow_up_run(
                store, suspended_run, str(uuid.uuid4()), request=RunRequest(), about=about
            )
            run_id = runs.add_finished(run, Status.DECLINED)
            notices.decide(notice_id, "discarded", store.person, reason, run_id)
            self._audit(store, "discarded", notice.task, about.decision or "")
            # The incident is over, so people are to be told of the next notice.
            incidents = store.task_record(suspended_run.of_task).incidents or ()
            remaining = [incident for incident in incidents if incident != "suspended"]
            store.put_incidents(suspended_run.of_task, remaining)
            return runs.get_many([run_id])


def _require_open(notice: Notice) -> Notice:
    if notice.state != "open":
        raise Refused(
            f"Notice {notice.id} was {notice.outcome}. See what is waiting with: besom notices"
        )
    return notice


def _describe_decision(verb: str, notice: Notice, person: str, reason: str | None) -> RunAbout:
    """Check the reason, and word the decision for the log of the run that follows from it."""
    decision = f"{verb} by {person}"
    if reason:
        if len(reason) > MAX_REASON or re.search(_UNSTORABLE_CHARACTER, reason):
            raise Refused(f"A reason is text of at most {MAX_REASON:,} characters.")
        decision += f": {reason}"
    return RunAbout(decision=f"{decision} (notice {notice.id}: {notice.all_counts})")
