"""The guard: whether a cleanup is conspicuous enough to wait for a person."""

from datetime import datetime
from statistics import median
from typing import Self

from ..base import Model
from ..definitions.guard import Guard
from ..wording import counted, listed

REMEMBERED = 20


class CleanupCounts(Model):
    """What a cleanup has counted before it starts."""

    rows: int
    total: int
    source_rows: int
    """The size of the table that decides what goes."""
    source_matches: int | None = None
    """For a route: how many of those rows pass its filter."""
    doubted: int = 0
    """Of `rows`, those that an earlier notice counted and nobody released, or that an undo restored."""
    reach: tuple[str, ...] = ()
    """The entities that it can change."""

    @property
    def size(self) -> int:
        return self.rows if self.source_matches is None else self.source_matches


class Size(Model):
    at: datetime
    rows: int
    matches: int | None = None
    suspended: bool = False


class Completed(Model):
    run: int
    rows: int


class GuardHistory(Model):
    """What a task remembers of its runs. It outlives their logs."""

    definition: str = ""
    """Stands for the definitions under which it last completed a run."""
    snapshot: int | None = None
    completed_at: datetime | None = None
    cleanups: tuple[Completed, ...] = ()
    """Those under that definition that took any rows, and were not undone."""
    has_cleaned: bool = False
    reach: tuple[str, ...] | None = None
    sizes: tuple[Size, ...] = ()

    def under(self, definition: str) -> Self:
        return self if definition == self.definition else self.replace(cleanups=())

    def having_seen(self, census: CleanupCounts, at: datetime, *, suspended: bool) -> Self:
        """Of runs that were suspended only the last counts, so that an incident never comes to look usual."""
        size = Size(
            at=at, rows=census.source_rows, matches=census.source_matches, suspended=suspended
        )
        return self.replace(
            sizes=(*(each for each in self.sizes if not each.suspended), size)[-REMEMBERED:]
        )

    def having_completed(
        self, census: CleanupCounts, run: int, definition: str, snapshot: int, at: datetime
    ) -> Self:
        past = self.under(definition).replace(
            definition=definition, snapshot=snapshot, completed_at=at
        )
        if not census.rows:  # A run with nothing to do must not make a new table look familiar.
            return past.replace(reach=census.reach if self.reach is None else self.reach)
        if past.sizes and past.sizes[-1].suspended:  # A person has accepted that size.
            past = past.replace(sizes=(past.sizes[-1].replace(suspended=False),))
        cleanups = (*past.cleanups, Completed(run=run, rows=census.rows))[-REMEMBERED:]
        return past.replace(cleanups=cleanups, has_cleaned=True, reach=census.reach)

    def having_undone(self, run: int) -> Self:
        return self.replace(
            cleanups=tuple(cleanup for cleanup in self.cleanups if cleanup.run != run)
        )


def objection(guard: Guard, census: CleanupCounts, past: GuardHistory) -> str | None:
    """Why the cleanup has to wait, or None."""
    rows, total = census.rows, census.total
    if not rows:
        return None
    reasons: list[str] = []
    usual = len(past.cleanups) >= 3 and rows <= 2 * median(
        cleanup.rows for cleanup in past.cleanups
    )
    if rows >= total:
        reasons.append("Every row would go.")
    elif rows >= guard.min_rows and rows * 100 >= guard.share.percent * total and not usual:
        reasons.append(f"{rows * 100 // total}% would go, and the guard asks from {guard.share}.")
    if guard.max_rows is not None and rows > guard.max_rows:
        reasons.append(f"That is more than max_rows, {guard.max_rows:,}.")
    if past.reach is not None and (
        new := [name for name in census.reach if name not in past.reach]
    ):
        reasons.append(f"It would now reach {listed(new)}, which its last run could not.")
    if census.doubted:
        reasons.append(
            f"It includes {counted(census.doubted, 'row')} that an earlier notice counted and nobody released,"
            " or that an undo restored."
        )
    return " ".join(reasons) or None
