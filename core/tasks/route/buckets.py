"""Passing over what has not changed. Both databases sum up their rows by ranges of the key, and a route remembers the
sums at which it last found the two in step. A range is read again once either sum differs.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from ...model.schema import Entity
from ...targets.base.database import Database
from ...targets.base.sql import FALSE, TRUE, all_of, any_of

SMALL = 20_000
"""Fewer rows than this are simply compared."""
_BUCKETS = 1024
_MOST_RANGES = 64

Sums = dict[str, str]


@dataclass(frozen=True)
class Side:
    database: Database
    entity: Entity
    first_key: str
    columns: list[str]
    condition: str = TRUE

    def value(self, entity: Entity | None = None) -> str:
        return self.database.dialect.columns(
            self.database.dialect.name(entity or self.entity), [self.first_key]
        )[0]


@dataclass
class Buckets:
    """With no `width`, the key is no whole number, and the table is one bucket."""

    base: int = 0
    width: int = 0
    source: Sums = field(default_factory=dict)
    destination: Sums = field(default_factory=dict)
    ranges: list[tuple[int, int]] | None = None
    """Those to read again; None for all."""

    @classmethod
    def spanning(cls, low: Any, high: Any, memo: dict[str, Any] | None) -> "Buckets":
        if not (isinstance(low, int) and isinstance(high, int)) or max(abs(low), abs(high)) > 2**61:
            return cls()
        if memo and memo["base"] <= low and high - memo["base"] < 8 * _BUCKETS * memo["width"]:
            return cls(memo["base"], memo["width"])
        return cls(low, (high - low) // _BUCKETS + 1)

    def _sums(self, side: Side, condition: str) -> Sums:
        database = side.database
        offset = f"({database.dialect.widened(side.value())} - {self.base})".replace("- -", "+ ")
        sums = f"count(*), {database.transfer.checksum(database.dialect.fields(side.entity, side.columns))}"
        rows = database.dialect.rows_where(side.entity, all_of([side.condition, condition]))
        if not self.width:
            return {"all": "{} {}".format(*database.rows(f"SELECT {sums} FROM {rows}")[0])}
        found = database.rows(
            f"SELECT {offset} - {offset} % {self.width}, {sums} FROM {rows} GROUP BY 1"
        )
        return {str(start): f"{count} {checksum}" for start, count, checksum in found}

    def _within(self, side: Side) -> str:
        """The destination may be far larger than what the route sends."""
        return (
            f"{side.value()} BETWEEN {self.base} AND {self.base + 8 * _BUCKETS * self.width}"
            if self.width
            else TRUE
        )

    def compare(self, source: Side, destination: Side, memo: dict[str, Any] | None) -> None:
        if not memo or (memo["base"], memo["width"]) != (self.base, self.width):
            self.source = self._sums(source, TRUE)
            return
        with ThreadPoolExecutor(1) as pool:
            there = pool.submit(self._sums, destination, self._within(destination))
            self.source, self.destination = self._sums(source, TRUE), there.result()
        differing = [
            start
            for start in self.source.keys() | memo["source"].keys()
            if (self.source.get(start), self.destination.get(start))
            != (memo["source"].get(start), memo["destination"].get(start))
        ]
        if all(start.isdecimal() for start in differing):
            self.ranges = _joined(
                [
                    (self.base + start, self.base + start + self.width)
                    for start in sorted(map(int, differing))
                ]
            )

    def condition(self, value: str) -> str:
        if self.ranges is None:
            return TRUE
        return (
            any_of(f"{value} >= {low} AND {value} < {high}" for low, high in self.ranges)
            if self.ranges
            else FALSE
        )

    def memo(self, destination: Side | None) -> dict[str, Any]:
        """To be followed by a comparison, unless the destination is None: a mirror, whose sums are the source's."""
        if destination is None:
            self.destination = self.source
        elif self.ranges != []:
            self.destination |= self._sums(
                destination,
                all_of([self._within(destination), self.condition(destination.value())]),
            )
        return {
            "base": self.base,
            "width": self.width,
            "source": self.source,
            "destination": self.destination,
        }


def _joined(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Across the narrowest gaps, until they are few enough for one statement."""
    gaps = sorted((later[0] - earlier[1] for earlier, later in pairwise(ranges)), reverse=True)
    widest = gaps[_MOST_RANGES] if len(gaps) > _MOST_RANGES else 0
    found = ranges[:1]
    for low, high in ranges[1:]:
        if low - found[-1][1] <= widest:
            found[-1] = (found[-1][0], high)
        else:
            found.append((low, high))
    return found
