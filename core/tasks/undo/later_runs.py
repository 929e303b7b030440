"""The rows that later runs have changed in the same database, and that no undo has put back.

A key that such a run freed may belong to a stranger by now, so an undo attaches nothing to it. And
a link that such a run cut is that run's to restore.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from ...archive.manifest import Manifest, TargetManifest
from ...archive.positions import ALL_POSITIONS
from ...archive.record import Entry, Record
from ...archive.rowfile import ArchiveError
from ...archive.undo import Archive, Batch
from ...model.schema import Entity
from .destination import Destination
from .staged_batch import part_name, reading_batch
from .staging import ArchivedRows, DeletedRows, UpdatedRows

Rows = TypeVar("Rows", bound=ArchivedRows)


class _LaterRun(NamedTuple):
    id: int
    record: Record
    target: str
    manifest: TargetManifest


class LaterRuns:
    """Reads the archives of later runs, as far as an undo needs them."""

    def __init__(
        self,
        destination: Destination,
        undone: TargetManifest,
        archives: Sequence[tuple[int, Archive]],
    ) -> None:
        self._database = destination.database
        self._deleted: dict[Entity, dict[int, DeletedRows]] = {}
        self._updated: dict[str, list[tuple[int, UpdatedRows]]] = {}
        self._runs: list[_LaterRun] = []
        for run_id, archive in sorted(archives, key=lambda later: -later[0]):
            try:
                record = destination.record(archive, read_only=True)
                if not any(_unfinished_batches(record)):
                    continue
                manifest = Manifest.read(archive)
            except ArchiveError:
                continue  # It has just been erased, or it is damaged and its own undo will say so.
            for target, contents in manifest.targets.items():
                ran_here = contents.identity == self._database.identity
                if ran_here or contents.is_of_same_database_as(undone):
                    moved = contents.moved(destination.move)
                    self._runs.append(_LaterRun(run_id, record, target, moved))

    def deleting_from(self, entity: Entity) -> list[int]:
        """Return the ids of the runs that may have deleted rows from the table."""
        return [run.id for run in self._runs if run.manifest.has(entity)]

    def stage_deleted_rows(self, entity: Entity) -> dict[int, DeletedRows]:
        """Return, by run id, the rows that each run deleted from the table and that are missing."""
        if entity not in self._deleted:
            runs = [run for run in self._runs if run.manifest.has(entity)]
            self._deleted[entity] = {run.id: self._stage_deleted(run, entity) for run in runs}
        return self._deleted[entity]

    def stage_updated_rows(self, rows: UpdatedRows) -> list[tuple[int, UpdatedRows]]:
        """Return the rows in which later runs have set any of the same columns, with their ids."""
        if rows.part not in self._updated:
            self._updated[rows.part] = [
                (run.id, later) for run in self._runs for later in self._stage_updated(run, rows)
            ]
        return self._updated[rows.part]

    def _stage_deleted(self, run: _LaterRun, entity: Entity) -> DeletedRows:
        index = run.manifest.table_number(entity)
        part = part_name({"table": index})
        rows = _load_missing(run, DeletedRows(self._database, part, run.manifest.tables[index]))
        if rows.rows and rows.key:
            rows.present.unstage()  # A row that is there with all its values is no stranger.
        return rows

    def _stage_updated(self, run: _LaterRun, earlier: UpdatedRows) -> Iterator[UpdatedRows]:
        place = (earlier.entity.schema, earlier.entity.table)
        for index, change in enumerate(run.manifest.cuts):
            columns = {*change.to_default, *change.marks}
            if change.table.place == place and not columns.isdisjoint(earlier.values_set):
                part = part_name({"cut": index})
                yield _load_missing(run, UpdatedRows(self._database, part, change))


def _unfinished_batches(record: Record) -> Iterator[tuple[Batch, Entry]]:
    """Yield the batches of which some rows are not back, each with its entry."""
    for batch in record.archive.batches():
        entry = record.find(batch.number)
        if entry is None:
            if batch.state != "restored":
                yield batch, Entry(batch=batch.number)
        elif not entry.is_whole:
            yield batch, entry


def _load_missing(run: _LaterRun, rows: Rows) -> Rows:
    """Stage all rows of one part that the record does not have as put back."""
    rows.create_table()
    for batch, entry in _unfinished_batches(run.record):
        with reading_batch(run.record.archive, batch) as (target, reader):
            if target != run.target:
                continue
            rows.size = 0
            for heading, content in reader.parts():
                if "added" not in heading and part_name(heading) == rows.part:
                    rows.load(content, ALL_POSITIONS - entry.rows_of(rows.part))
    return rows
