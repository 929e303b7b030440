"""What RDF files and SPARQL endpoints share: an entity is a graph's IRI, or `default`."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator

from pyoxigraph import DefaultGraph, NamedNode, Triple

from ...model.errors import Refused
from ...model.schema import Entity
from ..base.documents import DocumentTarget, named

DEFAULT = "default"


def graph_of(entity: Entity) -> NamedNode | DefaultGraph:
    return DefaultGraph() if entity.name == DEFAULT else NamedNode(entity.name)


class Graphs(DocumentTarget):
    unit = "triple"

    def entity(self, name: str, *, may_be_new: bool = False) -> Entity:
        """An empty graph does not exist, so any IRI will do."""
        if name.casefold() == DEFAULT:
            return named(DEFAULT)
        try:
            return named(
                NamedNode(name[1:-1] if name.startswith("<") and name.endswith(">") else name).value
            )
        except ValueError as error:
            raise Refused(
                f"'{name[:200]}' is neither '{DEFAULT}' nor a graph's IRI: {error}."
            ) from None

    def known(self, name: str) -> Entity:
        entity = self.entity(name)
        if entity.name != DEFAULT and not self.count(entity):
            raise Refused(
                f"There is no graph {entity.name}, or it is empty. Write its whole IRI, or leave it out."
            )
        return entity

    def in_all_at(self, place: Hashable) -> Entity | None:
        entity = named(place[-1]) if isinstance(place, tuple) and place[-1] else None
        return entity if entity and self.place(entity) == place else None

    @abstractmethod
    def triples(self, entity: Entity) -> Iterator[Triple]:
        """With blank nodes that no other reading shares."""
