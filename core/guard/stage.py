"""The guard as a stage of a run: a task describes its cleanup, and the guard answers.

A task calls `review` after counting. If that returns False, it calls `suspend` and removes nothing.
A release is a later run of the same task, which removes only rows among `released_keys`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from ..archive.key_files import KeyFileStore
from ..model.base import NONE
from ..model.definitions.guard import Guard
from ..model.errors import Refused
from ..model.results.guard import CleanupCounts, GuardHistory, TableLoss, UncascadedLink
from ..model.results.notice import Notice, Sample
from ..model.schema import Entity
from ..model.units import Duration
from ..model.wording import counted
from ..selection.keys import KeySet
from ..selection.row_keys import RowKeys
from ..targets.base.sql import TRUE, Sql
from .consent import consent_objection
from .rules import most_rows_allowed, objection, overwrite_objection, total_if_large
from .unreleased_keys import UnreleasedKeys

SAMPLE_ROWS = 1000
PROMISED_TO_ASK = "The preview said that it would ask."
LOST_RELEASE = (
    "The rows that the notice counted can no longer be told. Run the task, and decide anew."
)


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
    confirmed: tuple[str, ...] = ()
    """The tables that the plan or the notice named, which a person agreed to for this run."""

    @property
    def consented(self) -> set[str]:
        """The tables from which a purge may delete along links that do not cascade."""
        return {*self.history.consented_tables, *self.confirmed}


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
    needs_consent: tuple[UncascadedLink, ...] = ()
    """In a plan, the links that a person consents to by confirming it."""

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
    losses: tuple[TableLoss, ...] = ()
    """What would happen to each table, starting with the one that `counts` is about."""
    needs_consent: tuple[UncascadedLink, ...] = ()
    """The links without consent along which rows would go."""


@dataclass(frozen=True)
class Overwrites:
    """The rows that a route is about to overwrite, and that it never sent."""

    destination: Entity
    rows: int
    staged: Entity
    """A table with the keys of those rows, and of no others."""
    undo: Duration | None
    """For how long their old values could be put back."""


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
        self._database = keys.database
        self._doubts_rows = True
        # A release is not judged again: it is limited to the rows that a person has seen.
        self._settings = None if settings == NONE or state.releasing else settings

    def released_keys(self) -> Iterable[bytes] | None:
        """Return the keys that this run may remove if it is a release, and else None."""
        if not self._state.releasing:
            return None
        notice_file = self._state.open_notice_file
        if notice_file is None or not self._unreleased.has_file(notice_file):
            raise Refused(LOST_RELEASE)
        return self._state.key_files.content([notice_file])

    def review(self, cleanup: Cleanup) -> bool:
        """Return whether the cleanup may go ahead. If it may not, the report gets a notice."""
        self._report.notice = None
        self._report.counts = counts = cleanup.counts
        if self._settings is None or cleanup.table is None or not counts.rows:
            return True
        going: dict[Entity, Sql] = {cleanup.table: cleanup.condition, **cleanup.in_heirs}
        doubted = sum(self._unreleased.count_among(*rows) for rows in going.items())
        self._report.counts = counts = counts.replace(doubted=doubted)
        reason = objection(self._settings, counts, self._state.history)
        if reason is None and self._state.promised_to_ask:
            reason = PROMISED_TO_ASK
        # Where only consent is lacking, the rows are beyond doubt, and go once it is given.
        self._doubts_rows = reason is not None
        reason = " ".join(filter(None, [reason, consent_objection(cleanup.needs_consent)]))
        if not reason:
            return True
        self._report.notice = Notice(
            rows=counts.rows,
            total=counts.total,
            tables=cleanup.losses,
            needs_consent=cleanup.needs_consent,
            reason=reason,
            subject=cleanup.subject,
            effect=cleanup.effect,
            undo=str(cleanup.undo) if cleanup.undo else None,
            targets=cleanup.targets,
            scope=cleanup.scope,
        )
        return False

    def review_overwrites(self, overwrites: Overwrites, cleanup: Cleanup) -> bool:
        """Return whether a route may write. If not, the report's notice covers its cleanup too.

        Call it after `review`.
        """
        if self._settings is None:
            return True
        table, rows = overwrites.destination, overwrites.rows
        count_up_to = partial(self._database.count, table, TRUE)
        total = total_if_large(self._settings, rows, count_up_to)
        loss = TableLoss(entity=table.name, rows=rows, total=total, action="overwritten")
        doubted = self._unreleased.count_among(overwrites.staged, TRUE)
        reason = overwrite_objection(self._settings, loss, doubted)
        if reason is None:
            return True
        if self._report.notice:
            reason += f" As for its cleanup: {self._report.notice.reason}"
        effect = f"overwrites those {counted(rows, 'row')}, and writes the rest"
        if cleanup.counts.rows:
            effect += f". It also {cleanup.effect}"
        self._doubts_rows = True
        self._report.notice = Notice(
            kind="overwriting",
            rows=rows,
            total=total or self._database.count(table),
            tables=(loss, *cleanup.losses),
            reason=reason,
            subject=f"rows of {table.name} would be overwritten, which the route never sent",
            effect=effect,
            undo=str(overwrites.undo) if overwrites.undo else None,
            targets=cleanup.targets,
            scope=cleanup.scope,
        )
        return False

    def suspend(self, sample: Callable[[int], Sample], ordered_keys: Iterable[bytes]) -> None:
        """Keep what a person needs to decide: a sample of the rows, and the keys of all of them."""
        report = self._report
        assert report.notice is not None
        report.notice = report.notice.replace(sample=sample(SAMPLE_ROWS))
        report.key_file, report.key_digest = self._unreleased.add(
            ordered_keys, self._state.open_notice_file, doubted=self._doubts_rows
        )

    def most_rows(self) -> int | None:
        """Return how many rows the reviewed cleanup may remove, or None if there is no limit."""
        if self._settings is None or self._report.counts is None:
            return None
        return most_rows_allowed(self._settings, self._report.counts, self._state.history)

    def complete_release(self, released: KeySet) -> None:
        """Stop doubting the released rows, once their cleanup is complete."""
        self._unreleased.forget(released)
