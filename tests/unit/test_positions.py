"""Sets of row positions behave like Python's own sets."""

import random

from besom.core.archive.positions import Positions


def as_positions(numbers):
    return Positions((n, n + 1) for n in numbers)


def members(positions):
    return [n for start, stop in positions.ranges for n in range(start, stop)]


def test_ranges_combine_as_sets_do():
    rng = random.Random(1)
    for _ in range(300):
        one, other = (set(rng.sample(range(30), rng.randrange(31))) for _ in range(2))
        left, right = as_positions(one), as_positions(other)
        assert len(left) == len(one)
        assert members(left | right) == sorted(one | other)
        assert members(left & right) == sorted(one & other)
        assert members(left - right) == sorted(one - other)
        assert members(left.window(5, 20)) == [n - 5 for n in sorted(one) if 5 <= n < 20]
        ranks = left.ranks_of(right)
        assert members(ranks) == [rank for rank, n in enumerate(sorted(one)) if n in other]
        assert members(left.at_ranks(ranks)) == sorted(one & other)


def test_neighbours_share_one_range():
    assert as_positions([3, 1, 2, 7]).ranges == [(1, 4), (7, 8)]
