"""Working through a purge's windows in batches, on one connection or several."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from threading import Lock

from ...model.definitions.purge import Pace
from ...model.errors import Contention
from ...model.results.run import Progress
from ...selection.walk import TooManyRows
from ...selection.windows import Window
from ...targets.base.database import Database
from ..base import Context
from ..changes import Change, Changes
from ..pace import BatchSizer, Pacer
from ..structure import Structure
from .batch import Batcher
from .scope import Survey

_MOST_WINDOWS = 12


class _Outgrown(Exception):
    """More rows match than the guard has seen."""


class PurgeRun:
    def __init__(
        self,
        context: Context,
        pace: Pace,
        changes: Changes,
        survey: Survey,
        cap: int | None,
        started: float,
        structure: Structure,
    ) -> None:
        """At most `cap` roots go."""
        self._context, self._pace, self._changes, self._cap = context, pace, changes, cap
        self._structure = structure
        self._total, self._windows = survey.roots, deque(survey.windows)
        self._pacer = Pacer(pace, context.connections, started, self._tell)
        self._lock = Lock()
        self._roots = self._rows = self._claimed = 0
        self._began = time.monotonic()
        self._halted = False

    def run(self, batchers: Sequence[Batcher]) -> bool:
        """Whether it got through."""
        self._tell("")
        if len(batchers) == 1:
            self._work(batchers[0])
        else:
            with ThreadPoolExecutor(len(batchers)) as pool:
                list(pool.map(self._work, batchers))
        return not self._halted

    def _work(self, batcher: Batcher) -> None:
        try:
            self._batches(batcher)
        except _Outgrown:
            self._halt(
                "More rows have come to match since they were counted. The next run counts them again."
            )
        except BaseException:
            self._halted = True
            raise

    def _batches(self, batcher: Batcher) -> None:
        scope, sizer, pacer = batcher.scope, BatchSizer(), self._pacer
        rest: Window | None = None
        moved, took = time.monotonic(), None
        while not self._halted and (rest := rest or self._take(sizer.roots)):
            if took is not None:
                pacer.rest(scope.database, took)
            if took is not None or not self._roots:
                waiting = time.monotonic()
                pacer.wait_for_replicas(scope.database)
                moved = time.monotonic() if took is not None else moved + time.monotonic() - waiting
            self._context.connections.cancellation.check()
            if pacer.time_is_up:
                self._halt(
                    f"It reached its max_runtime of {self._pace.max_runtime}. The next run goes on."
                )
                return
            window, took = rest, None
            try:
                window, later = scope.windows.split(rest, scope.is_root, sizer.roots)
                took = self._batch(batcher, window, sizer)
                rest = later
            except TooManyRows:
                sizer.shrink(window.roots)
            except Contention as error:
                sizer.shrink(window.roots)
                pacer.retry(error, scope.database, moved)

    def _take(self, roots: int) -> Window | None:
        """The next window, and those that follow it without a gap while they fit one batch."""
        with self._lock:
            window = self._windows.popleft() if self._windows else None
            for _ in range(_MOST_WINDOWS):
                if not window or not self._windows:
                    break
                following = self._windows[0]
                if following.after != window.up_to or window.roots + following.roots > roots:
                    break
                window = Window(
                    window.after, self._windows.popleft().up_to, window.roots + following.roots
                )
            return window

    def _batch(self, batcher: Batcher, window: Window, sizer: BatchSizer) -> float:
        scope, started = batcher.scope, time.monotonic()
        among = scope.windows.condition(window)
        most = sizer.most_rows if sizer.roots > 1 and scope.windows.possible else None
        with ExitStack() as claim, self._committed(claim, scope.database, among) as change:
            roots = batcher.purge(change, among, most)[scope.root]
            with self._lock:
                if self._cap is not None and self._claimed + roots > self._cap:
                    raise _Outgrown
                self._claimed += roots
            claim.callback(self._give_back, roots)
            self._structure.confirm(scope.database, scope.changed)
        seconds, rows = (
            time.monotonic() - started,
            sum(abs(n) for each in change.counts.values() for n in each.values()),
        )
        sizer.learn(roots, rows, seconds)
        with self._lock:
            self._roots, self._rows = self._roots + roots, self._rows + rows
        self._tell("")
        return seconds

    @contextmanager
    def _committed(self, claim: ExitStack, database: Database, among: str) -> Iterator[Change]:
        """Its roots stay claimed against the cap only if it commits."""
        with self._changes.transaction(database, "its last batch", within=among) as change:
            yield change
        claim.pop_all()

    def _give_back(self, roots: int) -> None:
        with self._lock:
            self._claimed -= roots

    def _halt(self, why: str) -> None:
        self._halted = True
        self._context.log.warn(why)

    def _tell(self, activity: str) -> None:
        seconds, done = time.monotonic() - self._began, self._roots
        known = done > 0 and seconds > 0.5
        self._context.log.progress = Progress(
            done=done,
            total=max(done, self._total),
            unit="roots",
            activity=activity,
            rate=round(self._rows / seconds) if known else None,
            seconds_left=round(max(0, self._total - done) * seconds / done) if known else None,
        )
