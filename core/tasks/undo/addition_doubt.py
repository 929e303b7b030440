"""Finding out from the tables whether a load or an import, or the undo of one, was committed."""

from dataclasses import astuple

from ...archive.manifest import TargetManifest
from ...archive.record import Commit
from ...archive.rowfile import Reader
from ...archive.undo import BatchState
from ...model.errors import Refused
from ...targets.base.database import Database
from ...targets.base.sql import TRUE
from .staging import DeletedRows
from .written_rows import StagedAddition


def sum_up(staged: StagedAddition) -> list[list[int]]:
    """Return checksums of all the live rows that an undo changes."""
    sums = [
        rows.checksum(TRUE if staged.cleared else rows.condition())
        for rows in staged.written.values()
    ]
    if staged.cleared and not sums:
        return [[staged.database.count(staged.cleared.entity)]]
    return [list(astuple(checksum)) for checksum in sums]


def state_of_addition(
    database: Database, manifest: TargetManifest, reader: Reader
) -> BatchState | None:
    """Tell whether a load or an import was committed: "done", None if not, or "open" if unknown."""
    places = {(entity.schema, entity.table) for entity in database.catalog.entities.values()}
    if places.isdisjoint(table.place for table in manifest.filled):
        return None  # The tables that an import created were rolled back with it.
    try:
        staged = StagedAddition(database, manifest, reader)
    except Refused:
        return "open"
    # The dead worker's commit may still be under way. The locks wait for it.
    with database.transaction(staged.entities):
        staged.lock()
        has_written = all(rows.find_change() is None for rows in staged.written.values())
        if staged.cleared:
            return _state_of_replacement(staged, staged.cleared, has_written)
        if not any(database.exists(e, rows.condition()) for e, rows in staged.written.items()):
            return None
        return _state_among_twins(staged) if has_written else "open"


def _state_of_replacement(
    staged: StagedAddition, cleared: DeletedRows, has_written: bool
) -> BatchState | None:
    rows_cleared = cleared.rows
    written = sum(rows.rows for rows in staged.written.values())
    if has_written and staged.database.count(cleared.entity) == written:
        return "done"
    present = cleared.present.unstage()
    if present == rows_cleared:
        return None
    return "done" if has_written and (written or not present) else "open"


def _state_among_twins(staged: StagedAddition) -> BatchState | None:
    """All the written rows are there. Where they may be older twins, the table's size decides."""
    doubtful = [rows for rows in staged.written.values() if rows.may_have_older_twins]
    if len(doubtful) < len(staged.written):
        return "done"
    for rows in doubtful:
        rows_now = staged.database.count(rows.entity)
        if rows_now == rows.part.rows_before:
            return None
        if rows_now - rows.rows == rows.part.rows_before:
            return "done"
    return "open"


def tables_show_undo(staged: StagedAddition, commit: Commit) -> bool:
    """Tell whether an undo was committed. If in doubt say no, since it then checks every row."""
    with staged.database.transaction(staged.exclusive):
        staged.lock()  # The dead worker's commit may still be under way. The locks wait for it.
        contents = sum_up(staged)
    if contents == commit.sums_after:
        return True
    if staged.may_have_older_twins and contents != commit.sums_before:
        raise Refused(
            "Nobody knows whether an earlier undo was committed, and the table has no key that"
            " would tell the run's rows from older ones."
        )
    return False
