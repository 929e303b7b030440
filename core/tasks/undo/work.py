"""The undo: it puts back what a run removed, batch by batch, the last batch first."""

from ...archive.manifest import Manifest
from ...archive.rowfile import reading
from ...archive.undo import Archive
from ...model.errors import Refused
from ...model.results.run import Progress
from ..base import Context, Work
from ..state import UndoRequest
from .target import TargetUndo


class UndoWork(Work):
    """Plans and runs the undo of one run, which may have changed several targets."""

    def __init__(self, request: UndoRequest, context: Context) -> None:
        super().__init__(context)
        self._request = request
        self._targets: dict[str, TargetUndo] = {}

    def plan(self) -> None:
        request = self._request
        if request.archive is None:
            self.log.warn(f"Run {request.run.id} removed nothing, so there is nothing to put back.")
            return
        manifest = Manifest.read(request.archive)
        if request.into and len(manifest.targets) > 1:
            raise Refused(
                "The run removed rows from several targets, so one cannot stand in for them."
            )
        if any(batch.state == "restored" for batch in request.archive.batches()):
            self.log.warn(
                "What an earlier undo put back counts as restored, and is not touched again."
            )
        for name, contents in manifest.targets.items():
            with self.context.logging_errors(name):
                self._targets[name] = TargetUndo(name, contents, request, self.context, self.writer)

    def execute(self) -> None:
        if self._request.archive is None:
            return
        try:
            self.log.complete = self._restore_batches(self._request.archive)
            if self.log.complete:
                for target in self._targets.values():
                    target.finish()
        finally:
            for target in self._targets.values():
                target.report_refusals()

    def _restore_batches(self, archive: Archive) -> bool:
        """Restore all batches. Return False if one failed, in which case the log has the error."""
        batches = archive.batches()
        for done, batch in enumerate(reversed(batches)):
            self.context.check_not_stopped()
            self.log.progress = Progress(
                done=done, total=len(batches), unit="batches", activity="Restoring"
            )
            succeeded = False
            with reading(batch.path, archive.key) as reader:
                target = reader.read_heading()["target"]
                with self.context.logging_errors(target):
                    self._targets[target].restore(batch, reader)
                    succeeded = True
            if not succeeded:
                return False
        return True
