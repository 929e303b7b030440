"""What a dry run does in place of writing a batch. It changes nothing but temporary tables."""

from ...model.schema import Entity
from ...targets.base.conditions import has_parent
from ...targets.base.scratch import NUMBER_SQL
from ...targets.base.sql import Sql, all_of, any_of
from ...writes.staging import StagingTable
from .links import OTHER_ROW, from_staging, has_equal_row, is_as_the_run_left_it
from .refusals import Refusals, key_is_taken
from .restoring import Restored
from .staged_batch import StagedBatch
from .staging import DeletedRows, OverwrittenRows, UpdatedRows


def refuse_duplicates(batch: StagedBatch, refusals: Refusals) -> None:
    """Refuse each staged row that an earlier one takes a unique key from, as the insert would."""
    for rows in batch.filled:
        comes_earlier = f"{OTHER_ROW}.{NUMBER_SQL} < {rows.name}.{NUMBER_SQL}"
        for columns in rows.unique_keys:
            is_duplicate = has_equal_row(rows, columns, rows.table, comes_earlier)
            refusals.refuse(rows, is_duplicate, key_is_taken(columns))


def foresee_batch(
    batch: StagedBatch, refusals: Refusals, foreseen: dict[Entity, StagingTable]
) -> Restored:
    """Return what `restore_batch` would. The deleted rows go into the tables of `foreseen`."""
    restored = Restored()
    for rows in batch.filled:
        restored.written[rows.part] = rows.positions()
        _add_to_foreseen(rows, foreseen)
    for updated in batch.updated:
        if updated.rows:
            found = updated.positions(updated.has_live_row(updated.live_row_has_old_values()))
            reversible = updated.positions(_is_reversible(updated, refusals))
            restored.add_updated(updated, found=found, back=found | reversible)
    return restored


def _add_to_foreseen(rows: DeletedRows, foreseen: dict[Entity, StagingTable]) -> None:
    if rows.entity not in foreseen:
        table = StagingTable(rows.database, rows.entity, rows.columns)
        foreseen[rows.entity] = table.create(rows.unique_keys, all_columns=True, base_types=True)
    values = ", ".join(rows.values(rows.columns).values())
    foreseen[rows.entity].add_query(f"SELECT {values} FROM {rows.name}")


def _is_reversible(rows: UpdatedRows, refusals: Refusals) -> Sql:
    """Return the condition that a row would be as the run left it, and its parent there."""
    if isinstance(rows, OverwrittenRows):
        return rows.has_live_row(rows.live_row_is_reversible())
    tables = refusals.tables_with_rows_of(rows.entity)
    is_unchanged = any_of(is_as_the_run_left_it(rows, table) for table in tables)
    if rows.link is None:
        return is_unchanged
    link = rows.link
    parent_exists = any_of(
        has_parent(rows.database, from_staging(link, rows, parents))
        for parents in refusals.tables_with_rows_of(link.parent)
    )
    return all_of([is_unchanged, parent_exists])
