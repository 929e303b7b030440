"""The ledger: a route's record of what it has transmitted.

A route may only clean up rows that it sent itself, so it keeps their keys in encrypted files in the
workspace. Each file has a *subject*, which names the destination, the key columns and what the file
holds. A route that reaches another database or table, or is given another key, starts a new ledger.
"""

import fcntl
import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from ...archive.key_files import KeyFileStore
from ...archive.rowfile import file_errors
from ...model.cancellation import Cancellation
from ...model.schema import Entity
from ...targets.base.database import Database
from ..state import TaskState

KEYS = "keys"
"""Marks a file that holds transmitted keys."""
DISOWNED = "disowned"
"""Marks a file with the keys of overwritten rows that an undo has given their old values back.

The route's next run takes them out of its ledger.
"""
DIGESTS = "digests"
"""Marks a file that holds digests of sent rows, for a destination that cannot be read back."""
MEMO = "memo"
"""Marks a file with no rows, whose subject holds the checksums of the last run."""
FIRST_IDS = "first ids"
"""Marks a file with no rows, whose subject holds the range of ids after the first insert."""

Subject: TypeAlias = dict[str, Any]

_EXACT = "exact"
"""Marks a subject whose identity alone decides. In release 0.1.0 the location was enough."""
_SECONDS_BETWEEN_LOCK_TRIES = 0.1


@dataclass(frozen=True)
class DestinationId:
    """Identifies a destination table, whatever its target is called."""

    location: str
    """Where the target's URL leads."""
    identity: str
    """The `Database.identity` of the table's database. An HTTP endpoint has only its location."""
    place: tuple[str, str]
    """The schema and the name of the table."""
    instance: str = ""
    """The `Database.instance`, which release 0.1.0 recorded as the identity on some engines."""

    @classmethod
    def of(cls, database: Database, entity: Entity) -> Self:
        """Identify a table of a SQL database."""
        location = database.target.address.location
        place = (entity.schema, entity.table)
        return cls(location, database.identity_of(entity), place, database.instance)

    def to_subject(self) -> Subject:
        """Return the part of a file's subject that says which table the file is about."""
        return {
            "location": self.location,
            "identity": self.identity,
            "place": list(self.place),
            _EXACT: True,
        }

    def matches(self, subject: Mapping[str, Any]) -> bool:
        """Return whether a file is about this table in this exact database."""
        if _EXACT not in subject and (
            self.has_address_of(subject) or self._has_place_in(self.instance, subject)
        ):
            return True
        return self._has_place_in(self.identity, subject)

    def has_address_of(self, subject: Mapping[str, Any]) -> bool:
        """Return whether a file is about the table that was then found where this one is now."""
        return subject["location"] == self.location and tuple(subject["place"]) == self.place

    def _has_place_in(self, identity: str, subject: Mapping[str, Any]) -> bool:
        return subject["identity"] == identity and tuple(subject["place"]) == self.place


