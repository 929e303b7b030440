"""Notices: suspended cleanups, with the evidence that a person decides on."""

from datetime import datetime
from statistics import median
from typing import Literal, TypeAlias

from pydantic import Field, computed_field

from ..base import Model
from ..wording import absolute, listed
from .guard import SourceSize, TableLoss, UncascadedLink

State: TypeAlias = Literal[
    "open", "releasing", "released", "discarded", "replaced", "withdrawn", "resolved"
]
NoticeKind: TypeAlias = Literal["cleanup", "shrinking", "overwriting"]
"""What waits: the removal of rows, a load's smaller content, or a route's first overwrites."""
_TABLES_IN_HEADLINE = 3
_FAR_FEWER = 0.8
"""A source counts as shrunk below this fraction of its usual size."""
_CLOSED_WITHOUT_DECISION = {
    "replaced": "replaced by a newer notice, since the rows differ now",
    "withdrawn": "withdrawn, since the task or one of its targets was changed",
    "resolved": "gone by itself, since nothing was conspicuous any more",
}


class Sample(Model):
    """A few rows for people to read. Long values are cut."""

    columns: tuple[str, ...] = ()
    rows: tuple[tuple[str | None, ...], ...] = ()


class Edit(Model):
    """The last change to the task or to one of its targets."""

    what: str
    by: str
    at: datetime
    diff: tuple[str, ...]


def _describe_loss(loss: TableLoss) -> str:
    """Say how many rows of which table are meant, such as '8,044 in payment'."""
    action = "" if loss.action == "deleted" else f" {loss.action}"
    return f"{loss.rows:,}{action} in {loss.entity}"


class Notice(Model):
    """A cleanup that the guard has suspended, which waits for a person to release or discard it."""

    id: int | None = None
    """It is None in a plan, which only foresees the notice."""
    task: str = ""
    kind: NoticeKind = "cleanup"
    rows: int
    total: int
    tables: tuple[TableLoss, ...] = ()
    """What would happen to each table, starting with that of `rows`. Release 0.1.0 stored none."""
    needs_consent: tuple[UncascadedLink, ...] = ()
    reason: str
    raised_at: datetime | None = None
    first_cleanup: bool = False
    definition_changed: bool = False
    """Whether the task or one of its targets was changed since the task last completed a run."""
    state: State = "open"
    decided_by: str | None = None
    decided_at: datetime | None = None
    decision_reason: str | None = None
    subject: str
    """What the numbers count, such as 'rows of process are due to be purged'."""
    effect: str
    """What a release does."""
    undo: str | None = None
    """For how long a release can be undone."""
    scope: str = ""
    """The task's filter, with its cutoff."""
    targets: tuple[str, ...] = ()
    production: tuple[str, ...] = ()
    """The production targets that a release changes."""
    edit: Edit | None = None
    sizes: tuple[SourceSize, ...] = ()
    """The size of the source in recent runs, ending with the run that was suspended."""
    sample: Sample | None = Field(default=None, exclude_if=lambda sample: sample is None)

    @property
    def headline(self) -> str:
        """The numbers and what they count, in one line."""
        return self._counts(_TABLES_IN_HEADLINE)

    @property
    def all_counts(self) -> str:
        """The headline, with the count of every table however many there are."""
        return self._counts(None)

    def _counts(self, most_tables: int | None) -> str:
        others = self.describe_other_tables(most_tables)
        return f"{self.rows:,} of {self.total:,} {self.subject}{others}"

    def describe_other_tables(self, most: int | None = None) -> str:
        """Return a sentence's ending, such as ', with 8,044 in payment', or "" for one table."""
        others = [_describe_loss(loss) for loss in self.tables[1:]]
        return f", with {listed(others, most or len(others))}" if others else ""

    @property
    def stops_task(self) -> bool:
        """Whether the task has written nothing either, so that later tasks cannot build on it."""
        return self.kind != "cleanup"

    @property
    def affected_rows(self) -> int:
        """The number of rows of which the sample shows the first. A load clears all old rows."""
        return self.total if self.kind == "shrinking" else self.rows

    @computed_field
    @property
    def source_shrank(self) -> bool:
        """Whether the source has far fewer rows, or far fewer matching rows, than is usual."""
        return self._shrinkage is not None

    @property
    def _shrinkage(self) -> str | None:
        """A sentence on how a route's source has shrunk since earlier runs, if it has."""
        if len(self.sizes) < 2:
            return None
        *earlier, latest = self.sizes
        if latest.matches is None:
            return None
        if self.kind == "shrinking":
            usual = round(median(size.rows for size in earlier))
            if latest.rows >= usual * _FAR_FEWER:
                return None
            return f"Its inputs are far smaller than usual: {latest.rows:,}, and not {usual:,}."
        usual_rows = round(median(size.rows for size in earlier))
        if latest.rows < usual_rows * _FAR_FEWER:
            return (
                "The source table is far smaller than in earlier runs:"
                f" {latest.rows:,} rows, where {usual_rows:,} is usual."
            )
        usual_matches = round(median(size.matches or 0 for size in earlier))
        if latest.matches < usual_matches * _FAR_FEWER and not self.definition_changed:
            return (
                "The source table has its usual size, but far fewer rows match the unchanged"
                f" filter: {latest.matches:,}, where {usual_matches:,} is usual."
            )
        return None

    @computed_field
    @property
    def cause(self) -> str:
        """The likely cause of the notice, in a sentence."""
        shrinkage = self._shrinkage
        if self.definition_changed and self.edit:
            edit = f"{self.edit.what} was changed by {self.edit.by} on {absolute(self.edit.at)}."
            return f"{edit} Also: {shrinkage}" if shrinkage else edit
        if shrinkage:
            return shrinkage
        if self.kind == "shrinking":
            return "An input may be incomplete, such as a file that was cut off in transfer."
        if self.kind == "overwriting":
            return "Something else has filled that table. Check that it is the right destination."
        if self.first_cleanup and self.needs_consent:
            return "This is its first cleanup, which may be large, and nobody confirmed its plan."
        if self.first_cleanup:
            return (
                "This is its first cleanup, where a large number is normal:"
                " it catches up on everything so far."
            )
        return "Nothing else changed, so the data did."

    @property
    def outcome(self) -> str:
        """What became of the notice, in words."""
        if self.decided_by and self.state != "open":
            decision = "discarded" if self.state == "discarded" else "released"
            reason = f": {self.decision_reason}" if self.decision_reason else ""
            return f"{decision} by {self.decided_by} on {absolute(self.decided_at)}{reason}"
        return _CLOSED_WITHOUT_DECISION.get(self.state, "waiting for a decision")
