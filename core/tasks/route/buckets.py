"""Letting a route skip the parts of a large table that have not changed.

The values of the key's first column are cut into equal ranges, the *buckets*. Both databases
compute a count and a checksum for each bucket. The route keeps a *memo* of the sums at which it
last found the two sides in step, and reads a bucket again only once either side's sum differs.

Each side is compared with its own earlier sum and never with the other side's, because two engines
or column types give different checksums for the same rows.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self, TypeAlias

from ...model.schema import Entity
from ...targets.base.database import Database
from ...targets.base.sql import TRUE, Sql, all_of, any_of, number

MIN_ROWS_FOR_BUCKETS = 20_000
"""A table with fewer rows than this is simply compared row by row."""

BUCKETS = 1024
"""How many buckets a table is cut into at first."""
_MAX_GROWTH = 8
"""The key may grow to this many times the first number of buckets before they are cut anew."""
MOST_RANGES = 64
"""How many gaps between ranges one statement's condition may have."""
_MAX_KEY = 2**61
"""Up to this size, arithmetic on keys cannot overflow a 64-bit integer."""

Sums: TypeAlias = dict[str, str]
"""The count and checksum of each bucket, by the distance of its start from the base."""

Range: TypeAlias = tuple[int, int]
"""The key values from the first number up to, but not including, the second."""


@dataclass(frozen=True)
class Side:
    """The source or the destination of a route, as far as checksums need to know it."""

    database: Database
    entity: Entity
    first_key: str
    """The name of the key's first column."""
    columns: list[str]
    """The names of the columns that go into the checksum."""
    condition: Sql = TRUE

    def first_key_sql(self, entity: Entity | None = None) -> Sql:
        """Return the SQL for the key's first column, in this side's entity or in one like it."""
        dialect = self.database.dialect
        (column,) = dialect.columns(dialect.name(entity or self.entity), [self.first_key])
        return column


@dataclass
class Buckets:
    """The buckets of one run, with their sums on both sides."""

    base: int = 0
    """The key value at which the first bucket starts."""
    width: int = 0
    """How many key values a bucket spans. With 0, the whole table is one bucket."""
    source: Sums = field(default_factory=dict)
    destination: Sums = field(default_factory=dict)
    ranges: list[Range] | None = None
    """The ranges that have to be read again. None means the whole table."""

    @classmethod
    def spanning(cls, low: Any, high: Any, memo: dict[str, Any] | None) -> Self:
        """Return buckets for the keys from `low` to `high`: those of the memo, if they still fit.

        A key that is not a whole number cannot be cut, and gets a single bucket.
        """
        if not isinstance(low, int) or not isinstance(high, int):
            return cls()
        if max(abs(low), abs(high)) > _MAX_KEY:
            return cls()
        if memo:
            remembered = cls(memo["base"], memo["width"])
            if remembered.base <= low and high < remembered._end:
                return remembered
        return cls(low, (high - low) // BUCKETS + 1)

    @property
    def _end(self) -> int:
        """The key value up to which these buckets can be used."""
        return self.base + _MAX_GROWTH * BUCKETS * self.width

    def compare(self, source: Side, destination: Side, memo: dict[str, Any] | None) -> None:
        """Compute the sums, and set `ranges` to the buckets that differ from the memo.

        Without a memo for the same buckets, `ranges` stays None and only the source is summed.
        """
        if not memo or memo["base"] != self.base or memo["width"] != self.width:
            self.source = self._read_sums(source, TRUE)
            return
        with ThreadPoolExecutor(1) as pool:
            pending = pool.submit(self._read_sums, destination, self._within_span(destination))
            self.source = self._read_sums(source, TRUE)
            self.destination = pending.result()
        changed = [
            start
            for start in self.source.keys() | memo["source"].keys()
            if self.source.get(start) != memo["source"].get(start)
            or self.destination.get(start) != memo["destination"].get(start)
        ]
        # The single bucket of a whole table has no range, and neither has a NULL or a fraction.
        if all(start.isdecimal() for start in changed):
            lows = sorted(self.base + int(start) for start in changed)
            self.ranges = _merge_ranges([(low, low + self.width) for low in lows])

    def condition(self, value: Sql) -> Sql:
        """Return the condition for rows that have to be read again. `value` is their first key."""
        if self.ranges is None:
            return TRUE
        return any_of(
            f"{value} >= {number(low)} AND {value} < {number(high)}" for low, high in self.ranges
        )

    def make_memo(self, destination: Side | None) -> dict[str, Any]:
        """Sum up the ranges that the run has written, and return the memo for the next run.

        Compare the rows once more afterwards, since someone may have changed the destination before
        it was summed. Pass None for a destination that mirrors the source, and so has its sums.
        """
        if destination is None:
            self.destination = self.source
        elif self.ranges != []:
            written = all_of(
                [self._within_span(destination), self.condition(destination.first_key_sql())]
            )
            self.destination |= self._read_sums(destination, written)
        return {
            "base": self.base,
            "width": self.width,
            "source": self.source,
            "destination": self.destination,
        }

    def _within_span(self, side: Side) -> Sql:
        """Return the condition for rows in any bucket. A destination may hold far more."""
        if not self.width:
            return TRUE
        return f"{side.first_key_sql()} BETWEEN {number(self.base)} AND {number(self._end)}"

    def _read_sums(self, side: Side, condition: Sql) -> Sums:
        database = side.database
        dialect = database.dialect
        sums = f"count(*), {database.transfer.checksum(dialect.fields(side.entity, side.columns))}"
        source = dialect.rows_where(side.entity, all_of([side.condition, condition]))
        if not self.width:
            ((count, checksum),) = database.rows(f"SELECT {sums} FROM {source}")
            return {"all": f"{count} {checksum}"}
        sign = "+" if self.base < 0 else "-"
        offset = f"({dialect.as_bigint(side.first_key_sql())} {sign} {number(abs(self.base))})"
        rows = database.rows(
            f"SELECT {offset} - {offset} % {number(self.width)}, {sums} FROM {source} GROUP BY 1"
        )
        return {str(start): f"{count} {checksum}" for start, count, checksum in rows}


def _merge_ranges(ranges: list[Range]) -> list[Range]:
    """Join sorted ranges across their narrowest gaps, until one statement can hold them."""
    gaps = sorted((low - high for (_, high), (low, _) in pairwise(ranges)), reverse=True)
    widest_to_close = gaps[MOST_RANGES] if len(gaps) > MOST_RANGES else 0
    merged = ranges[:1]
    for low, high in ranges[1:]:
        previous_low, previous_high = merged[-1]
        if low - previous_high <= widest_to_close:
            merged[-1] = (previous_low, high)
        else:
            merged.append((low, high))
    return merged
