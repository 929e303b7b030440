"""The rows that a load or an import wrote, as an undo finds them in the live tables."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping

from ...archive.checksum import RowChecksum
from ...archive.manifest import AddedPart, TargetManifest
from ...archive.rowfile import Reader
from ...model.errors import Refused
from ...model.schema import Entity
from ...model.wording import counted
from ...targets.base.database import Database
from ...targets.base.sql import TRUE, Sql, all_of, number, unless
from ...writes.added_rows import has_key_in
from ...writes.staging import StagingTable
from ...writes.twins import Twins
from .staged_batch import part_name
from .staging import DeletedRows, Fields
from .strangers import Strangers


class WrittenRows(ABC):
    """What the archive knows of the rows that a run added to one table."""

    rows: int
    twins: StagingTable | None = None
    """After `find_change`: other rows that `condition` selects too, since they are identical."""

    def __init__(self, database: Database, entity: Entity, part: AddedPart) -> None:
        self.database = database
        self.entity = entity
        self.part = part
        self.table = database.catalog.table(entity)
        dropped = set(part.columns) - {column.name for column in self.table.columns}
        if dropped:
            raise Refused(
                f"{entity.name} no longer has the column '{min(dropped)}'. Add it again, then undo."
            )

    @abstractmethod
    def condition(self, alias: Sql | None = None) -> Sql:
        """Return the condition for the live rows that the undo deletes."""

    @abstractmethod
    def find_change(self) -> str | None:
        """Say how the live rows differ from what the run wrote, or return None if they do not."""

    @property
    def may_have_older_twins(self) -> bool:
        """Whether rows like the run's may be in the table although the run's own are not."""
        return not self.table.key and self.part.rows_before != 0

    def checksum(self, condition: Sql) -> RowChecksum:
        """Sum up the live rows that meet the condition."""
        fields = self.database.dialect.fields(self.entity, self.part.columns)
        return RowChecksum.of(self.database.transfer.read(self.entity, fields, condition))

    def find_new_values(self) -> str | None:
        """Say so if a column that was added since the run holds values in the run's rows."""
        for column in self.table.columns:
            if column.generated or column.name in self.part.columns:
                continue
            dialect = self.database.dialect
            (value,) = dialect.columns(dialect.name(self.entity), [column.name])
            if self.database.exists(
                self.entity, all_of([self.condition(), f"{value} IS NOT NULL"])
            ):
                return f"they have values in the new column '{column.name}'"
        return None


class _SummedRows(WrittenRows):
    """The rows of a table that had no others. The archive has their checksum and range of ids."""

    def __init__(self, database: Database, entity: Entity, part: AddedPart) -> None:
        super().__init__(database, entity, part)
        self.rows = part.rows

    def condition(self, alias: Sql | None = None) -> Sql:
        if self.part.ids is None:
            return TRUE
        name, lowest, highest = self.part.ids
        dialect = self.database.dialect
        (value,) = dialect.columns(alias or dialect.name(self.entity), [name])
        return f"{value} BETWEEN {number(lowest)} AND {number(highest)}"

    def find_change(self) -> str | None:
        live = self.checksum(self.condition())
        if live.rows != self.rows:
            return f"it wrote {counted(self.rows, 'row')}, and {live.rows:,} are in their place"
        return None if live.total == self.part.checksum else "some have other values now"


class _CopiedRows(WrittenRows):
    """Rows of which the archive has a copy."""

    def __init__(self, database: Database, entity: Entity, part: AddedPart) -> None:
        super().__init__(database, entity, part)
        self.rows = 0
        self.staging = StagingTable(database, entity, part.columns)
        self.staging.create([self.staging.key] if self.staging.key else [])

    def load(self, part: AddedPart, content: Iterable[bytes]) -> None:
        """Stage the rows of one part. Each input of a load has its own order of columns."""
        staging = self.staging
        self.database.transfer.write(staging.table, part.columns, staging.count_arriving(content))
        self.rows = staging.rows

    def _describe(self, changed: int) -> str:
        return f"{changed:,} of {self.rows:,} were edited or deleted"


