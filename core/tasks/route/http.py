"""An HTTP endpoint as a route's destination.

An endpoint cannot be read back. So the route remembers a digest of each row that the endpoint has
acknowledged, and compares the source's rows with those digests in a private database.
"""

import json
from collections.abc import Iterable, Sequence

from ...model.definitions.route import Route
from ...model.definitions.target import Target
from ...model.errors import Refused
from ...model.lines import rows_of
from ...model.results.notice import Sample
from ...model.schema import Column, Entity, Kind, Table
from ...selection.keys import KeyCondition, KeySet
from ...selection.row_keys import RowKeys
from ...selection.samples import sample
from ...targets.base.dialect import Field
from ...targets.base.scratch import DIGEST
from ...targets.base.sql import TRUE, Sql, bound
from ...targets.sqlite.database import PrivateSQLite
from ...writes.checks import protected_error, read_only_error
from ...writes.loading import load_text
from ...writes.pace import BatchSizer
from ...writes.row_source import RowSource
from ...writes.staging import Span, StagingTable
from ..base import Context
from ..column_mapping import map_columns
from .destination import Destination
from .http_protocol import objects_by_request, post_batch
from .ledger import DIGESTS, DestinationId, Ledger

MOST_ROWS = 500
"""The most rows in one request."""


def _all_text(columns: Sequence[object]) -> list[Kind]:
    return ["text" for _ in columns]


class HttpDestination(Destination):
    """Sends upserts and deletions to an endpoint as JSON."""

    is_table = False

    def __init__(self, route: Route, context: Context, source: Table) -> None:
        super().__init__(route, context)
        self._endpoint = context.connections.endpoint(route.destination.target)
        self._endpoint.on_retry = self._report_retry
        self.label = route.destination.entity or route.source.entity
        self._check_target(context.connections.targets.values())

        self.database = database = context.connections.adopt(PrivateSQLite())
        self.mapping = mapping = map_columns(route, source, None)
        columns = tuple(Column(name, "TEXT", "text") for name in mapping.names)
        stand_in = database.catalog.register(Table(Entity(self.label, "temp", "rows"), columns))
        self.staging = StagingTable(database, stand_in, mapping.names, key=mapping.key)
        self.keys = RowKeys(database, stand_in, mapping.key)
        location = self._endpoint.target.address.location
        destination = DestinationId(location, location, ("", self.label))
        self.ledger = Ledger(context.state, destination, mapping.key)
        self._acknowledged = KeySet(database, stand_in, [*self.keys.columns, DIGEST])
        """The key and the digest of each row that the endpoint is known to have."""

    def _check_target(self, all_targets: Iterable[Target]) -> None:
        target = self._endpoint.target
        if target.read_only:
            raise Refused("The target is read-only.")
        for other in all_targets:
            if other.read_only and other.address.location == target.address.location:
                raise read_only_error(other.name)
        if self.label in target.protected:
            raise protected_error(target.name)
        if target.address.scheme == "http" and not target.address.is_local:
            self.log.warn(
                f"{target.name} is reached without TLS,"
                " so its rows and token can be read on the way."
            )

    def describe_cleanup(self, rows: str) -> str:
        return f"sends {rows} to {self._endpoint.target.name} as deletions"

    # Writing

    def stage(self, source: RowSource) -> None:
        # Dates are read as text, so that an offset in a SQLite value is sent as it stands.
        kinds: list[Kind] = [
            "text" if column.kind in ("timestamp", "date") else column.kind
            for column in source.columns
        ]
        load_text(self.staging, source.read_text(kinds), _all_text(kinds))

    def _key_and_digest(self, qualifier: Sql) -> list[Field]:
        """The digest covers the column names too, so a row with a renamed column is sent again."""
        database = self.database
        names: Field = (bound(json.dumps(self.mapping.names)), DIGEST)
        values = database.dialect.fields(self.keys.entity, self.mapping.names, qualifier)
        return [*self.keys.fields(qualifier), (database.transfer.digest([names, *values]), DIGEST)]

    def _is_unsent(self) -> Sql:
        """Return the condition for the staged rows that the endpoint does not have as they are."""

        def values(qualifier: Sql) -> list[Sql]:
            return [value for value, _ in self._key_and_digest(qualifier)]

        return KeyCondition(self._acknowledged, self.staging.table, values).other_rows()

    def compare(self) -> int:
        self._acknowledged.load(self.ledger.content(DIGESTS))
        return self.database.count(self.staging.table, self._is_unsent())

    def write(self, ledger_table: Entity) -> None:
        unsent = self.staging.subset(self._is_unsent())
        # If a request gets no answer, nobody knows what the endpoint holds for its keys.
        self.forget(unsent)
        last_acknowledged = 0

        def send(span: Span) -> None:
            nonlocal last_acknowledged
            self.ledger.add_batch(self.keys.read(unsent.table, unsent.within(span)))
            self._send(unsent, span, as_deletions=False)
            last_acknowledged = span.last

        try:
            self.in_batches(unsent, f"Sending {self.label}", send, BatchSizer(MOST_ROWS, MOST_ROWS))
        finally:
            sent = unsent.within(Span(0, last_acknowledged))
            fields = self._key_and_digest(unsent.name)
            self.ledger.add(self.database.transfer.read(unsent.table, fields, sent), DIGESTS)

    # Cleaning up

    def forget(self, rows: StagingTable) -> None:
        database, digests = self.database, self._acknowledged
        digests.create_table()
        database.scratch.clear(digests.table)
        digests.load(self.ledger.content(DIGESTS))
        fields = database.dialect.fields(digests.table, digests.names)
        others = self.keys.missing_from(digests.table, rows.table)
        self.ledger.replace(database.transfer.read(digests.table, fields, others), DIGESTS)

    def clean_up(self, departed: StagingTable) -> None:
        self.forget(departed)
        self.in_batches(
            departed,
            f"Cleaning up {self.label}",
            lambda span: self._send(departed, span, as_deletions=True),
            BatchSizer(MOST_ROWS, MOST_ROWS),
        )

    def sample(self, departed: StagingTable, most: int) -> Sample:
        rows = sample(self.database, departed.table, [TRUE], most)
        # The first column is the staging table's own row number.
        return Sample(columns=rows.columns[1:], rows=tuple(row[1:] for row in rows.rows))

    # Sending

    def _send(self, rows: StagingTable, span: Span, *, as_deletions: bool) -> None:
        source = RowSource(self.database, rows.table, rows.column_definitions, rows.within(span))
        values = rows_of(source.read_text(_all_text(rows.columns)))
        kinds: list[Kind] = [self.mapping.source_of(name).kind for name in rows.columns]
        count = self.cleanup_count if as_deletions else "written"
        for objects in objects_by_request(values, rows.columns, kinds):
            self.context.before_commit("its last request")
            post_batch(
                self._endpoint,
                self.label,
                self.mapping.key,
                self.route.on_missing.action,
                upserts=() if as_deletions else objects,
                deletions=objects if as_deletions else (),
            )
            self.context.after_commit({self.tally: {count: len(objects)}})

    def _report_retry(self, activity: str) -> None:
        if self.log.progress:
            self.log.progress = self.log.progress.replace(activity=activity)
