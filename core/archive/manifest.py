"""The manifest of an undo archive, which says what the rows in its batch files are.

The field names of these models are part of the stored format. Tables go by schema and name, since
the name that users see depends on a connection's default schema.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self, TypeAlias, cast

from ..model.base import Model
from ..model.definitions.target import Target
from ..model.errors import Refused
from ..model.filters.parser import Filter
from ..model.schema import Entity, Link, Table
from ..targets.base.catalog import Catalog
from ..targets.base.database import Database
from ..targets.base.sql import Sql
from .undo import Archive

MANIFEST_VERSION = 2
"""The version of the archives that this Besom writes. Those of release 0.1.0 have version 1."""

TableName: TypeAlias = tuple[str, str]
"""A table's schema and name."""
_TABLE_NAME_FIELDS = ("place", "child", "parent", "root")
"""These are the names of all fields in a manifest that hold a `TableName`."""


def _table_name(entity: Entity) -> TableName:
    return entity.schema, entity.table


class ArchivedTable(Model):
    """A table, or some of its columns, as it was defined when its rows were archived."""

    place: TableName
    columns: dict[str, str]
    """Maps each column to its type and collation, in the order of the rows' fields."""
    rowids: bool = False
    """Whether each row starts with one more field, with SQLite's rowid."""

    @classmethod
    def of(cls, table: Table, names: Iterable[str] | None = None) -> Self:
        """Describe the named columns of the table, or all of them."""
        columns = map(table.column, dict.fromkeys(names)) if names else table.columns
        types = {column.name: f"{column.type} {column.collation or ''}" for column in columns}
        rowids = not names and table.hidden_rowid is not None
        return cls(place=_table_name(table.entity), columns=types, rowids=rowids)


class ArchivedLink(Model):
    """A link as it was during the run. An undo needs it even if it has been dropped since."""

    child: TableName
    columns: tuple[str, ...]
    parent: TableName
    references: tuple[str, ...]
    where: Filter | None = None

    @classmethod
    def of(cls, link: Link) -> Self:
        return cls(
            child=_table_name(link.child),
            columns=link.columns,
            parent=_table_name(link.parent),
            references=link.references,
            where=link.where,
        )

    def resolved(self, catalog: Catalog) -> Link:
        """Return the link between today's tables."""
        child = catalog.entity_at(*self.child)
        parent = catalog.entity_at(*self.parent)
        link = Link(child, self.columns, parent, self.references, enforced=False, where=self.where)
        return catalog.as_compared_here(link)


class ColumnChange(Model):
    """An update that a run made to rows which stayed: it unlinked, deactivated or overwrote them.

    The archived rows hold the key, and the values that the columns had before.
    """

    link: ArchivedLink | None = None
    """The link that was cut. A deactivation has none."""
    table: ArchivedTable
    key: tuple[str, ...]
    to_default: dict[str, bool] = {}
    """The link's columns that were set: to their default if True, and to NULL if False."""
    marks: dict[str, int | str | None] = {}
    """The columns that a deactivation set, with the value that it gave them."""
    overwrites: tuple[str, ...] = ()
    """The columns that a route overwrote. A part headed {"written": N} has their new values."""

    @classmethod
    def unlinking(cls, database: Database, link: Link, values: Mapping[str, Sql]) -> Self:
        """Describe the update that cuts a link by setting these values."""
        table = database.catalog.table(link.child)
        return cls(
            link=ArchivedLink.of(link),
            table=ArchivedTable.of(table, [*table.key, *link.columns]),
            key=table.key,
            to_default={name: value != "NULL" for name, value in values.items()},
        )


class IdRange(NamedTuple):
    """The lowest and the highest value of a key that is one column of integers."""

    column: str
    lowest: int
    highest: int


class AddedPart(Model):
    """The heading of a part about rows that a load or an import added to a table.

    Either the part holds those rows, or it holds none and has their `checksum`.
    """

    added: int
    """The table's position in the manifest's `filled`."""
    columns: tuple[str, ...]
    rows_before: int | None = None
    """How many rows the table had. It is known for an empty table, and a small one with no key."""
    rows: int = 0
    checksum: int | None = None
    ids: IdRange | None = None
    """With a checksum: a row outside this range is not one of the run's."""


class KeyTracking(Model):
    """Where an undo records the keys that it restores, so that no later run quietly takes them."""

    key: tuple[str, ...] = ()
    """The key's columns. Without any, it is the table's own key or a hash of the row."""
    doubts: dict[str, Any]
    """The subject under which the guard keeps the task's unreleased keys."""
    ledger: dict[str, Any] | None = None
    """The subject under which a route keeps the keys that it has transmitted."""


class KeptRows(Model):
    """A table with rows that archived rows depend on. `writes/kept_rows.py` says what is kept."""

    table: ArchivedTable
    """The table's key, and then the columns of which fingerprints are taken."""
    ends: str
    """The lines with the fingerprints of the rows that had the lowest and the highest ids."""


