"""The guard of a load with `clear`, which waits if its new content is much smaller than the old.

A load replaces all rows or none, so its notice keeps two sizes in place of the keys of rows.
"""

import json
from collections.abc import Callable
from typing import Literal

from ..model.base import NONE
from ..model.definitions.guard import Guard
from ..model.errors import Refused
from ..model.results.guard import CleanupCounts, TableLoss
from ..model.results.notice import Notice, Sample
from ..model.units import Duration
from ..model.wording import counted
from .rules import objection
from .stage import LOST_RELEASE, PROMISED_TO_ASK, SAMPLE_ROWS, GuardReport, GuardState

_SUBJECT = {"holds": "sizes of a load"}


class ShrinkGuard:
    """The guard of one run of a load."""

    def __init__(
        self,
        settings: Guard | Literal["none"],
        state: GuardState,
        report: GuardReport,
        *,
        entity: str,
        unit: str,
        targets: tuple[str, ...],
        undo: Duration | None,
    ) -> None:
        """`unit` is what the entity holds, such as "row". `undo` is how long a load is undoable."""
        self._settings = None if settings == NONE else settings
        self._state = state
        self._report = report
        self._entity = entity
        self._unit = unit
        self._targets = targets
        self._undo = undo

    def review(self, old: int, new: int) -> bool:
        """Return whether `new` rows may replace `old` rows. If not, the report gets a notice.

        A release that would lose more than its notice counted is refused.
        """
        counts = CleanupCounts(
            kind="load", rows=max(0, old - new), total=old, source_rows=new, source_matches=new
        )
        self._report.counts = counts
        if self._settings is None or not counts.rows:
            return True
        reason = objection(self._settings, counts, self._state.history)
        if self._state.releasing:
            if reason:
                self._check_release_covers(old, new)
            return True
        if reason is None and self._state.promised_to_ask:
            reason = PROMISED_TO_ASK
        if reason is None:
            return True
        self._report.notice = Notice(
            kind="shrinking",
            rows=counts.rows,
            total=old,
            tables=(TableLoss(entity=self._entity, rows=counts.rows, total=old),),
            reason=reason,
            subject=f"{self._unit}s of {self._entity} would be lost, as its inputs have {new:,}",
            effect=f"replaces the {counted(old, self._unit)} of {self._entity} by the inputs,"
            f" if those still have {new:,} or more",
            undo=str(self._undo) if self._undo else None,
            targets=self._targets,
        )
        return False

    def suspend(self, sample: Callable[[int], Sample]) -> None:
        """Keep what a person needs to decide: a sample of the old content, and the two sizes."""
        report, files = self._report, self._state.key_files
        assert report.notice is not None and report.counts is not None
        report.notice = report.notice.replace(sample=sample(SAMPLE_ROWS))
        earlier = [name for name, subject in files.subjects().items() if subject == _SUBJECT]
        files.remove([name for name in earlier if name != self._state.open_notice_file])
        sizes = json.dumps([report.counts.total, report.counts.source_rows])
        report.key_file, report.key_digest = files.add(_SUBJECT, [f"{sizes}\n".encode()])

    def _check_release_covers(self, old: int, new: int) -> None:
        files, notice_file = self._state.key_files, self._state.open_notice_file
        if notice_file is None or files.subjects().get(notice_file) != _SUBJECT:
            raise Refused(LOST_RELEASE)
        counted_old, counted_new = json.loads(b"".join(files.content([notice_file])))
        if new < counted_new or old - new > counted_old - counted_new:
            raise Refused(
                f"It would now replace {counted(old, self._unit)} by {new:,}, and the notice"
                f" counted {counted_old:,} and {counted_new:,}. Run the task, and decide anew."
            )
