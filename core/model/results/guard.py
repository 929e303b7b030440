"""The guard: whether a cleanup is conspicuous enough to wait for a person."""

from datetime import datetime
from typing import Self

from ..base import Model

_REMEMBERED_RUNS = 20


class CleanupCounts(Model):
    """What a cleanup has counted before it starts."""

    rows: int
    """The number of rows that would go."""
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
        cleanups = (*history.cleanups, CompletedCleanup(run=run, rows=counts.rows))[
            -_REMEMBERED_RUNS:
        ]
        return history.replace(cleanups=cleanups, has_cleaned=True, reach=counts.reach)

    def without_cleanup(self, run: int) -> Self:
        """Return the history without the cleanup of a run that was undone."""
        return self.replace(
            cleanups=tuple(cleanup for cleanup in self.cleanups if cleanup.run != run)
        )
