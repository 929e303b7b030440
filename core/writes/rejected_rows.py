"""Finding out which staged rows a target refuses, by halving the span that it refused."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ..model.errors import Rejected, TargetError
from ..targets.base.database import Database
from ..targets.base.sql import Sql, any_of
from .staging import Span, StagingTable

_MOST_SINGLE_ROWS = 200
"""After so many refused rows, spans are reported whole, since each halving costs a statement."""
_SPANS_PER_REJECTION = 200
"""A rejection's condition names at most this many spans, since SQLite limits its depth."""


@dataclass(frozen=True)
class Rejection:
    """Some staged rows that cannot be written."""

    staging: StagingTable
    condition: Sql
    """Selects them in the staging table."""
    cause: str
    by_constraint: bool = True
    """True if the database refused the rows. False if it took them, but with other values."""


class RowsRejected(TargetError):
    """Some staged rows cannot be written. The message names the first of them."""

    def __init__(self, rejections: Sequence[Rejection]) -> None:
        self.rejections = rejections
        first = rejections[0]
        self.first_row = first.staging.describe_row(first.condition)
        super().__init__(f"{self.first_row} is refused: {first.cause}")


def find_rejected_spans(
    database: Database, span: Span, write: Callable[[Span], None], *, each_row: bool = False
) -> Iterator[tuple[Span, Rejected]]:
    """Write as much of the span as the target takes, in order, and yield the rest.

    This needs an open transaction, since each attempt is rolled back to a savepoint if it fails.
    With `each_row`, no row is yielded that could be written, however many attempts that takes.
    """
    waiting = [span]
    reported = 0
    while waiting:
        span = waiting.pop()
        try:
            with database.savepoint():
                write(span)
        except Rejected as error:
            if span.first < span.last and (each_row or reported < _MOST_SINGLE_ROWS):
                middle = (span.first + span.last) // 2
                waiting += [Span(middle + 1, span.last), Span(span.first, middle)]
            else:
                reported += 1
                yield span, error


def as_rejections(
    staging: StagingTable, rejected: Sequence[tuple[Span, Rejected]]
) -> list[Rejection]:
    """Gather the spans that `find_rejected_spans` yielded. The first error stands for all."""
    rejections: list[Rejection] = []
    for start in range(0, len(rejected), _SPANS_PER_REJECTION):
        spans = rejected[start : start + _SPANS_PER_REJECTION]
        condition = any_of(staging.within(span) for span, _ in spans)
        _, first_error = rejected[0]
        rejections.append(Rejection(staging, condition, str(first_error)))
    return rejections


def write_or_name_row(staging: StagingTable, span: Span, write: Callable[[Span], None]) -> None:
    """Write the span. If the target refuses any row of it, raise an error that names the first."""
    for rejected, error in find_rejected_spans(staging.database, span, write):
        raise RowsRejected([Rejection(staging, staging.within(rejected), str(error))]) from error
