"""A SPARQL 1.1 endpoint as a target.

A graph is replaced in one request, so the change is atomic if the endpoint's requests are.
"""

import io
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any
from urllib.parse import urlencode

from pyoxigraph import (
    NamedNode,
    QueryResultsFormat,
    RdfFormat,
    Triple,
    parse,
    parse_query_results,
)

from ...model.definitions.address import Address, parse_options
from ...model.errors import Refused, TargetError
from ...model.schema import Entity
from ..base.documents import BeforeReplace, Place, document_entity
from ..http import Endpoint
from .graphs import DEFAULT_GRAPH, GraphTarget, graph_of
from .sparql_update import write_update

_MAX_LISTED_GRAPHS = 10_000
_UNION_SAMPLE_TRIPLES = 1000
_UPLOAD_CHUNK_BYTES = 1 << 16
_GRAPH_PARAMETER = re.compile(r"(.*-)?(graph|context)(-uri)?", re.IGNORECASE)
"""The protocol's parameters that choose graphs, such as `default-graph-uri`, and vendors' own."""
_SYSTEM_GRAPHS = {"http://www.openlinksw.com/schemas/virtrdf#"}
"""Virtuoso keeps its own settings in a graph, which `all` must not reach."""


class SparqlStore(GraphTarget):
    """The graphs behind one SPARQL endpoint, which may take its updates at a second URL."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint.target)
        self._endpoint = endpoint
        update_url = endpoint.target.update_url
        self._update_url = Address.parse(update_url).endpoint if update_url else endpoint.url

    def entities(self) -> list[Entity]:
        graphs = self._select_values(
            f"SELECT DISTINCT ?g WHERE {{ GRAPH ?g {{ ?s ?p ?o }} }} LIMIT {_MAX_LISTED_GRAPHS + 1}"
        )
        if len(graphs) > _MAX_LISTED_GRAPHS:
            raise Refused(
                f"It has more than {_MAX_LISTED_GRAPHS:,} graphs, which are too many to list."
                " Name the graph."
            )
        iris = {graph.value for graph in graphs if isinstance(graph, NamedNode)} - _SYSTEM_GRAPHS
        return [document_entity(name) for name in (DEFAULT_GRAPH, *sorted(iris))]

    def place(self, entity: Entity) -> Place:
        """Identify the store by the folder of its query URL.

        The services of one store are siblings in that folder: /query, /sparql and /update.
        """
        address = self.target.address
        host = "localhost" if address.is_local else address.host
        folder = re.sub("(query|sparql)/?$", "", address.database)
        return "sparql", f"{host}:{address.port or address.scheme}/{folder}", entity.name

    def count(self, entity: Entity) -> int:
        counts = self._select_values(f"SELECT (COUNT(*) AS ?n) WHERE {{ {_all_triples(entity)} }}")
        return int(counts[0].value)

    def check_writable(self, entity: Entity) -> list[str]:
        """Send an empty update, to see whether the endpoint takes updates from this account."""
        self._refuse_graph_parameters()
        if entity.name == DEFAULT_GRAPH and self._default_graph_may_be_union():
            raise Refused(
                "Its default graph holds what the named graphs do, so it may be their union,"
                " and a change to it might reach them. Name a graph."
            )
        try:
            self._send_update(io.BytesIO(b"INSERT DATA { }"))
        except TargetError as error:
            shown_url = Address.parse(self._update_url).with_values_hidden()
            raise TargetError(
                f"It takes no updates at {shown_url}. Check 'update_url'. {error}"
            ) from error
        return []

    def triples(self, entity: Entity) -> Iterator[Triple]:
        """Read a graph, and raise at the end if the endpoint gave fewer triples than it counted."""
        expected = self.count(entity)
        received = 0
        query = f"CONSTRUCT {{ ?s ?p ?o }} WHERE {{ {_all_triples(entity)} }}"
        with self._query(query, "application/n-triples") as answer:
            for quad in parse(answer, RdfFormat.TURTLE, rename_blank_nodes=True):
                received += 1
                yield quad.triple
        if received < expected:
            raise TargetError(
                f"It counted {expected:,} triples in {entity.name}, but gave {received:,}."
                " Does it limit its answers?"
            )

    def replace(
        self, entity: Entity, clear: bool, content: Iterable[Triple], ready: BeforeReplace
    ) -> None:
        """Write the whole request to a file and then send it, so a failing input sends nothing.

        It has to be a single request, because a blank node's name means nothing in the next one.
        """
        with tempfile.TemporaryFile() as request:
            written = write_update(request, entity, clear, content)
            cleared = self.count(entity) if clear else 0
            ready(cleared, written)
            self._send_update(request)
        if clear:
            remaining = self.count(entity)
            if remaining > written:
                raise TargetError(
                    f"It accepted the update, but {entity.name} still has {remaining:,} triples."
                )

    def _refuse_graph_parameters(self) -> None:
        """Refuse a URL that chooses graphs. A count would heed that, but a CLEAR would not."""
        for key, url in self.target.urls_with_queries.items():
            for name in parse_options(Address.parse(url).web_query):
                if _GRAPH_PARAMETER.fullmatch(name):
                    raise Refused(
                        f"Its '{key}' has the parameter {name}, so Besom could count one graph and"
                        " change another. Remove it, and name the graph as the entity instead:"
                        " entity: THE-GRAPH-IRI"
                    )

    def _default_graph_may_be_union(self) -> bool:
        """Return whether the default graph holds all of a sample of the named graphs' triples."""
        sample = (
            "{ SELECT ?s ?p ?o WHERE { GRAPH ?g { ?s ?p ?o } }"
            f" LIMIT {_UNION_SAMPLE_TRIPLES} }}"
        )
        answers = self._select_values(
            f"SELECT DISTINCT ?there WHERE {{ {sample} BIND(EXISTS {{ ?s ?p ?o }} AS ?there) }}"
        )
        return [answer.value for answer in answers] in (["true"], ["1"])

    def _select_values(self, query: str) -> list[Any]:
        """Run a SELECT of one variable, and return the RDF term of each solution."""
        with self._query(query, "application/sparql-results+json") as answer:
            solutions: Any = parse_query_results(answer, QueryResultsFormat.JSON)
            return [solution[0] for solution in solutions]

    @contextmanager
    def _query(self, query: str, media_type: str) -> Iterator[IO[bytes]]:
        """Send a query, and yield its answer as a temporary file once all of it has arrived.

        A `SyntaxError` from the block is taken to mean that the answer is not of that media type.
        """
        self._refuse_graph_parameters()
        # The query goes as a form, since Virtuoso 7.2 never answers one that is posted directly.
        body = urlencode({"query": query}).encode()
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "Accept": media_type,
            "Content-Length": str(len(body)),
        }
        with tempfile.TemporaryFile() as answer:
            with self._endpoint.post(lambda: [body], headers) as response:
                for chunk in response.iter_bytes():
                    self._endpoint.cancellation.check()
                    answer.write(chunk)
            answer.seek(0)
            try:
                yield answer
            except SyntaxError as error:
                raise TargetError(
                    f"Its answer is not {media_type}. Is that the URL for SPARQL queries?"
                    f" {self._endpoint.redact(error.msg)}"
                ) from None

    def _send_update(self, request: IO[bytes]) -> None:
        length = request.seek(0, io.SEEK_END)
        headers = {"Content-Type": "application/sparql-update", "Content-Length": str(length)}

        def read_from_start() -> Iterable[bytes]:
            request.seek(0)
            return iter(lambda: request.read(_UPLOAD_CHUNK_BYTES), b"")

        with self._endpoint.post(read_from_start, headers, self._update_url):
            pass


def _all_triples(entity: Entity) -> str:
    """Return the pattern that matches every triple of the entity's graph."""
    if entity.name == DEFAULT_GRAPH:
        return "?s ?p ?o"
    return f"GRAPH {graph_of(entity)} {{ ?s ?p ?o }}"
