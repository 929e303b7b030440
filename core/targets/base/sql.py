"""SQL as strings that carry their bound values.

`bound(value)` returns a marker to put in a statement. The marker is fenced by NUL characters,
which no name or keyword can hold. So statements compose like any other text, and the values still
reach the driver as parameters.
"""

import json
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, LiteralString, TypeAlias, cast

Sql: TypeAlias = LiteralString
"""Text that is safe to run as SQL. At run time it is an ordinary string.

The type checker accepts string literals as `Sql`, and any f-string, sum or join whose parts are all
`Sql`. It rejects a statement into which a plain `str` or a number was put, so a user's text cannot
become SQL by mistake. Everything else enters through one of four functions:

- `bound(value)` for a value,
- `Dialect.quote(name)` for a name,
- `number(n)` for a whole number that has to be written out,
- `trusted(text)` for text from the database's own catalog or from a closed grammar.
"""

Bindable: TypeAlias = str | bytes | int | float | Decimal | None

TRUE: Sql = "1 = 1"
FALSE: Sql = "1 = 0"

_FENCE = "\0"
_LEADER_TAG = "l"
_VALUE_READERS: dict[str, Callable[[str], Any]] = {
    "x": bytes.fromhex,
    "d": Decimal,
    "j": json.loads,
}
"""How to read a bound value back, by the letter that starts its marker."""


def trusted(text: str) -> Sql:
    """Accept text as SQL without any check.

    Use it only for text that the database's own catalog supplied (a type, a default) or that a
    closed grammar has checked, and only where a reader can see that this is so.
    """
    return cast(Sql, text)


def number(n: int) -> Sql:
    """Write a whole number out, for places that take no bound value, such as a LIMIT or a name."""
    return trusted(f"{n:d}")


def bound(value: Bindable) -> Sql:
    """Return a marker that stands for the value in a statement."""
    # None of these encodings can hold a NUL, so a value cannot break out of its fence.
    if isinstance(value, bytes):
        return trusted(f"\0x{value.hex()}\0")
    if isinstance(value, Decimal):
        return trusted(f"\0d{value}\0")
    return trusted(f"\0j{json.dumps(value)}\0")


def led_by(table: Sql, condition: Sql) -> Sql:
    """Mark a condition as naming the columns of `table`, which the statement has to join first.

    The dialect that writes the statement takes the two apart again with `leader`.
    """
    return trusted(f"\0{_LEADER_TAG}{table.encode().hex()}\0{condition}")


def leader(condition: Sql) -> tuple[Sql | None, Sql]:
    """Return the table that `led_by` put in the condition, if any, and the condition without it."""
    parts = condition.split(_FENCE)
    for index in range(1, len(parts), 2):
        if parts[index].startswith(_LEADER_TAG):
            table = trusted(bytes.fromhex(parts[index][1:]).decode())  # `led_by` took it as Sql.
            return table, _FENCE.join(parts[:index]) + _FENCE.join(parts[index + 1 :])
    return None, condition


def split(statement: Sql) -> tuple[list[Sql], list[Any]]:
    """Return the pieces of text around the bound values, and the values."""
    parts = statement.split(_FENCE)
    values = [_VALUE_READERS[marker[0]](marker[1:]) for marker in parts[1::2]]
    return parts[::2], values


def percent_style(statement: Sql) -> tuple[Sql, list[Any]]:
    """Return the statement with `%s` for each bound value, and the values."""
    texts, values = split(statement)
    return "%s".join(text.replace("%", "%%") for text in texts), values


def with_values_inlined(statement: Sql) -> str:
    """Write the bound values into the statement. The result is for people, and is never run."""
    texts, values = split(statement)
    literals = [*map(_shown_value, values), ""]
    return "".join(text + literal for text, literal in zip(texts, literals, strict=True))


def _shown_value(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    return str(value)


def all_of(conditions: Iterable[Sql]) -> Sql:
    """Join conditions with AND. With no conditions, the result is TRUE."""
    return _combine(conditions, " AND ", neutral=TRUE, decisive=FALSE)


def any_of(conditions: Iterable[Sql]) -> Sql:
    """Join conditions with OR. With no conditions, the result is FALSE."""
    return _combine(conditions, " OR ", neutral=FALSE, decisive=TRUE)


def _combine(conditions: Iterable[Sql], operator: Sql, neutral: Sql, decisive: Sql) -> Sql:
    """Join conditions, leaving out the `neutral` ones. A `decisive` one is the whole result."""
    relevant: list[Sql] = [condition for condition in conditions if condition != neutral]
    if decisive in relevant:
        return decisive
    if not relevant:
        return neutral
    if len(relevant) == 1:
        return relevant[0]
    return operator.join(f"({condition})" for condition in relevant)


def unless(condition: Sql) -> Sql:
    """Select every row that `condition` does not select, including those for which it is NULL."""
    if condition == TRUE:
        return FALSE
    if condition == FALSE:
        return TRUE
    return f"({condition}) IS NOT TRUE"


def where(condition: Sql) -> Sql:
    """Return a WHERE clause with a leading space, or nothing if the condition is TRUE."""
    return "" if condition == TRUE else f" WHERE {condition}"


def row(expressions: Iterable[Sql]) -> Sql:
    """Return a row value, `(a, b)`. A single expression is returned as it is."""
    listed: list[Sql] = list(expressions)
    return listed[0] if len(listed) == 1 else f"({', '.join(listed)})"