class _KeyedRows(_CopiedRows):
    def condition(self, alias: Sql | None = None) -> Sql:
        return has_key_in(self.staging, alias)

    def find_change(self) -> str | None:
        staging = self.staging
        is_same = all_of([staging.same_key_as_live(), staging.identical_to_live(staging.writable)])
        is_changed = unless(staging.has_live_row(is_same))
        changed = self.database.count(staging.table, is_changed)
        if not changed:
            return None
        return f"{self._describe(changed)}. {staging.describe_row(is_changed)} is the first"


class _KeylessRows(_CopiedRows):
    """No statement can delete only some of several identical rows, so their twins go and return."""

    twins: StagingTable

    def __init__(self, database: Database, entity: Entity, part: AddedPart) -> None:
        super().__init__(database, entity, part)
        self.twins = StagingTable(database, entity, part.columns).create()
        self._pairing = Twins(self.twins)

    def condition(self, alias: Sql | None = None) -> Sql:
        staging = self.staging
        fields = self.database.dialect.fields(self.entity, staging.writable, alias)
        staged = f"SELECT {staging.digest(staging.table)} FROM {staging.name}"
        return f"{self.database.transfer.digest(fields)} IN ({staged})"

    def find_change(self) -> str | None:
        self.twins.clear()
        self.twins.add_live_rows(self.condition())
        changed = self.rows - self._pairing.unstage(self.staging.table)
        return self._describe(changed) if changed else None


class StagedAddition:
    """The one batch of a load's or an import's archive, staged beside the live tables."""

    def __init__(
        self,
        database: Database,
        manifest: TargetManifest,
        reader: Reader,
        fills: Mapping[Entity, Fields] | None = None,
        strangers: Mapping[int, Strangers] | None = None,
    ) -> None:
        """Stage a batch file whose first heading has been read."""
        self.database = database
        self.cleared: DeletedRows | None = None
        """The rows that a load cleared, if there were any."""
        summed: list[WrittenRows] = []
        copied: dict[Entity, _CopiedRows] = {}
        for watched in (strangers or {}).values():
            watched.start_batch()
        for heading, content in reader.parts():
            if "kept" in heading:
                if strangers and heading["kept"] in strangers:
                    strangers[heading["kept"]].load(content)
                continue
            if "table" in heading:
                (table,) = manifest.tables
                fill = fills.get(database.catalog.entity_at(*table.place)) if fills else None
                self.cleared = DeletedRows(database, part_name(heading), table, fill)
                self.cleared.create_table()
                self.cleared.load(content)
                continue
            part = AddedPart.model_validate(heading)
            entity = database.catalog.entity_at(*manifest.filled[part.added].place)
            if part.checksum is not None:
                summed.append(_SummedRows(database, entity, part))
                continue
            if entity not in copied:
                has_key = StagingTable(database, entity, part.columns).key
                copied[entity] = (_KeyedRows if has_key else _KeylessRows)(database, entity, part)
            copied[entity].load(part, content)
        for rows in copied.values():
            database.scratch.analyze(rows.staging.table)
        self.written = {rows.entity: rows for rows in (*summed, *copied.values())}

    @property
    def entities(self) -> list[Entity]:
        cleared = [self.cleared.entity] if self.cleared else []
        return list(dict.fromkeys([*self.written, *cleared]))

    @property
    def may_have_older_twins(self) -> bool:
        return any(rows.may_have_older_twins for rows in self.written.values())

    @property
    def exclusive(self) -> list[Entity]:
        """The tables that have to be locked whole, since no keys say which of their rows matter."""
        by_key = [e for e, rows in self.written.items() if isinstance(rows, _KeyedRows)]
        return [entity for entity in self.entities if self.cleared or entity not in by_key]

    def lock(self) -> None:
        """Lock the rows, in a transaction that has the `exclusive` tables."""
        exclusive = self.exclusive
        for entity in self.entities:
            if entity not in exclusive:
                self.database.lock(entity, self.written[entity].condition())
            elif not self.database.capabilities.locks_whole_tables:
                self.database.lock(entity, TRUE)
