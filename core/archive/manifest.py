"""What an undo archive holds, as its manifest says. Tables go by schema and name, which no setting changes."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeAlias

from ..model.base import Model
from ..model.filters.parser import Filter
from ..model.schema import Entity, Link, Table
from ..targets.base.catalog import Catalog
from ..targets.base.database import Database

Place: TypeAlias = tuple[str, str]


def _place(entity: Entity) -> Place:
    return entity.schema, entity.table


class ArchivedTable(Model):
    place: Place
    columns: dict[str, str]
    """In the order of the rows' fields, each with its type."""

    @classmethod
    def of(cls, table: Table, names: Iterable[str] | None = None) -> Self:
        columns = map(table.column, dict.fromkeys(names)) if names else table.columns
        return cls(
            place=_place(table.entity),
            columns={c.name: f"{c.type} {c.collation or ''}" for c in columns},
        )


class ArchivedLink(Model):
    child: Place
    columns: tuple[str, ...]
    parent: Place
    references: tuple[str, ...]
    where: Filter | None = None

    @classmethod
    def of(cls, link: Link) -> Self:
        child, parent = _place(link.child), _place(link.parent)
        return cls(
            child=child,
            columns=link.columns,
            parent=parent,
            references=link.references,
            where=link.where,
        )

    def resolved(self, catalog: Catalog) -> Link:
        child, parent = catalog.at(*self.child), catalog.at(*self.parent)
        return Link(child, self.columns, parent, self.references, enforced=False, where=self.where)


class ColumnChange(Model):
    """Rows that lost a link or were deactivated: their key, and what the columns held before."""

    link: ArchivedLink | None = None
    table: ArchivedTable
    key: tuple[str, ...]
    to_default: dict[str, bool] = {}
    """The link's columns that were set, each to its default or else to NULL."""
    marks: dict[str, int | str | None] = {}
    """The columns that were set to a mark."""

    @classmethod
    def of(cls, database: Database, link: Link, values: Mapping[str, str]) -> Self:
        table = database.catalog.table(link.child)
        return cls(
            link=ArchivedLink.of(link),
            table=ArchivedTable.of(table, [*table.key, *link.columns]),
            key=table.key,
            to_default={name: value != "NULL" for name, value in values.items()},
        )


class KeyTracking(Model):
    """Where an undo records the rows that it restores, so that the next run does not quietly take them again."""

    key: tuple[str, ...] = ()
    """None for their identity."""
    doubts: dict[str, Any]
    ledger: dict[str, Any] | None = None


class TargetManifest(Model):
    """Of one target. A part of a batch is headed {"table": N} or {"cut": N}."""

    location: str
    tables: tuple[ArchivedTable, ...]
    cuts: tuple[ColumnChange, ...] = ()
    family: tuple[ArchivedLink, ...] = ()
    """The links along which rows went with their root."""
    root: Place | None = None
    watch: KeyTracking | None = None

    @classmethod
    def of(cls, database: Database, entities: Iterable[Entity], root: Entity | None = None) -> Self:
        tables = tuple(ArchivedTable.of(database.catalog.table(entity)) for entity in entities)
        return cls(
            location=database.target.address.location, tables=tables, root=root and _place(root)
        )

    def has(self, entity: Entity) -> bool:
        return any(table.place == _place(entity) for table in self.tables)

    def number(self, entity: Entity) -> int:
        return [table.place for table in self.tables].index(_place(entity))


class Manifest(Model):
    targets: dict[str, TargetManifest]
