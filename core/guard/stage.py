"""The guard as a stage of a run: a task describes its cleanup, and the guard answers.

A task calls `review` after counting. If that returns False, it calls `suspend` and removes nothing.
A release is a later run of the same task, which removes only rows among `released_keys`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..archive.key_files import KeyFileStore
from ..model.base import NONE
from ..model.definitions.guard import Guard
from ..model.errors import Refused
from ..model.results.guard import CleanupCounts, GuardHistory
from ..model.results.notice import Notice, Sample
from ..model.schema import Entity
from ..model.units import Duration
from ..selection.keys import KeySet
from ..selection.row_keys import RowKeys
from ..targets.base.sql import TRUE, Sql
from .rules import most_rows_allowed, objection
from .unreleased_keys import UnreleasedKeys

_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class GuardState:
    """What the guard knows of a task before a run."""

    key_files: KeyFileStore
    """Holds the keys of the rows that wait for a release."""
    history: GuardHistory = field(default_factory=GuardHistory)
    open_notice_file: str | None = None
    """The key file of the task's open notice."""
    releasing: bool = False
    """Whether this run carries out a person's release of that notice."""
    promised_to_ask: bool = False
    """Whether a person started the run on a preview which said that it would be suspended."""


@dataclass
class GuardReport:
    """What the guard found in one run. It stays empty for a task that never asks the guard."""

    counts: CleanupCounts | None = None
    notice: Notice | None = None
    """The notice for a person, if the guard objects."""
    key_file: str | None = None
    """The file with the keys of the notice's rows. A plan writes none."""
    key_digest: str = ""
    """A digest of those keys, by which a later run can tell that it found the same rows."""

    @property
    def suspended(self) -> bool:
        return self.key_file is not None


@dataclass(frozen=True)
class Cleanup:
    """A cleanup that a task is about to make."""

    counts: CleanupCounts
    subject: str
    """What the numbers count, such as 'rows of orders are due to be purged'."""
    effect: str
    """What a release would do."""
    scope: str
    """The filter that selects the rows."""
    targets: tuple[str, ...]
    undo: Duration | None
    """For how long the cleanup could be undone."""
    table: Entity | None
    """A table with the rows that would go, or with their keys. It may be None if no row would."""
    condition: Sql = TRUE
    """Selects those rows in `table`."""
    in_heirs: Mapping[Entity, Sql] = field(default_factory=dict)
    """Selects further such rows, in tables that inherit from `table`."""


class GuardStage:
    """The guard of one run."""

    def __init__(
        self,
        settings: Guard | Literal["none"],
        state: GuardState,
        report: GuardReport,
        keys: RowKeys,
        subject: dict[str, Any],
        all_rows: Callable[[], Entity],
    ) -> None:
        """`subject` says what the keys are keys of. `all_rows` gives a table of all such rows."""
        self.subject = subject
        self._state = state
        self._report = report
        self._unreleased = UnreleasedKeys(state.key_files, keys, subject, all_rows)
        # A release is not judged again: it is limited to the rows that a person has seen.
        self._settings = None if settings == NONE or state.releasing else settings

    def released_keys(self) -> Iterable[bytes] | None:
        """Return the keys that this run may remove if it is a release, and else None."""
        if not self._state.releasing:
            return None
        notice_file = self._state.open_notice_file
        if notice_file is None or notice_file not in self._unreleased.files():
            raise Refused(
                "The rows that the notice counted can no longer be told."
                " Run the task, and decide anew."
            )
        return self._state.key_files.content([notice_file])

    def review(self, cleanup: Cleanup) -> bool:
        """Return whether the cleanup may go ahead. If it may not, the report gets a notice."""
        self._report.counts = counts = cleanup.counts
        if self._settings is None or cleanup.table is None or not counts.rows:
            return True
        going: dict[Entity, Sql] = {cleanup.table: cleanup.condition, **cleanup.in_heirs}
        doubted = sum(self._unreleased.count_among(*rows) for rows in going.items())
        self._report.counts = counts = counts.replace(doubted=doubted)
        reason = objection(self._settings, counts, self._state.history)
        if reason is None and self._state.promised_to_ask:
            reason = "The preview said that it would ask."
        if reason is None:
            return True
        self._report.notice = Notice(
            rows=counts.rows,
            total=counts.total,
            reason=reason,
            subject=cleanup.subject,
            effect=cleanup.effect,
            undo=str(cleanup.undo) if cleanup.undo else None,
            targets=cleanup.targets,
            scope=cleanup.scope,
        )
        return False

    def suspend(self, sample: Callable[[int], Sample], ordered_keys: Iterable[bytes]) -> None:
        """Keep what a person needs to decide: a sample of the rows, and the keys of all of them."""
        report = self._report
        assert report.notice is not None
        report.notice = report.notice.replace(sample=sample(_SAMPLE_ROWS))
        report.key_file, report.key_digest = self._unreleased.add(
            ordered_keys, self._state.open_notice_file
        )

    def most_rows(self) -> int | None:
        """Return how many rows the reviewed cleanup may remove, or None if there is no limit."""
        if self._settings is None or self._report.counts is None:
            return None
        return most_rows_allowed(self._settings, self._report.counts, self._state.history)

    def complete_release(self, released: KeySet) -> None:
        """Stop doubting the released rows, once their cleanup is complete."""
        self._unreleased.forget(released)
