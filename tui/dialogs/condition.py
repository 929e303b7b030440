"""Building one condition by picking: a column, an operator, and values from the data."""

from collections.abc import Sequence
from typing import Any

from ...core.model.errors import Invalid
from ...core.model.filters.parser import Filter
from ...core.model.filters.tree import OPERATORS, ColumnName, Condition, value_text
from ...core.model.schema import NUMBERS, TIMES, Column
from ...core.model.wording import counted
from ..background import ask_target
from ..view import View
from ..widgets.form import Field, Input
from .form import FormDialog
from .picker import Option, Picker
from .schema_options import column_options

_MEANINGS = {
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
_PICKED = ("=", "<>", "in", "not in")


async def ask_condition(
    view: View[Any], target: str, entity: str, old: Condition | None
) -> Condition | None:
    table, _ = await ask_target(lambda _: view.workspace.targets.describe(target, entity))
    name = await view.dialog(
        Picker(f"Column of {entity}", column_options(table.columns), old and old.column)
    )
    if name is None:
        return None
    column, old = table.column(name), old if old and old.column == name else None
    operators = [
        Option(each, each, _MEANINGS.get(each, "")) for each in OPERATORS if _applies(each, column)
    ]
    usual = "<" if column.kind in TIMES else "in" if column.kind in ("text", "enum") else "="
    operator = await view.dialog(Picker(f"{name} …", operators, old.operator if old else usual))
    if operator is None or operator.startswith("is "):
        return operator and Condition(name, operator)
    if operator in _PICKED and column.kind not in TIMES:
        return await _pick_values(view, target, entity, column, operator, old)
    return await _type_values(view, column, operator, old)


def _applies(operator: str, column: Column) -> bool:
    if column.kind == "binary":
        return operator.startswith("is ")
    return "like" not in operator or column.kind in ("text", "enum", "any")


def _parsed(column: Column, operator: str, values: str) -> Condition:
    try:
        tree = Filter.parse(f"{ColumnName(column.name)} {operator} {values}").tree
    except ValueError as error:
        raise Invalid([("value", str(error).partition(" at character")[0])]) from None
    if not isinstance(tree, Condition):
        raise Invalid([("value", "that is more than one condition")])
    return tree


async def _pick_values(
    view: View[Any], target: str, entity: str, column: Column, operator: str, old: Condition | None
) -> Condition | None:
    several = operator.endswith("in")
    before = [str(value) for value in old.values] if old else []

    async def load(_: bool) -> Sequence[Option]:
        found = dict(
            await ask_target(
                lambda c: view.workspace.targets.values(target, entity, column.name, c)
            )
        )
        rows = found | {value: 0 for value in before if value not in found}
        return [
            Option(value, value or "(empty text)", counted(count, "row"))
            for value, count in rows.items()
        ]

    current = before if several else next(iter(before), None)
    picked = await view.dialog(
        Picker(f"{column.name} {operator} …", load, current, several=several, typed="as typed")
    )
    if picked is None or picked == []:
        return None
    bare = column.kind in (*NUMBERS, "boolean")
    texts = ", ".join(
        value if bare else value_text(value) for value in (picked if several else [picked])
    )
    return _parsed(column, operator, f"({texts})" if several else texts)


async def _type_values(
    view: View[Any], column: Column, operator: str, old: Condition | None
) -> Condition | None:
    one = (
        "now() - interval '30 days'"
        if column.kind in TIMES
        else "12"
        if column.kind in NUMBERS
        else "'text'"
    )
    examples = {"between": f"{one} and {one}", "like": "'tmp%'", "in": f"({one}, {one})"}
    example = examples.get(operator.removeprefix("not "), one)
    hint = (
        "Text and times go in single quotes, as in '2026-01-31'. Another column goes by its name."
    )

    async def submit(entries: dict[str, Any]) -> Condition:
        return _parsed(column, operator, entries["value"])

    field = Field("value", "Value", Input(old.values_text if old else "", f"e.g. {example}"), hint)
    return await view.dialog(FormDialog(f"{column.name} {operator} …", [field], submit, "Keep"))
