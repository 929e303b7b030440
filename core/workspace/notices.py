"""Suspended cleanups, and the decisions on them."""

import re
import uuid

from ..model.errors import Refused
from ..model.results.notice import Notice
from ..model.results.run import Run, Status
from ..runs.recovery import recover
from ..runs.starting import follow_up, start
from ..store.definitions import DefinitionStore
from ..store.notices import Notices
from ..store.request import Approval, RunAbout, RunRequest
from ..store.runs import Runs
from .service import READ, RUN, Service, needs

MAX_REASON = 2000


class NoticeService(Service):
    @needs(READ)
    def waiting(self) -> list[Notice]:
        recover(self._directory)
        with self._reading() as store:
            return Notices(store.connection).waiting()

    @needs(READ)
    def latest(self, most: int = 200) -> list[Notice]:
        """Decided ones too."""
        with self._reading() as store:
            return Notices(store.connection).latest(most)

    @needs(READ)
    def get(self, notice_id: int) -> Notice:
        """With its sample rows, for those who may decide."""
        recover(self._directory)
        with self._reading() as store:
            return Notices(store.connection).get(
                notice_id, store.key if RUN in self._permissions(store) else None
            )

    @needs(RUN)
    def undecided(self, notice_id: int) -> Notice:
        return _require_open(self.get(notice_id))

    @needs(RUN)
    def release(self, notice_id: int, reason: str | None = None) -> list[Run]:
        """Starts a run, which acts on those of the counted rows that still qualify."""

        def queue(store: DefinitionStore, parent: str) -> list[int]:
            runs, notices = Runs(store.connection), Notices(store.connection)
            notice, raised = (
                _require_open(notices.get(notice_id)),
                runs.record(notices.record(notice_id).run_id),
            )
            # It may reach what the suspended run would have reached, and no table that has been linked since.
            reached = Approval.of_tallies(runs.get(raised.id).entities)
            request = RunRequest(release=notice_id, approved=reached)
            about = _about("Released", notice, store.person, reason)
            run_id = runs.queue(follow_up(store, raised, parent, request=request, about=about))
            notices.decide(notice_id, "releasing", store.person, reason, run_id)
            return [run_id]

        return start(self._directory, queue)

    @needs(RUN)
    def discard(self, notice_id: int, reason: str | None = None) -> list[Run]:
        """Changes no data."""
        recover(self._directory)
        with self._writing() as store:
            runs, notices = Runs(store.connection), Notices(store.connection)
            notice, raised = (
                _require_open(notices.get(notice_id)),
                runs.record(notices.record(notice_id).run_id),
            )
            about = _about("Discarded", notice, store.person, reason)
            run = follow_up(store, raised, str(uuid.uuid4()), request=RunRequest(), about=about)
            run_id = runs.note(run, Status.DECLINED)
            notices.decide(notice_id, "discarded", store.person, reason, run_id)
            self._audit(store, "discarded", notice.task, about.decision or "")
            # That settles the incident, so the next notice is news again.
            others = [
                each
                for each in store.identity(raised.of_task).incidents or ()
                if each != "suspended"
            ]
            store.put_incidents(raised.of_task, others)
            return runs.several([run_id])


def _require_open(notice: Notice) -> Notice:
    if notice.state != "open":
        raise Refused(
            f"Notice {notice.id} was {notice.outcome}. See what is waiting with: besom notices"
        )
    return notice


def _about(word: str, notice: Notice, person: str, reason: str | None) -> RunAbout:
    if reason and (len(reason) > MAX_REASON or re.search("[\0\ud800-\udfff]", reason)):
        raise Refused(f"A reason is text of at most {MAX_REASON:,} characters.")
    return RunAbout(
        decision=f"{word} by {person}{f': {reason}' if reason else ''} (notice {notice.id}: {notice.headline})"
    )
