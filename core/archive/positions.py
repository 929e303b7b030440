"""Sets of row positions, which stay small because they are kept as ranges."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeAlias

from pydantic_core import core_schema

Range: TypeAlias = tuple[int, int]
"""The first position of a range, and the one after its last."""

_NO_END = 1 << 62


class Positions:
    """An immutable set of whole numbers. In a model it is stored as the list of its ranges."""

    def __init__(self, ranges: Iterable[Range] = ()) -> None:
        self.ranges: list[Range] = []
        """The ranges in ascending order. None is empty, and no two touch each other."""
        for start, stop in sorted(ranges):
            if start >= stop:
                continue
            if self.ranges and start <= self.ranges[-1][1]:
                earlier_start, earlier_stop = self.ranges[-1]
                self.ranges[-1] = (earlier_start, max(earlier_stop, stop))
            else:
                self.ranges.append((start, stop))

    def __len__(self) -> int:
        return sum(stop - start for start, stop in self.ranges)

    def __bool__(self) -> bool:
        return bool(self.ranges)

    def __or__(self, other: "Positions") -> "Positions":
        return Positions([*self.ranges, *other.ranges])

    def __and__(self, other: "Positions") -> "Positions":
        return Positions(common for span in other.ranges for common in self._clipped(*span))

    def __sub__(self, other: "Positions") -> "Positions":
        gap_starts = [0, *(stop for _, stop in other.ranges)]
        gap_stops = [*(start for start, _ in other.ranges), _NO_END]
        return self & Positions(zip(gap_starts, gap_stops, strict=True))

    def window(self, start: int, stop: int) -> "Positions":
        """Return the positions from `start` to before `stop`, counted from `start`."""
        clipped = self._clipped(start, stop)
        return Positions((first - start, after - start) for first, after in clipped)

    def _clipped(self, start: int, stop: int) -> Iterator[Range]:
        index = bisect_right(self.ranges, start, key=lambda span: span[1])
        while index < len(self.ranges) and self.ranges[index][0] < stop:
            first, after = self.ranges[index]
            yield max(first, start), min(after, stop)
            index += 1

    def ranks_of(self, subset: "Positions") -> "Positions":
        """Return the places that the subset's members have in this set, counted from 0."""
        ranks: list[Range] = []
        rank = 0
        for start, stop in self.ranges:
            members = subset.window(start, stop)
            ranks += [(rank + first, rank + after) for first, after in members.ranges]
            rank += stop - start
        return Positions(ranks)

    def at_ranks(self, ranks: "Positions") -> "Positions":
        """Return the members that have these places in this set, which reverses `ranks_of`."""
        members: list[Range] = []
        rank = 0
        for start, stop in self.ranges:
            offsets = ranks.window(rank, rank + stop - start)
            members += [(start + first, start + after) for first, after in offsets.ranges]
            rank += stop - start
        return Positions(members)

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: Any, _handler: Any) -> core_schema.CoreSchema:
        def read(value: Self | list[list[int]]) -> "Positions":
            if isinstance(value, Positions):
                return value
            return cls((start, stop) for start, stop in value)

        as_ranges = core_schema.plain_serializer_function_ser_schema(lambda value: value.ranges)
        return core_schema.no_info_plain_validator_function(read, serialization=as_ranges)


NO_POSITIONS = Positions()
ALL_POSITIONS = Positions([(0, _NO_END)])

RowsByPart: TypeAlias = dict[str, Positions]
"""Some rows of one batch file: their positions, by the name of their part, such as "table 0".

A row's position is its place among all the file's rows under that heading, counted from 0.
"""
