"""Sets of keys that a task keeps between its runs: those that its guard counted, and those that it transmitted."""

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
    """A folder with one file for each set. `subject` says what the keys in a file are keys of."""

    path: Path
    key: Key

    def add(self, subject: dict[str, Any], content: Iterable[bytes]) -> tuple[str, str]:
        """Returns the file's name, and a digest that is the same for the same keys."""
        name, digest = f"{uuid.uuid4()}.keys", hashlib.sha256(self.key.derive(b"counted"))
        with writing(self.path / name, self.key) as writer:
            writer.part(subject, (chunk for chunk in content if not digest.update(chunk)))
            writer.end()
        return name, digest.hexdigest()

    def subjects(self) -> dict[str, dict[str, Any]]:
        """By file."""
        found: dict[str, dict[str, Any]] = {}
        for path in sorted(self.path.glob("*.keys")):
            with reading(path, self.key) as reader:
                found[path.name] = reader.heading()
        return found

    def content(self, names: Iterable[str]) -> Iterator[bytes]:
        for name in names:
            with reading(self.path / name, self.key) as reader:
                for _, rows in reader.parts():
                    yield from rows

    def remove(self, names: Collection[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)
