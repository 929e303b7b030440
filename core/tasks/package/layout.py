"""What a package file says of its tables, and the order of its parts. docs/packages.md has the format."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from ...archive.rowfile import Reader
from ...model.base import Model, require_unique
from ...model.filters.parser import Filter
from ...model.lines import well_formed
from ...model.schema import Column, Entity, Kind, Link, LinkAction
from ...targets.base.catalog import Catalog

MOST_TABLES = 5000
MOST_COLUMNS = 2000
Word = Annotated[str, StringConstraints(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]
Words = Annotated[tuple[Word, ...], Field(min_length=1, max_length=MOST_COLUMNS)]
Text = Annotated[str, StringConstraints(max_length=100_000, pattern=r"^[^\x00]*$")]


class Place(Model):
    namespace: Word | None = None
    """Its schema, unless that is the default."""
    table: Word

    @classmethod
    def of(cls, catalog: Catalog, entity: Entity) -> Self:
        return cls(
            namespace=None if entity.schema == catalog.default_schema else entity.schema,
            table=entity.table,
        )

    def __str__(self) -> str:
        return f"{self.namespace}.{self.table}" if self.namespace else self.table


class PackedColumn(Model):
    name: Word
    type: Text
    kind: Kind
    nullable: bool = True
    collation: Word | None = None
    choices: tuple[Text, ...] = ()
    numbered: bool = False
    generated: bool = False

    @property
    def column(self) -> Column:
        return Column(**self.model_dump(exclude={"generated"}))


class PackedIndex(Model):
    columns: Words
    unique: bool = False
    primary: bool = False


class PackedLink(Model):
    columns: Words
    parent: Place
    references: Words
    on_delete: LinkAction = "no action"
    enforced: bool = True
    where: Filter | None = None

    @classmethod
    def of(cls, catalog: Catalog, link: Link) -> Self:
        facts = {
            name: getattr(link, name)
            for name in ("columns", "references", "on_delete", "enforced", "where")
        }
        return cls(parent=Place.of(catalog, link.parent), **facts)


class PackedTable(Model):
    place: Place
    columns: tuple[PackedColumn, ...] = Field(min_length=1, max_length=MOST_COLUMNS)
    indexes: tuple[PackedIndex, ...] = Field(default=(), max_length=MOST_COLUMNS)
    links: tuple[PackedLink, ...] = Field(default=(), max_length=MOST_COLUMNS)

    @classmethod
    def of(cls, catalog: Catalog, entity: Entity) -> Self:
        table, indexes = catalog.table(entity), {}
        for index in sorted(table.indexes, key=lambda index: (not index.primary, not index.unique)):
            indexes.setdefault(
                index.columns,
                PackedIndex(columns=index.columns, unique=index.unique, primary=index.primary),
            )
        columns = (
            PackedColumn(**{key: getattr(c, key) for key in PackedColumn.model_fields})
            for c in table.columns
        )
        links = (link for link in catalog.links_from(entity) if not link.child_partitions)
        return cls(
            place=Place.of(catalog, entity),
            columns=tuple(columns),
            indexes=tuple(indexes.values()),
            links=tuple(PackedLink.of(catalog, link) for link in links),
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_unique("column", names := [column.name for column in self.columns])
        if unknown := {
            name for each in (*self.indexes, *self.links) for name in each.columns
        } - set(names):
            raise ValueError(f"a key or link names the unknown column '{min(unknown)}'")
        if any(len(link.columns) != len(link.references) for link in self.links):
            raise ValueError("a link's columns and references are not equally many")
        return self


class Layout(Model):
    package: Word
    driver: Literal["sqlite", "postgresql", "mysql"]
    engine: Word
    exported_at: datetime
    tenant: Word | None = None
    filter: Word | None = None
    tables: tuple[PackedTable, ...] = Field(max_length=MOST_TABLES)

    @model_validator(mode="after")
    def _unique(self) -> Self:
        require_unique("table", (repr(table.place) for table in self.tables))
        return self

    def parts(self, reader: Reader) -> Iterator[tuple[int, Iterator[bytes]]]:
        """Each table's number and rows, in order. Only once all is read is the file known to be whole."""
        counts = [0] * len(self.tables)

        def checked(number: int, content: Iterator[bytes]) -> Iterator[bytes]:
            for chunk in content:
                if not well_formed(chunk, len(self.tables[number].columns)):
                    raise reader.damaged(f"a row of {self.tables[number].place} cannot be read")
                counts[number] += chunk.count(b"\n")
                yield chunk

        number = -1
        for number, (heading, content) in enumerate(reader.parts()):
            if heading != {"table": number} or number >= len(self.tables):
                raise reader.damaged("its tables are out of order")
            yield number, (rows := checked(number, content))
            for _ in rows:
                pass
        if reader.summary != {"rows": counts} or number + 1 != len(counts):
            raise reader.damaged("it lacks rows that it should have")
