"""Comparing a run's keys with the ledger of the keys that the route has transmitted before."""

from collections.abc import Callable

from ...model.errors import Refused
from ...model.schema import Entity, Table
from ...selection.keys import KeySet
from ...targets.base.scratch import NUMBER_SQL
from ...targets.base.sql import FALSE, Sql, all_of, any_of
from ...writes.staging import Span, StagingTable
from .destination import Destination
from .ledger import DISOWNED

_MOST_LEDGER_FILES = 20
"""A ledger with more files than this is written anew as one."""
_COLUMNS_THAT_NAME_A_ROW = 4


class TransmittedKeys:
    """Finds the keys that are new, that have left the scope, or that another route now sends."""

    def __init__(self, destination: Destination) -> None:
        self.departed: StagingTable | None = None
        """The keys that have left the scope, and that this run may clean up."""
        self.unreleased = 0
        """In a release: how many more keys have left, which the release does not cover."""
        self.unwritten = 0
        """In a release: how many first overwrites are left out, as it does not cover them."""
        self._destination = destination
        self._database = destination.database
        self._keys = destination.keys
        self._taken_over: StagingTable | None = None
        """The keys that have left the scope, but that another route has sent too."""
        self._ledger_table: Entity | None = None

    def load_ledger(self) -> Entity:
        """Return a temporary table with the ledger's keys as they were before this run."""
        if self._ledger_table is None:
            content = self._destination.ledger.content()
            self._ledger_table = self._keys.load(content, indexed=False).table
            self._remove_disowned_keys(self._ledger_table)
        return self._ledger_table

    def _remove_disowned_keys(self, table: Entity) -> None:
        """Forget the rows whose first overwrite was undone, so that they count as never sent."""
        ledger = self._destination.ledger
        if not ledger.files(DISOWNED):
            return
        disowned = self._keys.in_set(table, self._keys.load(ledger.content(DISOWNED)))
        for statement in self._database.statements.deleting({table: disowned.matching_rows()}):
            self._database.execute(statement)
        if not self._destination.context.preview:
            ledger.put_memo(None)
            ledger.replace(self._keys.read(table))
            ledger.remove(DISOWNED)

    def check_staged_keys(self, source: Table) -> None:
        """Raise if a staged key is NULL or comes twice, as the destination compares keys."""
        database, mapping = self._database, self._destination.mapping
        staging = self._destination.staging
        source_columns = [mapping.source_of(name) for name in mapping.key]
        values = zip(staging.values(mapping.key).values(), source_columns, strict=True)
        is_null = any_of(f"{value} IS NULL" for value, column in values if column.nullable)
        if is_null != FALSE and database.exists(staging.table, is_null):
            names = list(dict.fromkeys([*mapping.key, *mapping.names]))
            row = staging.describe_row(is_null, names[:_COLUMNS_THAT_NAME_A_ROW])
            raise Refused(f"{row} has NULL in its key.")

        # Integers that differ in the source differ everywhere. That is not so for text.
        names = {column.name for column in source_columns}
        is_unique = any(index.unique and set(index.columns) <= names for index in source.indexes)
        if is_unique and all(column.kind == "integer" for column in source_columns):
            return
        repeated = database.value(
            f"SELECT min({NUMBER_SQL}) FROM {staging.name}"
            f" GROUP BY {', '.join(self._keys.values(staging.name))} HAVING count(*) > 1 LIMIT 1"
        )
        if repeated is not None:
            row = staging.describe_row(staging.within(Span(repeated, repeated)))
            raise Refused(
                f"{row} is in the source more than once, as the destination compares keys."
            )

    def count_ledger(self) -> int:
        """Count the keys that the route had transmitted before this run."""
        ledger = self._database.dialect.name(self.load_ledger())
        keys = ", ".join(self._keys.values(ledger))
        return self._database.value(
            f"SELECT count(*) FROM (SELECT DISTINCT {keys} FROM {ledger}) AS besom_keys"
        )

    def find_departed(self, was_read: Callable[[Sql], Sql], released: KeySet | None) -> int:
        """Fill `departed`, and return how many keys it has.

        `was_read` is given the key's first column, and returns the condition for the values of it
        that this run read from the source. In a release, only the `released` keys depart.
        """
        destination, dialect = self._destination, self._database.dialect
        ledger = self.load_ledger()
        first_column = dialect.columns(dialect.name(ledger), self._keys.names)[0]
        not_staged = self._keys.missing_from(ledger, destination.staging.table)
        departed = self._copy_keys(ledger, all_of([was_read(first_column), not_staged]))
        self.departed = departed
        if departed.rows:
            taken_over = any_of(
                destination.sent_by_other_route(departed, key, keys)
                for key, keys in destination.ledger.keys_of_other_routes()
            )
            if taken_over != FALSE:
                self._taken_over = self._copy_keys(departed.table, taken_over)
                destination.log.update_tally(destination.tally, skipped=self._taken_over.rows)
                departed.remove(taken_over)
        if departed.rows and released:
            self.unreleased = departed.remove(
                self._keys.in_set(departed.table, released).other_rows()
            )
        return departed.rows

    def find_first_overwrites(self, released: KeySet | None) -> StagingTable | None:
        """Return the keys of the rows that would be overwritten and were never sent, if any.

        In a release, those that are not `released` are taken out of the staged rows, and so wait
        for the next run.
        """
        staging = self._destination.staging
        condition = self._destination.first_overwrites(self.load_ledger())
        if condition == FALSE:
            return None
        overwrites = self._copy_keys(staging.table, condition)
        if overwrites.rows and released:
            is_overwrite = f"NOT ({self._keys.missing_from(staging.table, overwrites.table)})"
            is_unreleased = self._keys.in_set(staging.table, released).other_rows()
            self.unwritten = staging.remove(all_of([is_overwrite, is_unreleased]))
            overwrites.remove(self._keys.in_set(overwrites.table, released).other_rows())
        return overwrites if overwrites.rows else None

    def _copy_keys(self, table: Entity, condition: Sql) -> StagingTable:
        """Return a new staging table with the keys of the rows that meet the condition."""
        dialect, keys = self._database.dialect, self._keys
        copy = StagingTable(self._database, keys.entity, keys.names, key=keys.names)
        copy.create([keys.names])
        values = ", ".join(keys.values(dialect.name(table)))
        rows = dialect.rows_where(table, condition)
        copy.add_query(f"SELECT DISTINCT {values} FROM {rows} ORDER BY {values}")
        return copy

    def record_new_keys(self) -> int:
        """Add the new keys to the ledger, once all rows are written. Return how many they are.

        They replace the files that each batch added, which also hold the keys of updated rows.
        """
        destination = self._destination
        staging, ledger = destination.staging, destination.ledger
        written = destination.log.tallies[destination.tally].written
        if ledger.size_if_only_batches() == staging.rows == written:
            return staging.rows  # After a first load, the batches' files are just right.
        new_keys = 0
        if staging.rows:
            is_new = self._keys.missing_from(staging.table, self.load_ledger())
            new_keys = self._database.count(staging.table, is_new)
            if new_keys:
                ledger.add(self._keys.read(staging.table, is_new))
        ledger.drop_batches()
        return new_keys

    def remove_old_keys(self, cleaned_up: bool) -> int:
        """Remove from the ledger the keys that are no longer this route's. Return how many."""
        keys, ledger = self._keys, self._destination.ledger
        gone: list[StagingTable] = []
        if self._taken_over and self._taken_over.rows:
            self._destination.forget(self._taken_over)
            gone.append(self._taken_over)
        if cleaned_up and self.departed and self.departed.rows:
            gone.append(self.departed)
        if gone:
            current = keys.load(ledger.content(), indexed=False).table
            remaining = all_of(keys.missing_from(current, rows.table) for rows in gone)
            ledger.replace(keys.read(current, remaining))
        elif len(ledger.files()) > _MOST_LEDGER_FILES or ledger.has_inexact_files():
            ledger.replace(ledger.content())
        return sum(rows.rows for rows in gone)
