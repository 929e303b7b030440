"""How names and comparisons are written. What is standard SQL is here; each driver overrides what is not."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import ClassVar, TypeAlias
from zoneinfo import ZoneInfo

from ...model.errors import Refused
from ...model.schema import NUMBERS, TIMES, Column, Entity, Link
from .catalog import Catalog
from .sql import TRUE, Bindable, Sql, bound, row, where

Field: TypeAlias = tuple[Sql, Column]
"""An SQL expression, with the column whose type it has."""


class Dialect(ABC):
    quote_mark: ClassVar[Sql] = '"'
    for_update: ClassVar[Sql] = " FOR UPDATE"

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    # Names

    def quote(self, name: str) -> Sql:
        if "\0" in name:
            raise Refused("A name cannot hold the NUL character.")
        return (
            self.quote_mark + name.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark
        )

    def name(self, entity: Entity) -> Sql:
        return f"{self.quote(entity.schema)}.{self.quote(entity.table)}"

    def source(self, entity: Entity) -> Sql:
        """The entity after FROM or UPDATE: its own rows and no others."""
        return self.name(entity)

    def rows_where(self, entity: Entity, condition: Sql) -> Sql:
        """What follows FROM."""
        return self.source(entity) + where(condition)

    def columns(self, qualifier: Sql, names: Sequence[str]) -> list[Sql]:
        return [f"{qualifier}.{self.quote(name)}" for name in names]

    def fields(
        self, entity: Entity, names: Sequence[str], qualifier: Sql | None = None
    ) -> list[Field]:
        table, expressions = (
            self.catalog.table(entity),
            self.columns(qualifier or self.name(entity), names),
        )
        return [
            (expression, table.column(name))
            for expression, name in zip(expressions, names, strict=True)
        ]

    # Comparing

    def among(self, values: Sequence[Sql], keys: Sequence[Sql], source: Sql, sought: bool) -> Sql:
        """Whether the values equal `keys` in a row of `source`. Only a statement's leading condition is `sought`."""
        return f"{row(values)} IN (SELECT {', '.join(keys)} FROM {source})"

    def as_bindable(self, expression: Sql, column: Column) -> Sql:
        """A value that equals the original when it is bound again."""
        return expression

    def compare_rows(
        self, expressions: Sequence[Sql], operator: Sql, values: Sequence[Bindable]
    ) -> Sql:
        return f"{row(expressions)} {operator} {row(map(bound, values))}"

    def referring(self, link: Link, qualifier: Sql) -> list[Sql]:
        """The link's columns, to be compared with its references as the foreign key compares them."""
        return self.columns(qualifier, link.columns)

    def in_partitions(self, qualifier: Sql, partitions: Sequence[int]) -> Sql:
        return TRUE

    def as_number(self, expression: Sql) -> Sql:
        return expression

    def as_untyped(self, expression: Sql) -> Sql:
        """The value of a column with no type, to be compared with another column's."""
        return expression

    def widened(self, expression: Sql) -> Sql:
        """A whole number, fit for arithmetic in 64 bits with a sign."""
        return f"CAST({expression} AS bigint)"

    def as_text(self, expression: Sql, column: Column) -> Sql:
        return expression

    def exactly(self, text: Sql) -> Sql:
        """Text that equals no other, whatever its collation."""
        return text

    def like(self, text: Sql, pattern: str, exact: bool) -> Sql:
        return f"{self.exactly(text) if exact else text} LIKE {bound(pattern)}"

    def holds_times(self, column: Column) -> bool:
        return column.kind in TIMES

    def holds_numbers(self, column: Column) -> bool:
        return column.kind in NUMBERS

    def as_time(self, expression: Sql, column: Column) -> Sql:
        """Comparable, and NULL where the value is not a time."""
        return expression

    @abstractmethod
    def as_seconds(self, expression: Sql, column: Column) -> Sql:
        """A time as seconds since 1970, roughly: zones are ignored."""

    @abstractmethod
    def compare_time(
        self, expression: Sql, column: Column, operator: Sql, instant: datetime, zone: ZoneInfo
    ) -> Sql:
        """`zone` is that of values which have none."""
