"""The staging tables that hold an archive's rows, one for each part of a batch file."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from ...archive.manifest import ArchivedTable, ColumnChange
from ...archive.positions import ALL_POSITIONS, NO_POSITIONS, Positions
from ...model.errors import Refused
from ...targets.base.database import Database
from ...targets.base.scratch import NUMBER_SQL
from ...targets.base.sql import TRUE, Sql, all_of, bound, number, where
from ...writes.loading import load_stored
from ...writes.present_rows import PresentRows
from ...writes.staging import StagingTable

Fields: TypeAlias = Mapping[str, bytes]
"""Values for some columns, each as a field of a line in the engine's own format."""

_SEARCHABLE_KINDS = ("integer", "date", "timestamp", "instant", "uuid", "text")


class ArchivedRows(StagingTable, ABC):
    """The rows of one part. They know which positions they have in their batch file."""

    count_name = "written"
    """The field of the undo's tally that counts these rows when they are put back."""

    def __init__(
        self,
        database: Database,
        part: str,
        archived: ArchivedTable,
        key: Sequence[str] | None = None,
        fill: Fields | None = None,
    ) -> None:
        """`fill` has values for columns that were added since the run. Every row gets them."""
        entity = database.catalog.entity_at(*archived.place)
        live = database.catalog.table(entity)
        dropped = archived.columns.keys() - {column.name for column in live.columns}
        if dropped:
            raise Refused(
                f"{entity.name} no longer has the column '{min(dropped)}'. Add it again, then undo."
            )
        if key is None:
            key = live.key if archived.columns.keys() >= set(live.key) else ()
        fill = fill or {}
        super().__init__(database, entity, [*archived.columns, *fill], key=key)
        self.part = part
        self.archived_columns = list(archived.columns)
        self.size = 0
        """How many rows of the file `load` has been given, including those that it left out."""
        self._line_ending = b"".join(b"\t" + field for field in fill.values()) + b"\n"
        self._types_changed = ArchivedTable.of(live, archived.columns).columns != archived.columns
        self.has_rowids = archived.rowids
        self._loaded = NO_POSITIONS
        self._numbers = NO_POSITIONS
        """The numbers that the staging table gave to the `_loaded` rows, in the same order."""

    @abstractmethod
    def create_table(self) -> None:
        """Create the temporary table."""

    @abstractmethod
    def evidence_of_commit(self, identical_before: int) -> int:
        """Return how many more staged rows show that a commit in doubt wrote them than do not.

        The caller has waited for that transaction to end.
        """

    # Loading

    def load(self, content: Iterable[bytes], wanted: Positions = ALL_POSITIONS) -> None:
        """Stage more rows. Raise if a column's new type would alter one of their values."""
        content = self._wanted_lines(content, wanted)
        if not self._types_changed:
            load_stored(self, content)
            return
        last_before = self.whole_span().last
        written = hashlib.sha256()

        def hashed_chunks() -> Iterator[bytes]:
            for chunk in content:
                written.update(chunk)
                yield chunk

        load_stored(self, hashed_chunks())
        read_back = hashlib.sha256()
        row_number = f"{self.name}.{NUMBER_SQL}"
        for chunk in self.database.transfer.read(
            self.table,
            self.database.dialect.fields(self.table, self.field_names),
            f"{row_number} > {number(last_before)}",
            ending=f" ORDER BY {row_number}",
        ):
            read_back.update(chunk)
        if read_back.digest() != written.digest():
            raise Refused(
                f"A column of {self.entity.name} has another type now,"
                " which would alter the values."
            )

    def _wanted_lines(self, content: Iterable[bytes], wanted: Positions) -> Iterator[bytes]:
        """Leave out the lines that are not wanted, and add the filled columns to the others."""
        for chunk in content:
            line_count = chunk.count(b"\n")
            kept = wanted.window(self.size, self.size + line_count)
            self.size += line_count
            if not kept:
                continue
            if len(kept) < line_count:
                lines = chunk.split(b"\n")
                runs = (b"\n".join(lines[start:stop]) for start, stop in kept.ranges)
                chunk = b"\n".join(runs) + b"\n"
            yield chunk.replace(b"\n", self._line_ending)

    # Positions

    def note_positions(self, wanted: Positions) -> None:
        """Note which row has which position. Call this after loading, and before removing any."""
        self._loaded = wanted.window(0, self.size)
        self._numbers = self._numbers_of(TRUE) if self.rows else NO_POSITIONS

    def positions(self, condition: Sql = TRUE) -> Positions:
        """Return the positions in the batch file of the staged rows that meet the condition."""
        if not self.rows:
            return NO_POSITIONS
        if condition == TRUE and self.rows == len(self._loaded):
            return self._loaded
        return self._loaded.at_ranks(self._numbers.ranks_of(self._numbers_of(condition)))

    def _numbers_of(self, condition: Sql) -> Positions:
        """Have the database gather the numbers of the rows that meet the condition into ranges."""
        if condition == TRUE:
            span = self.whole_span()
            if span.last - span.first + 1 == self.rows:
                return Positions([(span.first, span.last + 1)])
        row_number = f"{self.name}.{NUMBER_SQL}"
        # Consecutive numbers are equally far from their ranks.
        numbered = (
            f"SELECT {row_number} AS n, {row_number} - row_number() OVER (ORDER BY {row_number})"
            f" AS gap FROM {self.name}{where(condition)}"
        )
        query = f"SELECT min(n), max(n) FROM ({numbered}) AS besom_numbered GROUP BY gap"
        return Positions((first, last + 1) for first, last in self.database.rows(query))

    def matching_live_rows(self) -> Sql:
        """Return the condition for the live rows that have the key of a staged row."""
        dialect = self.database.dialect
        return dialect.equal_to_any(
            dialect.columns(dialect.name(self.entity), self.key),
            dialect.columns(self.name, self.key),
            self.name,
            sought=False,
            equalities=dialect.key_equalities(self.entity, self.key),
        )


