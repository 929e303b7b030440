"""The rows of a purge's root entity by age, as its plan draws them."""

from datetime import datetime, timedelta

from ...model.results.forecast import Bucket
from ...selection.ages import Age
from ...targets.base.sql import Sql, number, where
from .scope import Scope

_BUCKETS = 10
_SECONDS_PER_DAY = 86400


def histogram(scope: Scope) -> tuple[Bucket, ...]:
    """Count the dated rows, and the roots among them, in about ten spans of time.

    One edge is the cutoff, so that no bucket holds both old and young rows. The first and the last
    bucket are open. The result is empty if the purge has no age, or no row has a date in the past.
    """
    age = scope.roots.age
    cutoff = scope.roots.cutoff
    if not age or not cutoff:
        return ()
    edges = _edges(age, cutoff)
    if not edges:
        return ()
    bucket_number = _bucket_number(age, edges, 0, len(edges))
    rows = _count_by(scope, bucket_number, f"{age.value} IS NOT NULL")
    roots = _count_by(scope, bucket_number, scope.is_root)
    last_old_bucket = edges.index(cutoff)
    return tuple(
        Bucket(
            since=since,
            rows=rows.get(position, 0),
            roots=roots.get(position, 0),
            old=position <= last_old_bucket,
        )
        for position, since in enumerate([None, *edges])
    )


def _edges(age: Age, cutoff: datetime) -> list[datetime]:
    """Return the times between the buckets, evenly spaced from the oldest row to the newest.

    Dates in the future or before the year 1 are ignored here, or one of them could set the scale.
    """
    extent = age.extent()
    if extent is None:
        return []
    oldest, newest = extent
    width = _bucket_width(newest - oldest)
    # Edges are counted in widths from the cutoff, which is always one of them.
    first_edge = int((oldest - cutoff.timestamp()) // width) + 1
    last_edge = int((newest - cutoff.timestamp()) // width)
    steps = {0, *range(first_edge, last_edge + 1)}
    return [cutoff + timedelta(seconds=step * width) for step in sorted(steps)]


def _bucket_width(span: float) -> int:
    """Return a bucket's width in seconds. Above a day, it is rounded to whole days."""
    width = max(span / (_BUCKETS - 1), 1)
    if width > _SECONDS_PER_DAY:
        return round(width / _SECONDS_PER_DAY) * _SECONDS_PER_DAY
    return round(width)


def _bucket_number(age: Age, edges: list[datetime], low: int, high: int) -> Sql:
    """Return the SQL for a row's bucket, as a binary search among the buckets `low` to `high`."""
    if low == high:
        return number(low)
    middle = (low + high) // 2
    earlier = _bucket_number(age, edges, low, middle)
    later = _bucket_number(age, edges, middle + 1, high)
    return f"CASE WHEN {age.before(edges[middle])} THEN {earlier} ELSE {later} END"


def _count_by(scope: Scope, bucket_number: Sql, condition: Sql) -> dict[int, int]:
    source = scope.database.dialect.source(scope.root)
    query = f"SELECT {bucket_number}, count(*) FROM {source}{where(condition)} GROUP BY 1"
    return dict(scope.database.rows(query))
