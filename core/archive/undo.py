"""The files of a run's undo archive: a folder with a manifest, and a file for each transaction."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from .key import Key
from .rowfile import PARTIAL_SUFFIX, ArchiveError, file_errors, read_summary, write_summary

BatchState: TypeAlias = Literal["pending", "done", "open", "restored"]
"""A batch is in one of these states.

- `pending`: The file is written, and its transaction may or may not have been committed.
- `done`: The transaction was committed.
- `open`: The target could not tell whether the transaction was committed. Release 0.1.0 also gave
  this state to a batch that an undo had put back in part.
- `restored`: An undo of release 0.1.0 has put the whole batch back.

What undos have put back since is in the archive's `Record`.
"""


@dataclass(frozen=True)
class Batch:
    """The file with the old rows of one transaction.

    Its name is `NUMBER.STATE`, so that a change of state is one atomic rename.
    """

    path: Path

    @property
    def number(self) -> int:
        return int(self.path.stem)

    @property
    def state(self) -> str:
        return self.path.suffix.removeprefix(".")

    def mark(self, state: BatchState) -> None:
        """Rename the file to record a new state."""
        with file_errors(f"mark {self.path}"):
            self.path.rename(self.path.with_suffix(f".{state}"))

    def discard(self) -> None:
        """Delete the file, if it exists."""
        self.path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Archive:
    """The folder that holds one run's undo archive, with the key that encrypts its files."""

    path: Path
    key: Key

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        """Store the manifest."""
        write_summary(self.path / "manifest", self.key, manifest)

    def read_manifest(self) -> dict[str, Any]:
        """Read the manifest. Raise if the archive is missing or the manifest is damaged."""
        if not self.path.is_dir():
            raise ArchiveError(f"The undo archive {self.path} is missing.")
        return read_summary(self.path / "manifest", self.key)

    def pending_batch(self, number: int) -> Batch:
        """Return the pending batch with that number. The caller writes its file."""
        return Batch(self.path / f"{number:08}.pending")

    def batches(self) -> list[Batch]:
        """List the batches whose files were written completely, oldest first."""
        paths = sorted(self.path.glob("[0-9]*"))
        return [Batch(path) for path in paths if path.suffix != PARTIAL_SUFFIX]

    def erase(self) -> None:
        """Delete the whole archive, if it exists."""
        if self.path.exists():
            with file_errors(f"erase {self.path}"):
                shutil.rmtree(self.path)
