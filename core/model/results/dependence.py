"""How far the counts of a plan hold, when earlier tasks change the rows that it has counted.

A plan counts today's rows, because planning carries out none of the tasks before it.
"""

from collections.abc import Hashable, Iterable, Set
from dataclasses import dataclass
from enum import StrEnum


class Bound(StrEnum):
    """What a plan's counts are to those of its run. The values stand before a number."""

    EXACT = "exactly"
    AT_LEAST = "at least"
    AT_MOST = "at most"
    ABOUT = "about"

    @staticmethod
    def of(*, may_rise: bool, may_fall: bool) -> "Bound":
        """Return the bound of counts that may change in these directions."""
        if may_rise:
            return Bound.ABOUT if may_fall else Bound.AT_LEAST
        return Bound.AT_MOST if may_fall else Bound.EXACT

    @staticmethod
    def of_sum(bounds: "Iterable[Bound]") -> "Bound":
        """Return the bound of a sum, given the bounds of its terms."""
        terms = list(bounds)
        return Bound.of(
            may_rise=any(term.may_rise for term in terms),
            may_fall=any(term.may_fall for term in terms),
        )

    @property
    def may_rise(self) -> bool:
        return self in (Bound.AT_LEAST, Bound.ABOUT)

    @property
    def may_fall(self) -> bool:
        return self in (Bound.AT_MOST, Bound.ABOUT)

    def before(self, amount: str) -> str:
        """Return an amount, such as '5 rows', with the words that say how far it holds."""
        return amount if self == Bound.EXACT else f"{self} {amount}"


@dataclass(frozen=True)
class RowFlow:
    """The places in which a task may change rows, and those on which its counts depend."""

    adds: Set[Hashable] = frozenset()
    removes: Set[Hashable] = frozenset()
    updates: Set[Hashable] = frozenset()
    unlinks: Set[Hashable] = frozenset()

    raised_by: Set[Hashable] = frozenset()
    """More rows in these places can raise the counts, and fewer rows can lower them."""
    lowered_by: Set[Hashable] = frozenset()
    """More rows in these places can lower the counts, and fewer rows can raise them."""
    filters: Set[Hashable] = frozenset()
    """In these places the values of the rows matter too, and not only their number."""
    moves_together: bool = True
    """False if one of the counts can fall because another rises."""
