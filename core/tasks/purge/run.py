"""Working through a purge in batches, on one connection or on several.

The survey has cut the table into windows, which are ranges of its key. The workers take the
windows from one queue, and join or split them to get batches of the right size.
"""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

from ...model.definitions.purge import Pace
from ...model.results.run import Progress
from ...selection.windows import Window
from ...writes.batches import Batches, BatchResult, run_batches
from ...writes.pace import BatchSizer, Pacer
from ...writes.transaction import TargetWriter
from ..base import Context
from .batch import FamilyPurger

_MOST_JOINED_WINDOWS = 12
_SECONDS_BEFORE_ESTIMATING = 0.5


class _LimitReached(Exception):
    """More rows match now than the guard would have let pass."""


class PurgeRun:
    """What the workers of one purge share: the windows, the guard's limit and the progress."""

    def __init__(
        self,
        context: Context,
        pace: Pace,
        writer: TargetWriter,
        expected_roots: int,
        most_roots: int | None,
        started: float,
    ) -> None:
        self.writer = writer
        self.halted = False
        self._log = context.log
        self._pace = pace
        self._pacer = Pacer(pace, context.connections, started, self._report)
        self._windows = deque[Window]()
        self._expected_roots = expected_roots
        self._most_roots = most_roots
        self._lock = Lock()
        self._reserved_roots = 0
        """The roots that are deleted, or that a batch is about to commit."""
        self._deleted_roots = 0
        self._changed_rows = 0
        self._first_batch_at = time.monotonic()

    def run(self, purgers: Sequence[FamilyPurger], windows: Sequence[Window]) -> bool:
        """Purge one table's windows, with a thread for each purger. Return False if it stopped."""
        self._windows = deque(windows)
        if not self._deleted_roots:  # The time for making indexes is no part of the rate.
            self._first_batch_at = time.monotonic()
        self._report("")
        if len(purgers) == 1:
            self._work(purgers[0])
        else:
            with ThreadPoolExecutor(len(purgers)) as pool:
                list(pool.map(self._work, purgers))
        return not self.halted

    def _work(self, purger: FamilyPurger) -> None:
        try:
            in_time = run_batches(
                _WindowBatches(self, purger),
                purger.scope.database,
                self._pacer,
                BatchSizer(),
                by_index=purger.has_all_indexes,
            )
        except _LimitReached:
            self._halt(
                "More rows have come to match since they were counted."
                " The next run counts them again."
            )
        except BaseException:
            self.halted = True  # The other workers stop after their current batch.
            raise
        else:
            if not in_time:
                self._halt(
                    f"It reached its max_runtime of {self._pace.max_runtime}. The next run goes on."
                )

    def _halt(self, warning: str) -> None:
        self.halted = True
        self._log.warn(warning)

    def take_window(self, roots: int) -> Window | None:
        """Take the next window, joined with those right after it while they fit one batch."""
        with self._lock:
            if not self._windows:
                return None
            window = self._windows.popleft()
            for _ in range(min(_MOST_JOINED_WINDOWS, len(self._windows))):
                following = self._windows[0]
                if following.after != window.up_to or window.roots + following.roots > roots:
                    break
                self._windows.popleft()
                window = Window(window.after, following.up_to, window.roots + following.roots)
            return window

    def reserve(self, roots: int) -> None:
        """Count roots against the guard's limit before their commit. Raise if they exceed it."""
        with self._lock:
            if self._most_roots is not None and self._reserved_roots + roots > self._most_roots:
                raise _LimitReached
            self._reserved_roots += roots

    def give_back(self, roots: int) -> None:
        """Return the reservation of a batch that did not commit."""
        with self._lock:
            self._reserved_roots -= roots

    def add_progress(self, batch: BatchResult) -> None:
        with self._lock:
            self._deleted_roots += batch.size
            self._changed_rows += batch.rows
        self._report("")

    def _report(self, activity: str) -> None:
        done = self._deleted_roots
        total = max(done, self._expected_roots)
        progress = Progress(done=done, total=total, unit="roots", activity=activity)
        seconds = time.monotonic() - self._first_batch_at
        if done and seconds > _SECONDS_BEFORE_ESTIMATING:
            progress = progress.replace(
                rate=round(self._changed_rows / seconds),
                seconds_left=round((total - done) * seconds / done),
            )
        self._log.progress = progress


class _WindowBatches(Batches):
    """The batches of one worker."""

    def __init__(self, run: PurgeRun, purger: FamilyPurger) -> None:
        self._run = run
        self._purger = purger
        self._window: Window | None = None
        """What is left of the window that this worker took last."""

    def has_next(self, size: int) -> bool:
        if self._run.halted:
            return False
        if self._window is None:
            self._window = self._run.take_window(size)
        return self._window is not None

    def write_next(self, sizer: BatchSizer) -> BatchResult:
        assert self._window is not None
        scope = self._purger.scope
        self.attempted_size = self._window.roots
        window, rest = scope.windows.split(self._window, scope.is_root, sizer.size)
        self.attempted_size = window.roots
        can_be_smaller = sizer.size > 1 and scope.windows.can_split
        result = self._commit(window, sizer.most_rows if can_be_smaller else None)
        self._window = rest
        self._run.add_progress(result)
        return result

    def _commit(self, window: Window, most_rows: int | None) -> BatchResult:
        scope = self._purger.scope
        in_window = scope.windows.condition(window)
        reserved = 0
        try:
            with self._run.writer.transaction(
                scope.database, "its last batch", within=in_window
            ) as transaction:
                roots = self._purger.purge(transaction, in_window, most_rows)
                self._run.reserve(roots)
                reserved = roots
        except BaseException:
            self._run.give_back(reserved)
            raise
        rows = sum(abs(n) for counts in transaction.counts.values() for n in counts.values())
        return BatchResult(roots, rows)
