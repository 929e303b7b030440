"""Notices: suspended cleanups, with the evidence that a person decides on."""

from datetime import datetime
from statistics import median
from typing import Literal, TypeAlias

from pydantic import Field, computed_field

from ..base import Model
from ..wording import absolute
from .guard import Size

State: TypeAlias = Literal[
    "open", "releasing", "released", "discarded", "replaced", "withdrawn", "resolved"
]
_FAR_FEWER = 0.8


class Sample(Model):
    """Rows for people to read: long values are cut."""

    columns: tuple[str, ...] = ()
    rows: tuple[tuple[str | None, ...], ...] = ()


class Edit(Model):
    """The last change to the task or to one of its targets."""

    what: str
    by: str
    at: datetime
    diff: tuple[str, ...]


class Notice(Model):
    id: int | None = None
    """None in a plan, which only foresees it."""
    task: str = ""
    rows: int
    total: int
    reason: str
    raised_at: datetime | None = None
    first_cleanup: bool = False
    definition_changed: bool = False
    """Since the task last completed a run."""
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
    """The filter, with its cutoff."""
    targets: tuple[str, ...] = ()
    edit: Edit | None = None
    sizes: tuple[Size, ...] = ()
    """The source over recent runs, ending with the one that was suspended."""
    sample: Sample | None = Field(default=None, exclude_if=lambda sample: sample is None)

    @property
    def headline(self) -> str:
        return f"{self.rows:,} of {self.total:,} {self.subject}"

    @computed_field
    @property
    def source_shrank(self) -> bool:
        return self._shrinkage is not None

    @property
    def _shrinkage(self) -> str | None:
        *earlier, last = self.sizes or [None]
        if last is None or not earlier or last.matches is None:
            return None
        usual = round(median(size.rows for size in earlier if size))
        if last.rows < usual * _FAR_FEWER:
            return f"The source table is far smaller than in earlier runs: {last.rows:,} rows, where {usual:,} is usual."
        usual = round(median(size.matches or 0 for size in earlier if size))
        if last.matches < usual * _FAR_FEWER and not self.definition_changed:
            return (
                f"The source table has its usual size, but far fewer rows match the unchanged filter:"
                f" {last.matches:,}, where {usual:,} is usual."
            )
        return None

    @computed_field
    @property
    def cause(self) -> str:
        """The likely cause, in a sentence."""
        if self.definition_changed and self.edit:
            also = f" Also: {self._shrinkage}" if self._shrinkage else ""
            return (
                f"{self.edit.what} was changed by {self.edit.by} on {absolute(self.edit.at)}.{also}"
            )
        if self._shrinkage:
            return self._shrinkage
        if self.first_cleanup:
            return "This is its first cleanup, where a large number is normal: it catches up on everything so far."
        return "Nothing else changed, so the data did."

    @property
    def outcome(self) -> str:
        """What became of it."""
        if self.decided_by and self.state != "open":
            word = "discarded" if self.state == "discarded" else "released"
            why = f": {self.decision_reason}" if self.decision_reason else ""
            return f"{word} by {self.decided_by} on {absolute(self.decided_at)}{why}"
        return {
            "replaced": "replaced by a newer notice, since the rows differ now",
            "withdrawn": "withdrawn, since the task or one of its targets was changed",
            "resolved": "gone by itself, since nothing was conspicuous any more",
        }.get(self.state, "waiting for a decision")
