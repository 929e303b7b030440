"""Bounding the rows that go with some roots by ranges of ids, which is much cheaper than a walk.

A large purge usually takes the oldest rows, whose ids lie close together. Every row that points to
one of them then points into the range from their lowest id to their highest, and an index counts
such rows without any temporary table.
"""

from collections import Counter

from ...model.schema import Entity, Link
from ...targets.base.database import Database
from ...targets.base.sql import FALSE, Sql, number

_MOST_IDS_PER_ROW = 1.25
"""A range with more gaps than this would count too many rows that stay."""


def bound_by_key_ranges(
    database: Database, root: Entity, roots: Sql, links: list[Link]
) -> Counter[Entity] | None:
    """Return an upper bound of the rows that go from each entity, or None if ranges give none.

    `links` are the `delete` links, each after the link into its parent. They must lead into every
    entity once only, and have indexes.
    """
    if not all(_joins_integers(database, link) for link in links):
        return None
    conditions: dict[Entity, Sql] = {root: roots}
    rows = Counter[Entity]()
    for link in links:
        in_range = _points_into_range(database, link, conditions[link.parent])
        if in_range is None:
            return None
        conditions[link.child] = in_range
        rows[link.child] = database.count(link.child, in_range)
    return rows


def _joins_integers(database: Database, link: Link) -> bool:
    if len(link.columns) != 1:
        return False
    column = database.catalog.table(link.child).column(link.columns[0])
    reference = database.catalog.table(link.parent).column(link.references[0])
    return column.kind == reference.kind == "integer"


def _points_into_range(database: Database, link: Link, parents: Sql) -> Sql | None:
    """Return the condition for the children in the parents' range, or None if that has gaps."""
    dialect = database.dialect
    (reference,) = dialect.columns(dialect.name(link.parent), link.references)
    ((rows, lowest, highest),) = database.rows(
        f"SELECT count({reference}), min({reference}), max({reference})"
        f" FROM {dialect.rows_where(link.parent, parents)}"
    )
    if not rows:
        return FALSE
    if not isinstance(lowest, int) or not isinstance(highest, int):
        return None  # SQLite lets an integer column hold any value.
    if highest - lowest + 1 > rows * _MOST_IDS_PER_ROW:
        return None
    (column,) = dialect.columns(dialect.name(link.child), link.columns)
    return f"{column} BETWEEN {number(lowest)} AND {number(highest)}"
