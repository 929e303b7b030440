"""These forms ask which rows an undo is to put back, and what new columns are to hold."""

from collections.abc import Sequence
from typing import Any

from ...core.model.base import validate
from ...core.model.filters.parser import Filter
from ...core.model.undo import Fill
from ..widgets.form import Field, Input
from .form import RequestForm


def where_form(where: str) -> RequestForm:
    """Build a form that answers with the text of a filter, which is empty for no filter."""

    async def submit(entries: dict[str, Any]) -> str:
        filled = _without_blanks(entries)
        validate(dict[str, Filter], filled)
        return filled.get("where", "")

    hint = "A filter on the plan's first table. Its rows come back with their families."
    field = Field("where", "Where", Input(where, "e.g. id = 42; blank for all rows"), hint)
    return RequestForm("Put back only some rows", [field], submit, "Plan again")


def fill_form(fills: Sequence[str]) -> RequestForm:
    """Build a form that answers with values as ENTITY.COLUMN=VALUE. It has room for one more."""

    async def submit(entries: dict[str, Any]) -> list[str]:
        filled = _without_blanks(entries)
        validate(dict[str, Fill], filled)
        return list(filled.values())

    hint = "For a column that was added since the run. Open this again to add another."
    fields = [
        Field(f"fill{index}", "Fill", Input(fill, "ENTITY.COLUMN=VALUE"), hint)
        for index, fill in enumerate([*fills, ""])
    ]
    return RequestForm("Give a new column a value", fields, submit, "Plan again")


def _without_blanks(entries: dict[str, str]) -> dict[str, str]:
    return {name: entry for name, entry in entries.items() if entry.strip()}
