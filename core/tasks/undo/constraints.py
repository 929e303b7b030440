"""The constraints of a table that can be tried on staged rows, without writing to the table."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...model.errors import TargetError
from ...targets.base.sql import FALSE, TRUE, Sql
from .staging import DeletedRows


class Violation(NamedTuple):
    """One way in which a table refuses rows."""

    condition: Sql
    """Selects the staged rows that are refused."""
    reason: str


def foreseeable_violations(rows: DeletedRows) -> list[Violation]:
    """Return what NOT NULL and CHECK constraints refuse. Call this outside any transaction."""
    return [*_missing_values(rows), *_failed_checks(rows)]


def _missing_values(rows: DeletedRows) -> Iterable[Violation]:
    for name in rows.database.catalog.required_columns(rows.entity):
        if not rows.has([name]) and not _may_be_set_by_trigger(rows, name):
            yield Violation(
                TRUE,
                f"the column {name} was added since, and is NOT NULL without a default."
                f" Give it a value with --fill {rows.entity.name}.{name}=VALUE",
            )
    for name, value in rows.values(rows.writable).items():
        column = rows.live.column(name)
        # SQLite's primary keys take NULL, although they count as NOT NULL while they hold none.
        if (column.refuses_new_nulls or not column.nullable) and name not in rows.live.key:
            yield Violation(f"{value} IS NULL", f"they have no {name}, which is NOT NULL now")


def _may_be_set_by_trigger(rows: DeletedRows, column: str) -> bool:
    return any(
        "insert" in trigger.events and (trigger.body is None or _mentions(trigger.body, column))
        for trigger in rows.live.triggers
    )


def _failed_checks(rows: DeletedRows) -> Iterable[Violation]:
    """Leave out a check that needs more than the staged values. The insert itself will try it."""
    lacking = [column.name for column in rows.live.columns if not rows.has([column.name])]
    for name, condition, _ in rows.database.catalog.checks(rows.entity):
        if any(_mentions(condition, column) for column in lacking):
            continue
        fails: Sql = f"NOT ({condition})"
        try:
            rows.database.count_each(rows.table, [fails], among=FALSE)
        except TargetError:
            continue
        yield Violation(fails, f"the target refuses them: they fail the check {name}")


def _mentions(text: str, column: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(column)}(?!\w)", text, re.IGNORECASE) is not None
