"""A run's undo archive: a folder with a manifest, and a file for each transaction."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from .key import Key
from .rowfile import ArchiveError, file_errors, reading, writing

State: TypeAlias = Literal["pending", "done", "open", "restored"]
"""`pending`: written, and perhaps committed. `done`: committed. `open`: some of its rows may be in the target.
`restored`: an undo has put all of it back."""


@dataclass(frozen=True)
class Batch:
    path: Path

    @property
    def number(self) -> int:
        return int(self.path.stem)

    @property
    def state(self) -> str:
        return self.path.suffix[1:]

    def now(self, state: State) -> "Batch":
        """The same batch, where it is known to have been marked since."""
        return Batch(self.path.with_suffix(f".{state}"))

    def marked(self, state: State) -> "Batch":
        with file_errors(f"mark {self.path}"):
            return Batch(self.path.rename(self.now(state).path))

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Archive:
    path: Path
    key: Key

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        with writing(self.path / "manifest", self.key) as writer:
            writer.end(manifest)

    def manifest(self) -> dict[str, Any]:
        if not self.path.is_dir():
            raise ArchiveError(f"The undo archive {self.path} is missing.")
        with reading(self.path / "manifest", self.key) as reader:
            list(reader.parts())
            return reader.summary

    def pending(self, number: int) -> Batch:
        return Batch(self.path / f"{number:08}.pending")

    def batches(self) -> list[Batch]:
        """Oldest first."""
        return [
            Batch(path) for path in sorted(self.path.glob("[0-9]*")) if path.suffix != ".partial"
        ]

    def erase(self) -> None:
        if self.path.exists():
            with file_errors(f"erase {self.path}"):
                shutil.rmtree(self.path)
