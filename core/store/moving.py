"""This module moves a store from SQLite to PostgreSQL."""

import sqlalchemy as sa

from ..model.errors import Refused
from . import tables
from .runs import Runs
from .store import Store, put_setting, setting

MOVED = "moved"
"""The setting that marks a SQLite store as having moved."""
_ROWS_PER_INSERT = 5000


def move(source: Store, destination: Store) -> dict[str, int]:
    """Copy the whole store, and return the number of rows in each table.

    The old store keeps its rows, but takes no more writes, not even from an app that has it open.
    """
    with source.writing() as old:
        active = Runs(old).active_records()
        if active:
            raise Refused(f"Run {active[0].id} has not ended. Wait for it, or stop it.")
        with destination.writing() as new:
            if setting(new, "workspace") not in (None, setting(old, "workspace")):
                raise Refused("That database holds another workspace's store.")
            # An earlier move that was cut off may have left rows. Nobody could open those.
            for table in reversed(tables.metadata.sorted_tables):
                new.execute(table.delete())
            row_counts: dict[str, int] = {}
            for table in tables.metadata.sorted_tables:
                row_counts[table.name] = _copy_rows(table, old, new)
                _advance_sequence(table, old, new)
        put_setting(old, MOVED, True)
        _refuse_writes(old)
    return row_counts


def _copy_rows(table: sa.Table, old: sa.Connection, new: sa.Connection) -> int:
    """Copy a table's rows, and return how many the new store then holds."""
    for rows in old.execute(sa.select(table)).mappings().partitions(_ROWS_PER_INSERT):
        new.execute(table.insert(), [dict(row) for row in rows])
    return new.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()


def _advance_sequence(table: sa.Table, old: sa.Connection, new: sa.Connection) -> None:
    """Make the table's new ids start after all that were ever used, even by deleted rows."""
    column = table.autoincrement_column
    if column is None:
        return
    last_issued = old.scalar(
        sa.text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name}
    )
    highest_present = old.scalar(sa.select(sa.func.max(column)))
    sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
    new.execute(sa.select(sa.func.setval(sequence, max(last_issued or 1, highest_present or 1))))


def _refuse_writes(old: sa.Connection) -> None:
    """Add triggers that make every later write to the old store fail."""
    refusal = "SELECT RAISE(ABORT, 'it has moved to PostgreSQL. Start again, with BESOM_STORE_URL')"
    for table in tables.metadata.tables:
        for event in ("INSERT", "UPDATE", "DELETE"):
            old.exec_driver_sql(
                f"CREATE TRIGGER moved_{table}_{event} BEFORE {event} ON {table}"
                f" BEGIN {refusal}; END"
            )
