"""The domains that a table's columns have, with the types and the checks that lie under them."""

from collections.abc import Callable, Iterator
from typing import Any

from ..base.catalog import Check
from ..base.sql import Sql, trusted
from .catalog_sql import calls_no_volatile_function


def _chain(table_oid: Sql) -> Sql:
    """Return a WITH clause that leads from each column down through its domains and arrays."""
    return f"""WITH RECURSIVE chain AS (
        SELECT attname, atttypid AS oid, atttypmod AS typmod, 0 AS arrays, false AS in_domain
        FROM pg_attribute WHERE attrelid = {table_oid} AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attname, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
            CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE typmod END,
            arrays + (t.typtype <> 'd')::int, in_domain OR t.typtype = 'd'
        FROM chain JOIN pg_type t ON t.oid = chain.oid
        WHERE t.typtype = 'd' OR arrays = 0 AND t.typcategory = 'A')"""


def read_base_types(rows: Callable[[Sql], list[Any]], table_oid: Sql) -> dict[str, str]:
    """Return the type under each column that is of a domain, or of an array of one."""
    return dict(
        rows(
            f"""{_chain(table_oid)}
            SELECT attname, format_type(t.oid, typmod) || repeat('[]', arrays)
            FROM chain JOIN pg_type t ON t.oid = chain.oid
            WHERE in_domain AND t.typtype <> 'd' AND t.typcategory <> 'A'"""
        )
    )


def read_domain_checks(rows: Callable[[Sql], list[Any]], table_oid: Sql) -> Iterator[Check]:
    """Yield the checks of the columns' domains, each as a condition on its column."""
    found = rows(
        f"""{_chain(table_oid)}
        SELECT conname, quote_ident(attname), arrays, pg_get_expr(conbin, 0), convalidated
        FROM chain JOIN pg_constraint ON contypid = chain.oid
        WHERE contype = 'c' AND {calls_no_volatile_function("conbin")} ORDER BY 1, 2"""
    )
    for name, column, in_array, condition, validated in found:
        value = f"unnest({column})" if in_array else column
        values = f"(SELECT {value} AS value) AS besom_domain"
        # The catalog wrote the condition, which calls the value VALUE, and quoted the name.
        holds = trusted(f"NOT EXISTS (SELECT 1 FROM {values} WHERE NOT ({condition}))")
        yield Check(name, holds, validated)
