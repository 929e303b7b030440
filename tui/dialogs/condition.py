"""These dialogs build one condition of a filter: a column, an operator, and then the values."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ...core.model.errors import Invalid
from ...core.model.filters.parser import Filter
from ...core.model.filters.tree import OPERATORS, ColumnName, Condition, value_text
from ...core.model.schema import NUMBERS, TIMES, Column
from ...core.model.wording import counted
from ..background import call_cancellable
from ..view import View
from ..widgets.form import Field, Input
from .form import FormDialog
from .picker import Option, Picker
from .schema_options import column_options

_OPERATOR_MEANINGS = {
    "=": "is",
    "<>": "is not; NULL does not pass",
    "<": "is below, or before",
    "<=": "is at most",
    ">": "is above, or after",
    ">=": "is at least",
    "in": "is one of several",
    "not in": "is none of several; NULL does not pass",
    "between": "lies in a range, ends included",
    "like": "fits a pattern with % and _",
    "is null": "has no value",
}
_EQUALITY_OPERATORS = ("=", "<>", "in", "not in")
"""The values for these operators are picked from the data, unless they are times."""


async def ask_condition(
    view: View[Any], target: str, entity: str, old: Condition | None
) -> Condition | None:
    """Lead the user through a new condition, or a change to `old`. Return None if cancelled."""
    table, _ = await call_cancellable(lambda _: view.workspace.targets.describe(target, entity))
    old_name = old.column if old else None
    name = await view.dialog(Picker(f"Column of {entity}", column_options(table.columns), old_name))
    if name is None:
        return None
    if name != old_name:
        old = None  # The old operator and values do not suit another column.
    column = table.column(name)

    operator = await _pick_operator(view, column, old)
    if operator is None:
        return None
    if _is_null_test(operator):
        return Condition(name, operator)
    if operator in _EQUALITY_OPERATORS and column.kind not in TIMES:
        return await _pick_values(view, target, entity, column, operator, old)
    return await _type_values(view, column, operator, old)


async def _pick_operator(view: View[Any], column: Column, old: Condition | None) -> str | None:
    choices = [
        Option(operator, operator, _OPERATOR_MEANINGS.get(operator, ""))
        for operator in OPERATORS
        if _suits_column(operator, column)
    ]
    current = old.operator if old else _usual_operator(column)
    return await view.dialog(Picker(f"{column.name} …", choices, current))


def _is_null_test(operator: str) -> bool:
    return operator.startswith("is ")


def _suits_column(operator: str, column: Column) -> bool:
    if column.kind == "binary":
        return _is_null_test(operator)
    return "like" not in operator or column.kind in ("text", "enum", "any")


def _usual_operator(column: Column) -> str:
    if column.kind in TIMES:
        return "<"
    return "in" if column.kind in ("text", "enum") else "="


async def _pick_values(
    view: View[Any], target: str, entity: str, column: Column, operator: str, old: Condition | None
) -> Condition | None:
    """Complete the condition with values that the user picks from the column's data."""
    several = operator.endswith("in")
    old_values = [str(value) for value in old.values] if old else []

    async def load(_again: bool) -> Sequence[Option]:
        read = partial(view.workspace.targets.frequent_values, target, entity, column.name)
        row_counts = dict(await call_cancellable(read))
        for value in old_values:
            row_counts.setdefault(value, 0)
        return [
            Option(value, value or "(empty text)", counted(count, "row"))
            for value, count in row_counts.items()
        ]

    current = old_values if several else next(iter(old_values), None)
    picked = await view.dialog(
        Picker(f"{column.name} {operator} …", load, current, several=several, typed_note="as typed")
    )
    if picked is None or picked == []:
        return None
    if several:
        literals = ", ".join(_literal(column, value) for value in picked)
        return _parse_condition(column, operator, f"({literals})")
    return _parse_condition(column, operator, _literal(column, picked))


def _literal(column: Column, value: str) -> str:
    """Write a value as a filter does: in quotes, unless the column holds numbers or booleans."""
    return value if column.kind in (*NUMBERS, "boolean") else value_text(value)


async def _type_values(
    view: View[Any], column: Column, operator: str, old: Condition | None
) -> Condition | None:
    """Complete the condition with values that the user types."""

    async def submit(entries: dict[str, Any]) -> Condition:
        return _parse_condition(column, operator, entries["value"])

    values = Input(old.values_text if old else "", f"e.g. {_example_values(column, operator)}")
    hint = (
        "Text and times go in single quotes, as in '2026-01-31'. Another column goes by its name."
    )
    field = Field("value", "Value", values, hint)
    return await view.dialog(FormDialog(f"{column.name} {operator} …", [field], submit, "Keep"))


def _example_values(column: Column, operator: str) -> str:
    if column.kind in TIMES:
        value = "now() - interval '30 days'"
    elif column.kind in NUMBERS:
        value = "12"
    else:
        value = "'text'"
    examples = {"between": f"{value} and {value}", "like": "'tmp%'", "in": f"({value}, {value})"}
    return examples.get(operator.removeprefix("not "), value)


def _parse_condition(column: Column, operator: str, values: str) -> Condition:
    """Parse the three parts as one condition, or raise `Invalid` for the field named `value`."""
    try:
        tree = Filter.parse(f"{ColumnName(column.name)} {operator} {values}").tree
    except ValueError as error:
        # The error's position counts the column and the operator, which the user did not type.
        raise Invalid([("value", str(error).partition(" at character")[0])]) from None
    if not isinstance(tree, Condition):
        raise Invalid([("value", "that is more than one condition")])
    return tree
