"""The rows of one table of a package file, on their way into the target."""

from collections import Counter
from collections.abc import Iterable

from ...model.errors import TargetError
from ...model.schema import Entity, Kind
from ...selection.keys import KeySet
from ...targets.base.sql import FALSE, Sql, any_of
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
        self._destination = destination
        self._pinned: KeySet | None = None
        self._unlinked: KeySet | None = None

    def load(self, content: Iterable[bytes]) -> None:
        """Create the staging table, and fill it with the file's rows."""
        like = self.database.builder.create_stand_in(self.live) if self.is_new else None
        self.create(self.unique_keys, like=like, at_once=True)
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

    def set_to_null(self, columns: Iterable[str], condition: Sql) -> int:
        """Cut a link in the staged rows that meet the condition. Return how many they are."""
        if self._unlinked is None:
            self._unlinked = KeySet.of_rows(self.database, self.table, distinct=True)
        self._unlinked.add_rows(self.table, condition)
        nulls: dict[str, Sql] = dict.fromkeys(columns, "NULL")
        return self.database.execute(
            self.database.statements.updating(self.table, nulls, condition)
        )

    def tally_counts(self) -> dict[str, int]:
        """Return the counts for the log, on the assumption that all staged rows go in."""
        unlinked = 0
        if self._unlinked and self._unlinked.size:
            unlinked = self.database.count(
                self.table, self._unlinked.rows_of(self.table).matching_rows()
            )
        return {**self.counts, "written": self.rows, "unlinked": unlinked}
