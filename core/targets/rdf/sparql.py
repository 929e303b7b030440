"""A SPARQL 1.1 endpoint. A graph is replaced in one request, which is atomic where the endpoint makes it so."""

import io
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from pyoxigraph import (
    NamedNode,
    QueryResultsFormat,
    RdfFormat,
    Triple,
    parse,
    parse_query_results,
    serialize,
)

from ...model.definitions.address import Address
from ...model.errors import Refused, TargetError
from ...model.schema import Entity
from ..base.documents import Place, Ready, named
from ..http import Endpoint
from .graphs import DEFAULT, Graphs, graph_of

_MOST_GRAPHS = 10_000


def _in_graph(entity: Entity, pattern: str) -> str:
    return pattern if entity.name == DEFAULT else f"GRAPH {graph_of(entity)} {{ {pattern} }}"


def _as_data(triples: list[Triple]) -> bytes:
    """Some endpoints read \\\\u as an escape before they parse, even after a backslash. So that u is itself escaped."""
    text = serialize(triples, format=RdfFormat.N_TRIPLES) or b""
    return re.sub(
        rb"\\\\([uU])|\\.", lambda match: rb"\\\u00%x" % match[1][0] if match[1] else match[0], text
    )


class Sparql(Graphs):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint.target)
        self._endpoint, update_url = endpoint, endpoint.target.update_url
        self._update_url = Address.parse(update_url).endpoint if update_url else endpoint.url

    @contextmanager
    def _answer(self, query: str, accept: str) -> Iterator[IO[bytes]]:
        """Only once all of it has come."""
        body = query.encode()
        headers = {
            "Content-Type": "application/sparql-query",
            "Accept": accept,
            "Content-Length": str(len(body)),
        }
        with tempfile.TemporaryFile() as file:
            with self._endpoint.post(lambda: [body], headers) as response:
                for part in response.iter_bytes():
                    self._endpoint.cancellation.check()
                    file.write(part)
            file.seek(0)
            try:
                yield file
            except SyntaxError as error:
                raise TargetError(
                    f"Its answer is not {accept}. Is that the URL for SPARQL queries? {error.msg}"
                ) from error

    def _select(self, query: str) -> list[Any]:
        with self._answer(query, "application/sparql-results+json") as file:
            return list(parse_query_results(file, QueryResultsFormat.JSON))  # pyright: ignore[reportArgumentType]

    def entities(self) -> list[Entity]:
        rows = self._select(
            f"SELECT DISTINCT ?g WHERE {{ GRAPH ?g {{ ?s ?p ?o }} }} LIMIT {_MOST_GRAPHS + 1}"
        )
        if len(rows) > _MOST_GRAPHS:
            raise Refused(
                f"It has more than {_MOST_GRAPHS:,} graphs, which are too many to list. Name the graph."
            )
        return [
            named(DEFAULT),
            *map(named, sorted(row[0].value for row in rows if isinstance(row[0], NamedNode))),
        ]

    def place(self, entity: Entity) -> Place:
        """By the folder of the query URL, since a store's services are siblings: /query, /sparql, /update."""
        address = self.target.address
        host = "localhost" if address.is_local else address.host
        return (
            "sparql",
            f"{host}:{address.port or address.scheme}/{re.sub('(query|sparql)/?$', '', address.database)}",
            entity.name,
        )

    def count(self, entity: Entity) -> int:
        return int(
            self._select(f"SELECT (COUNT(*) AS ?n) WHERE {{ {_in_graph(entity, '?s ?p ?o')} }}")[0][
                0
            ].value
        )

    def check_writable(self, entity: Entity) -> list[str]:
        """An update that changes nothing shows whether updates are taken, and with which credentials."""
        if entity.name == DEFAULT and self._default_is_union():
            raise Refused(
                "Its default graph holds what the named graphs do, so it may be their union, and a change to it"
                " might reach them. Name a graph."
            )
        try:
            self._update(io.BytesIO(b"INSERT DATA { }"))
        except TargetError as error:
            raise TargetError(
                f"It takes no updates at {self._update_url}. Check 'update_url'. {error}"
            ) from error
        return []

    def _default_is_union(self) -> bool:
        some = "{ SELECT ?s ?p ?o WHERE { GRAPH ?g { ?s ?p ?o } } LIMIT 1000 }"
        rows = self._select(
            f"SELECT DISTINCT ?there WHERE {{ {some} BIND(EXISTS {{ ?s ?p ?o }} AS ?there) }}"
        )
        return [row[0].value for row in rows] in (["true"], ["1"])

    def _update(self, file: IO[bytes]) -> None:
        headers = {
            "Content-Type": "application/sparql-update",
            "Content-Length": str(file.seek(0, io.SEEK_END)),
        }

        def from_the_start() -> Iterable[bytes]:
            file.seek(0)
            return iter(lambda: file.read(1 << 16), b"")

        with self._endpoint.post(from_the_start, headers, self._update_url):
            pass

    def triples(self, entity: Entity) -> Iterator[Triple]:
        expected, read = self.count(entity), 0
        with self._answer(
            f"CONSTRUCT {{ ?s ?p ?o }} WHERE {{ {_in_graph(entity, '?s ?p ?o')} }}",
            "application/n-triples",
        ) as file:
            for read, quad in enumerate(parse(file, RdfFormat.TURTLE, rename_blank_nodes=True), 1):  # noqa: B007
                yield quad.triple
        if read < expected:
            raise TargetError(
                f"It counted {expected:,} triples in {entity.name}, but gave {read:,}. Does it limit its answers?"
            )

    def replace(self, entity: Entity, clear: bool, content: Iterable[Triple], ready: Ready) -> None:
        """The request is written out first, so an input that fails sends nothing. Blank nodes need it to be one."""
        written, triples = 0, iter(content)
        opening, closing = _in_graph(entity, "\0").split("\0")
        scope = "DEFAULT" if entity.name == DEFAULT else f"GRAPH {graph_of(entity)}"
        with tempfile.TemporaryFile() as file:
            file.write(
                (f"CLEAR SILENT {scope} ;\n" * clear + f"INSERT DATA {{ {opening}\n").encode()
            )
            while some := list(islice(triples, 5000)):
                written += len(some)
                file.write(_as_data(some))
            file.write(f"{closing} }}".encode())
            ready(self.count(entity) if clear else 0, written)
            self._update(file)
        if clear and (left := self.count(entity)) > written:
            raise TargetError(
                f"It accepted the update, but {entity.name} still has {left:,} triples."
            )
