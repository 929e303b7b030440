"""How a column is read, so that it compares exactly with a linked column of another type.

A declared link may lead from a text to a number. The text '7' then points to the number 7, but '07'
and '7f3a' point to nothing. So the text is *read* as a number, or as NULL where it is not the plain
spelling of one. No index holds what is read, though. To find the rows through the index of the
text column, the number is also *spelled* as a text.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ...model.errors import Refused
from ...model.schema import NUMBERS, TIMES, Column, Link
from .sql import Sql

INTEGER_PATTERN = "(0|-?[1-9][0-9]{0,64})"
"""This matches the plain spelling of a whole number that fits the widest decimal of any engine."""
UUID_PATTERN = (
    "([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12})"
)
"""This matches a UUID with hyphens, all in lower case or all in upper case."""

_FAMILIES = (NUMBERS, TIMES, ("text", "enum"))


@dataclass(frozen=True)
class ComputedColumn(Column):
    """A column of a temporary table that has its own type, and not that of the table's model."""


@dataclass(frozen=True)
class Reading:
    """Turns a column's values into the form in which both ends of a link are compared."""

    column: ComputedColumn
    """This describes a column that can hold what is read."""
    read: Callable[[Sql], Sql]
    """This reads a stored value. The result is NULL if nothing can equal the value."""
    spell: Callable[[Sql], list[Sql]] | None
    """This lists, for a value in the compared form, all that the column may store for it.

    The list may match too many rows, but never too few. It is None if there can be no such list.
    """


class Readings(NamedTuple):
    """The readings of one pair of linked columns. A column that has none is compared as it is."""

    child: Reading | None = None
    parent: Reading | None = None


def same_family(one: Column, other: Column) -> bool:
    """Tell whether a server compares the two columns' values exactly, without any help."""
    kinds = {one.kind, other.kind}
    if "other" in kinds:  # The server knows these types better. It refuses those that differ.
        return "text" not in kinds
    return len(kinds) == 1 or any(kinds <= set(family) for family in _FAMILIES)


def holds_whole_numbers(column: Column) -> bool:
    """Tell whether the column is an integer, or a decimal without a fraction."""
    return column.kind == "integer" or (column.kind == "decimal" and ",0)" in column.type)


def incomparable_error(link: Link, child: Column, parent: Column) -> Refused:
    """Return the error for a declared link whose columns cannot be compared exactly."""

    def described(column: Column) -> str:
        return f"{column.name} ({column.type} {column.collation or ''}".rstrip() + ")"

    return Refused(
        f"The link {link} to {link.parent.name} cannot be followed, since {described(child)} and"
        f" {described(parent)} cannot be compared exactly. Declare it on columns of the same type,"
        " such as a generated one."
    )
