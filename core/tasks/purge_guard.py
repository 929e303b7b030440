"""The guard as a purge uses it: it knows roots by their keys, which it keeps in the task's counted files."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from ..model.errors import Refused
from ..model.guard import Census
from ..model.notice import Sample
from ..model.schema import Entity
from ..selection.keys import KeySet, Term, read_keys
from ..targets.database import Database
from ..targets.sql import TRUE, all_of
from .purge_scope import Scope, Survey
from .records import Records
from .samples import sample


def subject(database: Database, entity: Entity) -> dict[str, Any]:
    return {"place": [entity.schema, entity.table], "key": list(database.catalog.table(entity).key)}


class PurgeGuard:
    def __init__(self, scope: Scope, records: Records) -> None:
        self._scope, self._records, self._counted = scope, records, records.counted
        self._subject = subject(scope.database, scope.root)

    @cached_property
    def _files(self) -> list[str]:
        return self._counted.names(self._subject)

    def released(self) -> Iterable[bytes] | None:
        """The keys that a release covers."""
        if not self._records.releasing:
            return None
        if self._records.noticed not in self._files:
            raise Refused("The rows that the notice counted can no longer be told. Run the task, and decide anew.")
        return self._counted.content(str(self._records.noticed))

    @cached_property
    def _doubted(self) -> Term | None:
        if not self._files:
            return None
        keys = KeySet.of_rows(self._scope.database, self._scope.root, indexed=True)
        keys.load(chunk for name in self._files for chunk in self._counted.content(name))
        return keys.rows_of(self._scope.root)

    def census(self, survey: Survey, guarded: bool) -> Census:
        scope, doubted = self._scope, self._doubted if guarded and survey.roots else None
        return Census(
            rows=survey.roots,
            total=survey.total,
            source_rows=survey.total,
            doubted=scope.database.count(scope.root, all_of([doubted.selects(), scope.is_root])) if doubted else 0,
            reach=tuple(entity.name for entity in scope.changed),
        )

    def sample(self, survey: Survey, rows: int) -> Sample:
        scope, age = self._scope, self._scope.roots.age
        conditions = (all_of([scope.windows.condition(window), scope.is_root]) for window in survey.windows)
        return sample(scope.database, scope.root, conditions, rows, [age.column.name] if age else [])

    def count_in(self, survey: Survey) -> tuple[str, str]:
        """Keep the keys of the roots for a notice. Returns their file, and their digest."""
        scope = self._scope

        def keys() -> Iterator[bytes]:
            for window in survey.windows:
                yield from read_keys(
                    scope.database, scope.root, all_of([scope.windows.condition(window), scope.is_root])
                )

        self._fold(TRUE, spare=self._records.noticed)
        return self._counted.add(self._subject, keys())

    def forget_released(self) -> None:
        if released := self._scope.roots.released:
            self._fold(released.misses())

    def _fold(self, condition: str, spare: str | None = None) -> None:
        """Fold the earlier files into one, of the rows that are still there. A key may be given out again."""
        scope, files = self._scope, self._files
        if self._doubted and scope.database.exists(scope.root, left := all_of([self._doubted.selects(), condition])):
            self._counted.add(self._subject, read_keys(scope.database, scope.root, left))
        self._counted.remove([name for name in files if name != spare])
