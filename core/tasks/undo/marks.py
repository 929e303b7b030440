"""Turning the marks on batch files into entries of the record, once for each database.

Release 0.1.0 kept no record. It marked a batch `restored` when all its rows were back, and `open`
when some might be. A batch is also `open` if nobody could tell whether its run committed it.
"""

from ...archive.manifest import TargetManifest
from ...archive.positions import Positions
from ...archive.record import Entry, Record
from .destination import Destination
from .staged_batch import StagedArchive


def convert_marks(
    destination: Destination, record: Record, target: str, manifest: TargetManifest
) -> None:
    """Give each marked batch an entry. Where the mark does not say enough, the tables are asked.

    Call this before any row is put back, since that could be taken for a row of such a batch.
    """
    marked = [batch for batch in record.archive.batches() if batch.state != "done"]
    unconverted = [batch for batch in marked if record.find(batch.number) is None]
    if not unconverted:
        return
    # A live row without a key stands for the first staged row that is identical to it. So the
    # rows that are known to be back come first, and then the batches in the order of an undo.
    marked.sort(key=lambda batch: (batch.state != "restored", -batch.number))
    staged = StagedArchive(destination.database, manifest)
    staged.load_batches(record.archive, marked, target)
    everything = staged.positions()
    for rows in staged.filled:
        rows.present.unstage()
    for rows in staged.updated:
        if rows.rows:
            rows.remove(rows.has_live_row(rows.live_row_has_old_values()))
    missing = staged.positions()
    present = {part: positions - missing[part] for part, positions in everything.items()}

    for batch in unconverted:
        sizes = staged.batch_sizes.get(batch.number)
        if sizes is None:
            continue  # The batch belongs to another target.
        if batch.state == "restored" and not destination.is_rehearsal:
            back = {part: Positions([(0, size)]) for part, size in sizes.items()}
        else:
            back = staged.in_batch(batch.number, present)
        record.put(Entry(batch=batch.number).plus(back, sizes))
