"""The part of an undo that gives CSV and RDF files their old bytes again.

A file comes back whole, and only while it holds exactly what the run left in it.
"""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...archive.file_changes import FileChange, Swap, digest_of, file_changes, old_content
from ...archive.manifest import FileTargetManifest, Manifest
from ...archive.record import Commit, Entry, Record
from ...archive.rowfile import ArchiveError, read_summary
from ...archive.undo import Archive, Batch, BatchState
from ...model.errors import Contention, Refused
from ...targets.base.documents import DocumentTarget
from ...targets.connections import Connections
from ...writes.checks import check_replace
from ...writes.documents import DocumentWriter
from ...writes.transaction import Counts
from ..base import Context
from ..log import Log
from ..state import UndoRequest

FILE_IDENTITY = "file"
"""A `Commit` has this identity if it is the swap of a file. Its `transaction` is that `Swap`."""


def swap_of(commit: Commit) -> Swap:
    """Return the swap that an undo announced."""
    assert commit.transaction is not None
    return Swap.model_validate_json(commit.transaction)


def reconcile_file_batch(
    archive: Archive, batch: Batch, change: dict[str, Any], log: Log
) -> BatchState | None:
    """Find out whether a run's pending swap happened, and if it did, add its counts to the log."""
    swapped = FileChange.model_validate(change).swap.has_happened()
    if swapped is None:
        return "open"
    if not swapped:
        return None
    counts = read_summary(batch.path, archive.key)["counts"]
    log.add_counts({int(tally): amounts for tally, amounts in counts.items()}, batch.number)
    return "done"


@dataclass
class _ArchivedFile:
    """The changes that the run made to one file in a row. One swap reverses them all."""

    batch: Batch
    """The batch of the first change, which has the old bytes."""
    path: Path
    """Where the undo finds the file."""
    record: Record
    changes: list[FileChange] = field(default_factory=list)
    last_is_in_doubt: bool = False

    @property
    def is_back(self) -> bool:
        return self.record.entry(self.batch.number).is_whole


