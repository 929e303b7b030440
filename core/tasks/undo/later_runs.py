"""The rows that later runs have deleted from the same database, and that no undo has put back.

A key that such a run freed may belong to a stranger by now, so an undo attaches nothing to it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...archive.manifest import Manifest, TargetManifest
from ...archive.rowfile import ArchiveError, reading
from ...archive.undo import Archive
from ...model.schema import Entity
from ...targets.base.database import Database
from .staging import DeletedRows


class _LaterRun(NamedTuple):
    id: int
    archive: Archive
    target: str
    manifest: TargetManifest


class LaterRuns:
    """Reads the archives of later runs, as far as an undo needs them."""

    def __init__(
        self, database: Database, undone: TargetManifest, archives: Sequence[tuple[int, Archive]]
    ) -> None:
        self._database = database
        self._staged: dict[Entity, dict[int, DeletedRows]] = {}
        self._runs: list[_LaterRun] = []
        for run_id, archive in archives:
            if all(batch.state == "restored" for batch in archive.batches()):
                continue
            try:
                manifest = Manifest.read(archive)
            except ArchiveError:
                continue  # It has just been erased, or it is damaged and its own undo will say so.
            for target, contents in manifest.targets.items():
                if contents.is_of_same_database_as(undone):
                    self._runs.append(_LaterRun(run_id, archive, target, contents))

    def deleting_from(self, entity: Entity) -> list[int]:
        """Return the ids of the runs that may have deleted rows from the table."""
        return [run.id for run in self._runs if run.manifest.has(entity)]

    def stage_deleted_rows(self, entity: Entity) -> dict[int, DeletedRows]:
        """Return, by run id, the rows that each run deleted from the table and that are missing."""
        if entity not in self._staged:
            runs = [run for run in self._runs if run.manifest.has(entity)]
            self._staged[entity] = {run.id: self._stage(run, entity) for run in runs}
        return self._staged[entity]

    def _stage(self, run: _LaterRun, entity: Entity) -> DeletedRows:
        table_number = run.manifest.table_number(entity)
        rows = DeletedRows(self._database, run.manifest.tables[table_number])
        rows.create_table()
        for batch in run.archive.batches():
            if batch.state == "restored":
                continue
            with reading(batch.path, run.archive.key) as reader:
                if reader.read_heading()["target"] != run.target:
                    continue
                for heading, content in reader.parts():
                    if heading.get("table") == table_number:
                        rows.load(content)
        if rows.rows:
            rows.present.unstage()
        return rows
