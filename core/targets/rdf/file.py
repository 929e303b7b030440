"""An RDF file as a target.

The file is streamed from the parser to the serializer and never loaded into a store, so literals
keep their exact form. Comments and layout are lost when the file is replaced.
"""

import codecs
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from pyoxigraph import DefaultGraph, NamedNode, Quad, RdfFormat, Triple, parse, serialize

from ...model.definitions.address import Address
from ...model.definitions.target import Target
from ...model.errors import Refused, TargetError
from ...model.schema import Entity
from ..base.documents import BeforeReplace, Place, document_entity
from ..base.replacing import check_replaceable, os_errors, replacing
from .graphs import DEFAULT_GRAPH, GraphTarget, graph_of

_FORMATS_BY_SUFFIX = {
    ".ttl": RdfFormat.TURTLE,
    ".trig": RdfFormat.TRIG,
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
}


class RdfFile(GraphTarget):
    """The graphs in one Turtle, TriG, N-Triples or N-Quads file."""

    has_files = True

    def __init__(self, target: Target, address: Address) -> None:
        super().__init__(target)
        self._path = Path(address.database)
        suffix = self._path.suffix.lower()
        if suffix not in _FORMATS_BY_SUFFIX:
            raise Refused(
                f"An RDF file's name ends in one of {', '.join(_FORMATS_BY_SUFFIX)},"
                " which tells its format."
            )
        if not self._path.is_file():
            raise TargetError(f"There is no file {self._path}.")
        self._format = _FORMATS_BY_SUFFIX[suffix]
        self._prefixes: dict[str, str] = {}
        """The prefixes that the file declares are known once it has been read to its end."""
        self._triple_counts: Counter[object] | None = None

    def _read_quads(self, rename_blank_nodes: bool = False) -> Iterator[Quad]:
        """Yield all that the file holds, and then remember its prefixes."""
        with os_errors(self._path), self._path.open("rb") as file:
            if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                file.seek(0)
            try:
                parser = parse(file, self._format, rename_blank_nodes=rename_blank_nodes)
                yield from parser
            except SyntaxError as error:
                message = f"{self._path.name} is not valid {self._format.name}: {error.msg}."
                if "No scheme found" in error.msg:
                    message += " A relative IRI needs a @base."
                raise TargetError(message) from error
            self._prefixes = dict(parser.prefixes)

    def _count_by_graph(self) -> Counter[object]:
        """Count the triples of every graph. The file is read only once, until it is replaced."""
        if self._triple_counts is None:
            self._triple_counts = Counter(quad.graph_name for quad in self._read_quads())
        return self._triple_counts

    def entities(self) -> list[Entity]:
        counts = self._count_by_graph()
        iris = sorted(graph.value for graph in counts if isinstance(graph, NamedNode))
        named_graphs = [document_entity(iri, counts[NamedNode(iri)]) for iri in iris]
        return [document_entity(DEFAULT_GRAPH, counts[DefaultGraph()]), *named_graphs]

    def entity(self, name: str, *, may_be_new: bool = False) -> Entity:
        entity = super().entity(name)
        if entity.name != DEFAULT_GRAPH and not self._format.supports_datasets:
            raise Refused(
                f"{self._format.name} has no named graphs."
                f" Write '{DEFAULT_GRAPH}', or use TriG or N-Quads."
            )
        return entity

    def place(self, entity: Entity) -> Place:
        return "file", os.path.realpath(self._path), entity.name

    def count(self, entity: Entity) -> int:
        return self._count_by_graph()[graph_of(entity)]

    def check_writable(self, entity: Entity) -> list[str]:
        return check_replaceable(self._path)

    def triples(self, entity: Entity) -> Iterator[Triple]:
        graph = graph_of(entity)
        quads = self._read_quads(rename_blank_nodes=True)
        return (quad.triple for quad in quads if quad.graph_name == graph)

    def replace(
        self, entity: Entity, clear: bool, content: Iterable[Triple], ready: BeforeReplace
    ) -> None:
        graph = graph_of(entity)
        cleared = 0
        written = 0

        def new_quads() -> Iterator[Quad]:
            nonlocal cleared, written
            for quad in self._read_quads():
                if clear and quad.graph_name == graph:
                    cleared += 1
                else:
                    yield quad
            for triple in content:
                written += 1
                yield Quad(triple.subject, triple.predicate, triple.object, graph)

        self._count_by_graph()  # The serializer needs the prefixes, which this first pass finds.
        with replacing(self._path) as file:
            serialize(new_quads(), file, self._format, prefixes=self._prefixes)
            file.flush()
            ready(cleared, written)
        self._triple_counts = None
