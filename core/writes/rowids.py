"""Giving inserted rows the rowids that they had, where no column holds the rowid.

A full-text index finds rows by their rowids, and so may the application.
"""

from ..targets.base.scratch import NUMBER_SQL, ROWID
from ..targets.base.sql import Sql, number
from .staging import StagingTable
from .transaction import Transaction

_HIGHEST_ROWID_TO_COUNT_FROM = 2**62
"""Counting on from a higher rowid might overflow."""


def rowid_values(staging: StagingTable) -> dict[str, Sql]:
    """Return what an INSERT has to add to the staged columns, so that rows keep their rowids."""
    rowid = staging.live.hidden_rowid
    if not staging.has_rowids or rowid is None:
        return {}
    return {rowid: staging.values([ROWID.name])[ROWID.name]}


def replace_taken_rowids(transaction: Transaction, staging: StagingTable) -> None:
    """Give new rowids to the staged rows whose own belong to live rows now.

    No foreign key can point to such a rowid, so the row loses no link by that. The new ones lie
    beyond those of the other staged rows, which would otherwise lose theirs in turn.
    """
    database, dialect = staging.database, staging.database.dialect
    for name, staged in rowid_values(staging).items():
        (live,) = dialect.columns(dialect.name(staging.entity), [name])
        is_taken = staging.has_live_row(f"{live} = {staged}")
        query = f"SELECT min({NUMBER_SQL}) FROM {staging.name} WHERE {is_taken}"
        first_taken = database.value(query)
        if first_taken is None:
            return
        highest = max(
            database.value(f"SELECT max({live}) FROM {dialect.source(staging.entity)}"),
            database.value(f"SELECT max({staged}) FROM {staging.name}"),
        )
        new_rowid: Sql = f"{NUMBER_SQL} - {number(first_taken)} + 1 + {number(highest)}"
        if highest > _HIGHEST_ROWID_TO_COUNT_FROM:
            new_rowid = "NULL"  # SQLite then picks a free one.
        database.execute(
            database.statements.updating(staging.table, {ROWID.name: new_rowid}, is_taken)
        )
        for index in database.catalog.unmaintained_text_indexes(staging.entity):
            transaction.warn(
                f"{staging.entity.name}: other rows have taken some rowids, so the rows that had"
                f" them get new ones. Rebuild the full-text index {index}."
            )
