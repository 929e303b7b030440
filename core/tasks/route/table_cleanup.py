"""A table as a route's destination: how the rows that left the scope are cleaned up in it."""

from collections.abc import Iterable

from ...archive.manifest import ArchivedTable, ColumnChange, KeyTracking, Manifest, TargetManifest
from ...model.errors import Refused
from ...model.results.notice import Sample
from ...model.schema import Link
from ...selection.row_keys import RowKeys
from ...selection.samples import sample
from ...targets.base.sql import Sql, all_of
from ...writes.delete import Group, delete_rows
from ...writes.kept_rows import with_kept_rows
from ...writes.link_check import REFERRER, first_link_in_use, in_use_error
from ...writes.pace import BatchSizer
from ...writes.staging import Span, StagingTable
from ...writes.transaction import Transaction
from ...writes.update import update_rows
from .ledger import KEYS
from .table_writer import TableWriter

_FIRST_BATCH_SIZE = 100


class TableDestination(TableWriter):
    """A SQL table that a route writes to and cleans up."""

    def describe_cleanup(self, rows: str) -> str:
        verb = "deactivates" if self.mark else "deletes"
        return f"{verb} {rows}, in {self.database.target.name}.{self.entity.name}"

    def sent_by_other_route(
        self, departed: StagingTable, other_key: list[str], other_keys: Iterable[bytes]
    ) -> Sql:
        if set(other_key) == set(self.mapping.key):
            return super().sent_by_other_route(departed, other_key, other_keys)
        # The other route knows its rows by other columns. The live row has both keys.
        other = RowKeys(self.database, self.entity, other_key)
        is_theirs = other.in_set(self.entity, other.load(other_keys)).matching_rows()
        return departed.has_live_row(all_of([departed.same_key_as_live(), is_theirs]))

    def check_cleanup(self, departed: StagingTable) -> None:
        if self.route.on_missing.action != "delete":
            return
        link = first_link_in_use(
            self.database,
            self.entity,
            [self.entity],
            going=self._live_rows(departed),
            staying=self._stays(departed),
        )
        if link:
            raise _link_error(link)

    def is_in_the_way(self, departed: StagingTable) -> bool:
        """That happens when the source has made a row again, with a new id and its unique name."""
        if self.mark:
            return False  # A deactivated row keeps its unique values anyway.
        dialect, staging = self.database.dialect, self.staging
        for columns in staging.unique_keys:
            if columns == staging.key:
                continue
            if staging.takes_nulls_for_equal(columns):
                # This starts from the staged rows, since only the live table has an index on these.
                blocks = all_of([staging.collides_with_live(columns), self._live_rows(departed)])
                if self.database.exists(staging.table, staging.has_live_row(blocks)):
                    return True
                continue
            live_values = dialect.columns(dialect.name(self.entity), columns)
            staged_values = dialect.columns(staging.name, columns)
            equalities = dialect.key_equalities(self.entity, columns)
            is_wanted = dialect.equal_to_any(
                live_values, staged_values, staging.name, sought=False, equalities=equalities
            )
            if self.database.exists(self.entity, all_of([self._live_rows(departed), is_wanted])):
                return True
        return False

    def sample(self, departed: StagingTable, most: int) -> Sample:
        rows: list[Sql] = [self._live_rows(departed)]
        return sample(self.database, self.entity, rows, most, self.mapping.key)

    def keep_undo(self) -> None:
        if self.route.retention:
            self.writer.keep_undo(self._manifest())

    def clean_up(self, departed: StagingTable) -> None:
        def commit(span: Span) -> None:
            with self.writer.transaction(self.database, "its last batch") as transaction:
                rows = self._clean_up_span(transaction, departed, span)
                transaction.counts[self.tally][self.cleanup_count] = rows

        all_at_once = not self.mark and self.points_to_itself
        self.in_batches(
            departed,
            f"Cleaning up {self.label}",
            commit,
            BatchSizer(_FIRST_BATCH_SIZE),
            by_index=self.key_is_indexed and not all_at_once,
            all_at_once=all_at_once,
        )

    def _clean_up_span(self, transaction: Transaction, departed: StagingTable, span: Span) -> int:
        rows = self._live_rows(departed, span)
        if self.mark:
            values: dict[str, Sql] = {self.mark.column.name: self.mark.inactive}
            unmarked = all_of([rows, self.mark.needs_marking])
            marked = all_of([rows, self.mark.is_marked_now])
            return update_rows(
                transaction, self.entity, values, unmarked, intended=marked, archive_as=0
            )
        groups: list[Group] = [{self.entity: [rows]}]
        return delete_rows(transaction, groups, _link_error, self._stays(departed))[self.entity]

    def _stays(self, departed: StagingTable) -> Sql:
        """Return the condition for the link check that a row of this same table has not left."""
        return self.keys.missing_from(self.entity, departed.table, REFERRER)

    def _manifest(self) -> Manifest:
        key = tuple(self.mapping.key)
        if self.mark:
            deactivation = ColumnChange(
                table=ArchivedTable.of(self.table, [*key, self.mark.column.name]),
                key=key,
                marks={self.mark.column.name: self.mark.inactive_value},
            )
            contents = TargetManifest.of(self.database, []).replace(cuts=(deactivation,))
        elif self.route.on_missing.action == "delete":
            contents = TargetManifest.of(self.database, [self.entity], self.entity)
        else:
            contents = TargetManifest.of(self.database, [])
        if self.has_changed_rows:
            contents = contents.replace(cuts=(*contents.cuts, self.describe_overwrite()))
        tracking = KeyTracking(key=key, doubts=self.guard_subject, ledger=self.ledger.subject(KEYS))
        contents = with_kept_rows(self.database, contents.replace(watch=tracking))
        return Manifest(targets={self.database.target.name: contents})


def _link_error(link: Link) -> Refused:
    advice = "If they are to stay, let the route deactivate its rows instead."
    return in_use_error(link, advice, pointed_to="rows that have left the scope,")
