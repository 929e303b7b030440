"""An RDF file. It is streamed, so literals keep their exact form; comments and layout are not kept."""

import codecs
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from pyoxigraph import DefaultGraph, NamedNode, Quad, RdfFormat, Triple, parse, serialize

from ...model.definitions.address import Address
from ...model.definitions.target import Target
from ...model.errors import Refused, TargetError
from ...model.schema import Entity
from ..base.documents import Place, Ready, named
from ..base.replacing import check_replaceable, os_errors, replacing
from .graphs import DEFAULT, Graphs, graph_of

_FORMATS = {
    ".ttl": RdfFormat.TURTLE,
    ".trig": RdfFormat.TRIG,
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
}


class RdfFile(Graphs):
    def __init__(self, target: Target, address: Address) -> None:
        super().__init__(target)
        self._path = Path(address.database)
        if self._path.suffix.lower() not in _FORMATS:
            raise Refused(
                f"An RDF file's name ends in one of {', '.join(_FORMATS)}, which tells its format."
            )
        if not self._path.is_file():
            raise TargetError(f"There is no file {self._path}.")
        self._format = _FORMATS[self._path.suffix.lower()]
        self._prefixes: dict[str, str] = {}

    def _quads(self, rename: bool = False) -> Iterator[Quad]:
        with os_errors(self._path), self._path.open("rb") as file:
            if file.read(3) != codecs.BOM_UTF8:
                file.seek(0)
            try:
                yield from (parser := parse(file, self._format, rename_blank_nodes=rename))
            except SyntaxError as error:
                fix = " A relative IRI needs a @base." * ("No scheme found" in error.msg)
                raise TargetError(
                    f"{self._path.name} is not valid {self._format.name}: {error.msg}.{fix}"
                ) from error
            self._prefixes = dict(parser.prefixes)

    @cached_property
    def _counts(self) -> Counter[object]:
        return Counter(quad.graph_name for quad in self._quads())

    def entities(self) -> list[Entity]:
        graphs = sorted(
            (graph.value, triples)
            for graph, triples in self._counts.items()
            if isinstance(graph, NamedNode)
        )
        return [named(DEFAULT, self._counts[DefaultGraph()]), *(named(*graph) for graph in graphs)]

    def entity(self, name: str, *, may_be_new: bool = False) -> Entity:
        entity = super().entity(name)
        if entity.name != DEFAULT and not self._format.supports_datasets:
            raise Refused(
                f"{self._format.name} has no named graphs. Write '{DEFAULT}', or use TriG or N-Quads."
            )
        return entity

    def place(self, entity: Entity) -> Place:
        return "file", os.path.realpath(self._path), entity.name

    def count(self, entity: Entity) -> int:
        return self._counts[graph_of(entity)]

    def check_writable(self, entity: Entity) -> list[str]:
        return check_replaceable(self._path)

    def triples(self, entity: Entity) -> Iterator[Triple]:
        graph = graph_of(entity)
        return (quad.triple for quad in self._quads(rename=True) if quad.graph_name == graph)

    def replace(self, entity: Entity, clear: bool, content: Iterable[Triple], ready: Ready) -> None:
        graph, changed = graph_of(entity), Counter[str]()

        def quads() -> Iterator[Quad]:
            for quad in self._quads():
                if clear and quad.graph_name == graph:
                    changed["cleared"] += 1
                else:
                    yield quad
            for triple in content:
                changed["written"] += 1
                yield Quad(triple.subject, triple.predicate, triple.object, graph)

        self.count(entity)  # A first pass, which finds the prefixes.
        with replacing(self._path) as file:
            serialize(quads(), file, self._format, prefixes=self._prefixes)
            ready(changed["cleared"], changed["written"])
        del self._counts
