"""Filters and links as SQL conditions.

A `qualifier`, `child` or `parent` is the name or alias by which the statement refers to a table.
"""

from dataclasses import replace
from datetime import datetime

from ...model.filters.parser import Filter
from ...model.schema import Entity, Link
from ...model.units import now
from .database import Database
from .filter_compiler import FilterCompiler
from .link_ends import link_ends
from .sql import TRUE, Sql, all_of, bound
from .zones import Assumed, ColumnZone


def matching(
    database: Database,
    entity: Entity,
    filter_: Filter | None,
    qualifier: Sql | None = None,
    instant: datetime | None = None,
    zone: ColumnZone = Assumed.EARLIER,
) -> Sql:
    """Return the condition for the entity's rows that match a filter. All rows match no filter.

    A row has to match both by its columns' collations and by its exact text. Where the two
    disagree, as they may about 'done' and 'DONE', the row does not match. `instant` is what `now()`
    means, and `zone` is the zone of times that have none.
    """
    if filter_ is None:
        return TRUE
    compiler = FilterCompiler(
        dialect=database.dialect,
        table=database.catalog.table(entity),
        qualifier=qualifier or database.dialect.name(entity),
        instant=instant or now(),
        zone=zone,
        server_zone=database.zone,
        exact=False,
    )
    by_collation = compiler.compile(filter_.tree)
    by_exact_text = replace(compiler, exact=True).compile(filter_.tree)
    if by_collation == by_exact_text:
        return by_collation
    return all_of([by_collation, by_exact_text])


def link_applies(database: Database, link: Link, child: Sql) -> Sql:
    """Return the condition that the link holds for a row of its child at all.

    A link may be limited by a filter, or to some partitions.
    """
    return all_of(
        [
            matching(database, link.child, link.where, child),
            database.dialect.in_partitions(child, link.child_partitions),
        ]
    )


def joined(database: Database, link: Link, child: Sql, parent: Sql) -> Sql:
    """Return the condition that a row of `child` points to a row of `parent` through the link."""
    dialect = database.dialect
    child_end, parent_end = link_ends(dialect, link)
    references = parent_end.values(parent)
    columns = child_end.values(child)
    conditions = dialect.all_equal(references, columns, child_end.equalities)
    conditions.append(child_end.near(child, references))
    conditions.append(parent_end.near(parent, columns))
    conditions.append(link_applies(database, link, child))
    conditions.append(dialect.in_partitions(parent, link.parent_partitions))
    return all_of(conditions)


def has_parent(database: Database, link: Link, also: Sql = TRUE) -> Sql:
    """Return the condition for the child's rows whose parent exists and meets `also`.

    In `also`, the parent's qualifier is `besom_parent`.
    """
    dialect = database.dialect
    join = all_of([joined(database, link, dialect.name(link.child), "besom_parent"), also])
    return f"EXISTS (SELECT 1 FROM {dialect.source(link.parent)} AS besom_parent WHERE {join})"


def uses_link(database: Database, link: Link) -> Sql:
    """Return the condition for the child's rows that use the link, with none of it NULL."""
    child = database.dialect.name(link.child)
    conditions: list[Sql] = [
        f"{column} IS NOT NULL" for column in database.dialect.columns(child, link.columns)
    ]
    conditions.append(link_applies(database, link, child))
    return all_of(conditions)


def dangling(database: Database, link: Link) -> Sql:
    """Return the condition for the child's rows that point to a parent which does not exist."""
    return all_of([uses_link(database, link), f"NOT {has_parent(database, link)}"])


def linked_to_row(database: Database, link: Link, row: Sql, is_child: bool) -> Sql:
    """Return the condition for the rows that the link connects with one given row.

    `row` is the condition for that row, and `is_child` says at which end of the link it is. The row
    is read in a subquery with an alias, because both ends may be the same table.
    """
    dialect = database.dialect
    link = replace(link, child_partitions=(), parent_partitions=())
    if is_child:
        source = dialect.rows_where(link.child, row)
        join = joined(database, link, child="besom_one", parent=dialect.name(link.parent))
    else:
        source = dialect.rows_where(link.parent, row)
        join = joined(database, link, child=dialect.name(link.child), parent="besom_one")
    # A star would leave out MySQL's invisible columns.
    table = database.catalog.table(link.child if is_child else link.parent)
    columns = dialect.quote_list(column.name for column in table.columns)
    return f"EXISTS (SELECT 1 FROM (SELECT {columns} FROM {source}) AS besom_one WHERE {join})"


def first_row(database: Database, entity: Entity, condition: Sql) -> Sql | None:
    """Find the first row that meets the condition, and return a condition for that row alone.

    Return None if no row meets the condition.
    """
    dialect = database.dialect
    identity = database.transfer.identifying_fields(entity)
    selected = ", ".join(dialect.as_bindable(expression, column) for expression, column in identity)
    source = dialect.rows_where(entity, condition)
    rows = database.rows(f"SELECT {selected} FROM {source} ORDER BY 1 LIMIT 1")
    if not rows:
        return None
    return all_of(
        dialect.equal(expression, bound(value), column.equality)
        for (expression, column), value in zip(identity, rows[0], strict=True)
    )
