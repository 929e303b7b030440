"""Links and keys as they lead between an undo's staging tables and the live ones."""

from collections.abc import Sequence
from dataclasses import replace

from ...model.schema import Entity, Link
from ...targets.base.conditions import has_parent
from ...targets.base.sql import TRUE, Sql, all_of
from ...writes.staging import StagingTable
from .staged_batch import StagedBatch
from .staging import UpdatedRows

OTHER_ROW: Sql = "besom_parent"
"""In a condition for `has_equal_row`, this is the qualifier of the other table."""


def from_staging(link: Link, child: StagingTable, parent: Entity) -> Link:
    """Return the link as it leads from a staging table to `parent`, a staging or a live table."""
    # Updated rows are staged without the columns that the link's condition may name.
    where = None if isinstance(child, UpdatedRows) else link.where
    return replace(
        link,
        child=child.table,
        parent=parent,
        where=where,
        child_partitions=(),
        parent_partitions=(),
    )


def family_links(batch: StagedBatch) -> list[Link]:
    """Return the links along which the run deleted rows together with their roots."""
    return [link.resolved(batch.database.catalog) for link in batch.manifest.family]


def links_between_staged(batch: StagedBatch) -> dict[Link, Link]:
    """Map each link between tables of deleted rows, of then or of today, to its staged form."""
    deleted = batch.deleted
    todays = [link for entity in deleted for link in batch.database.catalog.links_into(entity)]
    staged_links: dict[Link, Link] = {}
    for link in [*family_links(batch), *todays]:
        child = deleted.get(link.child)
        parent = deleted[link.parent]
        if child and child.has(link.columns) and parent.has(link.references):
            staged_links[link] = from_staging(link, child, parent.table)
    return staged_links


def has_equal_row(
    rows: StagingTable, columns: Sequence[str], other: Entity, also: Sql = TRUE
) -> Sql:
    """Return the condition that `other` has a row with these columns equal, which meets `also`."""
    equalities = rows.database.dialect.key_equalities(rows.entity, columns)
    link = Link(rows.table, tuple(columns), other, tuple(columns), equalities=tuple(equalities))
    return has_parent(rows.database, link, also)


def is_as_the_run_left_it(rows: UpdatedRows, table: Entity) -> Sql:
    """Return the condition for the updated rows that hold, in `table`, what the run set."""
    dialect = rows.database.dialect
    conditions: list[Sql] = []
    for name, value in rows.values_set.items():
        (column,) = dialect.columns(OTHER_ROW, [name])
        conditions.append(f"{column} IS NULL" if value == "NULL" else f"{column} = {value}")
    return has_equal_row(rows, rows.key, table, all_of(conditions))