class DeletedRows(ArchivedRows):
    """Rows that the run deleted."""

    def __init__(
        self, database: Database, part: str, archived: ArchivedTable, fill: Fields | None = None
    ) -> None:
        super().__init__(database, part, archived, fill=fill)
        self.present = PresentRows(self)

    def create_table(self) -> None:
        # The condition of a declared link may name a column that was added since the run.
        self.create(self.unique_keys, all_columns=True, base_types=True)

    def evidence_of_commit(self, identical_before: int) -> int:
        if not self.key:
            return 2 * (self.count_identical() - identical_before) - self.rows
        # A different row with the key shows nothing: it may be an edited one, or a stranger.
        identical = self.identical_to_live(self.writable)
        is_back = self.has_live_row(all_of([self.same_key_as_live(), identical]))
        is_absent = f"NOT {self.has_live_row(self.same_key_as_live())}"
        return self.database.count(self.table, is_back) - self.database.count(self.table, is_absent)

    def count_identical(self) -> int:
        """Count the live rows that are identical to a staged one, in a table without a key."""
        database = self.database
        columns = [name for name in self.archived_columns if name in self.writable]
        live_digest = database.transfer.digest(database.dialect.fields(self.entity, columns))
        staged_digest = database.transfer.digest(database.dialect.fields(self.table, columns))
        is_identical = f"{live_digest} IN (SELECT {staged_digest} FROM {self.name})"
        return database.count(self.entity, all_of([self._may_be_identical(columns), is_identical]))

    def _may_be_identical(self, columns: Sequence[str]) -> Sql:
        """Return a condition on one column, which spares most live rows the hashing."""
        dialect = self.database.dialect
        searchable = [name for name in columns if self.live.column(name).kind in _SEARCHABLE_KINDS]
        for name in sorted(searchable, key=lambda name: not self.live.indexed((name,))):
            staged = self.values([name])[name]
            if not self.database.exists(self.table, f"{staged} IS NULL"):
                (live,) = dialect.columns(dialect.name(self.entity), [name])
                return f"{live} IN (SELECT {staged} FROM {self.name})"
        return TRUE


class UpdatedRows(ArchivedRows):
    """Rows that the run unlinked or deactivated: their keys, and the values that they had."""

    def __init__(self, database: Database, part: str, change: ColumnChange) -> None:
        super().__init__(database, part, change.table, change.key)
        self.link = change.link.resolved(database.catalog) if change.link else None
        if self.link:
            self.count_name = "relinked"
        self.values_set: dict[str, Sql] = {}
        """The columns that the run set, with the values that it left in them."""
        for name, to_default in change.to_default.items():
            column = self.live.column(name)
            self.values_set[name] = database.statements.default_of(column) if to_default else "NULL"
        for name, mark in change.marks.items():
            self.values_set[name] = bound(mark)

    def create_table(self) -> None:
        self.create([self.key], base_types=True)

    def live_row_has_old_values(self) -> Sql:
        """Return the condition that a live row is a staged one, with the values that it had."""
        columns = self.link.columns if self.link else list(self.values_set)
        return all_of([self.same_key_as_live(), self.identical_to_live(columns)])

    def evidence_of_commit(self, identical_before: int) -> int:
        is_back = self.has_live_row(self.live_row_has_old_values())
        return 2 * self.database.count(self.table, is_back) - self.rows


class OverwrittenRows(UpdatedRows):
    """Rows that a route overwrote although it had never sent them."""

    def __init__(self, database: Database, part: str, change: ColumnChange) -> None:
        super().__init__(database, part, change)
        self._compared = change.overwrites
        self.new_values = StagingTable(database, self.entity, self.columns, key=self.key)
        """The same rows as the route left them."""
        names = [name for name in self.columns if name in self._compared or name not in self.key]
        live_values = database.dialect.columns(database.dialect.name(self.entity), names)
        self.values_set = dict(zip(names, live_values, strict=True))

    def create_table(self) -> None:
        super().create_table()
        self.new_values.create([self.key])

    def clear(self) -> None:
        super().clear()
        self.new_values.clear()

    def live_row_has_old_values(self) -> Sql:
        return all_of([self.same_key_as_live(), self.identical_to_live(self._compared)])

    def live_row_is_reversible(self) -> Sql:
        """Return the condition that a live row is a staged one, and holds what the route wrote."""
        new = self.new_values
        has_new_values = all_of([new.same_key_as_live(), new.identical_to_live(self._compared)])
        return all_of(
            [
                self.same_key_as_live(),
                f"NOT ({self.identical_to_live(self._compared)})",
                f"EXISTS (SELECT 1 FROM {new.name} WHERE {has_new_values})",
            ]
        )
