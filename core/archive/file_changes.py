"""What an undo archive holds of CSV and RDF files. The field names are part of the stored format.

Each replacement of a file has a batch. Its first heading is {"target": NAME, "file": FileChange},
and the frames under that heading hold the file's old bytes, cut anywhere.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from ..model.base import Model
from ..targets.base.replacing import os_errors, temporary_path
from .rowfile import reading
from .undo import Archive, Batch


def digest_of(path: Path) -> str | None:
    """Return the SHA-256 of a file's bytes, or None if there is no such file."""
    with os_errors(path):
        try:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            return None


class Swap(Model):
    """One replacement of a file, with all that is needed to tell later whether it happened."""

    path: str
    """The file's real path."""
    before: str | None
    after: str | None
    """These are the digests of the old and the new content. None stands for no file."""
    inode: int
    """The inode of the new file, which tells it from an old one with the same content."""

    @classmethod
    def about_to_happen(cls, path: Path, *, removes: bool = False) -> Self:
        """Describe the swap that ends a block of `replacing`, once the new content is flushed."""
        temporary = temporary_path(path)
        with os_errors(temporary):
            inode = temporary.stat().st_ino
        after = None if removes else digest_of(temporary)
        return cls(path=str(path), before=digest_of(path), after=after, inode=inode)

    def has_happened(self) -> bool | None:
        """Ask the file. Return None if it has been changed or moved, so that it cannot tell."""
        path = Path(self.path)
        if not path.parent.is_dir():
            return None
        digest = digest_of(path)
        if digest not in (self.before, self.after):
            return None
        if self.before == self.after:
            with os_errors(path):
                return path.stat().st_ino == self.inode
        return digest == self.after


class FileChange(Model):
    """What a run did to one CSV file, or to one graph of an RDF file."""

    entity: str
    cleared: int
    written: int
    swap: Swap
    continues: bool
    """Whether the run itself had written the old content, which is then not archived.

    So a file is archived once, however many of its graphs a cleaner empties.
    """


def file_changes(archive: Archive, target: str) -> Iterator[tuple[Batch, FileChange]]:
    """Yield the changes to the files of one target, oldest first. This reads only headings."""
    for batch in archive.batches():
        with reading(batch.path, archive.key) as reader:
            heading = reader.read_heading()
        if heading["target"] == target:
            yield batch, FileChange.model_validate(heading["file"])


def old_content(archive: Archive, batch: Batch) -> Iterator[bytes]:
    """Yield the bytes that the file had before the batch's change."""
    with reading(batch.path, archive.key) as reader:
        for _heading, content in reader.parts():
            yield from content