class SchemaMove(Model):
    """Says that the rows of one schema are to go into the tables of the same names in another."""

    old: str
    new: str

    def apply(self, stored: Any) -> Any:
        """Return the dump of a model, with each `TableName` in it moved."""
        if isinstance(stored, list | tuple):
            return [self.apply(item) for item in cast(list[Any], stored)]
        if not isinstance(stored, dict):
            return stored
        moved = {key: self.apply(value) for key, value in cast(dict[str, Any], stored).items()}
        for key in _TABLE_NAME_FIELDS:
            if isinstance(moved.get(key), list) and moved[key][0] == self.old:
                moved[key][0] = self.new
        return moved


class TargetManifest(Model):
    """What the archive holds of one target.

    Each part of a batch file is headed {"table": N} for rows that were deleted from `tables[N]`,
    or {"cut": N} for rows that `cuts[N]` updated, or by an `AddedPart`.
    """

    location: str
    """Where the target's URL led."""
    identity: str | None = None
    """The `Database.identity` of the database that the rows came from. Release 0.1.0 has none."""
    default_schema: str | None = None
    """The target's default schema. Release 0.1.0 has none."""
    tables: tuple[ArchivedTable, ...]
    cuts: tuple[ColumnChange, ...] = ()
    family: tuple[ArchivedLink, ...] = ()
    """The links along which rows were deleted together with a row of `root`."""
    root: TableName | None = None
    """The table whose rows the task selected."""
    watch: KeyTracking | None = None
    kept: tuple[KeptRows, ...] = ()
    """A part that is headed {"kept": N} has fingerprints of rows that stayed in `kept[N]`."""
    filled: tuple[ArchivedTable, ...] = ()
    """The tables that a load or an import may have added rows to, in its one batch."""

    @classmethod
    def of(cls, database: Database, entities: Iterable[Entity], root: Entity | None = None) -> Self:
        """Describe an archive of rows that are deleted from these tables."""
        return cls(
            location=database.target.address.location,
            identity=database.identity,
            default_schema=database.catalog.default_schema,
            tables=tuple(ArchivedTable.of(database.catalog.table(entity)) for entity in entities),
            root=_table_name(root) if root else None,
        )

    @classmethod
    def of_addition(
        cls, database: Database, filled: Iterable[Entity], cleared: Iterable[Entity]
    ) -> Self:
        """Describe the archive of a load or an import."""
        tables = tuple(ArchivedTable.of(database.catalog.table(entity)) for entity in filled)
        return cls.of(database, cleared).replace(filled=tables)

    @property
    def changed_places(self) -> list[TableName]:
        """The tables that an undo writes to."""
        updated = [change.table for change in self.cuts]
        return [table.place for table in (*self.tables, *updated, *self.filled)]

    def moved(self, move: SchemaMove | None) -> Self:
        """Return the manifest as it would be if the run had changed the move's new schema."""
        if move is None:
            return self
        return self.model_validate(move.apply(self.model_dump(mode="json")))

    def is_of_same_database_as(self, other: "TargetManifest") -> bool:
        """Tell whether both archives are of one database: by identity, or else by location."""
        if self.identity and other.identity:
            return self.identity == other.identity
        return self.location == other.location

    def has(self, entity: Entity) -> bool:
        """Return whether the archive may hold rows that were deleted from the table."""
        return any(table.place == _table_name(entity) for table in self.tables)

    def filled_number(self, entity: Entity) -> int:
        """Return the table's position in `filled`."""
        return [table.place for table in self.filled].index(_table_name(entity))

    def table_number(self, entity: Entity) -> int:
        """Return the table's position in `tables`."""
        return [table.place for table in self.tables].index(_table_name(entity))


class FileTargetManifest(Model):
    """A CSV folder or an RDF file whose old content is archived. See `file_changes.py`."""

    driver: str
    location: str

    @classmethod
    def of(cls, target: Target) -> Self:
        return cls(driver=target.address.driver.name, location=target.address.location)


class Manifest(Model):
    """What an archive holds, by the name that each target had during the run."""

    version: int = MANIFEST_VERSION
    targets: dict[str, TargetManifest]
    files: dict[str, FileTargetManifest] = {}

    @classmethod
    def read(cls, archive: Archive) -> Self:
        """Read an archive's manifest. Refuse one that a newer Besom wrote."""
        stored = {"version": 1, **archive.read_manifest()}
        if stored["version"] > MANIFEST_VERSION:
            raise Refused(
                f"The undo archive {archive.path} was written by a newer Besom (its format is"
                f" {stored['version']}, and this one reads up to {MANIFEST_VERSION})."
                " Upgrade Besom to use it."
            )
        return cls.model_validate(stored)
