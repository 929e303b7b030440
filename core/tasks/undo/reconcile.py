"""Clearing up after a run, however it ended.

A worker that dies around a commit leaves a pending batch file, and nobody knows whether that batch
was committed. The target itself is asked: it either has the batch's rows or it does not.
"""

from collections.abc import Mapping

from ...archive.manifest import Manifest, TargetManifest
from ...archive.rowfile import Reader, reading
from ...archive.undo import Archive, Batch, BatchState
from ...model.errors import BesomError, Refused
from ...model.schema import Entity
from ...targets.base.database import Database
from ...targets.base.sql import TRUE, Sql
from ...targets.connections import Connections
from ..log import Log
from .addition_doubt import state_of_addition
from .files import reconcile_file_batch
from .origin import OtherDatabase, open_origin
from .staged_batch import StagedBatch


def drop_temporary_index(connections: Connections, index: Mapping[str, str]) -> None:
    """Drop an index that a purge registered, if it exists."""
    name, location = index["target"], index["location"]
    try:
        # No other database has an index of that random name, so the location is enough.
        database = open_origin(connections, name, location, identity=None)
    except OtherDatabase:
        database = open_origin(connections, name, location, index.get("identity"))
    database.statements.drop_index(Entity(index["name"], index["schema"], index["table"]))


def reconcile_batch(
    connections: Connections, archive: Archive, batch: Batch, log: Log, into: str | None
) -> BatchState | None:
    """Find out whether a pending batch was committed, and if it was, add its counts to the log.

    Return the state that the batch should get, or None if it was rolled back. Only the database
    that the run changed can tell. If a person has named another for an undo, as the target `into`,
    the batch stays in the archive uncounted, and the undo puts back whichever rows are missing.
    """
    if batch.number == log.batch:
        return "done"  # The log has its counts, and it gets those only after the commit.
    with reading(batch.path, archive.key) as reader:
        heading = reader.read_heading()
        if "file" in heading:
            return reconcile_file_batch(archive, batch, heading["file"], log)
        manifest = Manifest.read(archive).targets[heading["target"]]
        try:
            database = open_origin(
                connections, heading["target"], manifest.location, manifest.identity
            )
        except BesomError:
            if into is None:
                raise
            database = connections.open(into)
            if database.identity != manifest.identity:
                return "open"
        if manifest.filled:
            state = state_of_addition(database, manifest, reader)
        else:
            state = _state_of_cleanup(database, manifest, reader, heading["within"])
    if state == "done":
        counts = {int(tally): amounts for tally, amounts in reader.summary["counts"].items()}
        log.add_counts(counts, batch.number)
    return state


def _state_of_cleanup(
    database: Database, manifest: TargetManifest, reader: Reader, roots_within: Sql
) -> BatchState | None:
    """Tell from the rows of a batch whether it was committed."""
    try:
        staged = StagedBatch(database, manifest)
        staged.load(reader)
    except Refused:
        return "open"  # The tables have changed too much to tell.

    archived = sum(rows.rows for rows in staged.filled)
    present = 0
    for rows in staged.filled:
        is_root = rows is staged.roots or rows in staged.heirs_of_roots
        within = roots_within if is_root else TRUE
        # The dead worker's commit may still be under way. A locking read waits for it.
        if rows.key:
            database.lock(rows.entity, rows.matching_live_rows())
        elif is_root:
            database.lock(rows.entity, within)
        present += rows.present.unstage(within)
    if not archived:  # The batch deactivated rows, or overwrote them.
        for updated in staged.updated:
            database.lock(updated.entity, updated.matching_live_rows())
            archived += updated.rows
            is_unchanged = updated.has_live_row(updated.live_row_has_old_values())
            present += database.count(updated.table, is_unchanged)
    if present == archived:
        return None
    return "open" if present else "done"
