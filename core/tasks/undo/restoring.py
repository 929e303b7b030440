"""Putting one staged batch back, inside a transaction."""

from collections import Counter
from dataclasses import dataclass, field, replace

from ...model.errors import Rejected
from ...model.schema import Entity
from ...selection.emptying import children_first
from ...targets.base.conditions import has_parent
from ...targets.base.scratch import NUMBER_SQL
from ...targets.base.sql import Sql, all_of
from ...writes.errors import errors_about
from ...writes.exact_values import filled_by_insert_triggers, remove_generated_copies, verify_values
from ...writes.insert import Expect, insert_rows
from ...writes.staging import column_holds
from ...writes.transaction import Transaction
from ...writes.update import update_rows
from .staging import StagedBatch, UpdatedRows


@dataclass
class Restored:
    """What became of a batch's updated rows, by table. Its deleted rows have all come back."""

    relinked: Counter[Entity] = field(default_factory=Counter)
    reactivated: Counter[Entity] = field(default_factory=Counter)
    left_alone: Counter[Entity] = field(default_factory=Counter)
    """The rows that are gone, or whose link or mark somebody has set since the run."""
    failures: list[tuple[Entity, str]] = field(default_factory=list)


def restore_batch(transaction: Transaction, batch: StagedBatch) -> Restored:
    """Insert the deleted rows, parents first, and then reverse the updates.

    If some deleted rows cannot go in, this raises `RowsRejected`.
    """
    filled = batch.filled
    parents_first = children_first(batch.database, [rows.entity for rows in filled])[::-1]
    generated = {entity for rows in filled for entity in filled_by_insert_triggers(rows)}
    # A table that a trigger fills comes after the trigger's table, unless others point to it.
    copies = {entity for entity in generated if not batch.database.catalog.links_into(entity)}
    for group in sorted(parents_first, key=lambda group: group[0] in copies):
        with errors_about(group[0]):
            tables = [batch.deleted[entity] for entity in group]
            if group[0] in copies:
                remove_generated_copies(transaction, tables[0])
            insert_rows(transaction, tables, Expect.VALUES, filled_along=batch.deleted)
    restored = Restored()
    # The last update is reversed first, since two links may share a column.
    for updated in reversed(batch.updated):
        if updated.rows:
            with errors_about(updated.entity):
                _reverse_update(transaction, updated, restored)
    for rows in reversed(filled):
        with errors_about(rows.entity):
            verify_values(transaction, rows)
    return restored


def _reverse_update(transaction: Transaction, rows: UpdatedRows, restored: Restored) -> None:
    """Give the rows their old values back, where they still hold what the run left in them."""
    database, entity = transaction.database, rows.entity
    columns = list(rows.values_set)
    has_old_values = rows.identical_to_live(rows.link.columns if rows.link else columns)
    is_restored = all_of([rows.same_key_as_live(), has_old_values])
    try:
        with database.savepoint():
            update_rows(
                transaction,
                entity,
                rows.values(columns),
                _is_reversible(rows),
                intended=is_restored,
                staged=rows.table,
            )
    except Rejected as error:
        restored.failures.append((entity, f"{', '.join(columns)} could not be restored: {error}"))
    back = database.count(rows.table, rows.has_live_row(is_restored))
    if rows.link:
        restored.relinked[entity] += back
    else:
        restored.reactivated[entity] += back
    restored.left_alone[entity] += rows.rows - back


def _is_reversible(rows: UpdatedRows) -> Sql:
    """Return the condition that a live row is as the run left it, and that its parent is there."""
    database, link = rows.database, rows.link
    conditions: list[Sql] = [rows.same_key_as_live()]
    for name, value in rows.values_set.items():
        conditions.append(column_holds(database, rows.entity, name, value))
    if link is None:
        return all_of(conditions)
    untouched = [name for name in link.columns if name not in rows.values_set]
    if untouched:
        conditions.append(rows.identical_to_live(untouched))
    parent_exists = has_parent(database, replace(link, child=rows.table, where=None))
    if link.parent == link.child:
        # MySQL lets an UPDATE read its own table only through a derived table.
        linkable = f"SELECT DISTINCT {NUMBER_SQL} FROM {rows.name} WHERE {parent_exists}"
        parent_exists = (
            f"{rows.name}.{NUMBER_SQL} IN (SELECT {NUMBER_SQL} FROM ({linkable}) AS linkable)"
        )
    return all_of([*conditions, parent_exists])
