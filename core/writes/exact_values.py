"""Making inserted rows hold exactly their staged values, whatever the table's triggers did."""

from collections.abc import Collection
from dataclasses import replace

from ..model.schema import Entity
from ..targets.base.conditions import joined
from ..targets.base.scratch import NUMBER_SQL
from ..targets.base.sql import TRUE, Sql, all_of, number
from ..targets.base.trigger_writes import only_inserted_by
from .rejected_rows import Rejection, RowsRejected
from .staging import StagingTable
from .transaction import Transaction

_MOST_NAMED_ROWS = 1000
"""If a trigger alters this many rows, all the staged rows are rejected with them."""


def verify_values(transaction: Transaction, staging: StagingTable) -> None:
    """Correct the inserted rows once more, and raise `RowsRejected` for any that still differ.

    Call this after all tables are filled, since a child's trigger may have changed its parent.
    """
    database = transaction.database
    if staging.key:
        wrong_columns = correct_values(transaction, staging, TRUE)
        if not wrong_columns:
            return
        with database.transfer.without_triggers() as triggers_are_off:
            if triggers_are_off:
                wrong_columns = correct_values(transaction, staging, TRUE) or wrong_columns
        is_altered = staging.has_live_row(_differs(staging, TRUE))
    elif staging.live.triggers:
        wrong_columns = ["a value"]
        live_table = database.dialect.source(staging.entity)
        live_digests = f"SELECT {staging.digest(staging.entity)} FROM {live_table}"
        is_altered = f"{staging.digest(staging.table)} NOT IN ({live_digests})"
    else:
        return

    row_number = f"{staging.name}.{NUMBER_SQL}"
    altered = database.rows(
        f"SELECT {row_number} FROM {staging.name} WHERE {is_altered}"
        f" LIMIT {number(_MOST_NAMED_ROWS)}"
    )
    if not altered:
        return
    condition = TRUE
    if len(altered) < _MOST_NAMED_ROWS:
        condition = f"{row_number} IN ({', '.join(number(row[0]) for row in altered)})"
    cause = (
        f"a trigger insists on changing {', '.join(wrong_columns)}."
        " Disable it for a moment, and try again"
    )
    raise RowsRejected([Rejection(staging, condition, cause, by_constraint=False)])


def correct_values(transaction: Transaction, staging: StagingTable, among: Sql) -> list[str]:
    """Set the live rows to their staged values where they differ. Return the columns that did.

    A trigger may undo this update too. `verify_values` finds that out.
    """
    database = transaction.database
    differs = _differs(staging, among)
    pairs = f"FROM {staging.name}, {database.dialect.source(staging.entity)} WHERE {differs}"
    if not database.rows(f"SELECT 1 {pairs} LIMIT 1"):
        return []
    candidates = [name for name in staging.writable if name not in staging.key]
    wrong_columns: list[str] = []
    if candidates:
        counts = ", ".join(
            f"count(CASE WHEN NOT ({staging.identical_to_live([name])}) THEN 1 END)"
            for name in candidates
        )
        (differing_rows,) = database.rows(f"SELECT {counts} {pairs}")
        wrong_columns = [n for n, rows in zip(candidates, differing_rows, strict=True) if rows]
    if not wrong_columns:
        return list(staging.key)  # Only the spelling of the key differs.
    update = database.statements.updating(
        staging.entity, staging.values(wrong_columns), differs, using=staging.table
    )
    updated = transaction.execute([update], [staging.entity])
    transaction.audit.expect(staging.entity, "update", updated)
    return wrong_columns


def remove_generated_children(
    transaction: Transaction, staging: StagingTable, inserted: Sql, tables: Collection[Entity]
) -> None:
    """Delete the children that an insert trigger has just made for these rows, in those tables.

    The children that the rows really had are staged too, and are inserted in their place.
    """
    database = transaction.database
    filled_by_trigger = filled_by_insert_triggers(staging)
    for link in database.catalog.links_into(staging.entity):
        if link.child not in filled_by_trigger or link.child not in tables:
            continue
        if not link.enforced or not staging.has(link.references):
            continue
        child = database.dialect.name(link.child)
        points_to_row = joined(database, replace(link, parent_partitions=()), child, staging.name)
        parents = f"SELECT 1 FROM {staging.name} WHERE {all_of([inserted, points_to_row])}"
        _remove_generated(transaction, link.child, f"EXISTS ({parents})")


def remove_generated_copies(transaction: Transaction, staging: StagingTable) -> None:
    """Delete the live rows that a trigger has just made, and that are identical to staged ones.

    A trigger that keeps a copy of one table in another would otherwise take the staged rows' keys.
    """
    if staging.key:
        identical = staging.identical_to_live(staging.writable)
        is_staged = all_of([staging.same_key_as_live(), identical])
        copies = f"EXISTS (SELECT 1 FROM {staging.name} WHERE {is_staged})"
        _remove_generated(transaction, staging.entity, copies)


def filled_by_insert_triggers(staging: StagingTable) -> set[Entity]:
    """Return the tables that inserting these rows adds rows to, by the text of their triggers."""
    filled: set[Entity] = set()
    for trigger in staging.live.triggers:
        if "insert" in trigger.events:
            filled |= only_inserted_by(staging.database.catalog, trigger)
    return filled


def _remove_generated(transaction: Transaction, entity: Entity, condition: Sql) -> None:
    statements = transaction.database.statements.deleting({entity: condition})
    removed = transaction.execute(statements, [entity])
    transaction.audit.expect(entity, "insert", removed)
    transaction.audit.expect(entity, "delete", removed)


def _differs(staging: StagingTable, among: Sql) -> Sql:
    """Return the condition that a staged and a live row have the same key but other values."""
    identical = staging.identical_to_live(staging.writable)
    return all_of([among, staging.same_key_as_live(), f"NOT ({identical})"])
