"""Deleting rows inside a transaction, so that exactly those go which the archive has."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from ..model.errors import BesomError, Contention, TargetError
from ..model.schema import Entity
from ..selection.emptying import links_among
from ..targets.base.database import Database
from ..targets.base.sql import Sql
from .changes import Change

Group: TypeAlias = Mapping[Entity, Sequence[Sql]]
"""One entity with conditions that no row meets twice, or a cycle of entities with one condition each."""


@contextmanager
def naming(entity: Entity) -> Iterator[None]:
    try:
        yield
    except BesomError as error:
        error.entity = error.entity or entity.name
        raise


def statements(database: Database, group: Group) -> list[Sql]:
    if cycle := links_among(database, list(group)):
        return database.statements.deleting(
            {entity: each for entity, conditions in group.items() for each in conditions}, cycle
        )
    return [
        sql
        for entity, conditions in group.items()
        for c in conditions
        for sql in database.statements.deleting({entity: c})
    ]


class Removal:
    """Groups come children first. Create it before anything is changed: a trigger may alter rows that go later."""

    def __init__(
        self, change: Change, groups: Sequence[Group], also_changed: Sequence[Entity] = ()
    ) -> None:
        self._change, self._database = change, change.database
        self._groups = [
            kept for group in groups if (kept := {e: each for e, each in group.items() if each})
        ]
        entities = [*(entity for group in self._groups for entity in group), *also_changed]
        triggers = (
            trigger
            for entity in entities
            for trigger in self._database.catalog.table(entity).triggers
        )
        self._triggered = any(trigger.events & {"delete", "update"} for trigger in triggers)
        self._read: Counter[Entity] = Counter()
        for group in filter(self._is_read_first, self._groups):
            for entity, conditions in group.items():
                with naming(entity):
                    self._read[entity] = sum(
                        self._look_at(entity, condition) for condition in conditions
                    )

    def _is_read_first(self, group: Group) -> bool:
        """Row counts and RETURNING leave out what a trigger or a cascade within a cycle takes."""
        must_select = (
            self._change.writer is not None and not self._database.capabilities.returns_deleted_rows
        )
        return self._triggered or must_select or bool(links_among(self._database, list(group)))

    def _look_at(self, entity: Entity, condition: str) -> int:
        change, transfer = self._change, self._database.transfer
        if change.contents is None:
            return self._database.count(entity, condition)
        rows = transfer.read(entity, transfer.whole(entity), condition, lock=True)
        return change.keep({"table": change.contents.number(entity)}, rows)

    def delete(self) -> Counter[Entity]:
        deleted: Counter[Entity] = Counter()
        for group in self._groups:
            with naming(first := next(iter(group))):
                if self._is_read_first(group):
                    self._delete_as_read(group)
                    deleted.update({entity: self._read[entity] for entity in group})
                else:
                    deleted[first] = sum(self._take(first, condition) for condition in group[first])
        return deleted

    def _take(self, entity: Entity, condition: str) -> int:
        change, database = self._change, self._database
        if change.contents is None:
            return sum(map(database.execute, database.statements.deleting({entity: condition})))
        rows = database.transfer.take(entity, database.transfer.whole(entity), condition)
        return change.keep({"table": change.contents.number(entity)}, rows)

    def _delete_as_read(self, group: Group) -> None:
        database, read = self._database, sum(self._read[entity] for entity in group)
        in_cycle = bool(links_among(database, list(group)))
        counts = [database.execute(statement) for statement in statements(database, group)]
        if not in_cycle and self._change.writer and sum(counts) > read:
            raise Contention("New rows came between archiving and deleting.")
        if in_cycle or sum(counts) < read or self._triggered:
            for entity, conditions in group.items():
                if any(database.exists(entity, condition) for condition in conditions):
                    raise TargetError(
                        f"{entity.name} still has rows after DELETE: a trigger or rule keeps them."
                    )
