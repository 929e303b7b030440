"""The entities of a cleaner that are no tables: CSV files and graphs."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from ...model.definitions.cleaner import CleanerRow
from ...model.schema import Entity
from ...targets.base.documents import DocumentTarget, Place, document_entity
from ...writes.checks import check_replace
from ...writes.documents import DocumentWriter
from ..base import Context
from .tables import Position


@dataclass
class ListedDocument:
    """One CSV file or graph that a cleaner empties."""

    documents: DocumentTarget
    entity: Entity
    row: int
    """The number of the definition's row that lists it."""
    tally: int = 0

    @property
    def place(self) -> Place:
        return self.documents.place(self.entity)

    @property
    def position(self) -> Position:
        return Position(self.documents.target.name, self.entity.name, self.row)

    def check(self, context: Context, listed_by_name: bool) -> None:
        """Check that it can be read and replaced."""
        check_replace(self.documents, self.entity, context.warn)
        rows = self.documents.count(self.entity)  # This also shows that all of it can be read.
        if context.preview:
            context.log.update_tally(self.tally, deleted=rows)
        # A graph that does not exist cannot be told from an empty one.
        is_empty_graph = self.documents.unit == "triple" and not rows
        if listed_by_name and is_empty_graph and self.place not in context.written_earlier:
            context.warn(
                f"The graph {self.entity.name} is empty already."
                " If it should not be, check its name."
            )

    def empty(self, writer: DocumentWriter) -> None:
        writer.replace(
            self.documents,
            self.entity,
            (),
            clear=True,
            description=f"emptying {self.entity.name}",
            approve=lambda cleared, _written: {self.tally: {"cleaned": 1, "deleted": cleared}},
        )


def documents_of_row(
    documents: DocumentTarget, row: CleanerRow, row_number: int, context: Context
) -> list[ListedDocument]:
    """Return the files or graphs that a row means, with those that earlier tasks will create."""

    def find(name: str, find_existing: Callable[[str], Entity]) -> Entity:
        entity = documents.entity(name, may_be_new=True)
        if documents.place(entity) in context.written_earlier:
            return entity
        return find_existing(name)

    if row.entity is not None:
        return [ListedDocument(documents, find(row.entity, documents.entity), row_number)]

    spared = {documents.place(find(name, documents.existing_entity)) for name in row.except_}
    spared.update(documents.protectors)

    def name_if_emptied(place: Hashable) -> str | None:
        entity = None if place in spared else documents.listed_entity_at(place)
        return f"{documents.target.name}.{entity.name}" if entity else None

    context.log.access.sweeps.append(name_if_emptied)
    existing = [
        documents.entity(entity.name)
        for entity in documents.entities()
        if documents.place(entity) not in spared
    ]
    to_come = [documents.listed_entity_at(place) for place in context.written_earlier]
    names_to_come = sorted(entity.name for entity in to_come if entity)
    return [
        ListedDocument(documents, entity, row_number)
        for entity in [*existing, *map(document_entity, names_to_come)]
        if documents.place(entity) not in spared
    ]
