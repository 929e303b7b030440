"""A filter as a tree. `str()` of any node is text that parses back to it."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, TypeAlias

from ..units import Duration

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
OPERATORS = (
    *COMPARISONS,
    "in",
    "not in",
    "between",
    "not between",
    "like",
    "not like",
    "is null",
    "is not null",
)
KEYWORDS = frozenset(
    {"and", "or", "not", "in", "between", "like", "is", "null", "true", "false", "now", "interval"}
)


@dataclass(frozen=True)
class ColumnName:
    """The name of a column. It is written in double quotes unless it is a plain word."""

    name: str

    def __str__(self) -> str:
        if re.fullmatch(r"[^\W\d]\w*", self.name) and self.name.lower() not in KEYWORDS:
            return self.name
        return '"' + self.name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Now:
    """The run's instant, or a time before or after it."""

    offset: Duration | None = None
    sign: Literal["-", "+"] = "-"

    def __str__(self) -> str:
        return f"now() {self.sign} interval '{self.offset}'" if self.offset else "now()"


Value: TypeAlias = str | Decimal | bool | ColumnName | Now


def value_text(value: Value) -> str:
    """Return a value as it is written in a filter."""
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value)


@dataclass(frozen=True)
class Condition:
    """A test of one column, such as `status in ('done', 'void')`."""

    column: str
    operator: str
    values: tuple[Value, ...] = ()

    @property
    def values_text(self) -> str:
        """The values as they are written after the operator."""
        texts = [value_text(value) for value in self.values]
        if self.operator in ("in", "not in"):
            return f"({', '.join(texts)})"
        return " and ".join(texts)

    def __str__(self) -> str:
        return f"{ColumnName(self.column)} {self.operator} {self.values_text}".rstrip()


@dataclass(frozen=True)
class Group:
    """Nodes that an operator joins. `not` has one item, and `and` and `or` have at least one."""

    operator: Literal["and", "or", "not"]
    items: tuple["Node", ...]

    def __str__(self) -> str:
        if self.operator == "not":
            return f"not ({self.items[0]})"
        bracketed = (
            f"({item})" if isinstance(item, Group) and item.operator != "not" else str(item)
            for item in self.items
        )
        return f" {self.operator} ".join(bracketed)


Node: TypeAlias = Condition | Group
