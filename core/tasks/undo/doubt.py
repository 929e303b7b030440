"""Finding out whether an undo's commit happened, after the undo died or lost its connection."""

from collections.abc import Mapping

from ...archive.manifest import Manifest
from ...archive.positions import NO_POSITIONS
from ...archive.record import Commit, Entry, OpenCommit, Record
from ...archive.undo import Archive
from ...model.errors import Refused, TargetError
from ...targets.base.database import Database
from ...targets.base.sql import TRUE
from ...targets.connections import Connections
from ..log import Log
from .addition_doubt import tables_show_undo
from .files import FILE_IDENTITY, swap_of
from .origin import OtherDatabase, open_origin
from .staged_batch import StagedBatch, reading_batch
from .written_rows import StagedAddition


def count_identical_rows(staged: StagedBatch) -> dict[str, int]:
    """Return what has to be counted before a commit, so that the table can tell of it afterwards.

    Rows with a key tell by themselves. Without any, only a higher count shows that rows came.
    """
    if any(rows.key for rows in staged.filled):
        return {}
    return {rows.part: rows.count_identical() for rows in staged.filled}


def settle_doubts(database: Database, record: Record) -> None:
    """Settle each commit in doubt that was sent to this database."""
    for entry in record.in_doubt():
        if was_committed(database, record.archive, entry):
            record.put(entry)
        else:
            record.put(record.entry(entry.batch))


def reconcile_undo(
    connections: Connections, archive: Archive, left: OpenCommit, log: Log
) -> bool | None:
    """Find out whether an undo's last commit happened, and if it did, add its counts to the log.

    Return None if the question has to wait for the next undo into that database.
    """
    commit = left.entry.commit
    assert commit is not None
    if left.entry.batch == log.batch:
        return True  # The log has its counts, and it gets those only after the commit.
    if commit.identity == FILE_IDENTITY:
        swapped = swap_of(commit).has_happened()
        if swapped:
            log.add_counts(commit.counts, left.entry.batch)
        return swapped
    try:
        database = open_origin(connections, commit.target, commit.location, commit.identity)
        committed = was_committed(database, archive, left.entry)
    except OtherDatabase:
        return None
    except (Refused, TargetError):
        if commit.is_rehearsal:  # The task's own runs do not have to wait for a copy.
            return None
        raise
    if committed:
        log.add_counts(commit.counts, left.entry.batch)
    return committed


def was_committed(database: Database, archive: Archive, entry: Entry) -> bool:
    """Ask the database about the transaction, or if it cannot say, about the rows."""
    commit = entry.commit
    assert commit is not None
    if commit.transaction:
        committed = database.has_committed(commit.transaction)
        if committed is not None:
            return committed
    (batch,) = [batch for batch in archive.batches() if batch.number == entry.batch]
    with reading_batch(archive, batch) as (target, reader):
        manifest = Manifest.read(archive).targets[target].moved(commit.move)
        if manifest.filled:
            return tables_show_undo(StagedAddition(database, manifest, reader), commit)
        staged = StagedBatch(database, manifest)
        staged.load(reader, lambda part: commit.written.get(part, NO_POSITIONS))
    return _rows_show_commit(staged, commit)


def _rows_show_commit(staged: StagedBatch, commit: Commit) -> bool:
    """Go by the majority, since the application may have written or deleted a few such rows."""
    counted: Mapping[str, int] = commit.identical_before
    written = [rows for rows in staged.parts.values() if rows.rows]
    witnesses = [rows for rows in written if rows.key or rows.part in counted] or written
    evidence = 0
    for rows in witnesses:
        # The dead worker's commit may still be under way. A locking read waits for it.
        staged.database.lock(rows.entity, rows.matching_live_rows() if rows.key else TRUE)
        evidence += rows.evidence_of_commit(counted.get(rows.part, 0))
    return evidence > 0
