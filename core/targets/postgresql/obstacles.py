"""What keeps Besom from changing a PostgreSQL table safely, or from putting its rows back."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..base.sql import Sql, number

_KNOWN_CONSTRAINTS: Sql = "'c', 'f', 'n', 'p', 't', 'u', 'x'"
"""The values of `contype` up to PostgreSQL 18."""

_UNSUPPORTED = {
    "foreign": "Its partition {} is a foreign table, whose changes may not roll back.",
    "detaching": "Its partition {} is being detached. Finish that with DETACH PARTITION FINALIZE.",
    "unknown": "Its constraint {} is of a kind that Besom does not know.",
}
_NOT_VALID = "Its constraint {} is NOT VALID. An undo cannot put back a row that breaks it."


class Obstacles(NamedTuple):
    """The sentences for a `Table`'s fields of the same names."""

    unsupported: tuple[str, ...]
    caveats: tuple[str, ...]


def find_obstacles(rows: Callable[[Sql], list[Any]], oid: int) -> Obstacles:
    """Look at a table and all its partitions."""
    # Some rows are read as JSON, because older servers lack the columns that are asked for.
    findings = rows(
        f"""WITH RECURSIVE tree(oid, kind, is_detaching) AS (
            SELECT {number(oid)}::oid, 'r', false
            UNION ALL SELECT inhrelid, relkind::text, to_jsonb(i) @> '{{"inhdetachpending": true}}'
            FROM tree JOIN pg_inherits i ON inhparent = tree.oid
            JOIN pg_class c ON c.oid = inhrelid AND relispartition)
        SELECT 'foreign', oid::regclass::text FROM tree WHERE kind = 'f'
        UNION SELECT 'detaching', oid::regclass::text FROM tree WHERE is_detaching
        UNION SELECT CASE WHEN contype IN ('c', 'n') THEN 'not valid' ELSE 'unknown' END,
            conname::text COLLATE "default"
        FROM pg_constraint c
        WHERE conrelid = ANY(ARRAY(SELECT oid FROM tree)) AND (
            contype NOT IN ({_KNOWN_CONSTRAINTS})
            OR contype IN ('c', 'n') AND NOT convalidated
                AND NOT to_jsonb(c) @> '{{"conenforced": false}}')
        ORDER BY 1, 2"""
    )
    return Obstacles(
        tuple(_UNSUPPORTED[kind].format(name) for kind, name in findings if kind in _UNSUPPORTED),
        tuple(_NOT_VALID.format(name) for kind, name in findings if kind == "not valid"),
    )
