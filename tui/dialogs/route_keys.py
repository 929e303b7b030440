"""The forms of a route's columns, and of what it does with a row that leaves its scope."""

from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.route import Deactivation
from ...core.model.schema import TIMES
from ..background import ask
from ..view import View
from ..widgets.form import Field, Input
from .entities import Subject
from .form import FormDialog
from .keys import Plain, given
from .menu import Menu
from .picker import Option, Picker
from .schema_options import column_options

_ACTIONS = [
    ("a", "Deactivate it: set a flag or a timestamp", None, "deactivate"),
    ("d", "Delete it", None, "delete"),
    ("p", "Keep it as it is", None, "keep"),
]


async def edit_on_missing(
    view: View[Any], destination: Subject | None, old: Plain | str
) -> Plain | str | None:
    """An HTTP destination has no subject, and no column to choose."""
    action = await view.dialog(Menu("When a row leaves the scope", _ACTIONS))
    if action != "deactivate" or destination is None:
        return action
    keys = old.get("deactivate", {}) if isinstance(old, dict) else {}
    table, _ = await ask(view.workspace.targets.describe, destination.target, destination.entity)
    marks = sorted(
        table.columns, key=lambda column: (column.kind != "boolean", column.kind not in TIMES)
    )
    name = await view.dialog(
        Picker("The column that marks a row", column_options(marks), keys.get("column"))
    )
    if name is None:
        return None
    if name != keys.get("column"):
        keys = {"value": "now()" if table.column(name).kind in TIMES else False}

    def shown(key: str) -> str:
        return str(keys[key]).lower() if isinstance(keys.get(key), bool) else str(keys.get(key, ""))

    async def submit(entries: Plain) -> Plain:
        values = {
            key: {"true": True, "false": False}.get(value.lower(), value)
            for key, value in given(entries).items()
        }
        return {"deactivate": validate(Deactivation, {"column": name, **values}).to_dict()}

    fields = [
        Field(
            "value", "Out of scope", Input(shown("value")), "true, false, now(), a number or text."
        ),
        Field(
            "otherwise",
            "In scope",
            Input(shown("otherwise"), "the opposite, or NULL"),
            "A row that comes back gets this.",
        ),
    ]
    return await view.dialog(FormDialog(f"Deactivate through {name}", fields, submit, "Keep"))


def on_missing_label(keys: Plain | str) -> str:
    if isinstance(keys, str):
        return keys
    value = keys["deactivate"]["value"]
    return f"deactivate: {keys['deactivate']['column']} = {str(value).lower() if isinstance(value, bool) else value}"


async def pick_origin(
    view: View[Any], source: Subject, name: str, current: str | None
) -> str | None:
    """Empty for none."""
    table, _ = await ask(view.workspace.targets.describe, source.target, source.entity)
    choices = [
        *column_options(table.columns),
        Option("", "nothing", "the route leaves this column alone"),
    ]
    return await view.dialog(Picker(f"{name} comes from", choices, current or ""))
