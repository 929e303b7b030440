"""Replacing a CSV file or a graph, which has no transaction but is swapped in one step.

The steps come in the same order as those of a transaction, with the swap in place of the commit.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ..archive.file_changes import FileChange, Swap
from ..archive.rowfile import ArchiveError, writing
from ..archive.undo import Batch
from ..model.errors import Contention
from ..model.schema import Entity
from ..targets.base.documents import DocumentTarget
from ..targets.base.replacing import os_errors, replacing
from .transaction import Counts, RunRecorder, TargetWriter

_CHUNK_BYTES = 1 << 20


class DocumentWriter:
    """Replaces the files and graphs of one run, and archives the files that the manifest lists."""

    def __init__(self, recorder: RunRecorder, writer: TargetWriter) -> None:
        self._recorder = recorder
        self._writer = writer
        self._last_written: dict[tuple[str, str], str | None] = {}
        """By target and path: the digest of what this run has left in each archived file."""

    def replace(
        self,
        documents: DocumentTarget,
        entity: Entity,
        content: Iterable[Any],
        *,
        clear: bool,
        description: str,
        approve: Callable[[int, int], Counts],
    ) -> None:
        """Add the content to the entity, after clearing it if `clear` is set.

        Just before the swap, `approve` is given the numbers of rows cleared and written. It returns
        the counts for the run's log, or raises to leave the entity as it is.
        """
        counts: Counts = {}
        batch: Batch | None = None
        may_have_swapped = False

        def before_swap(cleared: int, written: int) -> None:
            nonlocal counts, batch, may_have_swapped
            counts = approve(cleared, written)
            if self._writer.archives_files_of(documents.target.name):
                batch = self._archive(documents, entity, cleared, written, counts)
            self._recorder.before_commit(description)
            may_have_swapped = True

        try:
            documents.replace(entity, clear, content, before_swap)
        except BaseException as error:
            if batch and (not may_have_swapped or isinstance(error, Contention)):
                batch.discard()
            raise
        self._recorder.after_commit(counts, batch.number if batch else None)
        if batch:
            batch.mark("done")

    def _archive(
        self, documents: DocumentTarget, entity: Entity, cleared: int, written: int, counts: Counts
    ) -> Batch | None:
        """Sync the file's old bytes to a pending batch. A swap that changes nothing needs none."""
        target = documents.target.name
        path = documents.file_of(entity)
        swap = Swap.about_to_happen(path)
        if swap.before == swap.after and not cleared and not written:
            return None
        is_new = swap.before is None
        continues = not is_new and self._last_written.get((target, swap.path)) == swap.before
        change = FileChange(
            entity=entity.name, cleared=cleared, written=written, swap=swap, continues=continues
        )
        archive, batch = self._writer.next_batch()
        with writing(batch.path, archive.key) as batch_file:
            heading = {"target": target, "file": change.model_dump()}
            batch_file.write_part(heading, () if is_new or continues else self._read(path))
            batch_file.end({"counts": counts})
        self._last_written[target, swap.path] = swap.after
        return batch

    def _read(self, path: Path) -> Iterator[bytes]:
        with os_errors(path), path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                self._recorder.check_not_stopped()
                yield chunk

    def put_back(
        self,
        path: Path,
        content: Iterable[bytes],
        *,
        present_digest: str | None,
        old_digest: str | None,
        announce: Callable[[Swap], None],
    ) -> None:
        """Give a file its old bytes again, or remove it if it has no `old_digest`.

        `announce` is called once nothing but the swap itself is left to fail.
        """
        removes = old_digest is None
        with replacing(path, remove=removes) as file:
            for chunk in content:
                self._recorder.check_not_stopped()
                file.write(chunk)
            file.flush()
            swap = Swap.about_to_happen(path, removes=removes)
            if swap.before != present_digest:
                raise Contention(f"{path.name} was changed meanwhile, so it was left as it is.")
            if swap.after != old_digest:
                raise ArchiveError(f"The archive does not hold {path.name} as it was.")
            self._recorder.before_commit(f"putting back {path.name}")
            announce(swap)
