"""The keys that a task's guard has counted, as the database compares them with today's rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from ..model.errors import Refused
from ..model.schema import Entity, Link
from ..selection.keys import KeyCondition, KeySet
from ..targets.base.database import Database
from ..targets.base.dialect import Field
from ..targets.base.sql import TRUE, all_of
from .state import TaskState


class Keys:
    """How rows of an entity, and of tables staged like it, are told apart: by `names`, or else by their identity."""

    def __init__(self, database: Database, like: Entity, names: Sequence[str] = ()) -> None:
        self.database, self.like, self.names = database, like, tuple(names)

    def fields(self, qualifier: str) -> list[Field]:
        if not self.names:
            return self.database.transfer.identity(self.like, qualifier)
        values = self.database.dialect.referring(
            Link(self.like, self.names, self.like, self.names), qualifier
        )
        return list(
            zip(values, map(self.database.catalog.table(self.like).column, self.names), strict=True)
        )

    def values(self, qualifier: str) -> list[str]:
        return [value for value, _ in self.fields(qualifier)]

    def loaded(self, content: Iterable[bytes], indexed: bool = True) -> KeySet:
        keys = KeySet(
            self.database, self.like, [column for _, column in self.fields("")], indexed=indexed
        )
        keys.load(content)
        return keys

    def term(self, keys: KeySet, entity: Entity) -> KeyCondition:
        return KeyCondition(keys, entity, self.values)

    def absent(self, entity: Entity, other: Entity, qualifier: str | None = None) -> str:
        """The rows whose key is not in another staged table."""
        database, there = self.database, self.database.dialect.name(other)
        pairs = zip(
            database.dialect.columns(there, self.names),
            self.values(qualifier or database.dialect.name(entity)),
            strict=True,
        )
        return f"NOT EXISTS (SELECT 1 FROM {there} WHERE {all_of(f'{a} = {b}' for a, b in pairs)})"

    def read(self, entity: Entity, condition: str = TRUE, ordered: bool = False) -> Iterator[bytes]:
        """As `loaded` takes them."""
        name = self.database.dialect.name(entity)
        order = f" ORDER BY {', '.join(self.values(name))}" if ordered else ""
        return self.database.transfer.read(entity, self.fields(name), condition, ending=order)


class Doubts:
    """`subject` says what the keys are keys of, and `existing` gives the table of all that there are now."""

    def __init__(
        self,
        keys: Keys,
        subject: dict[str, Any],
        records: TaskState,
        existing: Callable[[], Entity],
    ) -> None:
        self._keys, self.subject, self._records, self._existing = keys, subject, records, existing
        self._counted = records.counted

    @cached_property
    def _files(self) -> list[str]:
        return [
            name for name, subject in self._counted.subjects().items() if subject == self.subject
        ]

    def released(self) -> Iterable[bytes] | None:
        """The keys that a release covers."""
        if not self._records.releasing:
            return None
        if self._records.noticed not in self._files:
            raise Refused(
                "The rows that the notice counted can no longer be told. Run the task, and decide anew."
            )
        return self._counted.content([str(self._records.noticed)])

    @cached_property
    def _doubted(self) -> KeySet:
        return self._keys.loaded(self._counted.content(self._files))

    def among(self, entity: Entity, condition: str = TRUE) -> int:
        if not self._files:
            return 0
        return self._keys.database.count(
            entity, all_of([self._keys.term(self._doubted, entity).selects(), condition])
        )

    def count_in(self, content: Iterable[bytes]) -> tuple[str, str]:
        """Keep keys for a notice. Returns their file, and their digest."""
        self._fold(None, spare=self._records.noticed)
        return self._counted.add(self.subject, content)

    def forget(self, released: KeySet) -> None:
        self._fold(released)

    def _fold(self, without: KeySet | None, spare: str | None = None) -> None:
        """The earlier files become one, of the rows that are still there: a key may be given out again."""
        if self._files:
            keys, entity = self._keys, self._existing()
            left = all_of(
                [
                    keys.term(self._doubted, entity).selects(),
                    keys.term(without, entity).misses() if without else TRUE,
                ]
            )
            if keys.database.exists(entity, left):
                self._counted.add(self.subject, keys.read(entity, left))
            self._counted.remove([name for name in self._files if name != spare])
