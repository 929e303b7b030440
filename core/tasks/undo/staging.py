"""One batch of an undo archive, staged beside the tables that its rows came from."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...archive.manifest import ArchivedTable, ColumnChange, TargetManifest
from ...archive.rowfile import Reader
from ...model.errors import Refused
from ...targets.base.database import Database
from ...targets.base.scratch import NUMBER_SQL
from ...targets.base.sql import Sql, bound, number
from ...writes.loading import load_stored
from ...writes.present_rows import PresentRows
from ...writes.staging import StagingTable


class ArchivedRows(StagingTable):
    """The archived rows of one table."""

    def __init__(
        self, database: Database, archived: ArchivedTable, key: Sequence[str] | None = None
    ) -> None:
        entity = database.catalog.entity_at(*archived.place)
        live_columns = {column.name for column in database.catalog.table(entity).columns}
        dropped = archived.columns.keys() - live_columns
        if dropped:
            raise Refused(
                f"{entity.name} no longer has the column '{min(dropped)}'. Add it again, then undo."
            )
        super().__init__(database, entity, list(archived.columns), key=key)
        self._types_changed = ArchivedTable.of(self.live, self.columns) != archived

    def load(self, content: Iterable[bytes]) -> None:
        """Stage more rows. Raise if a column's new type would alter one of their values."""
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
            self.database.dialect.fields(self.table, self.columns),
            f"{row_number} > {number(last_before)}",
            ending=f" ORDER BY {row_number}",
        ):
            read_back.update(chunk)
        if read_back.digest() != written.digest():
            raise Refused(
                f"A column of {self.entity.name} has another type now,"
                " which would alter the values."
            )


class DeletedRows(ArchivedRows):
    """Rows that the run deleted."""

    def __init__(self, database: Database, archived: ArchivedTable) -> None:
        super().__init__(database, archived)
        self.present = PresentRows(self)

    def create_table(self) -> None:
        # The condition of a declared link may name a column that was added since the run.
        self.create(self.unique_keys, all_columns=True)


class UpdatedRows(ArchivedRows):
    """Rows that the run unlinked or deactivated: their keys, and the values that they had."""

    def __init__(self, database: Database, change: ColumnChange) -> None:
        super().__init__(database, change.table, change.key)
        self.link = change.link.resolved(database.catalog) if change.link else None
        self.values_set: dict[str, Sql] = {}
        """The columns that the run set, with the values that it left in them."""
        for name, to_default in change.to_default.items():
            column = self.live.column(name)
            self.values_set[name] = database.statements.default_of(column) if to_default else "NULL"
        for name, mark in change.marks.items():
            self.values_set[name] = bound(mark)

    def create_table(self) -> None:
        self.create([self.key])


class StagedBatch:
    """The staging tables for all that an archive holds of one target. Each batch reuses them."""

    def __init__(self, database: Database, manifest: TargetManifest) -> None:
        self.database = database
        self.manifest = manifest
        self._deleted_by_number = [DeletedRows(database, table) for table in manifest.tables]
        self.deleted = {rows.entity: rows for rows in self._deleted_by_number}
        self.updated = [UpdatedRows(database, change) for change in manifest.cuts]
        self.roots = (
            self.deleted[database.catalog.entity_at(*manifest.root)] if manifest.root else None
        )
        self._tables_exist = False
        for rows in self.updated:
            if rows.entity in self.deleted:
                self.deleted[rows.entity].present.unlinked_values.update(rows.values_set)

    @property
    def heirs_of_roots(self) -> list[DeletedRows]:
        """The tables of the roots that a purge with `inherited` took beside its entity's own."""
        if self.roots is None:
            return []
        related = {link.child for link in self.manifest.family if link.child != link.parent}
        return [
            self.deleted[heir]
            for heir in self.database.catalog.heirs(self.roots.entity)
            if heir in self.deleted and (heir.schema, heir.table) not in related
        ]

    @property
    def filled(self) -> list[DeletedRows]:
        """The tables of deleted rows that hold any rows now."""
        return [rows for rows in self._deleted_by_number if rows.rows]

    def load(self, reader: Reader) -> None:
        """Replace the staged rows by those of a batch file, whose first heading has been read."""
        for rows in (*self._deleted_by_number, *self.updated):
            if not self._tables_exist:
                rows.create_table()
            elif rows.rows:
                rows.clear()
        self._tables_exist = True
        for heading, content in reader.parts():
            self.table_for(heading).load(content)

    def table_for(self, heading: Mapping[str, int]) -> DeletedRows | UpdatedRows:
        """Return the staging table for the part of a batch file that has this heading."""
        if "table" in heading:
            return self._deleted_by_number[heading["table"]]
        return self.updated[heading["cut"]]
