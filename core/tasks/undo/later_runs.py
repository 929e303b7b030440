"""What later runs have removed from the same database, and that no undo has put back.

A key that such a run freed may belong to a stranger by now, so nothing may be attached to it.
"""

from collections.abc import Sequence

from ...archive.manifest import Manifest, TargetManifest
from ...archive.rowfile import ArchiveError, reading
from ...archive.undo import Archive
from ...model.schema import Entity
from ...targets.base.database import Database
from .staging import ArchivedStage


class LaterRuns:
    def __init__(
        self, database: Database, location: str, archives: Sequence[tuple[int, Archive]]
    ) -> None:
        self._database = database
        self._stages: dict[Entity, list[tuple[int, ArchivedStage]]] = {}
        self._runs: list[tuple[int, Archive, str, TargetManifest]] = []
        for run_id, archive in archives:
            if any(batch.state != "restored" for batch in archive.batches()):
                try:
                    targets = Manifest.model_validate(archive.manifest()).targets
                except (
                    ArchiveError
                ):  # It has just been erased, or is damaged; its own undo will say so.
                    continue
                self._runs += [
                    (run_id, archive, name, own)
                    for name, own in targets.items()
                    if own.location == location
                ]

    def deleting_from(self, entity: Entity) -> list[int]:
        return [run_id for run_id, _, _, contents in self._runs if contents.has(entity)]

    def removed(self, entity: Entity) -> list[tuple[int, ArchivedStage]]:
        """For each run, its rows of the entity that are not back."""
        if entity not in self._stages:
            runs = (run for run in self._runs if run[3].has(entity))
            self._stages[entity] = [(run[0], self._load(entity, *run[1:])) for run in runs]
        return self._stages[entity]

    def _load(
        self, entity: Entity, archive: Archive, target: str, contents: TargetManifest
    ) -> ArchivedStage:
        number = contents.number(entity)
        stage = ArchivedStage(self._database, contents.tables[number])
        for batch in (batch for batch in archive.batches() if batch.state != "restored"):
            with reading(batch.path, archive.key) as reader:
                for heading, content in (
                    reader.parts() if reader.heading()["target"] == target else ()
                ):
                    if heading.get("table") == number:
                        stage.load(content)
        if stage.rows:
            stage.drop_present()
        return stage
