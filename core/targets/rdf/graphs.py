"""The base class that RDF files and SPARQL endpoints share."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator

from pyoxigraph import DefaultGraph, NamedNode, Triple

from ...model.errors import Refused
from ...model.schema import Entity
from ..base.documents import DocumentTarget, document_entity

DEFAULT_GRAPH = "default"
"""Users write this name for the graph that has no IRI."""
_EXCERPT_LENGTH = 200


def graph_of(entity: Entity) -> NamedNode | DefaultGraph:
    """Return the RDF term for the entity's graph. As text, an IRI comes in angle brackets."""
    return DefaultGraph() if entity.name == DEFAULT_GRAPH else NamedNode(entity.name)


class GraphTarget(DocumentTarget):
    """A target whose entities are graphs. An entity's name is the graph's IRI, or `default`."""

    unit = "triple"

    def entity(self, name: str, *, may_be_new: bool = False) -> Entity:
        """Accept any valid IRI, since RDF does not tell an empty graph from a missing one."""
        if name.casefold() == DEFAULT_GRAPH:
            return document_entity(DEFAULT_GRAPH)
        iri = name
        if name.startswith("<") and name.endswith(">"):
            iri = name[1:-1]
        try:
            return document_entity(NamedNode(iri).value)
        except ValueError as error:
            raise Refused(
                f"'{name[:_EXCERPT_LENGTH]}' is neither '{DEFAULT_GRAPH}' nor a graph's IRI:"
                f" {error}."
            ) from None

    def existing_entity(self, name: str) -> Entity:
        entity = self.entity(name)
        if entity.name != DEFAULT_GRAPH and not self.count(entity):
            raise Refused(
                f"There is no graph {entity.name}, or it is empty."
                " Write its whole IRI, or leave it out."
            )
        return entity

    def listed_entity_at(self, place: Hashable) -> Entity | None:
        if not isinstance(place, tuple) or not place[-1]:
            return None
        entity = document_entity(place[-1])
        return entity if self.place(entity) == place else None

    @abstractmethod
    def triples(self, entity: Entity) -> Iterator[Triple]:
        """Read a graph. Its blank nodes get new names, so that two inputs never share one."""
