"""Moving a store from SQLite to PostgreSQL."""

import sqlalchemy as sa

from ..model.errors import Refused
from . import tables
from .runs import Runs
from .store import Store, put_setting, setting

MOVED = "moved"
_BATCH = 5000


def move(source: Store, destination: Store) -> dict[str, int]:
    """Returns the rows of each table. The old store keeps them, and takes no more writes, even from an open app."""
    counts: dict[str, int] = {}
    with source.writing() as old:
        if active := Runs(old).active_records():
            raise Refused(f"Run {active[0].id} has not ended. Wait for it, or stop it.")
        with destination.writing() as new:
            if setting(new, "workspace") not in (None, setting(old, "workspace")):
                raise Refused("That database holds another workspace's store.")
            for table in reversed(
                tables.metadata.sorted_tables
            ):  # What a move that was cut off has left. Nobody could open that.
                new.execute(table.delete())
            for table in tables.metadata.sorted_tables:
                for rows in old.execute(sa.select(table)).mappings().partitions(_BATCH):
                    new.execute(table.insert(), list(map(dict, rows)))
                counts[table.name] = new.scalar(sa.select(sa.func.count()).select_from(table)) or 0
                if (column := table.autoincrement_column) is not None:
                    used = old.scalar(
                        sa.text("SELECT seq FROM sqlite_sequence WHERE name = :name"),
                        {"name": table.name},
                    )
                    highest = max(used or 1, old.scalar(sa.select(sa.func.max(column))) or 1)
                    new.execute(
                        sa.select(
                            sa.func.setval(
                                sa.func.pg_get_serial_sequence(table.name, column.name), highest
                            )
                        )
                    )
        put_setting(old, MOVED, True)
        for name in tables.metadata.tables:
            for event in ("INSERT", "UPDATE", "DELETE"):
                refusal = "SELECT RAISE(ABORT, 'it has moved to PostgreSQL. Start again, with BESOM_STORE_URL')"
                old.exec_driver_sql(
                    f"CREATE TRIGGER moved_{name}_{event} BEFORE {event} ON {name} BEGIN {refusal}; END"
                )
    return counts
