"""The undo: it puts back what a run removed, batch by batch, the last batch first."""

from ...archive.manifest import MANIFEST_VERSION, Manifest
from ...archive.undo import Archive
from ...model.errors import Refused
from ...model.filters.parser import Filter
from ...model.results.run import Progress
from ...model.wording import counted
from ..base import Context, Work
from ..state import UndoRequest
from .additions import AdditionUndo
from .files import FileUndo
from .fill import check_entities
from .staged_batch import reading_batch
from .target import TargetUndo


class UndoWork(Work):
    """Plans and runs the undo of one run, which may have changed several targets."""

    def __init__(self, request: UndoRequest, context: Context) -> None:
        super().__init__(context)
        self._request = request
        self._targets: dict[str, TargetUndo] = {}
        self._addition: AdditionUndo | None = None
        self._file_targets: list[FileUndo] = []

    def plan(self) -> None:
        request = self._request
        archive = request.archive
        if archive is None:
            self.log.warn(f"Run {request.run.id} removed nothing, so there is nothing to put back.")
            return
        self._warn_of_rows_without_archive()
        manifest = Manifest.read(archive)
        if request.into and len(manifest.targets) + len(manifest.files) > 1:
            raise Refused(
                "The run removed rows from several targets, so one cannot stand in for them."
            )
        for name, contents in manifest.targets.items():
            with self.context.logging_errors(name):
                if contents.filled:  # A load or an import has only this one target.
                    self._addition = AdditionUndo(
                        name, contents, archive, request, self.context, self.writer
                    )
                    return
                target = TargetUndo(name, contents, archive, request, self.context, self.writer)
                self._targets[name] = target
        for name, files in manifest.files.items():
            with self.context.logging_errors(name):
                self._file_targets.append(
                    FileUndo(name, files, archive, request, self.context, self.document_writer)
                )
        if self.log.errors:
            return
        targets = self._targets.values()
        archived = [entity.name for target in targets for entity in target.staged.deleted]
        check_entities(request.choices.fill, archived)
        if self._is_rehearsal:
            own = "database" if targets else "target"
            self.log.warn(
                f"'{request.into}' is not the task's own {own}, so this is a rehearsal."
                " The undo can still be made there, and the task does not learn of these rows."
            )
        if request.choices.where:
            self._select(request.choices.where)
        if self.context.preview:
            self._foresee(archive)

    def _warn_of_rows_without_archive(self) -> None:
        """Name the entities that stay empty, so that a success does not pass for a whole one."""
        for tally in self._request.run.entities:
            if tally.no_undo and tally.deleted:
                self.log.warn(
                    f"{tally.entity}: {counted(tally.deleted, 'row')} cannot come back."
                    f" The run kept no archive there, as {tally.no_undo}."
                )

    @property
    def _is_rehearsal(self) -> bool:
        destinations = [target.destination for target in self._targets.values()]
        return any(place.is_rehearsal for place in (*destinations, *self._file_targets))

    def _select(self, filter_: Filter) -> None:
        """Limit the undo to some families. The rows of any further target belong to none."""
        if not self._targets:
            raise Refused("A file can only be put back whole, so no filter applies to it.")
        self._file_targets = []
        name, target = next(iter(self._targets.items()))
        self._targets = {name: target}
        table = target.first_table.name
        if not target.select(filter_):
            raise Refused(f"No archived row of {table} matches the filter.")
        self.log.warn(
            f"Only the rows of {table} that match the filter are put back, with the rows that"
            " belong to them and those that they need. The rest stays in the archive."
        )

    def _foresee(self, archive: Archive) -> None:
        """Count what the undo would do. It only fails its checks if no row would come back."""
        self._restore(archive)
        self.log.progress = None
        if any(tally.written or tally.relinked for tally in self.log.tallies):
            for problem in self.log.errors:
                self.log.warn(str(problem))
            self.log.errors.clear()
            self.log.stack_trace = None

    def execute(self) -> None:
        if self._addition:
            with self.context.logging_errors(self._addition.target):
                self._addition.execute()
                self.log.complete = True
            return
        archive = self._request.archive
        if archive is None:
            return
        manifest = Manifest.read(archive)
        if manifest.version < MANIFEST_VERSION:
            # An older Besom must not go on with this archive, since it would overlook the record.
            upgraded = manifest.replace(version=MANIFEST_VERSION)
            archive.write_manifest(upgraded.model_dump(mode="json"))
        targets = self._targets.values()
        self.log.reverses_cleanup = not self._is_rehearsal
        self.log.complete = self._restore(archive)
        if self.log.complete:
            for target in targets:
                target.finish()

    def _restore(self, archive: Archive) -> bool:
        """Restore all batches. Return False if one failed, in which case the log has the error."""
        try:
            for target in self._targets.values():
                target.complete_record()
            for files in self._file_targets:
                files.restore()
            return self._restore_batches(archive)
        finally:
            for target in self._targets.values():
                target.report_refusals()

    def _restore_batches(self, archive: Archive) -> bool:
        batches = archive.batches()
        for done, batch in enumerate(reversed(batches)):
            self.context.check_not_stopped()
            self.log.progress = Progress(
                done=done, total=len(batches), unit="batches", activity="Restoring"
            )
            succeeded = False
            with reading_batch(archive, batch) as (name, reader), self.context.logging_errors(name):
                if name in self._targets:
                    self._targets[name].restore(batch, reader)
                succeeded = True
            if not succeeded:
                return False
        return True
