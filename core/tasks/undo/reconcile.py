"""Clearing up after a run, however it ended: batches that were never marked, and temporary indexes."""

from collections.abc import Mapping

from ...archive.manifest import Manifest
from ...archive.rowfile import reading
from ...archive.undo import Archive, Batch, State
from ...model.errors import Refused
from ...model.schema import Entity
from ...targets.base.sql import TRUE, row
from ...targets.connections import Connections
from ..base import Log
from ..state import target_at
from .staging import Staging


def drop_index(connections: Connections, owed: Mapping[str, str]) -> None:
    target = target_at(connections, owed["target"], owed["location"])
    connections.open(target.name).statements.drop_index(
        Entity(owed["name"], owed["schema"], owed["table"])
    )


def settle_batch(
    connections: Connections, archive: Archive, batch: Batch, log: Log
) -> State | None:
    """Ask the target whether the batch was committed, and count it if so. Returns its new state; None to discard it."""
    if batch.number == log.batch:
        return "done"
    with reading(batch.path, archive.key) as reader:
        heading = reader.heading()
        contents = Manifest.model_validate(archive.manifest()).targets[heading["target"]]
        database = connections.open(
            target_at(connections, heading["target"], contents.location).name
        )
        try:
            (staging := Staging(database, contents)).load(reader)
        except Refused:  # The tables have changed too much to tell.
            return "open"
    archived, present = sum(stage.rows for stage in staging.filled), 0
    for stage in staging.filled:
        within = heading["within"] if stage is staging.root else TRUE
        # The dead worker's commit may still be under way. A locking read waits for it.
        keys = (
            f"SELECT {', '.join(database.dialect.columns(stage.name, stage.key))} FROM {stage.name}"
        )
        if stage.key or stage is staging.root:
            live = row(database.dialect.columns(database.dialect.name(stage.entity), stage.key))
            database.lock(stage.entity, f"{live} IN ({keys})" if stage.key else within)
        present += stage.drop_present(within)
    if present == archived:
        return None
    if present:
        return "open"
    log.add(
        {int(tally): counts for tally, counts in reader.summary["counts"].items()}, batch.number
    )
    return "done"