class Ledger:
    """One route's files for one destination and one choice of key columns.

    The transmitted keys are the union of its `KEYS` files. A key is added before its row is
    committed, and removed after its row is cleaned up. So a crash can leave a key too many, but
    never a row that the route does not know of.
    """

    def __init__(self, state: TaskState, destination: DestinationId, key: list[str]) -> None:
        self._state = state
        self._store = state.transmitted
        self._destination = destination
        self._key = key
        self._batch_sizes: dict[str, int] = {}
        """The number of keys in each file that `add_batch` has written in this run."""

    def subject(self, holds: str) -> Subject:
        """Return the subject for a new file that holds `KEYS` or one of the other kinds."""
        return {"holds": holds, "key": self._key} | self._destination.to_subject()

    def has_inexact_files(self) -> bool:
        """Tell whether some keys are not yet bound to the exact database."""
        return any(_EXACT not in subject for subject in self._subjects(KEYS).values())

    def destination_was_replaced(self) -> bool:
        """Tell whether the route has sent rows to this address, but none to this database."""
        subjects = [
            subject for subject in self._store.subjects().values() if subject["holds"] == KEYS
        ]
        if any(map(self._destination.matches, subjects)):
            return False
        return any(map(self._destination.has_address_of, subjects))

    def _subjects_in(self, store: KeyFileStore, holds: str) -> dict[str, Subject]:
        """Return a route's files of that kind for this destination, under any key columns."""
        return {
            name: subject
            for name, subject in store.subjects().items()
            if subject["holds"] == holds and self._destination.matches(subject)
        }

    def _subjects(self, holds: str) -> dict[str, Subject]:
        """Return this ledger's files of that kind."""
        return {
            name: subject
            for name, subject in self._subjects_in(self._store, holds).items()
            if subject["key"] == self._key
        }

    def files(self, holds: str = KEYS) -> list[str]:
        """Return the names of the ledger's files of that kind."""
        return list(self._subjects(holds))

    def content(self, holds: str = KEYS) -> Iterator[bytes]:
        """Return the rows of all files of that kind, in chunks. A key may come more than once."""
        return self._store.content(self.files(holds))

    def add(self, content: Iterable[bytes], holds: str = KEYS, **extra: Any) -> None:
        """Write one more file. `extra` becomes part of its subject."""
        self._store.add(self.subject(holds) | extra, content)

    def replace(self, content: Iterable[bytes], holds: str = KEYS, **extra: Any) -> None:
        """Replace all files of that kind by one. The old ones go last, so a crash loses nothing."""
        old_files = self.files(holds)
        self.add(content, holds, **extra)
        self._store.remove(old_files)

    def remove(self, holds: str) -> None:
        """Delete all files of that kind."""
        self._store.remove(self.files(holds))

    def add_batch(self, content: Iterable[bytes]) -> int:
        """Record the keys of rows that are about to be committed or sent, and return how many.

        The file stays if the run gets no further.
        """
        keys = 0

        def counting() -> Iterator[bytes]:
            nonlocal keys
            for chunk in content:
                keys += chunk.count(b"\n")
                yield chunk

        name, _ = self._store.add(self.subject(KEYS), counting())
        self._batch_sizes[name] = keys
        return keys

    def size_if_only_batches(self) -> int | None:
        """Return the number of keys if all came from this run's batches, and else None."""
        if set(self.files()) != self._batch_sizes.keys():
            return None
        return sum(self._batch_sizes.values())

    def drop_batches(self) -> None:
        """Remove the files of this run's batches, once other files hold all their keys."""
        self._store.remove(self._batch_sizes)

    def memo(self) -> dict[str, Any] | None:
        """Return what `put_memo` stored last, or None if nothing stored applies."""
        if self.files(DISOWNED):
            return None
        for subject in self._subjects(MEMO).values():
            return subject["memo"]
        return None

    def put_memo(self, memo: dict[str, Any] | None) -> None:
        """Store the checksums that let the next run skip unchanged rows. None erases them."""
        self.remove(MEMO)
        if memo:
            self.add((), MEMO, memo=memo)

    def first_ids(self) -> list[int] | None:
        """Return the destination's lowest and highest id after the first insert, if recorded."""
        for subject in self._subjects(FIRST_IDS).values():
            return subject["ids"]
        return None

    def keys_of_other_routes(self) -> Iterator[tuple[list[str], Iterator[bytes]]]:
        """Yield the key columns and the keys of each other route that has written to this table."""
        for store in self._state.transmitted_by_others:
            files_by_key: dict[tuple[str, ...], list[str]] = defaultdict(list)
            for name, subject in self._subjects_in(store, KEYS).items():
                files_by_key[tuple(subject["key"])].append(name)
            for key, names in files_by_key.items():
                yield list(key), store.content(names)

    @contextmanager
    def exclusive_turn(self, cancellation: Cancellation) -> Iterator[None]:
        """Wait until no other route writes to this destination, and keep others out for the block.

        If routes did not take turns, one could clean up a row that another has just sent.
        """
        table = repr((self._destination.identity, self._destination.place))
        name = f"turn-{hashlib.sha256(table.encode()).hexdigest()[:32]}"
        with file_errors(f"write to {self._state.archives}"):
            descriptor = os.open(self._state.archives / name, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            while not _try_lock(descriptor):
                cancellation.sleep(_SECONDS_BETWEEN_LOCK_TRIES)
            yield
        finally:
            os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    """Lock the file without waiting. Return False if someone else holds the lock."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
