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

AIM = 0.25
_MOST_ROWS = 500_000
_PATIENCE = 6


class BatchSizer:
    """Starts small, and adapts towards batches of a quarter of a second, counting all rows touched."""

    def __init__(self, first: int = 1, most: int | None = None) -> None:
        self.roots, self._most = first, most or _MOST_ROWS
        self._rows = 100.0
        self._quickest = math.inf

    @property
    def most_rows(self) -> int:
        """A batch of several roots that reaches more than this is given up, and tried with fewer."""
        return max(100, int(2 * self._rows))

    def learn(self, roots: int, rows: int, seconds: float) -> None:
        if not roots or not rows:
            self.roots = min(2 * self.roots, _MOST_ROWS)
            return
        # Where even the smallest batch is slow, as with an unindexed link, smaller ones would only be more.
        self._quickest = min(self._quickest, seconds)
        self._rows = min(_MOST_ROWS, rows * max(AIM, 2 * self._quickest) / max(seconds, 0.001))
        self.roots = max(1, min(8 * self.roots, self._most, math.ceil(self._rows * roots / rows)))

    def shrink(self, tried: int) -> None:
        self.roots = max(1, min(self.roots, tried) // 4)


class Pacer:
    """Shared by a run's workers. `tell` is given what they are waiting for."""

    def __init__(
        self, pace: Pace, connections: Connections, started: float, tell: Callable[[str], None]
    ) -> None:
        self._pace, self._connections, self._tell = pace, connections, tell
        self._deadline = started + pace.max_runtime.seconds if pace.max_runtime else math.inf
        self._asking = Lock()

    @property
    def time_is_up(self) -> bool:
        return time.monotonic() >= self._deadline

    def _sleep(self, seconds: float) -> None:
        self._connections.cancellation.sleep(
            max(0, min(seconds, self._deadline - time.monotonic()))
        )

    def rest(self, database: Database, batch_seconds: float) -> None:
        # A program that waits for SQLite's lock looks for it every tenth of a second.
        self._sleep(
            max(
                self._pace.pause.seconds,
                min(0.11, batch_seconds) if database.capabilities.one_writer else 0,
            )
        )

    def wait_for_replicas(self, primary: Database) -> None:
        with self._asking:
            for name in self._pace.replicas:
                replica = self._connections.open(name)
                while (
                    lag := replica.lag_behind(primary)
                ) > self._pace.max_lag.seconds and not self.time_is_up:
                    state = "is not replicating" if math.isinf(lag) else f"is {elapsed(lag)} behind"
                    self._tell(f"Waiting for {name}, which {state}")
                    self._sleep(0.5)

    def retry(self, error: Contention, database: Database, since: float) -> None:
        """Wait before another try, or raise once nothing has moved for several of the target's lock time-outs."""
        waited = time.monotonic() - since
        if waited > _PATIENCE * database.target.lock_timeout.seconds:
            error.args = (f"{str(error).rstrip('.')}. It was tried again for {elapsed(waited)}.",)
            raise error
        self._tell("Waiting for a lock")
        self._sleep(min(2, 0.05 + waited / 2))
