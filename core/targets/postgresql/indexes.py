"""The indexes of a PostgreSQL table that can serve as keys, or find rows by equality."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

from ...model.schema import Index
from ..base.sql import Sql, number
from .catalog_sql import column_names, own_equality, under_domains


def compares_as_its_columns(index: Sql) -> Sql:
    """Return the condition that an index takes the same values for equal as its columns do.

    `index` is the alias of a row of `pg_index`. An operator class or a collation of its own may let
    a unique index hold both 'a' and 'A', in a column for which the two are the same key. Ordinary
    parts of an index are passed over first, which is only for speed.
    """
    return f"""NOT EXISTS (SELECT 1
        FROM unnest({index}.indkey::int2[], {index}.indclass::oid[], {index}.indcollation::oid[])
            AS part(attnum, class, collation_oid)
        JOIN pg_attribute a ON a.attrelid = {index}.indrelid AND a.attnum = part.attnum
        JOIN pg_opclass used ON used.oid = part.class AND NOT (
            used.opcdefault AND used.opcintype = a.atttypid AND collation_oid = a.attcollation)
        CROSS JOIN {under_domains("a.atttypid")} base
        WHERE (part.collation_oid <> a.attcollation AND NOT (
                SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation))
            OR NOT EXISTS (SELECT 1 FROM pg_amop WHERE amopfamily = used.opcfamily AND amopopr
                = coalesce({own_equality("base.oid")}, {own_equality("used.opcintype")})))"""


def read_indexes(
    rows: Callable[[Sql], list[Any]], oid: int, partitions: Collection[int]
) -> tuple[Index, ...]:
    """Return a table's indexes on plain columns. `partitions` hold its rows, if it has any.

    An index that every partition has finds rows too, though it makes nothing unique in the table.
    """
    indexes = _read_by_table(rows, [oid])[oid]
    if not partitions:
        return tuple(indexes)
    by_partition = _read_by_table(rows, partitions)
    in_every_partition = set.intersection(
        *({index.columns for index in by_partition[partition]} for partition in partitions)
    )
    in_every_partition -= {index.columns for index in indexes}
    return (*indexes, *map(Index, sorted(in_every_partition)))


def _read_by_table(
    rows: Callable[[Sql], list[Any]], oids: Collection[int]
) -> defaultdict[int, list[Index]]:
    """Read the indexes of some tables.

    A partial index counts only if it merely leaves out the NULLs of its first column, and it never
    counts as unique. An index in another collation than its first column's finds no rows by
    equality, so it counts only as a key.
    """
    # Before version 15, pg_index has no column indnullsnotdistinct. Through JSON it is just NULL.
    listed = rows(
        f"""SELECT i.indrelid, {column_names("i.indrelid", "(indkey::int2[])[0:indnkeyatts - 1]")},
            indisunique AND indpred IS NULL, indisprimary,
            coalesce((to_jsonb(i) ->> 'indnullsnotdistinct')::boolean, false)
        FROM pg_index i
        JOIN pg_attribute first ON first.attrelid = i.indrelid AND first.attnum = i.indkey[0]
        WHERE i.indrelid IN ({", ".join(map(number, oids))}) AND indisvalid
            AND (SELECT amname FROM pg_class c, pg_am a
                WHERE c.oid = indexrelid AND a.oid = relam) IN ('btree', 'hash')
            AND (indpred IS NULL
                OR pg_get_expr(indpred, i.indrelid) = format('(%I IS NOT NULL)', first.attname))
            AND (indisunique OR i.indcollation[0] = first.attcollation)
            AND {compares_as_its_columns("i")}
        ORDER BY indexrelid"""
    )
    by_table: defaultdict[int, list[Index]] = defaultdict(list)
    for oid, names, unique, primary, nulls_equal in listed:
        if None not in names:  # An expression has no name.
            by_table[oid].append(Index(tuple(names), unique, primary, nulls_equal=nulls_equal))
    return by_table
