"""Comparing two values as a key or a foreign key of PostgreSQL does."""

from dataclasses import replace

from ...model.schema import Column, Equality
from ..base.sql import Sql, all_of, trusted

DEFAULT_COLLATION = 'pg_catalog."default"'


def between(parent: Column, child: Column, of_foreign_key: Equality | None) -> Equality:
    """Return how a referenced column, on the left, compares with the column that points to it."""
    equality = of_foreign_key or Equality()
    if of_foreign_key is None and parent.equality.operator == child.equality.operator:
        equality = Equality(parent.equality.operator)
    equality = replace(equality, of_arrays=parent.equality.of_arrays)

    parent_collation = parent.equality.left_collation
    child_collation = child.equality.left_collation
    both_are_collated = all(
        column.kind == "text" or column.equality.left_collation for column in (parent, child)
    )
    if parent_collation == child_collation or not both_are_collated:
        return equality
    # The server's own cascade takes the parent's collation if that is nondeterministic, and else
    # the child's. Deterministic ones all agree on equality, so each side keeps that of its index.
    deciding = parent.collation or child.collation
    return replace(
        equality,
        left_collation=deciding or parent_collation or DEFAULT_COLLATION,
        right_collation=deciding or child_collation or DEFAULT_COLLATION,
    )


def operand(expression: Sql, cast_to: str, collation: str = "") -> Sql:
    """Give an expression a type and a collation of an `Equality`, as far as they are set."""
    # An `Equality` holds only what the server's catalog has written and quoted.
    if cast_to:
        expression = f"{expression}::{trusted(cast_to)}"
    if collation:
        expression = f"({expression} COLLATE {trusted(collation)})"
    return expression


def equal(left: Sql, right: Sql, equality: Equality) -> Sql:
    """Return the condition that two values are equal.

    An index serves only comparisons in its own collation. So where the two sides have different
    ones, the condition is written in both, and the planner can look up either side.
    """
    operator = trusted(equality.operator)
    left = operand(left, equality.left_type)
    return all_of(
        f"{left} {operator} {operand(right, equality.right_type, collation)}"
        for collation in dict.fromkeys([equality.left_collation, equality.right_collation])
    )
