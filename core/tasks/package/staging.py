"""The rows of one table of a package file, on their way into the target."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from ...archive.checksum import RowChecksum
from ...model.errors import TargetError
from ...model.schema import Entity, Kind
from ...selection.keys import KeySet
from ...targets.base.sql import FALSE, Sql, all_of, any_of, unless
from ...writes.loading import load_stored, load_text
from ...writes.present_rows import PresentRows
from ...writes.staging import StagingTable
from .destination import ImportDestination


class ImportedRows(StagingTable):
    """The staging table for one table of the file."""

    def __init__(self, destination: ImportDestination, entity: Entity) -> None:
        super().__init__(destination.database, entity, destination.columns[entity])
        self.is_new = entity in destination.new_tables
        """Whether the import creates the table."""
        self.packed_columns = destination.packed[entity].columns
        self.counts: Counter[str] = Counter()
        """What became of the rows, by the fields of a tally."""
        self.present = PresentRows(self)
        self.checksum: RowChecksum | None = None
        """The checksum of the file's rows, if the table will store them just as they are there."""
        self._destination = destination
        self._pinned: KeySet | None = None
        self._marked: dict[str, KeySet] = {}
        """The rows that count towards a field of the tally if they go in, by that field."""

    def start_checksum(self) -> None:
        """Sum up the rows that arrive from now on, if that says what the table will hold."""
        is_replaced = self.entity in self._destination.replaced_types
        self.checksum = RowChecksum() if self._has_types_of_file() and not is_replaced else None
        self.on_chunk = self.checksum.add if self.checksum else None

    def load(self, content: Iterable[bytes]) -> None:
        """Create the staging table, and fill it with the file's rows."""
        like = self.database.builder.create_stand_in(self.live) if self.is_new else None
        # A chain of rows in a cycle is followed step by step, which needs indexes.
        cyclic = [link for link in self._destination.cyclic_links if link.child == self.entity]
        lookups = [*self.unique_keys, *(link.columns for link in cyclic)]
        self.create(lookups, like=like, at_once=not cyclic)
        file_columns = [packed.column for packed in self.packed_columns]
        try:
            if self._has_types_of_file():
                load_stored(self, content)
            else:
                kinds: list[Kind] = [column.kind for column in self.column_definitions]
                text = self._destination.decoder.as_text(content, file_columns, kinds)
                file_kinds: list[Kind] = [
                    "text" if column.kind == "any" else column.kind for column in file_columns
                ]
                load_text(self, text, file_kinds)
        except (ValueError, LookupError, OverflowError) as error:
            raise TargetError(
                f"A value in the file is not what its column says: {str(error)[:200]}"
            ) from error
        self.counts["total"] = self.rows

    def _has_types_of_file(self) -> bool:
        """Return whether the table takes the file's rows without any conversion."""
        database, destination = self.database, self._destination
        if not destination.same_driver:
            return False
        if self.is_new:
            has_same_types = self.entity not in destination.replaced_types
            return has_same_types or database.capabilities.reads_own_rows_as_any_type
        file_columns = [packed.column for packed in self.packed_columns]
        return all(map(database.conversion.same_type, file_columns, self.column_definitions))

    def check_not_null(self) -> None:
        """Raise if a NOT NULL column lacks a value. MySQL would store a zero in its place."""
        required = [name for name in self.writable if not self.live.column(name).nullable]
        is_null: dict[str, Sql] = {
            name: f"{value} IS NULL" for name, value in self.values(required).items()
        }
        if not self.database.exists(self.table, any_of(is_null.values())):
            return
        for name, condition in is_null.items():
            if self.database.exists(self.table, condition):
                raise TargetError(
                    f"{self.describe_row(condition)} has no {name}, which the target needs."
                )

    def pin(self, condition: Sql) -> Sql | None:
        """Find the rows that meet the condition. Return a simple condition for them, if any.

        That is needed because a statement that changes a table may not read it in a subquery.
        """
        if self._pinned is None:
            self._pinned = KeySet.of_rows(self.database, self.table)
        self._pinned.clear()
        if not self._pinned.add_rows(self.table, condition):
            return None
        return self._pinned.rows_of(self.table).matching_rows()

    def conflicts(self) -> Sql:
        """Return the condition for the rows that share a unique key with a row of the target."""
        if self.is_new:
            return FALSE
        return any_of(self.has_live_row(self.collides_with_live(key)) for key in self.unique_keys)

    def differing(self) -> Sql:
        """Return the condition for the `conflicts` that the target does not hold just so."""
        if self.is_new:
            return FALSE
        differs = unless(self.identical_to_live(self.writable))
        return any_of(
            self.has_live_row(all_of([self.collides_with_live(key), differs]))
            for key in self.unique_keys
        )

    def mark(self, count: Literal["unlinked", "attached"], condition: Sql) -> None:
        """Have the staged rows that meet the condition counted, unless they are skipped later."""
        if count not in self._marked:
            self._marked[count] = KeySet.of_rows(self.database, self.table, distinct=True)
        self._marked[count].add_rows(self.table, condition)

    def set_to_null(self, columns: Iterable[str], condition: Sql) -> int:
        """Cut a link in the staged rows that meet the condition. Return how many they are."""
        self.checksum = None
        self.mark("unlinked", condition)
        nulls: dict[str, Sql] = dict.fromkeys(columns, "NULL")
        return self.database.execute(
            self.database.statements.updating(self.table, nulls, condition)
        )

    def tally_counts(self) -> dict[str, int]:
        """Return the counts for the log, on the assumption that all staged rows go in."""
        counts = {**self.counts, "written": self.rows}
        for count, keys in self._marked.items():
            counts[count] = self.database.count(
                self.table, keys.rows_of(self.table).matching_rows()
            )
        return counts
