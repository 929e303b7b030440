"""What a package file says about its tables, and the order in which their rows follow.

These models are the file's first heading, so their field names are part of the format, which
docs/packages.md describes. They hold no SQL that is ever run, and they limit every size, because a
file may come from anyone.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from ...archive.rowfile import Reader
from ...model.base import Model, require_unique
from ...model.filters.parser import Filter
from ...model.lines import well_formed
from ...model.schema import Column, Entity, Index, Kind, Link, LinkAction
from ...targets.base.catalog import Catalog

MOST_TABLES = 5000
MOST_COLUMNS = 2000

_NO_NUL = r"^[^\x00]*$"
Name = Annotated[str, StringConstraints(min_length=1, max_length=1000, pattern=_NO_NUL)]
Names = Annotated[tuple[Name, ...], Field(min_length=1, max_length=MOST_COLUMNS)]
Text = Annotated[str, StringConstraints(max_length=100_000, pattern=_NO_NUL)]


class Place(Model):
    """The name of a table, in a form that does not depend on the database that it came from."""

    namespace: Name | None = None
    """The table's schema, or None for the default schema."""
    table: Name

    @classmethod
    def of(cls, catalog: Catalog, entity: Entity) -> Self:
        """Return the place of one of the catalog's entities."""
        namespace = None if entity.schema == catalog.default_schema else entity.schema
        return cls(namespace=namespace, table=entity.table)

    def __str__(self) -> str:
        return f"{self.namespace}.{self.table}" if self.namespace else self.table


class PackedColumn(Model):
    """A column of an exported table. The fields mean what they mean in `Column`."""

    name: Name
    type: Text
    kind: Kind
    nullable: bool = True
    collation: Name | None = None
    choices: tuple[Text, ...] = ()
    numbered: bool = False
    generated: bool = False

    @classmethod
    def of(cls, column: Column) -> Self:
        """Describe a column of the source."""
        return cls(**{field: getattr(column, field) for field in cls.model_fields})

    @property
    def column(self) -> Column:
        """The column to create. It is never generated, since the file does not hold the formula."""
        return Column(**self.model_dump(exclude={"generated"}))


class PackedIndex(Model):
    """A key or an index of an exported table."""

    columns: Names
    unique: bool = False
    primary: bool = False
    nulls_equal: bool = False


class PackedLink(Model):
    """A link from an exported table. Its parent need not be in the file."""

    columns: Names
    parent: Place
    references: Names
    on_delete: LinkAction = "no action"
    enforced: bool = True
    where: Filter | None = None

    @classmethod
    def of(cls, catalog: Catalog, link: Link) -> Self:
        """Describe a link of the source."""
        # A file cannot list the columns of a rule, and the rule without them would set too many.
        sets_some_columns = 0 < len(link.cleared_columns) < len(link.columns)
        return cls(
            columns=link.columns,
            parent=Place.of(catalog, link.parent),
            references=link.references,
            on_delete="no action" if sets_some_columns else link.on_delete,
            enforced=link.enforced,
            where=link.where,
        )


class PackedTable(Model):
    """An exported table. Its rows have their fields in the order of `columns`."""

    place: Place
    columns: tuple[PackedColumn, ...] = Field(min_length=1, max_length=MOST_COLUMNS)
    indexes: tuple[PackedIndex, ...] = Field(default=(), max_length=MOST_COLUMNS)
    links: tuple[PackedLink, ...] = Field(default=(), max_length=MOST_COLUMNS)

    @classmethod
    def of(cls, catalog: Catalog, entity: Entity) -> Self:
        """Describe an entity of the source.

        A file cannot describe a PERIOD link, or one that holds for some partitions only.
        """
        table = catalog.table(entity)
        links = [
            link
            for link in catalog.links_from(entity)
            if not link.child_partitions and not link.temporal
        ]
        return cls(
            place=Place.of(catalog, entity),
            columns=tuple(map(PackedColumn.of, table.columns)),
            indexes=_pack_indexes(table.indexes),
            links=tuple(PackedLink.of(catalog, link) for link in links),
        )

    @model_validator(mode="after")
    def _check_column_names(self) -> Self:
        names = [column.name for column in self.columns]
        require_unique("column", names)
        used = {name for part in (*self.indexes, *self.links) for name in part.columns}
        unknown = used - set(names)
        if unknown:
            raise ValueError(f"a key or link names the unknown column '{min(unknown)}'")
        if any(len(link.columns) != len(link.references) for link in self.links):
            raise ValueError("a link's columns and references are not equally many")
        return self


def _pack_indexes(indexes: tuple[Index, ...]) -> tuple[PackedIndex, ...]:
    """Describe the indexes. Of several on the same columns, only the strictest is kept."""
    by_columns: dict[tuple[str, ...], PackedIndex] = {}
    for index in sorted(
        indexes, key=lambda index: (not index.primary, not index.unique, not index.nulls_equal)
    ):
        if index.columns not in by_columns:
            by_columns[index.columns] = PackedIndex(
                columns=index.columns,
                unique=index.unique,
                primary=index.primary,
                nulls_equal=index.nulls_equal,
            )
    return tuple(by_columns.values())


class Layout(Model):
    """The first heading of a package file: where the export came from, and its tables."""

    package: Name
    driver: Literal["sqlite", "postgresql", "mysql"]
    """The driver that wrote the rows, which decides how their values are encoded."""
    engine: Name
    exported_at: datetime
    tenant: Name | None = None
    filter: Name | None = None
    tables: tuple[PackedTable, ...] = Field(max_length=MOST_TABLES)

    @model_validator(mode="after")
    def _check_tables_are_unique(self) -> Self:
        require_unique("table", (repr(table.place) for table in self.tables))
        return self

    def parts(self, reader: Reader) -> Iterator[tuple[int, Iterator[bytes]]]:
        """Yield each table's number with its rows, in chunks, and check them on the way.

        The file is known to be whole only once this iterator has ended.
        """
        row_counts = [0] * len(self.tables)

        def check_and_count(number: int, content: Iterator[bytes]) -> Iterator[bytes]:
            table = self.tables[number]
            for chunk in content:
                if not well_formed(chunk, len(table.columns)):
                    raise reader.damage_error(f"a row of {table.place} cannot be read")
                row_counts[number] += chunk.count(b"\n")
                yield chunk

        tables_read = 0
        for heading, content in reader.parts():
            if heading != {"table": tables_read} or tables_read >= len(self.tables):
                raise reader.damage_error("its tables are out of order")
            chunks = check_and_count(tables_read, content)
            yield tables_read, chunks
            for _ in chunks:  # The rows that the caller skipped are checked and counted too.
                pass
            tables_read += 1
        if reader.summary != {"rows": row_counts} or tables_read != len(self.tables):
            raise reader.damage_error("it lacks rows that it should have")
