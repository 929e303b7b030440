"""Refusing a load that would empty a column, only because its inputs do not have that column."""

import json
import re
from collections.abc import Collection, Iterable

from ...model.errors import Refused
from ...model.schema import Column, Entity, Table
from ...model.wording import listed
from ...targets.base.database import Database
from ...targets.base.sql import Sql

_EMPTY_DEFAULT = re.compile(r"\(?(NULL|'')\)?(::[\w ]+)?", re.IGNORECASE)


def unfilled_columns(table: Table, written: Collection[str]) -> list[Column]:
    """Return the columns to which neither the inputs nor the database would give a value."""
    return [
        column
        for column in table.columns
        if column.name not in written
        and not (column.generated or column.numbered)
        and (not column.default or _EMPTY_DEFAULT.fullmatch(column.default))
    ]


def check_hold_no_values(
    database: Database, entity: Entity, columns: Iterable[Column], written: Iterable[str]
) -> None:
    """Raise if any of these columns holds a value. `written` names those that the inputs fill."""
    names = [
        column.name
        for column in columns
        if database.exists(entity, _holds_value(database, entity, column))
    ]
    if not names:
        return
    keys = [name if name.isidentifier() else json.dumps(name) for name in written]
    mapping = ", ".join(f"{key}: {key}" for key in keys)
    raise Refused(
        f"Its inputs lack {listed(names)}, which would be left empty and holds values now."
        f" If that is meant, give the input columns: {{{mapping}}}"
    )


def _holds_value(database: Database, entity: Entity, column: Column) -> Sql:
    (value,) = database.dialect.columns(database.dialect.name(entity), [column.name])
    return f"{value} <> ''" if column.kind in ("text", "any") else f"{value} IS NOT NULL"
