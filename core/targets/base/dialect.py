"""How names and comparisons are written in SQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from typing import ClassVar, TypeAlias

from ...model.errors import Refused
from ...model.schema import NUMBERS, TIMES, Column, Entity, Equality, Link
from .catalog import Catalog
from .readings import Readings
from .sql import TRUE, Bindable, Sql, bound, row, trusted, where

Field: TypeAlias = tuple[Sql, Column]
"""A field is an SQL expression, together with the column whose type it has."""


class Dialect(ABC):
    """Writes fragments of standard SQL. Each engine overrides those that it writes differently.

    A `qualifier` is the name or alias by which a statement refers to a table.
    """

    quote_mark: ClassVar[Sql] = '"'
    for_update: ClassVar[Sql] = " FOR UPDATE"
    """This ending makes a SELECT lock its rows. It is empty if the engine has no row locks."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    # Names

    def quote(self, name: str) -> Sql:
        """Write any text as the name of a schema, a table, a column or the like."""
        if "\0" in name:
            raise Refused("A name cannot hold the NUL character.")
        mark = self.quote_mark
        return trusted(mark + name.replace(mark, mark + mark) + mark)

    def quote_list(self, names: Iterable[str]) -> Sql:
        """Quote the names and join them with commas."""
        return ", ".join(map(self.quote, names))

    def name(self, entity: Entity) -> Sql:
        """Return the entity's full name, which also serves as a qualifier."""
        return f"{self.quote(entity.schema)}.{self.quote(entity.table)}"

    def source(self, entity: Entity) -> Sql:
        """Write the entity for a FROM or an UPDATE, so that it means its own rows and no others."""
        return self.name(entity)

    def rows_where(self, entity: Entity, condition: Sql) -> Sql:
        """Return what follows FROM to select the entity's rows that meet the condition."""
        return self.source(entity) + where(condition)

    def columns(self, qualifier: Sql, names: Sequence[str]) -> list[Sql]:
        """Return the qualified name of each column."""
        return [f"{qualifier}.{self.quote(name)}" for name in names]

    def fields(
        self, entity: Entity, names: Sequence[str], qualifier: Sql | None = None
    ) -> list[Field]:
        """Return a field for each named column. The default qualifier is the entity's name."""
        table = self.catalog.table(entity)
        expressions = self.columns(qualifier or self.name(entity), names)
        return [
            (expression, table.column(name))
            for expression, name in zip(expressions, names, strict=True)
        ]

    # Keys and links

    def in_key_set(
        self, values: Sequence[Sql], keys: Sequence[Sql], source: Sql, sought: bool
    ) -> Sql:
        """Return the condition that the `values` equal the `keys` of some row of `source`.

        With `sought`, the engine is made to start from `source` and look each key up in an index.
        Only a statement's leading condition may ask for that.
        """
        return f"{row(values)} IN (SELECT {', '.join(keys)} FROM {source})"

    def equal(self, left: Sql, right: Sql, equality: Equality) -> Sql:
        """Return the condition that two values are equal, as a key or a link compares them."""
        return f"{left} = {right}"

    def all_equal(
        self, lefts: Sequence[Sql], rights: Sequence[Sql], equalities: Sequence[Equality]
    ) -> list[Sql]:
        """Return the condition that two values are equal, for each pair of them."""
        return [self.equal(*pair) for pair in zip(lefts, rights, equalities, strict=True)]

    def in_list(self, value: Sql, candidates: Sequence[Sql], equality: Equality) -> Sql:
        """Return the condition that a column equals one of the candidates, by its own rules."""
        return f"{value} IN ({', '.join(candidates)})"

    def equal_to_any(
        self,
        values: Sequence[Sql],
        keys: Sequence[Sql],
        source: Sql,
        sought: bool,
        equalities: Sequence[Equality],
    ) -> Sql:
        """Do as `in_key_set` does, but compare by `equalities`, which have the keys on the left."""
        return self.in_key_set(values, keys, source, sought)

    def key_equalities(self, entity: Entity, names: Sequence[str]) -> list[Equality]:
        """Return how each of these columns compares with a copy of itself."""
        return [column.equality for column in map(self.catalog.table(entity).column, names)]

    def link_equalities(self, link: Link) -> list[Equality]:
        """Return how the link compares each reference, on the left, with its column."""
        return [Equality()] * len(link.columns)

    def as_bindable(self, expression: Sql, column: Column) -> Sql:
        """Select a value in a form that equals the original when it is read and bound again."""
        return expression

    def compare_rows(
        self, expressions: Sequence[Sql], operator: Sql, values: Sequence[Bindable]
    ) -> Sql:
        """Compare the expressions with the values in sort order, as in `(a, b) > (1, 2)`."""
        return f"{row(expressions)} {operator} {row(map(bound, values))}"

    def link_columns(self, link: Link, qualifier: Sql) -> list[Sql]:
        """Write the link's columns so that they compare with its references as the engine does."""
        return self.columns(qualifier, link.columns)

    def referenced_columns(self, link: Link, qualifier: Sql) -> list[Sql]:
        """Write the columns that the link refers to, so that they compare as it does."""
        return self.columns(qualifier, link.references)

    def key_values(self, entity: Entity, names: Sequence[str], qualifier: Sql) -> list[Sql]:
        """Write columns so that they compare as the entity's unique index on them does."""
        return self.link_columns(Link(entity, tuple(names), entity, tuple(names)), qualifier)

    @abstractmethod
    def readings(self, link: Link, child: Column, parent: Column) -> Readings:
        """Say how a column of the link and its reference are read before they are compared."""

    def in_partitions(self, qualifier: Sql, partitions: Sequence[int]) -> Sql:
        """Return the condition that a row is in one of the partitions. No partitions means any."""
        return TRUE

    # Numbers

    def holds_numbers(self, column: Column) -> bool:
        """Tell whether the column's values can be numbers."""
        return column.kind in NUMBERS

    def as_number(self, expression: Sql) -> Sql:
        """Prepare a value to be compared with a number."""
        return expression

    def as_untyped(self, expression: Sql) -> Sql:
        """Prepare the value of a column without a type to be compared with another such column."""
        return expression

    def as_bigint(self, expression: Sql) -> Sql:
        """Cast a whole number, so that arithmetic on it is signed and has 64 bits."""
        return f"CAST({expression} AS bigint)"

    # Text

    def as_text(self, expression: Sql, column: Column) -> Sql:
        """Prepare a value to be matched with LIKE."""
        return expression

    def as_exact_text(self, text: Sql) -> Sql:
        """Make a text equal only to the very same text, whatever its collation."""
        return text

    def as_exact_column(self, name: Sql, column: Column) -> Sql:
        """Make a column's text equal only to the very same text."""
        return self.as_exact_text(name)

    def like(self, text: Sql, column: Column, pattern: str, exact: bool) -> Sql:
        """Match a text with a LIKE pattern. With `exact`, the text's collation is ignored."""
        if exact:
            text = self.as_exact_column(text, column)
        return f"{text} LIKE {bound(pattern)}"

    # Times

    def holds_times(self, column: Column) -> bool:
        """Tell whether the column's values can be dates or times."""
        return column.kind in TIMES

    def as_time(self, expression: Sql, column: Column) -> Sql:
        """Prepare a value to be compared with a time. The result is NULL if it is no time."""
        return expression

    @abstractmethod
    def as_seconds(self, expression: Sql, column: Column) -> Sql:
        """Convert a time to seconds since 1970. The result is rough, since zones are ignored."""

    @abstractmethod
    def compare_time(
        self, expression: Sql, column: Column, operator: Sql, instant: datetime, zone: tzinfo
    ) -> Sql:
        """Compare a value with an instant. A value that has no zone is taken to be in `zone`."""
