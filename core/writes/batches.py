"""The loop that does a long job in short transactions, and tries again when it meets a lock."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from ..model.errors import Contention
from ..model.results.run import Progress
from ..selection.walk import TooManyRows
from ..targets.base.database import Database
from .pace import BatchSizer, Pacer
from .staging import Span, StagingTable


class BatchResult(NamedTuple):
    """What a committed batch did."""

    size: int
    """The rows that it started from."""
    rows: int
    """All the rows that it changed."""


class Batches(ABC):
    """A job on one connection that can be cut into batches of any size."""

    attempted_size: int = 0
    """The size of the batch that was tried last."""

    @abstractmethod
    def has_next(self, size: int) -> bool:
        """Return whether anything is left to do. The next batch would have that size."""

    @abstractmethod
    def write_next(self, sizer: BatchSizer) -> BatchResult:
        """Commit the next batch. After an error, the same rows must be next again."""


def run_batches(
    batches: Batches,
    database: Database,
    pacer: Pacer,
    sizer: BatchSizer,
    *,
    by_index: bool = False,
    rests: bool = True,
) -> bool:
    """Write all the batches. Return False if `max_runtime` ended the run before the last one.

    `by_index` says that every row can be found through an index, so that the engine is told not
    to scan. `rests` is False for a database that nobody else uses.
    """
    database.shorten_lock_timeout()
    sizer.longest_seconds = database.statement_time_limit / 2
    last_batch_seconds: float | None = None
    first_tried: float | None = None
    with database.index_lookups(by_index):
        while batches.has_next(sizer.size):
            if first_tried is None:
                if rests and last_batch_seconds is not None:
                    pacer.rest(database, last_batch_seconds)
                pacer.wait_for_replicas(database)
                first_tried = time.monotonic()
            pacer.cancellation.check()
            if pacer.time_is_up:
                return False
            started = time.monotonic()
            try:
                result = batches.write_next(sizer)
            except TooManyRows:
                sizer.shrink(batches.attempted_size)
            except Contention as error:
                sizer.shrink(batches.attempted_size)
                pacer.wait_to_retry(error, database, first_tried)
            else:
                last_batch_seconds = time.monotonic() - started
                sizer.learn(result.size, result.rows, last_batch_seconds)
                first_tried = None
    return True


class StagedBatches(Batches):
    """Goes through the rows of a staging table, span by span."""

    def __init__(
        self,
        staging: StagingTable,
        write: Callable[[Span], None],
        report: Callable[[Progress], None],
        activity: str,
        *,
        all_at_once: bool = False,
    ) -> None:
        """`write` commits one span. Rows that point to each other have to go `all_at_once`."""
        self._rows = staging.rows
        self._span = staging.whole_span()
        self._next_number = self._span.first
        self._write = write
        self._report = report
        self._activity = activity
        self._all_at_once = all_at_once

    def has_next(self, size: int) -> bool:
        return self._next_number <= self._span.last

    def write_next(self, sizer: BatchSizer) -> BatchResult:
        self.report_activity(self._activity)
        last = self._span.last
        if not self._all_at_once:
            last = min(last, self._next_number + sizer.size - 1)
        self.attempted_size = last + 1 - self._next_number
        self._write(Span(self._next_number, last))
        self._next_number = last + 1
        return BatchResult(self.attempted_size, self.attempted_size)

    def report_activity(self, activity: str) -> None:
        """Report the progress so far. It is estimated, since row numbers may have gaps."""
        numbers = max(1, self._span.last + 1 - self._span.first)
        done = self._rows * (self._next_number - self._span.first) // numbers
        self._report(Progress(done=done, total=self._rows, unit="rows", activity=activity))
