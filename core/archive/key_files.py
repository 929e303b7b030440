"""Store the sets of row keys that a task keeps between its runs.

A task keeps the keys of the rows that its guard counted, and of those that it transmitted.
"""

import hashlib
import uuid
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .key import Key
from .rowfile import reading, writing


@dataclass(frozen=True)
class KeyFileStore:
    """A folder with one encrypted row file for each set of keys.

    A file's heading is its subject, which says whose keys the file holds.
    """

    path: Path
    key: Key

    def add(self, subject: dict[str, Any], content: Iterable[bytes]) -> tuple[str, str]:
        """Write a new file. Return its name, and a digest that is equal for equal content."""
        name = f"{uuid.uuid4()}.keys"
        digest = hashlib.sha256(self.key.derive(b"counted"))

        def digested_content() -> Iterator[bytes]:
            for chunk in content:
                digest.update(chunk)
                yield chunk

        with writing(self.path / name, self.key) as writer:
            writer.write_part(subject, digested_content())
            writer.end()
        return name, digest.hexdigest()

    def subjects(self) -> dict[str, dict[str, Any]]:
        """Map the name of each file to its subject."""
        subjects: dict[str, dict[str, Any]] = {}
        for path in sorted(self.path.glob("*.keys")):
            with reading(path, self.key) as reader:
                subjects[path.name] = reader.read_heading()
        return subjects

    def content(self, names: Iterable[str]) -> Iterator[bytes]:
        """Yield the keys in the named files, in chunks of whole lines."""
        for name in names:
            with reading(self.path / name, self.key) as reader:
                for _subject, chunks in reader.parts():
                    yield from chunks

    def remove(self, names: Collection[str]) -> None:
        """Delete the named files. A file that is already gone is no error."""
        for name in names:
            (self.path / name).unlink(missing_ok=True)
