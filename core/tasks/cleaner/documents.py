"""A cleaner's entities that are no tables: CSV files and graphs."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from ...model.definitions.cleaner import CleanerRow
from ...model.schema import Entity
from ...targets.base.documents import DocumentTarget, Place, named
from ..base import Context


@dataclass
class DocumentEntity:
    documents: DocumentTarget
    entity: Entity
    row: int
    tally: int = 0

    @property
    def place(self) -> Place:
        return self.documents.place(self.entity)

    @property
    def where(self) -> tuple[str, str, int]:
        return self.documents.target.name, self.entity.name, self.row

    def check(self, context: Context, listed: bool) -> None:
        context.check_replaceable(self.documents, self.entity)
        rows = self.documents.count(self.entity)  # Which also shows that all of it can be read.
        context.log.amend(self.tally, deleted=rows * context.preview)
        if (
            listed
            and not rows
            and self.documents.unit == "triple"
            and self.place not in context.to_come
        ):
            context.log.warn(
                f"The graph {self.entity.name} is empty already. If it should not be, check its name."
            )

    def empty(self, context: Context) -> None:
        cleared: list[int] = []

        def ready(rows: int, _: int) -> None:
            cleared.append(rows)
            context.checkpoint(f"emptying {self.entity.name}")

        self.documents.replace(self.entity, True, (), ready)
        context.log.amend(self.tally, cleaned=True, deleted=cleared[0])
        context.checkpoint(None)


def held_in(
    documents: DocumentTarget, row: CleanerRow, index: int, context: Context
) -> list[DocumentEntity]:
    def found(name: str, existing: Callable[[str], Entity]) -> Entity:
        entity = documents.entity(name, may_be_new=True)
        return entity if documents.place(entity) in context.to_come else existing(name)

    if row.entity is not None:
        return [DocumentEntity(documents, found(row.entity, documents.entity), index)]
    kept = {
        documents.place(found(name, documents.known)) for name in row.except_
    } | documents.protectors.keys()

    def swept(place: Hashable) -> str | None:
        entity = None if place in kept else documents.in_all_at(place)
        return entity and f"{documents.target.name}.{entity.name}"

    context.log.touches.sweeps.append(swept)
    coming = sorted(entity.name for entity in map(documents.in_all_at, context.to_come) if entity)
    there = (entity.name for entity in documents.entities() if documents.place(entity) not in kept)
    wanted = [*map(documents.entity, there), *map(named, coming)]
    return [
        DocumentEntity(documents, entity, index)
        for entity in wanted
        if documents.place(entity) not in kept
    ]
