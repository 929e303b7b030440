"""The rules that say whether a cleanup is conspicuous. They look at numbers alone."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from statistics import median

from ..model.definitions.guard import Guard
from ..model.results.guard import CleanupCounts, CompletedCleanup, GuardHistory, TableLoss
from ..model.units import now
from ..model.wording import counted, listed

_CLEANUPS_TO_LEARN_FROM = 3


def objection(guard: Guard, counts: CleanupCounts, history: GuardHistory) -> str | None:
    """Return why the cleanup has to wait, or None if it may go ahead."""
    if not counts.rows:
        return None
    reasons = [
        _size_objection(guard, counts, history) or _ramp_objection(guard, counts, history),
        _related_objection(guard, counts, history),
    ]
    if guard.max_rows is not None and counts.rows > guard.max_rows:
        reasons.append(f"That is more than max_rows, {guard.max_rows:,}.")
    if history.reach is not None:
        new_entities = [name for name in counts.reach if name not in history.reach]
        if new_entities:
            reasons.append(
                f"It would now reach {listed(new_entities)}, which its last run could not."
            )
    if counts.doubted:
        reasons.append(f"It includes {_doubted_rows(counts.doubted)}")
    return " ".join(filter(None, reasons)) or None


def overwrite_objection(guard: Guard, loss: TableLoss, doubted: int) -> str | None:
    """Return why a route may not overwrite these rows, which it never sent, or None if it may."""
    if is_large(guard, loss.rows, loss.total):
        return (
            f"It would overwrite {loss.percent}% of {loss.entity} in rows that it never sent,"
            f" and the guard asks from {guard.share}."
        )
    return f"It would overwrite {_doubted_rows(doubted)}" if doubted else None


def _doubted_rows(rows: int) -> str:
    return (
        f"{counted(rows, 'row')} that an earlier notice counted and nobody released,"
        " or that an undo restored."
    )


def is_large(guard: Guard, rows: int, total: int | None) -> bool:
    """Tell whether the rows reach `min_rows` and `share`. `total_if_large` explains a None."""
    if total is None or not rows:
        return False
    return rows >= guard.min_rows and rows * 100 >= guard.share.percent * total


def total_if_large(guard: Guard, rows: int, count_up_to: Callable[[int | None], int]) -> int | None:
    """Return the size of a table, or None once it is clear that `rows` are under the share.

    `count_up_to` counts the table's rows, and stops at the given number. Under a share of 20%, at
    most five times `rows` are read, however large the table is.
    """
    if not rows or rows < guard.min_rows:
        return None
    if not guard.share.percent:
        return count_up_to(None)
    largest_total = int(rows * 100 / guard.share.percent)
    total = count_up_to(largest_total + 1)
    return max(total, rows) if total <= largest_total else None


def _size_objection(guard: Guard, counts: CleanupCounts, history: GuardHistory) -> str | None:
    rows, total = counts.rows, counts.total
    # A load has `allow_empty` to say whether it may leave nothing.
    if rows >= total and counts.kind != "load":
        return "Every row would go."
    if is_large(guard, rows, total) and not _is_usual(counts, history.cleanups):
        return f"{rows * 100 // total}% would go, and the guard asks from {guard.share}."
    return None


def _ramp_objection(guard: Guard, counts: CleanupCounts, history: GuardHistory) -> str | None:
    """Object to a route whose losses add up. Rows that it has gained meanwhile count against them.

    Otherwise a route that sends the latest week's rows would be suspended every few days.
    """
    peak = history.recent_peak(now())
    if counts.kind != "route" or peak is None or peak.rows <= counts.total:
        return None
    lost = peak.rows - (counts.source_matches or 0)
    if lost < guard.min_rows or lost * 100 < 2 * guard.share.percent * peak.rows:
        return None
    return (
        f"With its recent cleanups it would have lost {lost * 100 // peak.rows}% of"
        f" {counted(peak.rows, 'row')}, and the guard asks from twice {guard.share} in all."
    )


def _related_objection(guard: Guard, counts: CleanupCounts, history: GuardHistory) -> str | None:
    shares = [
        f"{loss.percent}% of {loss.entity}"
        for loss in counts.related
        if is_large(guard, loss.rows, loss.total)
        and not _is_usual_in_table(guard, loss, counts, history.cleanups)
    ]
    if not shares:
        return None
    if _size_objection(guard, counts, history):
        return f"So would {listed(shares, 3)}."
    return f"{listed(shares, 3)} would go, and the guard asks from {guard.share}."


def _is_usual(counts: CleanupCounts, earlier: Sequence[CompletedCleanup]) -> bool:
    """Return whether the task's earlier cleanups took about as many rows, and such a share."""
    if len(earlier) < _CLEANUPS_TO_LEARN_FROM:
        return False
    shares = [cleanup.rows / cleanup.total for cleanup in earlier if cleanup.total]
    if shares and not _is_near(counts.rows / counts.total, shares):
        return False
    return _is_near(counts.rows, [cleanup.rows for cleanup in earlier])


def _is_usual_in_table(
    guard: Guard, loss: TableLoss, counts: CleanupCounts, earlier: Sequence[CompletedCleanup]
) -> bool:
    """Return whether the task's earlier cleanups took about as much from that related table.

    Where the table's share in a cleanup is not known, the roots' share stands in for it.
    """
    assert loss.total
    if len(earlier) < _CLEANUPS_TO_LEARN_FROM:
        return False
    rows: list[float] = []
    shares: list[float] = []
    for cleanup in earlier:
        if not cleanup.total:
            continue
        then = next((other for other in cleanup.related if other.entity == loss.entity), None)
        rows.append(then.rows if then else 0)
        if then and then.total:
            shares.append(then.rows / then.total)
        else:
            shares.append(min(cleanup.rows / cleanup.total, float(guard.share.percent) / 100))
    share = loss.rows / loss.total
    if not rows:  # Release 0.1.0 remembered nothing but the number of roots.
        return _is_usual(counts, earlier) and _is_near(share, [counts.rows / counts.total])
    return _is_near(loss.rows, rows) and _is_near(share, shares)


def _is_near(value: float, earlier: Sequence[float]) -> bool:
    return value <= 2 * median(earlier)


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
