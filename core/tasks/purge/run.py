"""Working through a purge in batches, on one connection or on several.

The survey has cut the table into windows, which are ranges of its key. The workers take the
windows from one queue, and join or split them to get batches of the right size.
"""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Lock

from ...model.definitions.purge import Pace
from ...model.errors import Contention, Refused
from ...model.results.run import Progress
from ...selection.windows import Window, oldest_of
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
        self.deleted_roots = 0
        self._limit = ""
        """Says which limit has ended the run, if one has."""
        self._waiting = ""
        """What the run has waited for since its last batch."""
        self._changed_rows = 0
        self._first_batch_at = time.monotonic()

    def run(self, purgers: Sequence[FamilyPurger], windows: Sequence[Window]) -> bool:
        """Purge one table's windows, with a thread for each purger. Return False if it stopped.

        A run that a limit stops before it has deleted anything fails, or it could do so every night
        without anybody noticing.
        """
        self._windows = deque(windows)
        if not self.deleted_roots:  # The time for making indexes is no part of the rate.
            self._first_batch_at = time.monotonic()
        self._report("")
        if len(purgers) == 1:
            self._work(purgers[0])
        else:
            with ThreadPoolExecutor(len(purgers)) as pool:
                list(pool.map(self._work, purgers))
        if self.halted and not self.deleted_roots:
            raise Refused(f"Nothing was deleted. {self._limit}")
        if self.halted:
            self._log.warn(self._limit)
        return not self.halted

    @property
    def windows_left(self) -> list[Window]:
        """The windows of the current table that no batch has committed."""
        return list(self._windows)

    def _work(self, purger: FamilyPurger) -> None:
        batches = _WindowBatches(self, purger)
        try:
            in_time = run_batches(
                batches,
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
                self._halt(self._describe_time_limit())
            batches.refresh_oldest()
        finally:
            self._put_back(batches.window)

    def _describe_time_limit(self) -> str:
        reached = f"It reached its max_runtime of {self._pace.max_runtime}"
        if self.deleted_roots:
            return f"{reached}. The next run goes on."
        if self._waiting:
            return f"{reached} while it was {self._waiting[0].lower()}{self._waiting[1:]}."
        return f"{reached} before its first deletion. Give it more time."

    def _halt(self, limit: str) -> None:
        self.halted = True
        self._limit = limit

    def _put_back(self, window: Window | None) -> None:
        if window:
            with self._lock:
                self._windows.appendleft(window)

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
                oldest = oldest_of([window.oldest, following.oldest])
                window = Window(
                    window.after, following.up_to, window.roots + following.roots, oldest
                )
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
            self.deleted_roots += batch.size
            self._changed_rows += batch.rows
        self._report("")

    def _report(self, activity: str) -> None:
        self._waiting = activity
        done = self.deleted_roots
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
        self.window: Window | None = None
        """What is left of the window that this worker took last."""
        self._is_partly_done = False

    def has_next(self, size: int) -> bool:
        if self._run.halted:
            return False
        if self.window is None:
            self.window = self._run.take_window(size)
            self._is_partly_done = False
        return self.window is not None

    def write_next(self, sizer: BatchSizer) -> BatchResult:
        assert self.window is not None
        scope = self._purger.scope
        self.attempted_size = self.window.roots
        window, rest = scope.windows.split(self.window, scope.is_root, sizer.size)
        self.attempted_size = window.roots
        can_be_smaller = sizer.size > 1 and scope.windows.can_split
        result = self._commit(window, sizer.most_rows if can_be_smaller else None)
        self.window = rest
        self._is_partly_done = True
        self._run.add_progress(result)
        return result

    def refresh_oldest(self) -> None:
        """Look up the oldest root of a window that is partly done, since it may be gone."""
        if self.window and self.window.oldest and self._is_partly_done:
            with suppress(Contention):
                oldest = self._purger.scope.recount(self.window).oldest
                self.window = replace(self.window, oldest=oldest)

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
