"""The rules that say whether a cleanup is conspicuous. They look at numbers alone."""

from bisect import bisect_left
from statistics import median

from ..model.definitions.guard import Guard
from ..model.results.guard import CleanupCounts, GuardHistory
from ..model.wording import counted, listed

_CLEANUPS_TO_LEARN_FROM = 3


def objection(guard: Guard, counts: CleanupCounts, history: GuardHistory) -> str | None:
    """Return why the cleanup has to wait, or None if it may go ahead."""
    rows, total = counts.rows, counts.total
    if not rows:
        return None
    reasons: list[str] = []
    is_large = rows >= guard.min_rows and rows * 100 >= guard.share.percent * total
    if rows >= total:
        reasons.append("Every row would go.")
    elif is_large and not _is_usual(rows, history):
        reasons.append(f"{rows * 100 // total}% would go, and the guard asks from {guard.share}.")
    if guard.max_rows is not None and rows > guard.max_rows:
        reasons.append(f"That is more than max_rows, {guard.max_rows:,}.")
    if history.reach is not None:
        new_entities = [name for name in counts.reach if name not in history.reach]
        if new_entities:
            reasons.append(
                f"It would now reach {listed(new_entities)}, which its last run could not."
            )
    if counts.doubted:
        reasons.append(
            f"It includes {counted(counts.doubted, 'row')} that an earlier notice counted and"
            " nobody released, or that an undo restored."
        )
    return " ".join(reasons) or None


def _is_usual(rows: int, history: GuardHistory) -> bool:
    """Return whether the task's earlier cleanups were of about this size."""
    if len(history.cleanups) < _CLEANUPS_TO_LEARN_FROM:
        return False
    return rows <= 2 * median(cleanup.rows for cleanup in history.cleanups)


def most_rows_allowed(guard: Guard, counts: CleanupCounts, history: GuardHistory) -> int:
    """Return how many rows may go in a cleanup that passed with these counts.

    More rows come to match while a long cleanup runs. It may take a tenth more than it counted, or
    ten rows, but never so many that the guard would have objected.
    """
    candidates = range(counts.rows, counts.rows + max(10, counts.rows // 10) + 1)

    def is_conspicuous(rows: int) -> bool:
        return objection(guard, counts.replace(rows=rows), history) is not None

    passing = bisect_left(candidates, True, key=is_conspicuous)
    return candidates[max(0, passing - 1)]
