"""The guard: whether a cleanup is conspicuous enough to wait for a person."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal, Self

from ..base import Model

_REMEMBERED_RUNS = 20
_RAMP_PERIOD = timedelta(weeks=1)
_TIME_BETWEEN_PEAKS = timedelta(hours=6)
"""This keeps the history small for a route that loses a few rows every minute."""


class TableLoss(Model):
    """The rows that a cleanup would take from one table."""

    entity: str
    rows: int
    total: int | None = None
    """The size of the table. It is None where counting stopped, as `rows` are too few to matter."""
    action: Literal["deleted", "unlinked", "deactivated", "overwritten"] = "deleted"

    @property
    def percent(self) -> int:
        """The share of the table that would go, rounded down. It is 0 without a `total`."""
        return self.rows * 100 // self.total if self.total else 0


class UncascadedLink(Model):
    """A link that a purge would delete along without consent, and that does not cascade."""

    entity: str
    """The table that would lose rows."""
    name: str
    """What to write under `related` for this link."""


class CleanupCounts(Model):
    """What a cleanup has counted before it starts."""

    kind: Literal["purge", "route", "load"] = "purge"
    rows: int
    """The number of rows that would go. For a load, it is by how many the content would shrink."""
    total: int
    """The number of rows that they are a share of."""
    source_rows: int
    """The size of the table that decides what goes."""
    source_matches: int | None = None
    """For a route, the number of the source's rows that pass its filter."""
    doubted: int = 0
    """How many of `rows` an undo restored, or an earlier notice counted and nobody released."""
    reach: tuple[str, ...] = ()
    """The entities that the cleanup can change."""
    related: tuple[TableLoss, ...] = ()
    """What a purge would delete from other tables than that of its roots."""

    @property
    def size(self) -> int:
        """The number that a chart of the task's runs compares: the rows in its scope."""
        return self.rows if self.source_matches is None else self.source_matches


class SourceSize(Model):
    """The size of a task's source table at one run."""

    at: datetime
    rows: int
    matches: int | None = None
    suspended: bool = False


class CompletedCleanup(Model):
    """A cleanup that ran to its end, and the number of rows that it took."""

    run: int
    rows: int
    total: int | None = None
    """The number that `rows` were a share of. Release 0.1.0 stored neither it nor `related`."""
    related: tuple[TableLoss, ...] = ()


class Peak(Model):
    """How many rows a route had transmitted just before a cleanup."""

    at: datetime
    rows: int


class GuardHistory(Model):
    """What the guard remembers of a task's runs. It outlives their logs."""

    definition: str = ""
    """The fingerprint of the definitions under which the task last completed a run."""
    snapshot: int | None = None
    completed_at: datetime | None = None
    cleanups: tuple[CompletedCleanup, ...] = ()
    """The cleanups under those definitions that took any rows and were not undone."""
    has_cleaned: bool = False
    reach: tuple[str, ...] | None = None
    """The entities that the last cleanup could change. It is None until a run has completed."""
    sizes: tuple[SourceSize, ...] = ()
    peaks: tuple[Peak, ...] = ()
    """A route's sizes since its last release, oldest first. Each is larger than all later ones."""
    consented: tuple[str, ...] | None = None
    """The tables that a purge has consent to delete from. Release 0.1.0 stored only `reach`."""

    @property
    def consented_tables(self) -> tuple[str, ...]:
        """The tables that a person has agreed to, or that a completed run has deleted from."""
        if self.consented is None:
            return self.reach or ()
        return self.consented

    def with_consent(self, tables: Iterable[str]) -> Self:
        """Return the history with consent to these tables too."""
        return self.replace(consented=tuple(dict.fromkeys([*self.consented_tables, *tables])))

    def recent_peak(self, at: datetime) -> Peak | None:
        """Return a route's largest size before a cleanup in the week up to `at`, if it had one."""
        return next((peak for peak in self.peaks if at - peak.at <= _RAMP_PERIOD), None)

    def _with_peak(self, latest: Peak) -> Self:
        peaks = [
            peak
            for peak in self.peaks
            if peak.rows > latest.rows and latest.at - peak.at <= _RAMP_PERIOD
        ]
        if not peaks or latest.at - peaks[-1].at >= _TIME_BETWEEN_PEAKS:
            peaks.append(latest)
        return self.replace(peaks=tuple(peaks))

    def after_release(self) -> Self:
        """Return the history without the losses so far, which a person has now accepted."""
        return self.replace(peaks=())

    def for_definition(self, definition: str) -> Self:
        """Return the history that holds for a definition. Cleanups under another do not count."""
        return self if definition == self.definition else self.replace(cleanups=())

    def with_size(self, counts: CleanupCounts, at: datetime, *, suspended: bool) -> Self:
        """Return the history with the size of the source that a run has just counted.

        The size at a suspended run is kept only until the next run, so that an incident never
        comes to look usual.
        """
        latest = SourceSize(
            at=at, rows=counts.source_rows, matches=counts.source_matches, suspended=suspended
        )
        earlier = [size for size in self.sizes if not size.suspended]
        return self.replace(sizes=(*earlier, latest)[-_REMEMBERED_RUNS:])

    def with_cleanup(
        self, counts: CleanupCounts, run: int, definition: str, snapshot: int, at: datetime
    ) -> Self:
        """Return the history with a cleanup that has run to its end."""
        history = self.for_definition(definition).replace(
            definition=definition, snapshot=snapshot, completed_at=at
        )
        if not counts.rows:
            # A run with nothing to do must not make a new table look familiar.
            return history.replace(reach=counts.reach if self.reach is None else self.reach)
        if history.sizes and history.sizes[-1].suspended:
            # A person has accepted that size, so later runs are compared with it alone.
            history = history.replace(sizes=(history.sizes[-1].replace(suspended=False),))
        if counts.kind == "route":
            history = history._with_peak(Peak(at=at, rows=counts.total))
        latest = CompletedCleanup(
            run=run, rows=counts.rows, total=counts.total, related=counts.related
        )
        cleanups = (*history.cleanups, latest)[-_REMEMBERED_RUNS:]
        return history.replace(cleanups=cleanups, has_cleaned=True, reach=counts.reach)

    def without_cleanup(self, run: int) -> Self:
        """Return the history without the cleanup of a run that was undone."""
        return self.replace(
            cleanups=tuple(cleanup for cleanup in self.cleanups if cleanup.run != run)
        )
