"""Putting one staged batch back, inside a transaction."""

from dataclasses import dataclass, field, replace

from ...archive.positions import NO_POSITIONS, Positions, RowsByPart
from ...model.schema import Entity
from ...selection.emptying import children_first
from ...targets.base.conditions import has_parent
from ...targets.base.scratch import NUMBER_SQL
from ...targets.base.sql import Sql, all_of
from ...writes.errors import errors_about
from ...writes.exact_values import filled_by_insert_triggers, remove_generated_copies, verify_values
from ...writes.insert import Expect, insert_rows
from ...writes.rejected_rows import RowsRejected, as_rejections, find_rejected_spans
from ...writes.staging import Span, column_holds
from ...writes.transaction import Transaction
from ...writes.update import update_rows
from .staged_batch import StagedBatch
from .staging import OverwrittenRows, UpdatedRows


@dataclass
class Restored:
    """What became of the staged rows of a batch."""

    written: RowsByPart = field(default_factory=dict)
    found: RowsByPart = field(default_factory=dict)
    """The updated rows that had their old values already."""
    left_alone: list[Entity] = field(default_factory=list)
    """The tables with updated rows that are gone, or whose link or mark somebody has set since."""

    def add_updated(self, rows: UpdatedRows, *, found: Positions, back: Positions) -> None:
        """Note which rows had their old values before the update, and which have them after it."""
        self.found[rows.part] = found
        self.written[rows.part] = back - found
        if len(back) < rows.rows:
            self.left_alone.append(rows.entity)

    def back(self) -> RowsByPart:
        """Return all the rows that are back once the transaction is committed."""
        return {
            part: written | self.found.get(part, NO_POSITIONS)
            for part, written in self.written.items()
        }


def restore_batch(transaction: Transaction, batch: StagedBatch) -> Restored:
    """Insert the deleted rows, parents first, and then reverse the updates.

    If the target refuses some rows, this raises `RowsRejected`, and the transaction is of no use.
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
            insert_rows(
                transaction, tables, Expect.VALUES, filled_along=batch.deleted, each_row=True
            )
    restored = Restored(written={rows.part: rows.positions() for rows in filled})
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
    columns = list(rows.values_set)
    is_restored = rows.live_row_has_old_values()
    found = rows.positions(rows.has_live_row(is_restored))

    def update(span: Span) -> None:
        transaction.check_not_stopped()
        update_rows(
            transaction,
            rows.entity,
            rows.values(columns),
            all_of([rows.within(span), _is_reversible(rows)]),
            intended=all_of([rows.within(span), is_restored]),
            staged=rows.table,
        )

    rejected = list(find_rejected_spans(rows.database, rows.whole_span(), update, each_row=True))
    if rejected:
        raise RowsRejected(as_rejections(rows, rejected))
    restored.add_updated(rows, found=found, back=rows.positions(rows.has_live_row(is_restored)))


def _is_reversible(rows: UpdatedRows) -> Sql:
    """Return the condition that a live row is as the run left it, and that its parent is there."""
    if isinstance(rows, OverwrittenRows):
        return rows.live_row_is_reversible()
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
