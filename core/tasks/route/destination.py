"""The base class of a route's destinations: a table, or an HTTP endpoint."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from ...model.definitions.purge import Pace
from ...model.definitions.route import Route
from ...model.results.notice import Sample
from ...model.schema import Entity
from ...selection.row_keys import RowKeys
from ...targets.base.database import Database
from ...targets.base.sql import FALSE, Sql
from ...writes.batches import StagedBatches, run_batches
from ...writes.loading import load_source
from ...writes.pace import BatchSizer, Pacer
from ...writes.row_source import RowSource
from ...writes.staging import Span, StagingTable
from ..base import Context
from ..column_mapping import ColumnMapping
from .buckets import Side
from .ledger import Ledger

_COUNTED_AS = {"deactivate": "deactivated", "delete": "deleted", "keep": "spared"}


class Destination(ABC):
    """Where a route writes its rows, and cleans up those that have left its scope.

    Several methods take `departed`: a staging table with the keys of the rows that have left.
    """

    database: Database
    """Where rows and keys are compared: the destination itself, or a private stand-in for it."""
    mapping: ColumnMapping
    staging: StagingTable
    """The source's rows that are in scope."""
    keys: RowKeys
    ledger: Ledger
    label: str
    is_table: bool
    """Whether it is a table. Only then can it be read back, and can its cleanup be undone."""

    def __init__(self, route: Route, context: Context) -> None:
        self.route = route
        self.context = context
        self.log = context.log
        self.tally = 0
        self.cleanup_count = _COUNTED_AS[route.on_missing.action]
        """The field of the tally that counts the departed rows."""

    @property
    def guard_subject(self) -> dict[str, Any]:
        """What the keys that the guard keeps for this route are keys of."""
        return {"route": self.label, "key": list(self.keys.names)}

    @abstractmethod
    def describe_cleanup(self, rows: str) -> str:
        """Say what a cleanup does to the rows that these words stand for."""

    # Writing

    def stage(self, source: RowSource) -> None:
        """Read the source's rows into `staging`."""
        load_source(self.staging, source)

    @abstractmethod
    def compare(self) -> int:
        """Return how many of the staged rows are new or changed."""

    def check_write(self, ledger_table: Entity) -> None:  # noqa: B027
        """Raise if the rows that `compare` counted may not be written, and warn of their effects.

        `ledger_table` holds the keys that the route has transmitted so far.
        """

    def first_overwrites(self, ledger_table: Entity) -> Sql:
        """Return the condition for the staged rows that would overwrite a row that it never sent.

        Call it after `compare`. `ledger_table` holds the keys that the route has transmitted.
        """
        return FALSE

    def keep_undo(self) -> None:  # noqa: B027
        """From now on, archive what the route cleans up or overwrites for the first time."""

    @abstractmethod
    def write(self, ledger_table: Entity) -> None:
        """Write the rows that `compare` counted."""

    def side(self) -> Side | None:
        """Return the destination's side of a comparison by checksums, if it can be read back."""
        return None

    def mirrors(self, source: RowSource) -> bool:
        """Return whether, after this run's write, it holds just the source's rows, stored alike."""
        return False

    # Cleaning up

    def check_cleanup(self, departed: StagingTable) -> None:  # noqa: B027
        """Raise if the departed rows cannot be cleaned up."""

    def is_in_the_way(self, departed: StagingTable) -> bool:
        """Return whether a staged row can only be written once a departed row is gone."""
        return False

    @abstractmethod
    def clean_up(self, departed: StagingTable) -> None:
        """Delete or deactivate the departed rows."""

    @abstractmethod
    def sample(self, departed: StagingTable, most: int) -> Sample:
        """Return some departed rows, for a person to decide on."""

    def forget(self, rows: StagingTable) -> None:  # noqa: B027
        """Forget whatever is remembered of these rows, beside their keys."""

    def sent_by_other_route(
        self, departed: StagingTable, other_key: list[str], other_keys: Iterable[bytes]
    ) -> Sql:
        """Return the condition for the departed rows that another route has sent too."""
        if set(other_key) != set(self.keys.names):
            return FALSE
        other = RowKeys(self.database, self.keys.entity, other_key)
        return other.in_set(departed.table, other.load(other_keys)).matching_rows()

    def in_batches(
        self,
        rows: StagingTable,
        activity: str,
        write: Callable[[Span], None],
        sizer: BatchSizer,
        *,
        by_index: bool = False,
        all_at_once: bool = False,
    ) -> None:
        """Call `write` for one span of the rows after another."""
        report = self.log.report_progress
        batches = StagedBatches(rows, write, report, activity, all_at_once=all_at_once)
        pacer = Pacer(Pace(), self.context.connections, time.monotonic(), batches.report_activity)
        run_batches(batches, self.database, pacer, sizer, by_index=by_index, rests=self.is_table)
