"""Filters and links as SQL conditions: checked against the columns' types, with every value bound."""

import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from typing import NoReturn
from zoneinfo import ZoneInfo

from ...model.errors import Refused
from ...model.filters.parser import Filter
from ...model.filters.tree import ColumnName, Condition, Node, Now, Value, value_text
from ...model.schema import NUMBERS, TIMES, Column, Entity, Link, Table
from ...model.units import now
from .database import Database
from .sql import TRUE, Sql, all_of, any_of, bound

_UTC = ZoneInfo("UTC")


def matching(
    database: Database,
    entity: Entity,
    filter_: Filter | None,
    qualifier: Sql | None = None,
    instant: datetime | None = None,
    zone: ZoneInfo = _UTC,
) -> Sql:
    """Where a collation and the exact text disagree about a row, as with 'done' and 'DONE', the row does not match."""
    if filter_ is None:
        return TRUE
    table, qualifier, instant = (
        database.catalog.table(entity),
        qualifier or database.dialect.name(entity),
        instant or now(),
    )
    readings = (
        _Compiler(database, table, qualifier, instant, zone, exact).node(filter_.tree)
        for exact in (False, True)
    )
    return all_of(dict.fromkeys(readings))


def link_applies(database: Database, link: Link, child: Sql) -> Sql:
    """Whether the link holds for a row of its child at all."""
    return all_of(
        [
            matching(database, link.child, link.where, child),
            database.dialect.in_partitions(child, link.child_partitions),
        ]
    )


def joined(database: Database, link: Link, child: Sql, parent: Sql) -> Sql:
    pairs = zip(
        database.dialect.columns(parent, link.references),
        database.dialect.referring(link, child),
        strict=True,
    )
    equal = [f"{reference} = {column}" for reference, column in pairs]
    return all_of(
        [
            *equal,
            link_applies(database, link, child),
            database.dialect.in_partitions(parent, link.parent_partitions),
        ]
    )


def has_parent(database: Database, link: Link, also: Sql = TRUE) -> Sql:
    """`also` is a condition on the parent, which goes by besom_parent."""
    join = all_of([joined(database, link, database.dialect.name(link.child), "besom_parent"), also])
    return f"EXISTS (SELECT 1 FROM {database.dialect.source(link.parent)} AS besom_parent WHERE {join})"


def pointing(database: Database, link: Link) -> Sql:
    own = database.dialect.name(link.child)
    filled = (f"{column} IS NOT NULL" for column in database.dialect.columns(own, link.columns))
    return all_of([*filled, link_applies(database, link, own)])


def dangling(database: Database, link: Link) -> Sql:
    """The rows that point to nothing through the link."""
    return all_of([pointing(database, link), f"NOT {has_parent(database, link)}"])


def beside(database: Database, link: Link, row: Sql, is_child: bool) -> Sql:
    """The rows at the link's other end from one row. That is read into a table of its own, as both ends may be one."""
    entity, other = (link.child, link.parent) if is_child else (link.parent, link.child)
    ends = ("besom_one", database.dialect.name(other))[:: 1 if is_child else -1]
    join = joined(database, replace(link, child_partitions=(), parent_partitions=()), *ends)
    return f"EXISTS (SELECT 1 FROM (SELECT * FROM {database.dialect.rows_where(entity, row)}) AS besom_one WHERE {join})"


def first_row(database: Database, entity: Entity, condition: Sql) -> Sql | None:
    """The condition for one row alone: the first that meets this one."""
    identity = database.transfer.identity(entity)
    selected = ", ".join(database.dialect.as_bindable(*field) for field in identity)
    for values in database.rows(
        f"SELECT {selected} FROM {database.dialect.rows_where(entity, condition)} ORDER BY 1 LIMIT 1"
    ):
        return all_of(
            f"{name} = {bound(value)}" for (name, _), value in zip(identity, values, strict=True)
        )
    return None


