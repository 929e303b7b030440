"""What a route needs of its destination."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from ...model.definitions.purge import Pace
from ...model.definitions.route import Route
from ...model.errors import Contention
from ...model.results.notice import Sample
from ...model.results.run import Progress
from ...model.schema import Entity
from ...targets.base.database import Database
from ...targets.base.sql import FALSE
from ..base import Context
from ..column_mapping import Mapping
from ..doubts import Keys
from ..halving import Span, numbers
from ..intake import Intake, RowSource
from ..pace import BatchSizer, Pacer
from .buckets import Side
from .ledger import Ledger


class Destination(ABC):
    """Rows and keys are compared in `database`: the destination's own, or a private one that stands in for it."""

    database: Database
    mapping: Mapping
    intake: Intake
    keys: Keys
    ledger: Ledger
    label: str
    undoable: bool
    effect: str
    """What its cleanup does to `{rows}`."""

    def __init__(self, route: Route, context: Context) -> None:
        self.route, self.context, self.log = route, context, context.log
        self.count = {"deactivate": "deactivated", "delete": "deleted", "keep": "spared"}[
            route.on_missing.action
        ]
        self.tally = 0

    @property
    def subject(self) -> dict[str, Any]:
        """What its guard's counted keys are keys of."""
        return {"route": self.label, "key": list(self.keys.names)}

    def mirrors(self, row_source: RowSource) -> bool:
        """After a write: whether it holds just the outlet's rows, stored alike."""
        return False

    def side(self) -> Side | None:
        """For one that can be read back."""
        return None

    @abstractmethod
    def compare(self) -> int:
        """How many of the staged rows have to be written."""

    @abstractmethod
    def write(self) -> None: ...

    def check_cleanup(self, left: Entity) -> None:  # noqa: B027
        """`left` has the keys that have left the scope."""

    def is_in_the_way(self, left: Entity) -> bool:
        """Whether a staged row can only be written once one of these has been cleaned up."""
        return False

    def give_up(self, staged: Entity) -> None:  # noqa: B027
        """Forget whatever else is remembered of the rows with these keys."""

    @abstractmethod
    def clean(self, left: Entity) -> None: ...

    @abstractmethod
    def sample(self, left: Entity, most: int) -> Sample: ...

    def held(self, left: Entity, key: list[str], content: Iterable[bytes]) -> str:
        """Those of `left` that another route has sent too, which knows its rows by `key`."""
        if set(key) != set(self.keys.names):
            return FALSE
        theirs = Keys(self.database, self.keys.like, key)
        return theirs.term(theirs.loaded(content), left).selects()

    def in_batches(
        self, staged: Entity, activity: str, batch: Callable[[Span], None], sizer: BatchSizer
    ) -> None:
        """Through the rows of a staged table, in short transactions."""
        (first, last), total, database = (
            numbers(self.database, staged),
            self.database.count(staged),
            self.database,
        )
        low, moved = first, time.monotonic()

        def tell(activity: str) -> None:
            self.log.progress = Progress(
                done=total * (low - first) // max(1, last + 1 - first),
                total=total,
                unit="rows",
                activity=activity,
            )

        pacer = Pacer(Pace(), self.context.connections, moved, tell)
        while low <= last:
            self.context.connections.cancellation.check()
            tell(activity)
            high, started = min(last, low + sizer.roots - 1), time.monotonic()
            try:
                batch((low, high))
            except Contention as error:
                pacer.retry(error, database, moved)
                continue
            sizer.learn(high + 1 - low, high + 1 - low, took := time.monotonic() - started)
            if (low := high + 1) <= last and self.undoable:
                pacer.rest(database, took)
            moved = time.monotonic()