class FileUndo:
    """Restores the files of one target. Creating it makes the checks."""

    def __init__(
        self,
        name: str,
        manifest: FileTargetManifest,
        archive: Archive,
        request: UndoRequest,
        context: Context,
        writer: DocumentWriter,
    ) -> None:
        """`name` is the name that the target had during the run."""
        self._archive = archive
        self._request = request
        self._context = context
        self._log = context.log
        self._writer = writer
        self._documents = _open_destination(context.connections, name, manifest, request.into)
        self._target = self._documents.target.name
        own_locations = {manifest.location}
        if name in context.connections.targets:
            own_locations.add(context.connections.targets[name].address.location)
        self.is_rehearsal = self._documents.target.address.location not in own_locations
        self._tallies: dict[str, int] = {}
        self._files: list[_ArchivedFile] = []
        latest: dict[str, _ArchivedFile] = {}
        for batch, change in file_changes(archive, name):
            self._tallies[change.entity] = self._log.add_tally(self._target, change.entity)
            with context.logging_errors(self._target, change.entity):
                if not change.continues or change.swap.path not in latest:
                    latest[change.swap.path] = self._find_file(batch, change)
                    self._files.append(latest[change.swap.path])
                self._add_change(latest[change.swap.path], batch, change)

    def _find_file(self, batch: Batch, change: FileChange) -> _ArchivedFile:
        path = self._documents.file_of(self._documents.entity(change.entity, may_be_new=True))
        if str(path) != change.swap.path and not self._request.into:
            raise Refused(f"It leads to {path} now, but the run changed {change.swap.path}.")
        record = Record(self._archive, f"file {path}", read_only=self._context.preview)
        return _ArchivedFile(batch, path, record)

    def _add_change(self, file: _ArchivedFile, batch: Batch, change: FileChange) -> None:
        file.changes.append(change)
        file.last_is_in_doubt = batch.state != "done"
        if not file.is_back and file.path.exists():
            entity = self._documents.entity(change.entity)
            check_replace(self._documents, entity, self._log.warn)

    def restore(self) -> None:
        """Put back each file that can come back, or foresee that. Log an error for any other."""
        for file in reversed(self._files):
            self._context.check_not_stopped()
            with self._context.logging_errors(self._target, file.changes[0].entity):
                self._restore_file(file)

    def _restore_file(self, file: _ArchivedFile) -> None:
        _settle_doubts(file.record)
        if file.is_back:
            self._report_back_already(file, "has been put back already")
            return
        digest = digest_of(file.path)
        changes = file.changes
        if file.last_is_in_doubt and digest != changes[-1].swap.after:
            changes = changes[:-1]
        if changes and (digest == changes[-1].swap.after or self._request.only_counts):
            counts = self._counts(changes, restored_as="written", removed_as="deleted")
            if self._context.preview:
                self._log.add_counts(counts)
            else:
                self._put_back(file, digest, counts)
        elif digest == file.changes[0].swap.before:
            file.record.put(Entry(batch=file.batch.number, is_whole=True))
            self._report_back_already(file, "is as it was before the run")
        else:
            self._log.add_counts(self._counts(file.changes, restored_as="skipped"))
            raise Refused(self._describe_change(file, digest))

    def _put_back(self, file: _ArchivedFile, digest: str | None, counts: Counts) -> None:
        number = file.batch.number

        def announce(swap: Swap) -> None:
            assert self._request.undo_id is not None
            commit = Commit(
                run=self._request.undo_id,
                target=self._target,
                location=swap.path,
                identity=FILE_IDENTITY,
                is_rehearsal=self.is_rehearsal,
                transaction=swap.model_dump_json(),
                written={},
                identical_before={},
                counts={tally: dict(amounts) for tally, amounts in counts.items()},
            )
            file.record.announce(Entry(batch=number, is_whole=True, commit=commit))

        try:
            self._writer.put_back(
                file.path,
                old_content(self._archive, file.batch),
                present_digest=digest,
                old_digest=file.changes[0].swap.before,
                announce=announce,
            )
        except Contention:  # After any other error the swap may have happened.
            file.record.withdraw(number)
            raise
        self._context.after_commit(counts, number)
        file.record.confirm(number)

    def _counts(
        self, changes: list[FileChange], restored_as: str, removed_as: str | None = None
    ) -> Counts:
        """Count the rows that the changes cleared, and those that they wrote, in these fields."""
        counts: dict[int, Counter[str]] = defaultdict(Counter)
        for change in changes:
            tally = counts[self._tallies[change.entity]]
            tally[restored_as] += change.cleared
            tally["cleaned"] = restored_as != "skipped"
            if removed_as:
                tally[removed_as] += change.written
        return counts

    def _report_back_already(self, file: _ArchivedFile, state: str) -> None:
        self._log.add_counts(self._counts(file.changes, restored_as="present"))
        self._log.warn(f"{file.path.name} {state}, so there is nothing to do for it.")

    def _describe_change(self, file: _ArchivedFile, digest: str | None) -> str:
        """Say why the file cannot be put back, and which run's undo would remove the obstacle."""
        name = file.path.name
        happened = "has changed" if digest else "has been removed"
        message = f"{name} {happened} since run {self._request.run.id} wrote it, and is left alone."
        for run_id, archive in sorted(self._request.later, key=lambda later: -later[0]):
            with suppress(ArchiveError):  # It has just been erased, or its own undo will say so.
                if _has_left(archive, file.path, digest):
                    return f"{message} Undo run {run_id} first."
        return f"{message} It can be put back only while it is as the run left it."


def _has_left(archive: Archive, path: Path, digest: str | None) -> bool:
    """Tell whether the archive's run has written this content to the file."""
    return any(
        (change.swap.path, change.swap.after) == (str(path), digest)
        for target in Manifest.read(archive).files
        for _batch, change in file_changes(archive, target)
    )


def _settle_doubts(record: Record) -> None:
    """Settle the swap that an earlier undo left in doubt, if there is one."""
    for entry in record.in_doubt():
        if entry.commit and swap_of(entry.commit).has_happened():
            record.put(entry)
        else:
            record.put(record.entry(entry.batch))


def _open_destination(
    connections: Connections, name: str, manifest: FileTargetManifest, into: str | None
) -> DocumentTarget:
    """Open the target `into`, or else one that leads to where `name` led in the run."""
    if into:
        driver = connections.target(into).address.driver
        if driver.name != manifest.driver:
            raise Refused(
                f"The archive holds {manifest.driver.upper()} files, and target '{into}' has"
                f" another driver, {driver.label}."
            )
        return connections.documents(into)
    for target in sorted(connections.targets.values(), key=lambda target: target.name != name):
        if FileTargetManifest.of(target) == manifest:
            return connections.documents(target.name)
    raise Refused(
        f"No target leads to {manifest.location} any more, where '{name}' led at the time."
        " If it has moved, name its target with --target."
    )
