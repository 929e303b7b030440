"""This module moves a store from SQLite to PostgreSQL."""

import sqlalchemy as sa

from ..model.errors import Refused
from . import tables
from .runs import Runs
from .store import MOVED, MOVED_MESSAGE, Store, put_setting, setting

_ROWS_PER_INSERT = 5000


def move(source: Store, destination: Store) -> dict[str, int]:
    """Copy the whole store, and return the number of rows in each table.

    Both stores must be unlocked. The old one is emptied, since `forget` would never reach its copy
    of a value. It takes no more writes, not even from an app that has it open.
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
        _empty(old)
    source.erase_old_content()
    return row_counts


def empty_moved_store(old_store: Store, workspace_id: str | None) -> None:
    """Empty a file that release 0.1.0 has moved, or finish doing so for a move that was cut off.

    `workspace_id` is that of the store in PostgreSQL. A file of another workspace is left alone.
    """
    with old_store.reading() as old:
        if setting(old, "workspace") != workspace_id:
            return
        has_rows = sa.inspect(old).has_table(tables.runs.name)
        has_free_pages = old.exec_driver_sql("PRAGMA freelist_count").scalar()
    if has_rows:
        with old_store.writing() as old:
            _empty(old)
    if has_rows or has_free_pages:
        old_store.erase_old_content()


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


def _empty(old: sa.Connection) -> None:
    """Leave only the settings that say that the store has moved, and refuse writes to them."""
    workspace_id = setting(old, "workspace")
    tables.metadata.drop_all(old)
    tables.settings.create(old)
    put_setting(old, "workspace", workspace_id)
    put_setting(old, MOVED, True)
    for event in ("INSERT", "UPDATE", "DELETE"):
        old.exec_driver_sql(
            f"CREATE TRIGGER moved_settings_{event} BEFORE {event} ON settings"
            f" BEGIN SELECT RAISE(ABORT, '{MOVED_MESSAGE}'); END"
        )
