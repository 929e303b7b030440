"""How PostgreSQL writes names and comparisons."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from ...model.errors import Refused
from ...model.schema import Column, Entity, Equality, Link
from ..base.dialect import Dialect
from ..base.readings import Readings
from ..base.sql import TRUE, Sql, all_of, bound, number, trusted
from .catalog import PostgreSQLCatalog
from .equality import between, equal, operand
from .readings import readings


class PostgreSQLDialect(Dialect):
    """PostgreSQL departs from standard SQL mostly over inheritance, partitions and casts."""

    catalog: PostgreSQLCatalog

    def source(self, entity: Entity) -> Sql:
        """Add ONLY, or else the tables that inherit from the entity would be reached too.

        A partitioned table goes without, since with ONLY it would have no rows.
        """
        if self.catalog.partitioned(entity) or self.catalog.includes_heirs(entity):
            return self.name(entity)
        return f"ONLY {self.name(entity)}"

    def equal(self, left: Sql, right: Sql, equality: Equality) -> Sql:
        return equal(left, right, equality)

    def in_list(self, value: Sql, candidates: Sequence[Sql], equality: Equality) -> Sql:
        value = operand(value, equality.left_type, equality.left_collation)
        return f"{value} {trusted(equality.operator)} ANY(ARRAY[{', '.join(candidates)}])"

    def equal_to_any(
        self,
        values: Sequence[Sql],
        keys: Sequence[Sql],
        source: Sql,
        sought: bool,
        equalities: Sequence[Equality],
    ) -> Sql:
        """Compare in the collation of the values, since it is their index that finds the rows."""
        values = [
            operand(value, equality.right_type, equality.right_collation)
            for value, equality in zip(values, equalities, strict=True)
        ]
        keys = [
            operand(key, equality.left_type) for key, equality in zip(keys, equalities, strict=True)
        ]
        operators: list[Sql] = [trusted(equality.operator) for equality in equalities]
        if sought and len(values) == 1 and not equalities[0].of_arrays:
            # An array leaves the planner no choice but the index, and is looked up in its order.
            return f"{values[0]} {operators[0]} ANY(ARRAY(SELECT {keys[0]} FROM {source}))"
        if all(operator == "=" for operator in operators):
            return self.in_key_set(values, keys, source, sought)
        # IN takes no other operator. The keys are renamed, as `source` may be the values' table.
        names: list[Sql] = [f"k{number(position)}" for position in range(len(keys))]
        matches = all_of(
            f"{value} {operator} besom_keys.{name}"
            for value, operator, name in zip(values, operators, names, strict=True)
        )
        return (
            f"EXISTS (SELECT 1 FROM (SELECT {', '.join(keys)} FROM {source})"
            f" AS besom_keys ({', '.join(names)}) WHERE {matches})"
        )

    def link_equalities(self, link: Link) -> list[Equality]:
        if link.unsupported:
            raise Refused(f"{link} cannot be followed. {link.unsupported}")
        parents = map(self.catalog.table(link.parent).column, link.references)
        children = map(self.catalog.table(link.child).column, link.columns)
        of_foreign_key = link.equalities or [None] * len(link.columns)
        return list(map(between, parents, children, of_foreign_key))

    def readings(self, link: Link, child: Column, parent: Column) -> Readings:
        return readings(link, child, parent) if link.declared else Readings()

    def as_bindable(self, expression: Sql, column: Column) -> Sql:
        return expression if column.kind == "integer" else f"{expression}::text"

    def in_partitions(self, qualifier: Sql, partitions: Sequence[int]) -> Sql:
        if not partitions:
            return TRUE
        return f"{qualifier}.tableoid IN ({', '.join(map(number, partitions))})"

    def as_text(self, expression: Sql, column: Column) -> Sql:
        return f"{expression}::text" if column.kind == "enum" else expression

    def as_exact_column(self, name: Sql, column: Column) -> Sql:
        """Leave all other columns alone, since a second condition would mislead the planner."""
        if column.ignores_case:
            return f'({name}::text COLLATE "C")'
        if column.collation:
            return f'({name} COLLATE "C")'
        return name

    def as_seconds(self, expression: Sql, column: Column) -> Sql:
        return f"extract(epoch FROM {expression})"

    def compare_time(
        self, expression: Sql, column: Column, operator: Sql, instant: datetime, zone: tzinfo
    ) -> Sql:
        if column.kind == "instant":
            return f"{expression} {operator} {bound(instant.isoformat())}::timestamptz"
        local_time = instant.astimezone(zone).replace(tzinfo=None)
        return f"{expression} {operator} {bound(local_time.isoformat())}::timestamp"
