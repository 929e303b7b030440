"""How fast a run goes: the size of its batches, its pauses, and when it has to end."""

import math
import time
from collections.abc import Callable
from threading import Lock

from ..model.definitions.purge import Pace
from ..model.errors import Contention
from ..model.wording import elapsed
from ..targets.base.database import Database
from ..targets.connections import Connections

BATCH_SECONDS = 0.25
"""How long a batch should take. For that long, the application may have to wait for its locks."""
MOST_BATCH_ROWS = 500_000
_FASTEST_GROWTH = 8
_LOCK_TIMEOUTS_BEFORE_GIVING_UP = 6
_SQLITE_POLL_SECONDS = 0.11
"""A program that waits for SQLite's lock looks for it every tenth of a second."""


class BatchSizer:
    """Starts with small batches, and adapts their size towards `BATCH_SECONDS`.

    A batch's size is the number of rows that it starts from. In a purge it changes more rows than
    that, since each takes its related rows along.
    """

    def __init__(self, first_size: int = 1, largest_size: int | None = None) -> None:
        self.size = first_size
        self._largest_size = largest_size or MOST_BATCH_ROWS
        self._rows_per_batch = 100.0
        self._quickest_seconds = math.inf
        self.longest_seconds = math.inf
        """No batch should take longer than this, however slow the smallest one is."""

    @property
    def most_rows(self) -> int:
        """A batch that would change more rows than this should be given up, and tried smaller."""
        return max(100, int(2 * self._rows_per_batch))

    def learn(self, size: int, rows: int, seconds: float) -> None:
        """Choose the next size after a batch of `size` that changed `rows` rows in all."""
        if not size or not rows:
            self.size = min(2 * self.size, MOST_BATCH_ROWS)
            return
        # Where even the smallest batch is slow, as with an unindexed link, smaller batches would
        # only be more batches.
        self._quickest_seconds = min(self._quickest_seconds, seconds)
        wanted_seconds = min(max(BATCH_SECONDS, 2 * self._quickest_seconds), self.longest_seconds)
        self._rows_per_batch = min(MOST_BATCH_ROWS, rows * wanted_seconds / max(seconds, 0.001))
        fitting_size = math.ceil(self._rows_per_batch * size / rows)
        self.size = max(1, min(_FASTEST_GROWTH * self.size, self._largest_size, fitting_size))

    def shrink(self, failed_size: int) -> None:
        """Choose the next size after a batch that was rolled back."""
        self.size = max(1, min(self.size, failed_size) // 4)


class Pacer:
    """Does all the waiting between a run's batches. The run's workers share it."""

    def __init__(
        self, pace: Pace, connections: Connections, started: float, report: Callable[[str], None]
    ) -> None:
        """`started` is the run's start by `time.monotonic`. `report` is told what it waits for."""
        self.cancellation = connections.cancellation
        self._pace = pace
        self._connections = connections
        self._report = report
        self._deadline = started + pace.max_runtime.seconds if pace.max_runtime else math.inf
        self._replica_lock = Lock()

    @property
    def time_is_up(self) -> bool:
        """Whether the run has reached its `max_runtime`."""
        return time.monotonic() >= self._deadline

    def rest(self, database: Database, batch_seconds: float) -> None:
        """Pause after a batch. Where there is one writer at a time, give the others a turn."""
        seconds = self._pace.pause.seconds
        if database.capabilities.one_writer:
            seconds = max(seconds, min(_SQLITE_POLL_SECONDS, batch_seconds))
        self._sleep(seconds)

    def wait_for_replicas(self, primary: Database) -> None:
        """Wait until no replica lags by more than `max_lag`, or until the time is up."""
        with self._replica_lock:
            for name in self._pace.replicas:
                replica = self._connections.open(name)
                while not self.time_is_up:
                    lag = replica.lag_behind(primary)
                    if lag <= self._pace.max_lag.seconds:
                        break
                    state = "is not replicating" if math.isinf(lag) else f"is {elapsed(lag)} behind"
                    self._report(f"Waiting for {name}, which {state}")
                    self._sleep(0.5)

    def wait_to_retry(self, error: Contention, database: Database, first_tried: float) -> None:
        """Wait before another try. Raise the error once several lock time-outs have passed."""
        waited = time.monotonic() - first_tried
        if waited > _LOCK_TIMEOUTS_BEFORE_GIVING_UP * database.target.lock_timeout.seconds:
            error.args = (f"{str(error).rstrip('.')}. It was tried again for {elapsed(waited)}.",)
            raise error
        self._report("Waiting for a lock")
        self._sleep(min(2, 0.05 + waited / 2))

    def _sleep(self, seconds: float) -> None:
        self.cancellation.sleep(max(0, min(seconds, self._deadline - time.monotonic())))
