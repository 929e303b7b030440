"""Compiling a filter to SQL. Every value is checked against its column's type, and is bound."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from decimal import Decimal, InvalidOperation
from typing import NoReturn

from ...model.errors import Refused
from ...model.filters.tree import COMPARISONS, ColumnName, Condition, Node, Now, Value, value_text
from ...model.schema import NUMBERS, TIMES, Column, Kind, Table
from .dialect import Dialect
from .sql import Sql, all_of, any_of, bound
from .zones import Assumed, ColumnZone, ServerZone

_COMPARISON_SQL: dict[str, Sql] = {operator: operator for operator in COMPARISONS}
_EQUALITY_OPERATORS = ("=", "<>")
_TEXT_KINDS: tuple[Kind, ...] = ("text", "enum", "any")
_COMPARABLE_KINDS = (set(NUMBERS), set(TIMES), {"text", "enum"})
"""Columns of two different kinds can be compared if one of these sets has both kinds."""
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_LARGEST_EXPONENT = 400
_INTEGER_LIMIT = 2**63
_VALUE_LENGTH_IN_ERRORS = 60


@dataclass(frozen=True)
class FilterCompiler:
    """Compiles filters on one table. It raises `Refused` for a filter that does not fit."""

    dialect: Dialect
    table: Table
    qualifier: Sql
    """The statement refers to the table by this name or alias."""
    instant: datetime
    """This is the time that `now()` means."""
    zone: ColumnZone
    """A time that has no zone is taken to be in this one."""
    server_zone: ServerZone
    exact: bool
    """If this is set, equality and `like` ignore collations and go by the exact text."""

    def compile(self, node: Node) -> Sql:
        """Return the SQL condition for a node of a filter's tree."""
        if isinstance(node, Condition):
            return self._condition(node)
        items: list[Sql] = [self.compile(item) for item in node.items]
        if not items:
            raise Refused("A group in the filter is empty.")
        if node.operator == "not":
            return f"NOT ({items[0]})"
        return all_of(items) if node.operator == "and" else any_of(items)

    # Conditions

    def _condition(self, condition: Condition) -> Sql:
        column = self.table.column(condition.column)
        values = condition.values
        match condition.operator.removeprefix("not "):
            case "is null":
                sql = f"{self._name(column)} IS NULL"
            case "is not null":
                sql = f"{self._name(column)} IS NOT NULL"
            case "like":
                sql = self._like(column, values[0])
            case "between":
                lower = self._compare(column, ">=", values[0])
                upper = self._compare(column, "<=", values[1])
                sql = all_of([lower, upper])
            case "in":
                sql = self._in(column, values)
            case operator:
                sql = self._compare(column, _COMPARISON_SQL[operator], values[0])
        return f"NOT ({sql})" if condition.operator.startswith("not ") else sql

    def _like(self, column: Column, pattern: Value) -> Sql:
        if column.kind not in _TEXT_KINDS:
            self._refuse(column, pattern, "'like' is for text")
        text = self.dialect.as_text(self._name(column), column)
        return self.dialect.like(text, column, str(pattern), self.exact)

    def _in(self, column: Column, values: tuple[Value, ...]) -> Sql:
        if any(self._is_time(column, value) or isinstance(value, ColumnName) for value in values):
            return any_of(self._compare(column, "=", value) for value in values)
        # A column without a type is written one way for numbers and another way for text.
        lists: dict[Sql, list[Sql]] = {}
        for value in values:
            left, right = self._operands(column, "=", value)
            lists.setdefault(left, []).append(right)
        return any_of(f"{left} IN ({', '.join(rights)})" for left, rights in lists.items())

    def _compare(self, column: Column, operator: Sql, value: Value) -> Sql:
        if self._is_time(column, value):
            try:
                return self._compare_time(column, operator, self._time(column, value))
            except OverflowError:
                self._refuse(column, value, "Write a time in the years 1 to 9999")
        left, right = self._operands(column, operator, value)
        return f"{left} {operator} {right}"

    def _compare_time(self, column: Column, operator: Sql, time: datetime) -> Sql:
        zone: tzinfo
        if time.tzinfo:
            zone = self.server_zone.resolve(self.zone, self.table.entity, column, time)
        else:
            # A column without a zone is compared with such a time as both are written.
            zone = UTC if isinstance(self.zone, Assumed) else self.zone
            time = time.replace(tzinfo=zone)
        instant = time.astimezone(UTC)
        return self.dialect.compare_time(self._name(column), column, operator, instant, zone)

    def _is_time(self, column: Column, value: Value) -> bool:
        """Tell whether the value is to be read as a time when it is compared with the column."""
        if isinstance(value, Now):
            return True
        return column.kind in TIMES and not isinstance(value, ColumnName)

    # Operands

    def _operands(self, column: Column, operator: Sql, value: Value) -> tuple[Sql, Sql]:
        """Return the two sides of a comparison with anything but a time."""
        if isinstance(value, ColumnName):
            return self._column_operands(column, operator, self._other_column(column, value))
        if column.kind in NUMBERS or (column.kind == "any" and not isinstance(value, str)):
            return self.dialect.as_number(self._name(column)), bound(self._number(column, value))
        if column.kind == "boolean":
            return self._comparable(column, operator), bound(self._boolean(column, value))
        return self._comparable(column, operator), bound(self._text(column, operator, value))

    def _column_operands(self, left: Column, operator: Sql, right: Column) -> tuple[Sql, Sql]:
        if left.kind == right.kind == "any" and operator not in _EQUALITY_OPERATORS:
            as_untyped = self.dialect.as_untyped
            return as_untyped(self._name(left)), as_untyped(self._name(right))
        return self._comparable(left, operator), self._comparable(right, operator)

    def _comparable(self, column: Column, operator: Sql) -> Sql:
        """Write the column in the form in which values of its kind are compared."""
        name = self._name(column)
        if column.kind in (*NUMBERS, "boolean"):
            return self.dialect.as_number(name)
        if column.kind in TIMES:
            return self.dialect.as_time(name, column)
        if column.kind in _TEXT_KINDS and self.exact and operator in _EQUALITY_OPERATORS:
            return self.dialect.as_exact_column(name, column)
        return name

    def _name(self, column: Column) -> Sql:
        return f"{self.qualifier}.{self.dialect.quote(column.name)}"

    # Each of these reads a value as what the column holds, or refuses it.

    def _other_column(self, column: Column, name: ColumnName) -> Column:
        try:
            other = self.table.column(name.name)
        except Refused as error:
            raise Refused(f"{error} Text goes in single quotes: {value_text(name.name)}.") from None
        kinds = {column.kind, other.kind} - {"any"}
        if len(kinds) > 1 and not any(kinds <= family for family in _COMPARABLE_KINDS):
            self._refuse(column, name, f"That column is {other.type}")
        return other

    def _time(self, column: Column, value: Value) -> datetime:
        if isinstance(value, Now):
            return self._relative_time(column, value)
        if isinstance(value, str):
            with suppress(ValueError):
                return datetime.fromisoformat(value)
        self._refuse(column, value, "Write a time as '2026-01-31' or '2026-01-31 12:00:00'")

    def _relative_time(self, column: Column, value: Now) -> datetime:
        if not self.dialect.holds_times(column):
            self._refuse(column, value, "It holds no times")
        if value.offset is None:
            return self.instant
        if value.sign == "-":
            return value.offset.before(self.instant)
        return value.offset.after(self.instant)

    def _number(self, column: Column, value: Value) -> int | Decimal:
        number = None
        if isinstance(value, str | Decimal | bool):
            with suppress(InvalidOperation):
                number = Decimal(value)
        if number is None or not number.is_finite() or abs(number.adjusted()) > _LARGEST_EXPONENT:
            self._refuse(column, value, "Write a number")
        if number == number.to_integral_value() and abs(number) < _INTEGER_LIMIT:
            return int(number)
        return number

    def _boolean(self, column: Column, value: Value) -> bool:
        boolean = _BOOLEANS.get(str(value).lower())
        if boolean is None:
            self._refuse(column, value, "Write true or false")
        return boolean

    def _text(self, column: Column, operator: Sql, value: Value) -> str:
        if column.kind == "binary":
            self._refuse(column, value, "Only 'is null' and 'is not null' apply to it")
        if not isinstance(value, str):
            self._refuse(column, value, f"Put it in quotes: '{value_text(value)}'")
        if column.kind == "enum":
            if operator not in _EQUALITY_OPERATORS:
                self._refuse(column, value, "Use = or 'in': engines order such values differently")
            if value not in column.choices:
                choices = ", ".join(map(value_text, column.choices))
                self._refuse(column, value, f"Its values are {choices}")
        if column.kind == "uuid":
            try:
                return str(uuid.UUID(value))
            except ValueError:
                self._refuse(column, value, "That is not a UUID")
        return value

    def _refuse(self, column: Column, value: Value, advice: str) -> NoReturn:
        declared_type = f" ({column.type})" if column.type else ""
        shown_value = value_text(value)[:_VALUE_LENGTH_IN_ERRORS]
        raise Refused(
            f"The column '{column.name}'{declared_type} cannot be compared with {shown_value}."
            f" {advice}."
        )
