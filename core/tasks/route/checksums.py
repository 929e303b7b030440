"""The checksums by which one run of a route passes over the ranges that have not changed."""

from typing import Any

from ...model.definitions.route import Route
from ...targets.base.sql import TRUE, Sql
from ...writes.row_source import RowSource
from ..sources import TabularSource
from .buckets import MIN_ROWS_FOR_BUCKETS, Buckets, Side
from .destination import Destination


class Checksums:
    """Compares a route's buckets with the memo of its last run, and leaves a memo for the next."""

    def __init__(self, route: Route, source: TabularSource, destination: Destination) -> None:
        self._route = route
        self._source = source
        self._destination = destination
        self._buckets: Buckets | None = None
        """The checksums by which a large route passes over the ranges that have not changed."""
        self.memo: dict[str, Any] | None = None
        """The checksums that the last run remembered, if they still apply."""

    def compare(self, side: Side, rows_in_scope: int, lowest: Any, highest: Any) -> None:
        """In a large route, find the ranges that differ between the lowest and the highest key."""
        destination = self._destination
        destination_side = destination.side()
        if not destination_side or rows_in_scope < MIN_ROWS_FOR_BUCKETS:
            return
        ledger = destination.ledger
        memo = ledger.memo()
        if memo and memo["stands_for"] == self._fingerprint() and memo["files"] == ledger.files():
            self.memo = memo
        self._buckets = Buckets.spanning(lowest, highest, self.memo)
        self._buckets.compare(side, destination_side, self.memo)

    @property
    def no_range_differs(self) -> bool:
        """Whether the checksums show that this run has nothing to read."""
        return self._buckets is not None and self._buckets.ranges == []

    def was_read(self, key: Sql) -> Sql:
        """Return the condition for the values of the key's first column that this run reads."""
        return self._buckets.condition(key) if self._buckets else TRUE

    def _fingerprint(self) -> str:
        """Return all that a remembered checksum depends on, beside the rows."""
        destination = self._destination
        columns = destination.staging.column_definitions
        version = self._source.database.version
        return repr((self._route.to_dict(), destination.mapping, columns, version))

    def remember(self, in_scope: RowSource, ledger_size: int, *, all_cleaned_up: bool) -> None:
        """Keep the checksums for the next run, but only if the two sides are now in step."""
        if self.no_range_differs:
            return
        destination = self._destination
        destination_side = destination.side()
        memo: dict[str, Any] | None = None
        if self._buckets and destination_side and all_cleaned_up:
            if destination.mirrors(in_scope):
                # Sums that are only assumed do no harm. If one is wrong, its range is read again.
                memo = self._buckets.make_memo(None)
            else:
                memo = self._buckets.make_memo(destination_side)
                if destination.compare():
                    memo = None
        if memo:
            memo["stands_for"] = self._fingerprint()
            memo["files"] = destination.ledger.files()
            memo["total"] = ledger_size
        destination.ledger.put_memo(memo)
