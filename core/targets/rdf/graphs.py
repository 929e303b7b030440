"""What RDF files and SPARQL endpoints share: an entity is a graph's IRI, or `default`."""

from abc import abstractmethod
from collections.abc import Iterator

from pyoxigraph import DefaultGraph, NamedNode, Triple

from ...model.errors import Refused
from ...model.schema import Entity
from ..holder import Holder, named

DEFAULT = "default"


def graph_of(entity: Entity) -> NamedNode | DefaultGraph:
    return DefaultGraph() if entity.name == DEFAULT else NamedNode(entity.name)


class Graphs(Holder):
    unit = "triple"

    def entity(self, name: str, *, may_be_new: bool = False) -> Entity:
        """An empty graph does not exist, so no name can be known to be wrong."""
        if name.casefold() == DEFAULT:
            return named(DEFAULT)
        try:
            return named(NamedNode(name[1:-1] if name.startswith("<") and name.endswith(">") else name).value)
        except ValueError as error:
            raise Refused(f"'{name[:200]}' is neither '{DEFAULT}' nor a graph's IRI: {error}.") from None

    def protected(self, strict: bool) -> list[Entity]:
        return [self.entity(name) for name in self.target.protected]

    @abstractmethod
    def triples(self, entity: Entity) -> Iterator[Triple]:
        """With blank nodes that no other reading shares."""