@dataclass(frozen=True)
class _Compiler:
    database: Database
    table: Table
    qualifier: str
    instant: datetime
    zone: ZoneInfo
    exact: bool

    def node(self, node: Node) -> Sql:
        if isinstance(node, Condition):
            return self._condition(node)
        items = [self.node(item) for item in node.items]
        if not items:
            raise Refused("A group in the filter is empty.")
        return (
            f"NOT ({items[0]})"
            if node.operator == "not"
            else (all_of if node.operator == "and" else any_of)(items)
        )

    def _condition(self, condition: Condition) -> Sql:
        column, values = self.table.column(condition.column), condition.values
        match condition.operator.removeprefix("not "):
            case "is null" | "is not null":
                return f"{self._name(column)} {condition.operator.upper()}"
            case "like":
                if column.kind not in ("text", "enum", "any"):
                    self._mismatch(column, values[0], "'like' is for text")
                sql = self.database.dialect.like(
                    self.database.dialect.as_text(self._name(column), column),
                    str(values[0]),
                    self.exact,
                )
            case "between":
                sql = all_of(
                    [self._compare(column, ">=", values[0]), self._compare(column, "<=", values[1])]
                )
            case "in":
                sql = self._in(column, values)
            case operator:
                sql = self._compare(column, operator, values[0])
        return f"NOT ({sql})" if condition.operator.startswith("not ") else sql

    def _in(self, column: Column, values: tuple[Value, ...]) -> Sql:
        if any(self._is_time(column, value) or isinstance(value, ColumnName) for value in values):
            return any_of(self._compare(column, "=", value) for value in values)
        lists: dict[str, list[str]] = {}
        for left, right in (self._sides(column, "=", value) for value in values):
            lists.setdefault(left, []).append(right)
        return any_of(f"{left} IN ({', '.join(rights)})" for left, rights in lists.items())

    def _compare(self, column: Column, operator: Sql, value: Value) -> Sql:
        if self._is_time(column, value):
            return self.database.dialect.compare_time(
                self._name(column), column, operator, self._time(column, value), self.zone
            )
        left, right = self._sides(column, operator, value)
        return f"{left} {operator} {right}"

    def _is_time(self, column: Column, value: Value) -> bool:
        return isinstance(value, Now) or (
            column.kind in TIMES and not isinstance(value, ColumnName)
        )

    def _time(self, column: Column, value: Value) -> datetime:
        if isinstance(value, Now):
            if not self.database.dialect.holds_times(column):
                self._mismatch(column, value, "It holds no times")
            if value.offset is None:
                return self.instant
            return (
                value.offset.before(self.instant)
                if value.sign == "-"
                else value.offset.after(self.instant)
            )
        try:
            written = datetime.fromisoformat(value) if isinstance(value, str) else None
            if written is not None:
                return (
                    written if written.tzinfo else written.replace(tzinfo=self.zone)
                ).astimezone(UTC)
        except (ValueError, OverflowError):
            pass
        self._mismatch(column, value, "Write a time as '2026-01-31' or '2026-01-31 12:00:00'")

    def _sides(self, column: Column, operator: Sql, value: Value) -> tuple[Sql, Sql]:
        if isinstance(value, ColumnName):
            other = self._other_column(column, value)
            if column.kind == other.kind == "any" and operator not in ("=", "<>"):
                return self.database.dialect.as_untyped(
                    self._name(column)
                ), self.database.dialect.as_untyped(self._name(other))
            return self._comparable(column, operator), self._comparable(other, operator)
        if column.kind in NUMBERS or (column.kind == "any" and not isinstance(value, str)):
            return self.database.dialect.as_number(self._name(column)), bound(
                self._number(column, value)
            )
        if column.kind == "boolean":
            truth = {"true": True, "1": True, "false": False, "0": False}.get(str(value).lower())
            if truth is None:
                self._mismatch(column, value, "Write true or false")
            return self._comparable(column, operator), bound(truth)
        return self._comparable(column, operator), bound(self._text(column, operator, value))

    def _other_column(self, column: Column, name: ColumnName) -> Column:
        try:
            other = self.table.column(name.name)
        except Refused as error:
            raise Refused(f"{error} Text goes in single quotes: {value_text(name.name)}.") from None
        kinds = {column.kind, other.kind} - {"any"}
        if len(kinds) > 1 and not any(
            kinds <= set(family) for family in (NUMBERS, TIMES, ("text", "enum"))
        ):
            self._mismatch(column, name, f"That column is {other.type}")
        return other

    def _comparable(self, column: Column, operator: Sql) -> Sql:
        name = self._name(column)
        if column.kind in (*NUMBERS, "boolean"):
            return self.database.dialect.as_number(name)
        if column.kind in TIMES:
            return self.database.dialect.as_time(name, column)
        if column.kind in ("text", "enum", "any") and self.exact and operator in ("=", "<>"):
            return self.database.dialect.exactly(name)
        return name

    def _number(self, column: Column, value: Value) -> int | Decimal:
        try:
            number = Decimal(value) if isinstance(value, str | Decimal | bool) else Decimal("NaN")
        except InvalidOperation:
            number = Decimal("NaN")
        if not number.is_finite() or abs(number.adjusted()) > 400:
            self._mismatch(column, value, "Write a number")
        return (
            int(number) if number == number.to_integral_value() and abs(number) < 2**63 else number
        )

    def _text(self, column: Column, operator: Sql, value: Value) -> str:
        if column.kind == "binary":
            self._mismatch(column, value, "Only 'is null' and 'is not null' apply to it")
        if not isinstance(value, str):
            self._mismatch(column, value, f"Put it in quotes: '{value_text(value)}'")
        if column.kind == "enum":
            if operator not in ("=", "<>"):
                self._mismatch(
                    column, value, "Use = or 'in': engines order such values differently"
                )
            if value not in column.choices:
                choices = ", ".join(map(value_text, column.choices))
                self._mismatch(column, value, f"Its values are {choices}")
        if column.kind == "uuid":
            try:
                return str(uuid.UUID(value))
            except ValueError:
                self._mismatch(column, value, "That is not a UUID")
        return value

    def _name(self, column: Column) -> Sql:
        return f"{self.qualifier}.{self.database.dialect.quote(column.name)}"

    def _mismatch(self, column: Column, value: Value, fix: str) -> NoReturn:
        kind = f" ({column.type})" if column.type else ""
        raise Refused(
            f"The column '{column.name}'{kind} cannot be compared with {value_text(value)[:60]}. {fix}."
        )
