"""SPARQL endpoints that differ from a plain Oxigraph: Virtuoso, and URLs that choose a graph."""

import httpx
import pyoxigraph as ox
import pytest

from support.besom import cleaner, counts, load
from support.servers import OxigraphServer
from support.services import VirtuosoServer


def canonical(n_triples):
    dataset = ox.Dataset(ox.parse(n_triples, ox.RdfFormat.TURTLE))
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return sorted(map(str, dataset))


def test_virtuoso_is_loaded_read_and_cleaned(besom, start_server, tmp_path):
    virtuoso = start_server(VirtuosoServer)

    def graph(iri):
        query = f"CONSTRUCT {{ ?s ?p ?o }} WHERE {{ GRAPH <{iri}> {{ ?s ?p ?o }} }}"
        accept = {"Accept": "application/n-triples"}
        return canonical(httpx.post(virtuoso.endpoint, data={"query": query}, headers=accept).text)

    def define(task):
        file = {"name": "file", "url": f"rdf:///{tmp_path}/in.nt"}
        return besom.define(f"sparql+{virtuoso.endpoint}", task, targets=[file])

    # Virtuoso cannot parse 5,000 triples in one operation. The blank node spans all of them.
    content = '_:a <http://x/p> "Łódź \\\\u0022 & + }" .\n'
    content += "".join(f'<http://x/{n}> <http://x/p> "{n}" .\n' for n in range(5200))
    content += "<http://x/0> <http://x/q> _:a .\n"
    (tmp_path / "in.nt").write_bytes(content.encode())
    define(load("http://x/g", "clear", ("file", "default"))).succeed()
    define(load("http://x/h", "clear", ("db", "http://x/g"))).succeed()
    assert graph("http://x/g") == graph("http://x/h") == canonical(content)

    assert define(cleaner("http://x/g")).succeed().deleted == 5202
    assert (len(graph("http://x/g")), len(graph("http://x/h"))) == (0, 5202)
    assert "may be their union" in define(cleaner("default")).run().errors[0].message

    everything = counts(define(cleaner({"all": True, "except": ["default"]})).succeed())
    assert everything["http://x/h"] == 5202
    assert graph("http://www.openlinksw.com/schemas/virtrdf#"), "its own settings are no entity"


@pytest.fixture(scope="module")
def oxigraph(start_server):
    return start_server(OxigraphServer)


@pytest.mark.parametrize(
    ("key", "query", "entity"),
    [
        ("url", "default-graph-uri=http://x/g", "default"),
        ("url", "default%2Dgraph-uri=http://x/g", "http://x/g"),
        ("url", "named-graph-uri=http://x/other", "http://x/g"),
        ("url", "union-default-graph", "default"),
        ("update_url", "using-graph-uri=http://x/g", "default"),
    ],
)
def test_a_url_that_chooses_graphs_is_refused(besom, oxigraph, key, query, entity):
    oxigraph.put("<http://x/a> <http://x/p> 1, 2 . <http://x/g> { <http://x/b> <http://x/p> 3 }")
    before, urls = oxigraph.quads(), oxigraph.target | {key: f"{oxigraph.target[key]}?{query}"}
    besom.define(urls["url"], cleaner(entity), update_url=urls["update_url"])
    for outcome in (besom.plan(), besom.run()):
        assert "name the graph as the entity" in outcome.errors[0].message
    assert oxigraph.quads() == before
