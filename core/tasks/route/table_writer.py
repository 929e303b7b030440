"""Writing a route's rows into a table.

The rows are compared in the destination's own database, so that its collations decide which keys
are equal.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from ...archive.manifest import ArchivedTable, ColumnChange
from ...model.definitions.route import Route
from ...model.errors import Refused
from ...model.schema import Entity, Table
from ...selection.emptying import links_among
from ...selection.row_keys import RowKeys
from ...targets.base.sql import FALSE, TRUE, Sql, all_of, any_of, unless
from ...writes.checks import check_delete, check_insert, check_update
from ...writes.insert import Expect, insert_rows
from ...writes.large_objects import check_no_objects_in, check_objects_go_with_rows
from ...writes.pace import BatchSizer
from ...writes.rejected_rows import write_or_name_row
from ...writes.row_source import RowSource
from ...writes.sequences import advance_sequences, announce_sequences
from ...writes.staging import Span, StagingTable
from ...writes.transaction import TargetWriter, Transaction
from ...writes.update import archive_values, update_rows
from ..base import Context
from ..column_mapping import map_columns
from .buckets import Side
from .destination import Destination
from .ledger import DestinationId, Ledger
from .local_rows import check_no_local_row_is_overwritten, remember_first_ids
from .marks import Mark
from .respelling import Respelling

_FIRST_BATCH_SIZE = 500


class TableWriter(Destination):
    """The half of a table destination that inserts and updates. `TableDestination` is the whole."""

    is_table = True

    def __init__(
        self, route: Route, context: Context, writer: TargetWriter, source: Table, instant: datetime
    ) -> None:
        super().__init__(route, context)
        self.writer = writer
        self.database = database = context.open_writable(route.destination.target)
        if route.destination.entity is None:
            raise Refused("The destination needs an entity.")
        self.entity = entity = database.catalog.entity(route.destination.entity)
        writer.schema.watch(database, [entity])
        self.table = database.catalog.table(entity)
        self.label = entity.name
        self.mapping = mapping = map_columns(route, source, self.table)
        self.staging = StagingTable(database, entity, mapping.names, key=mapping.key)
        self.keys = RowKeys(database, entity, mapping.key)
        self.ledger = Ledger(context.state, DestinationId.of(database, entity), mapping.key)
        if self.ledger.destination_was_replaced():
            self.log.warn(
                f"Target '{database.target.name}' leads to another database than the one that this"
                " route has sent rows to. Their cleanup is refused here: the route starts afresh,"
                " and cleans up only the rows that it sends from now on."
            )
        self.mark: Mark | None = None
        if route.on_missing.mark:
            self.mark = Mark(database, entity, route.on_missing.mark, instant)
        self._value_columns = [name for name in mapping.names if name not in mapping.key]
        self._respelling = Respelling(self.table, mapping.key)
        self._new_rows = 0
        self._changed_rows = 0
        self._was_empty = False
        self._check()

    def _check(self) -> None:
        database, entity, key, warn = self.database, self.entity, self.mapping.key, self.log.warn
        action = self.route.on_missing.action
        if action == "deactivate" and not self.mark:
            raise Refused(
                "Say how a row is deactivated: on_missing: {deactivate: {column: …, value: …}}"
            )
        updated = list(self._value_columns)
        if self.mark:
            if self.mark.column.name in key:
                raise Refused(
                    f"The column '{self.mark.column.name}' is part of the key,"
                    " so it cannot mark a row."
                )
            updated.append(self.mark.column.name)
            if self.mark.zone != UTC:
                warn(
                    f"{entity.name}.{self.mark.column.name} has no time zone, so now() is written"
                    f" in the server's, {self.mark.zone}."
                )
        check_insert(database, entity, warn)
        own_values = database.dialect.columns(database.dialect.name(entity), updated)
        check_update(database, entity, dict(zip(updated, own_values, strict=True)), warn)
        check_no_objects_in(database, entity, updated, "Leave it out of 'columns'.")
        if action == "delete":
            check_delete(database, entity, warn)
            check_objects_go_with_rows(database, entity, keeps_undo=bool(self.route.retention))
            database.rights.check_lockable(entity)
        if not any(index.unique and set(index.columns) <= set(key) for index in self.table.indexes):
            warn(
                f"{entity.name} has no unique index on {', '.join(key)}, which makes a route slow."
            )

    @property
    def key_is_indexed(self) -> bool:
        return self.table.indexed(tuple(self.mapping.key))

    @property
    def points_to_itself(self) -> bool:
        return bool(links_among(self.database, [self.entity]))

    @property
    def _reactivation(self) -> dict[str, Sql]:
        """The value that marks a written row as active, unless the source supplies that column."""
        if self.mark and self.mark.column.name not in self.mapping.names:
            return {self.mark.column.name: self.mark.active}
        return {}

    # Comparing

    def side(self) -> Side:
        columns = [*self.mapping.names, *self._reactivation]
        return Side(self.database, self.entity, self.mapping.key[0], columns)

    def mirrors(self, source: RowSource) -> bool:
        if not self._was_empty or self.table.triggers or self._reactivation:
            return False
        return source.has_types_of(self.database, self.staging.column_definitions)

    def _differs(self, staging: StagingTable) -> Sql:
        """Return the condition that a live row needs an update from the staged row with its key."""
        other_values = FALSE
        if self._value_columns:
            other_values = unless(staging.identical_to_live(self._value_columns))
        inactive = unless(self.mark.is_active) if self.mark and self._reactivation else FALSE
        return any_of([other_values, inactive, self._respelling.differs(staging)])

    def compare(self) -> int:
        database, staging = self.database, self.staging
        if not database.exists(self.entity):
            self._was_empty = True
            self._new_rows = staging.rows
            self._changed_rows = 0
            return staging.rows
        live_table = database.dialect.source(self.entity)
        same_key = staging.same_key_as_live()
        live_key = database.dialect.columns(database.dialect.name(self.entity), self.mapping.key)
        is_there = f"{live_key[0]} IS NOT NULL"
        is_changed = all_of([is_there, self._differs(staging)])
        ((pairs, found, self._changed_rows),) = database.rows(
            f"SELECT count(*), count(CASE WHEN {is_there} THEN 1 END),"
            f" count(CASE WHEN {is_changed} THEN 1 END)"
            f" FROM {staging.name} LEFT JOIN {live_table} ON {same_key}"
        )
        if pairs > staging.rows:
            row = staging.describe_row(f"(SELECT count(*) FROM {live_table} WHERE {same_key}) > 1")
            raise Refused(f"{row} is in the destination more than once.")
        self._new_rows = staging.rows - found
        if self._changed_rows:
            self._respelling.check(staging, self.log.warn)
        return self._new_rows + self._changed_rows

    def first_overwrites(self, ledger_table: Entity) -> Sql:
        if not self._changed_rows:
            return FALSE
        staging = self.staging
        conditions: list[Sql] = [staging.same_key_as_live(), self._differs(staging)]
        if self.mark:  # A row that the route has deactivated is no longer in its ledger.
            conditions.append(self.mark.needs_marking)
        never_sent = self.keys.missing_from(staging.table, ledger_table)
        return all_of([never_sent, staging.has_live_row(all_of(conditions))])

    def check_write(self, ledger_table: Entity) -> None:
        staging = self.staging
        if self._changed_rows:
            check_no_local_row_is_overwritten(self, self.first_overwrites(ledger_table))
        if self._changed_rows and self.context.preview:
            overwritten = self.database.count(staging.table, self.first_overwrites(ledger_table))
            self.log.update_tally(self.tally, overwritten=overwritten)
        if self._new_rows and self.context.preview:
            warn = self.log.warn
            announce_sequences(self.database, self.entity, staging.columns, warn, staging.table)

    # Writing

    @property
    def has_changed_rows(self) -> bool:
        """Whether `compare` found rows to update."""
        return self._changed_rows > 0

    def describe_overwrite(self) -> ColumnChange:
        """Describe the route's update to an undo archive."""
        columns = [*self._value_columns, *self._respelling.columns, *self._reactivation]
        stamps = [column.name for column in self.table.columns if column.self_updating]
        table = ArchivedTable.of(self.table, [*self.mapping.key, *columns, *stamps])
        return ColumnChange(table=table, key=tuple(self.mapping.key), overwrites=tuple(columns))

    def write(self, ledger_table: Entity) -> None:
        staging = self.staging
        same_key = staging.same_key_as_live()
        is_changed = staging.has_live_row(all_of([same_key, self._differs(staging)]))
        is_first = self.first_overwrites(ledger_table)
        first_rows = self.database.count(staging.table, is_first) if self._changed_rows else 0
        overwritten = self._subset(first_rows, is_first)
        if overwritten:
            is_changed = all_of([is_changed, unless(is_first)])
        changed = self._subset(max(0, self._changed_rows - first_rows), is_changed)
        new = self._subset(self._new_rows, f"NOT {staging.has_live_row(same_key)}")
        if self.points_to_itself:
            # New rows may point to each other in any order, and changed rows may point to them.
            self._write_in_batches(new, self._insert, all_at_once=True)
            self._write_in_batches(overwritten, self._overwrite, claims_late=True)
            self._write_in_batches(changed, self._update)
        else:
            # An update may free a unique value that a new row takes.
            self._write_in_batches(overwritten, self._overwrite, claims_late=True)
            self._write_in_batches(changed, self._update)
            self._write_in_batches(new, self._insert)
        if new:
            advance_sequences(self.database, self.entity, self.log.warn)
            remember_first_ids(self)

    def _subset(self, rows: int, condition: Sql) -> StagingTable | None:
        """Return the staged rows that meet the condition. `rows` says how many they are."""
        if not rows:
            return None
        return self.staging if rows == self.staging.rows else self.staging.subset(condition)

    def _write_in_batches(
        self,
        rows: StagingTable | None,
        write: Callable[[Transaction, StagingTable, Span], None],
        all_at_once: bool = False,
        claims_late: bool = False,
    ) -> None:
        """Write the rows. With `claims_late`, their keys enter the ledger only after each commit.

        A stranger's row must not count as sent while it has its own values, or a later run would
        overwrite it without asking and without an archive.
        """
        if rows is None:
            return

        def claim(span: Span) -> int:
            return self.ledger.add_batch(self.keys.read(rows.table, rows.within(span)))

        def commit(span: Span) -> None:
            with self.writer.transaction(self.database, "its last batch") as transaction:
                write(transaction, rows, span)
                if not claims_late:
                    # The keys are on disk before the commit, so no kill leaves a row unclaimed.
                    transaction.counts[self.tally]["written"] = claim(span)
            if claims_late:
                claim(span)

        self.in_batches(
            rows,
            f"Writing {self.label}",
            commit,
            BatchSizer(_FIRST_BATCH_SIZE),
            by_index=self.key_is_indexed and not all_at_once,
            all_at_once=all_at_once,
        )

    def _insert(self, transaction: Transaction, rows: StagingTable, span: Span) -> None:
        insert_rows(transaction, [rows], Expect.KEY, span=span, constants=self._reactivation)

    def _live_rows(self, rows: StagingTable, span: Span | None = None) -> Sql:
        """Return the condition for the destination's rows that have the staged keys."""
        dialect = self.database.dialect
        return dialect.equal_to_any(
            self.keys.values(dialect.name(self.entity)),
            dialect.columns(rows.name, self.mapping.key),
            dialect.rows_where(rows.table, rows.within(span) if span else TRUE),
            sought=self.database.uses_index_lookups,
            equalities=dialect.key_equalities(self.entity, self.mapping.key),
        )

    def _overwrite(self, transaction: Transaction, rows: StagingTable, span: Span) -> None:
        """Update rows that the route never sent, and archive them as they were and as they are."""
        live_rows = self._live_rows(rows, span)
        manifest = transaction.manifest
        change = len(manifest.cuts) - 1 if manifest else None
        archive_values(transaction, self.entity, live_rows, change)
        self._update(transaction, rows, span)
        archive_values(transaction, self.entity, live_rows, change, part="written")
        written = self.database.count(rows.table, rows.within(span))
        transaction.counts[self.tally].update(written=written, overwritten=written)

    def _update(self, transaction: Transaction, rows: StagingTable, span: Span) -> None:
        write_or_name_row(rows, span, partial(self._update_span, transaction, rows))

    def _update_span(self, transaction: Transaction, rows: StagingTable, span: Span) -> None:
        columns = [*self._value_columns, *self._respelling.columns]
        values: dict[str, Sql] = {**rows.values(columns), **self._reactivation}
        routed = all_of([rows.within(span), rows.same_key_as_live()])
        # A trigger may adjust the values, but the row has to keep its key, and has to be active.
        is_active = self.mark.is_active if self.mark and self._reactivation else TRUE
        update_rows(
            transaction,
            self.entity,
            values,
            all_of([routed, self._differs(rows)]),
            intended=all_of([routed, is_active]),
            staged=rows.table,
            as_application=True,
        )
