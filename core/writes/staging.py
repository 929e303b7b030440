"""Staging: rows wait in a temporary table, where SQL can compare them with the live table."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from ..model.schema import Column, Entity
from ..targets.base.database import Database
from ..targets.base.readings import ComputedColumn
from ..targets.base.scratch import NUMBER_SQL, ROWID
from ..targets.base.sql import FALSE, Sql, all_of, any_of, number


class Span(NamedTuple):
    """A range of the numbers that staged rows get as they arrive. Both ends are included."""

    first: int
    last: int


class StagingTable:
    """Rows for one table, in a temporary table with the same column types and no constraints.

    Call `create` before anything that needs the temporary table, and outside any transaction
    that may be rolled back.
    """

    table: Entity
    """The temporary table."""

    def __init__(
        self,
        database: Database,
        entity: Entity,
        columns: Sequence[str],
        *,
        key: Sequence[str] | None = None,
    ) -> None:
        """`key` tells the rows apart. By default it is the table's key, if the rows have it."""
        self.database = database
        self.entity = entity
        self.live = database.catalog.table(entity)
        """The definition of the table that the rows are meant for."""
        self.columns = list(columns)
        """The names of a row's fields, in order."""
        self.writable = [name for name in columns if not self.live.column(name).generated]
        if key is None:
            key = self.live.key if self.has(self.live.key) else ()
        self.key = tuple(key)
        self.has_rowids = False
        """Whether each row starts with one more field, with the rowid that it had."""
        self.rows = 0
        self.on_progress: Callable[[int], None] | None = None
        """Is called with the number of rows so far, while rows arrive."""
        self.on_chunk: Callable[[bytes], object] | None = None
        """Is called with each chunk of lines that arrives."""

    # The temporary table

    def create(
        self,
        lookups: Sequence[Sequence[str]] = (),
        *,
        like: Entity | None = None,
        all_columns: bool = False,
        at_once: bool = False,
        base_types: bool = False,
    ) -> Self:
        """Create the temporary table, with an index on each set of columns in `lookups`.

        It takes its types from the live table, or from `like` where that does not exist yet. With
        `all_columns` it also has the columns that the rows lack. Rows that are only ever read
        `at_once`, and never span by span, need fewer indexes. With `base_types` it also
        takes the values that a column's domain refuses.
        """
        columns = self.live.columns if all_columns else self.column_definitions
        if base_types:
            columns = self._with_base_types(columns)
        if self.has_rowids:
            columns = [*columns, ROWID]
        self._lookups = lookups
        self.table = self.database.scratch.create_staging_table(
            like or self.entity, columns, lookups, at_once=at_once
        )
        return self

    def _with_base_types(self, columns: Sequence[Column]) -> list[Column]:
        types = self.database.catalog.base_types(self.entity)
        return [
            replace(ComputedColumn(**vars(column)), type=types[column.name])
            if column.name in types
            else column
            for column in columns
        ]

    @property
    def name(self) -> Sql:
        """The quoted name of the temporary table."""
        return self.database.dialect.name(self.table)

    @property
    def column_definitions(self) -> list[Column]:
        return [self.live.column(name) for name in self.columns]

    @property
    def field_names(self) -> list[str]:
        """The temporary table's columns that the fields of an arriving line go into."""
        return [ROWID.name, *self.columns] if self.has_rowids else self.columns

    def has(self, columns: Iterable[str]) -> bool:
        """Return whether the rows have all these columns."""
        return set(columns) <= set(self.columns)

    @property
    def unique_keys(self) -> list[tuple[str, ...]]:
        """The live table's unique keys, as far as the rows have their columns."""
        keys = [index.columns for index in self.live.indexes if index.unique]
        return list(dict.fromkeys(filter(self.has, keys)))

    # Adding and removing rows

    def count_arriving(self, content: Iterable[bytes]) -> Iterator[bytes]:
        """Pass chunks of lines through, while counting their rows and reporting progress."""
        for chunk in content:
            self.rows += chunk.count(b"\n")
            if self.on_progress:
                self.on_progress(self.rows)
            if self.on_chunk:
                self.on_chunk(chunk)
            yield chunk

    def add_query(self, query: Sql) -> None:
        """Add the rows of a query in the same database."""
        columns = ", ".join(map(self.database.dialect.quote, self.columns))
        self.rows += self.database.execute(f"INSERT INTO {self.name} ({columns}) {query}")
        self.database.scratch.analyze(self.table)

    def add_live_rows(self, condition: Sql) -> None:
        """Add a copy of the live table's rows that meet the condition."""
        dialect = self.database.dialect
        values = ", ".join(dialect.columns(dialect.name(self.entity), self.columns))
        self.add_query(f"SELECT {values} FROM {dialect.rows_where(self.entity, condition)}")

    def subset(self, condition: Sql) -> Self:
        """Return a new staging table with the rows that meet the condition."""
        subset = copy.copy(self).create(self._lookups)
        subset.rows = 0
        rows = self.database.dialect.rows_where(self.table, condition)
        subset.add_query(f"SELECT {', '.join(self.values(self.columns).values())} FROM {rows}")
        return subset

    def remove(self, condition: Sql) -> int:
        """Remove the staged rows that meet the condition. Return how many they were."""
        statements = self.database.statements.deleting({self.table: condition})
        removed = sum(map(self.database.execute, statements))
        self.rows -= removed
        return removed

    def clear(self) -> None:
        self.database.scratch.clear(self.table)
        self.rows = 0

    # Spans

    def whole_span(self) -> Span:
        """Return the span of all rows. Without any rows, its first number is above its last."""
        query = f"SELECT min({NUMBER_SQL}), max({NUMBER_SQL}) FROM {self.name}"
        ((first, last),) = self.database.rows(query)
        return Span(1, 0) if first is None else Span(first, last)

    def within(self, span: Span) -> Sql:
        """Return the condition for the staged rows in the span."""
        return f"{self.name}.{NUMBER_SQL} BETWEEN {number(span.first)} AND {number(span.last)}"

    # Comparing with the live table

    def values(self, columns: Sequence[str]) -> dict[str, Sql]:
        """Return the staged value of each of these columns, as SQL."""
        return dict(zip(columns, self.database.dialect.columns(self.name, columns), strict=True))

    def equals_live(self, columns: Sequence[str]) -> Sql:
        """Return the condition that a staged and a live row are equal in these columns.

        The values are compared as a unique index compares them, so 'a' may equal 'A'.
        """
        dialect = self.database.dialect
        live_values = dialect.columns(dialect.name(self.entity), columns)
        staged_values = dialect.key_values(self.entity, columns, self.name)
        equalities = dialect.key_equalities(self.entity, columns)
        return all_of(dialect.all_equal(live_values, staged_values, equalities))

    def collides_with_live(self, unique_key: tuple[str, ...]) -> Sql:
        """Return the condition that this unique key forbids a staged row beside a live row."""
        if not self.takes_nulls_for_equal(unique_key):
            return self.equals_live(unique_key)
        conditions: list[Sql] = []
        for name in unique_key:
            both_null: Sql = FALSE
            if self.live.column(name).nullable:
                both_null = all_of(
                    column_holds(self.database, table, name, "NULL")
                    for table in (self.entity, self.table)
                )
            # An index serves this form, but not IS NOT DISTINCT FROM.
            conditions.append(any_of([self.equals_live([name]), both_null]))
        return all_of(conditions)

    def takes_nulls_for_equal(self, unique_key: tuple[str, ...]) -> bool:
        """Tell whether that key of the live table is declared NULLS NOT DISTINCT."""
        return any(
            index.unique and index.nulls_equal and index.columns == unique_key
            for index in self.live.indexes
        )

    def same_key_as_live(self) -> Sql:
        """Return the condition that a staged and a live row have the same key."""
        return self.equals_live(self.key)

    def identical_to_live(self, columns: Sequence[str]) -> Sql:
        """Return the condition that a staged and a live row store these columns exactly alike."""
        dialect = self.database.dialect
        live = self.database.transfer.exact_text(dialect.fields(self.entity, columns))
        staged = self.database.transfer.exact_text(dialect.fields(self.table, columns))
        return f"{live} = {staged}"

    def has_live_row(self, condition: Sql) -> Sql:
        """Return the condition for staged rows with which some live row meets this condition."""
        live_table = self.database.dialect.source(self.entity)
        return f"EXISTS (SELECT 1 FROM {live_table} WHERE {condition})"

    def digest(self, entity: Entity) -> Sql:
        """Return a hash of a row's values, in the live or the temporary table."""
        return self.database.transfer.digest(self.database.dialect.fields(entity, self.writable))

    # Naming a row in an error

    @property
    def naming_columns(self) -> list[str]:
        """The columns by which a message names a row: its key, or else its first three."""
        return list(self.key) or self.columns[:3]

    def describe_row(self, condition: Sql, columns: Sequence[str] = ()) -> str:
        """Name the first staged row that meets the condition, as in 'The row with id = 7'."""
        columns = columns or self.naming_columns
        return describe_values(columns, first_values(self.database, self.table, condition, columns))


def first_values(
    database: Database, entity: Entity, condition: Sql, columns: Sequence[str]
) -> Sequence[str | None]:
    """Return these columns of the first row that meets the condition, as text for people."""
    fields = database.dialect.fields(entity, columns)
    shown = ", ".join(database.transfer.display_text(*field) for field in fields)
    rows = database.dialect.rows_where(entity, condition)
    return database.rows(f"SELECT {shown} FROM {rows} LIMIT 1")[0]


def describe_values(columns: Sequence[str], values: Sequence[str | None]) -> str:
    """Name a row by some of its values."""
    pairs = zip(columns, values, strict=False)
    shown = ", ".join(f"{name} = {'NULL' if value is None else value}" for name, value in pairs)
    return f"The row with {shown}"


def column_holds(database: Database, entity: Entity, column: str, value: Sql) -> Sql:
    """Return the condition that a column holds the value, which may be NULL."""
    (name,) = database.dialect.columns(database.dialect.name(entity), [column])
    return f"{name} IS NULL" if value == "NULL" else f"{name} = {value}"
