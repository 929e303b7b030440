"""These dialogs edit a route's columns, and what it does with a row that leaves its scope."""

from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.route import Deactivation
from ...core.model.schema import TIMES, Column
from ..background import call_in_thread
from ..view import View
from ..widgets.form import Field, Input
from .entities import ChosenEntity
from .form import FormDialog
from .keys import PlainData, without_blanks
from .menu import Menu, MenuEntry
from .picker import Option, Picker
from .schema_options import column_options

_ACTIONS = [
    MenuEntry("a", "Deactivate it: set a flag or a timestamp", "deactivate"),
    MenuEntry("d", "Delete it", "delete"),
    MenuEntry("p", "Keep it as it is", "keep"),
]
_BOOLEANS = {"true": True, "false": False}


async def edit_on_missing(
    view: View[Any], destination: ChosenEntity | None, old: PlainData | str
) -> PlainData | str | None:
    """Ask what happens to a row that leaves the scope. Return the new `on_missing`, or None.

    `destination` is None for an HTTP target, which has no column to choose for a deactivation.
    """
    action = await view.dialog(Menu("When a row leaves the scope", _ACTIONS))
    if action != "deactivate" or destination is None:
        return action

    keys = old.get("deactivate", {}) if isinstance(old, dict) else {}
    table, _ = await call_in_thread(
        view.workspace.targets.describe, destination.target, destination.entity
    )
    choices = column_options(sorted(table.columns, key=_flags_and_times_first))
    column = await view.dialog(Picker("The column that marks a row", choices, keys.get("column")))
    if column is None:
        return None
    if column != keys.get("column"):
        keys = {"value": "now()" if table.column(column).kind in TIMES else False}
    return await view.dialog(_deactivation_form(column, keys))


def _flags_and_times_first(column: Column) -> tuple[bool, bool]:
    return column.kind != "boolean", column.kind not in TIMES


def _deactivation_form(column: str, keys: PlainData) -> FormDialog:
    """Build the form for the values that the column gets, out of scope and in scope."""

    async def submit(entries: PlainData) -> PlainData:
        values = {
            name: _BOOLEANS.get(value.lower(), value)
            for name, value in without_blanks(entries).items()
        }
        return {"deactivate": validate(Deactivation, {"column": column, **values}).to_dict()}

    out_of_scope = Input(_value_text(keys.get("value", "")))
    in_scope = Input(_value_text(keys.get("otherwise", "")), "the opposite, or NULL")
    fields = [
        Field("value", "Out of scope", out_of_scope, "true, false, now(), a number or text."),
        Field("otherwise", "In scope", in_scope, "A row that comes back gets this."),
    ]
    return FormDialog(f"Deactivate through {column}", fields, submit, "Keep")


def _value_text(value: Any) -> str:
    """Write a value as the user types it, which is in lower case for a boolean."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def on_missing_label(keys: PlainData | str) -> str:
    """Describe a route's `on_missing` in one line."""
    if isinstance(keys, str):
        return keys
    deactivation = keys["deactivate"]
    return f"deactivate: {deactivation['column']} = {_value_text(deactivation['value'])}"


async def pick_origin(
    view: View[Any], source: ChosenEntity, name: str, current: str | None
) -> str | None:
    """Ask which column of the source fills the destination's column `name`.

    Return the source column's name, an empty string for no column, or None if the user cancels.
    """
    table, _ = await call_in_thread(view.workspace.targets.describe, source.target, source.entity)
    choices = column_options(table.columns)
    choices.append(Option("", "nothing", "the route leaves this column alone"))
    return await view.dialog(Picker(f"{name} comes from", choices, current or ""))
