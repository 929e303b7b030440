"""Finding which staged rows a target refuses, by halving the range of their numbers."""

from collections.abc import Callable, Iterator

from ..model.errors import Rejected
from ..model.schema import Entity
from ..targets.base.database import Database
from ..targets.base.scratch import NUMBER

Span = tuple[int, int]


def numbers(database: Database, staged: Entity) -> Span:
    low, high = database.rows(
        f"SELECT min({NUMBER.name}), max({NUMBER.name}) FROM {database.dialect.name(staged)}"
    )[0]
    return (1, 0) if low is None else (low, high)


def between(database: Database, staged: Entity, span: Span) -> str:
    return f"{database.dialect.name(staged)}.{NUMBER.name} BETWEEN {span[0]} AND {span[1]}"


def refused(
    database: Database, span: Span, write: Callable[[Span], None], most: int = 200
) -> Iterator[tuple[Span, Rejected]]:
    """Inside a transaction: writes all that it can, in order, and gives the rest. After `most`, it halves no more."""
    waiting = [span]
    while waiting:
        low, high = span = waiting.pop()
        try:
            with database.savepoint():
                write(span)
        except Rejected as error:
            if low < high and most > 0:
                waiting += [((low + high) // 2 + 1, high), (low, (low + high) // 2)]
            else:
                most -= 1
                yield span, error
