"""SQL as plain strings that carry their bound values.

`bound(value)` gives a marker to put in a statement. The marker is fenced by NUL, which no name or keyword can
hold, so statements compose like any text, and values still reach the driver as parameters.
"""

import json
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, TypeAlias

Bindable: TypeAlias = str | bytes | int | float | Decimal | None

TRUE = "1 = 1"
FALSE = "1 = 0"


def bound(value: Bindable) -> str:
    if isinstance(value, bytes):
        return f"\0x{value.hex()}\0"
    return f"\0d{value}\0" if isinstance(value, Decimal) else f"\0j{json.dumps(value)}\0"


def led_by(table: str, condition: str) -> str:
    """A condition that names the columns of `table`, which the statement has to join first. See `leader`."""
    return f"\0l{table.encode().hex()}\0{condition}"


def leader(condition: str) -> tuple[str | None, str]:
    """The table that the condition is led by, if any, and the condition as plain SQL."""
    parts = condition.split("\0")
    for index in range(1, len(parts), 2):
        if parts[index].startswith("l"):
            return bytes.fromhex(parts[index][1:]).decode(), "\0".join(parts[:index]) + "\0".join(
                parts[index + 1 :]
            )
    return None, condition


def split(statement: str) -> tuple[list[str], list[Any]]:
    """The text around the values, and the values."""
    parts = statement.split("\0")
    readers: dict[str, Callable[[str], Any]] = {"x": bytes.fromhex, "d": Decimal, "j": json.loads}
    return parts[::2], [readers[marker[0]](marker[1:]) for marker in parts[1::2]]


def percent_style(statement: str) -> tuple[str, list[Any]]:
    texts, values = split(statement)
    return "%s".join(text.replace("%", "%%") for text in texts), values


def shown(statement: str) -> str:
    """For people to read, never to execute."""

    def literal(value: Any) -> str:
        if isinstance(value, str):
            return "'" + value.replace("'", "''") + "'"
        return (
            f"x'{value.hex()}'"
            if isinstance(value, bytes)
            else "NULL"
            if value is None
            else str(value)
        )

    texts, values = split(statement)
    return "".join(
        text + value for text, value in zip(texts, [*map(literal, values), ""], strict=True)
    )


def all_of(conditions: Iterable[str]) -> str:
    kept = [condition for condition in conditions if condition != TRUE]
    if FALSE in kept:
        return FALSE
    return (
        kept[0] if len(kept) == 1 else " AND ".join(f"({condition})" for condition in kept) or TRUE
    )


def any_of(conditions: Iterable[str]) -> str:
    kept = [condition for condition in conditions if condition != FALSE]
    if TRUE in kept:
        return TRUE
    return (
        kept[0] if len(kept) == 1 else " OR ".join(f"({condition})" for condition in kept) or FALSE
    )


def unless(condition: str) -> str:
    """True for every row that `condition` does not select, those for which it is NULL among them."""
    return {TRUE: FALSE, FALSE: TRUE}.get(condition) or f"({condition}) IS NOT TRUE"


def where(condition: str) -> str:
    return "" if condition == TRUE else f" WHERE {condition}"


def row(expressions: Iterable[str]) -> str:
    listed = list(expressions)
    return listed[0] if len(listed) == 1 else f"({', '.join(listed)})"
