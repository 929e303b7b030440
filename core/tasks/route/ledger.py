"""What a route has transmitted: encrypted files of keys, for each physical destination and choice of key columns."""

import fcntl
import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ...archive.key_files import KeyFileStore
from ...archive.rowfile import file_errors
from ...model.cancellation import Cancellation
from ..state import TaskState

KEYS, DIGESTS, MEMO = "keys", "digests", "memo"


@dataclass(frozen=True)
class DestinationId:
    """A destination is the same if its URL leads to the same place, or if the database there is the same one."""

    location: str
    identity: str
    place: tuple[str, str]

    def is_of(self, subject: Mapping[str, Any]) -> bool:
        here = subject["location"] == self.location or subject["identity"] == self.identity
        return here and tuple(subject["place"]) == self.place


class Ledger:
    """Its KEYS are the union of its files. A key comes before its row is committed, and goes after its cleanup."""

    def __init__(self, records: TaskState, whereto: DestinationId, key: list[str]) -> None:
        self._records, self._shelf, self._whereto, self._key = (
            records,
            records.transmitted,
            whereto,
            key,
        )
        self._batches: dict[str, int] = {}

    def subject(self, holds: str) -> dict[str, Any]:
        return {
            "holds": holds,
            "key": self._key,
            **vars(self._whereto),
            "place": list(self._whereto.place),
        }

    def _on(self, shelf: KeyFileStore, holds: str) -> dict[str, dict[str, Any]]:
        return {
            name: s
            for name, s in shelf.subjects().items()
            if s["holds"] == holds and self._whereto.is_of(s)
        }

    def _own(self, holds: str) -> dict[str, dict[str, Any]]:
        return {
            name: subject
            for name, subject in self._on(self._shelf, holds).items()
            if subject["key"] == self._key
        }

    def files(self, holds: str = KEYS) -> list[str]:
        return list(self._own(holds))

    def content(self, holds: str = KEYS) -> Iterator[bytes]:
        return self._shelf.content(self.files(holds))

    def add(self, content: Iterable[bytes], holds: str = KEYS, **more: Any) -> None:
        self._shelf.add(self.subject(holds) | more, content)

    def add_batch(self, content: Iterable[bytes]) -> int:
        """The keys of rows that are about to be committed or sent. They stay if the run gets no further."""
        sizes: list[int] = []
        name, _ = self._shelf.add(
            self.subject(KEYS), (each for each in content if not sizes.append(each.count(b"\n")))
        )
        self._batches[name] = rows = sum(sizes)
        return rows

    def only_batches(self) -> int | None:
        """How many keys it holds, if all are in this run's batches."""
        return sum(self._batches.values()) if set(self.files()) == self._batches.keys() else None

    def drop_batches(self) -> None:
        self._shelf.remove(self._batches)

    def replace(self, content: Iterable[bytes], holds: str = KEYS, **more: Any) -> None:
        old = self.files(holds)
        self.add(content, holds, **more)
        self._shelf.remove(old)

    def memo(self) -> dict[str, Any] | None:
        return next((subject["memo"] for subject in self._own(MEMO).values()), None)

    def put_memo(self, memo: dict[str, Any] | None) -> None:
        self._shelf.remove(self.files(MEMO))
        if memo:
            self.add((), MEMO, memo=memo)

    def of_others(self) -> Iterator[tuple[list[str], Iterator[bytes]]]:
        """For each other route that has sent rows here: its key columns and its keys."""
        for shelf in self._records.others:
            by_key: dict[tuple[str, ...], list[str]] = defaultdict(list)
            for name, subject in self._on(shelf, KEYS).items():
                by_key[tuple(subject["key"])].append(name)
            yield from ((list(key), shelf.content(names)) for key, names in by_key.items())

    @contextmanager
    def alone(self, cancellation: Cancellation) -> Iterator[None]:
        """Routes into one destination take turns, or one could clean up a row that the other has just sent."""
        name = hashlib.sha256(
            repr((self._whereto.identity, self._whereto.place)).encode()
        ).hexdigest()[:32]
        with file_errors(f"write to {self._records.archives}"):
            lock = os.open(self._records.archives / f"turn-{name}", os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            while not _taken(lock):
                cancellation.sleep(0.1)
            yield
        finally:
            os.close(lock)


def _taken(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
