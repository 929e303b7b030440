"""Graphs, in a file and on a real Oxigraph server."""

import pyoxigraph as ox
import pytest

from support.besom import cleaner, counts, load
from support.servers import OxigraphServer

TRIG = rb"""@prefix : <http://x/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
:d :p 1 .
<http://x/g> { :a :p "} ; CLEAR ALL ; \\u0022 \\U \"\n" , [ :q _:b ] . _:b :q 2 }
<http://x/g#2> { :b :p 3 }"""


@pytest.fixture(scope="session")
def oxigraph(start_server):
    return start_server(OxigraphServer)


class Store:
    def __init__(self, kind, request, tmp_path):
        self.server = request.getfixturevalue("oxigraph") if kind == "sparql" else None
        self.path = tmp_path / f"kg.{kind}"
        self.target = self.server.target if self.server else {"url": f"rdf:///{self.path}"}
        if self.server:
            self.server.put(TRIG)
        else:
            self.path.write_bytes(
                b"\xef\xbb\xbf" + TRIG
                if kind == "trig"
                else ox.serialize(ox.parse(TRIG, ox.RdfFormat.TRIG), format=ox.RdfFormat.N_QUADS)
            )

    def graph(self, name):
        content = (
            self.server.quads()
            if self.server
            else self.path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        )
        wanted = ox.DefaultGraph() if name == "default" else ox.NamedNode(name)
        quads = ox.parse(
            content, ox.RdfFormat.TRIG if self.path.suffix == ".trig" else ox.RdfFormat.N_QUADS
        )
        found = ox.Dataset(ox.Quad(*quad.triple) for quad in quads if quad.graph_name == wanted)
        found.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
        return sorted(map(str, found))

    def define(self, besom, *steps, targets=(), **keys):
        return besom.define(
            self.target["url"],
            *steps,
            targets=targets,
            **{k: v for k, v in self.target.items() if k != "url"},
            **keys,
        )


@pytest.fixture(params=["trig", "nq", "sparql"])
def store(request, tmp_path):
    return Store(request.param, request, tmp_path)


GRAPHS = ["default", "http://x/g", "http://x/g#2"]


@pytest.mark.parametrize("name", GRAPHS)
def test_clearing_one_graph_never_touches_another(besom, store, name):
    before = {each: store.graph(each) for each in GRAPHS}
    assert store.define(besom, cleaner(name)).succeed().deleted == len(before[name]) > 0
    assert {each: store.graph(each) for each in GRAPHS} == before | {name: []}
    assert "is empty already" in besom.succeed().warnings[0]


def test_all_spares_and_an_iri_stays_an_iri(besom, store):
    assert (
        "nor a graph's IRI"
        in store.define(besom, cleaner("http://x/a> ; CLEAR ALL ; CLEAR GRAPH <http://x/b"))
        .run()
        .errors[0]
        .message
    )
    run = store.define(
        besom, cleaner({"all": True, "except": ["default"]}), protected=["http://x/g"]
    ).succeed()
    assert counts(run) == {"http://x/g#2": 1}


@pytest.mark.parametrize("origin", ["trig", "sparql"])
def test_a_graph_is_loaded_with_its_text_and_blank_nodes(besom, store, origin, request, tmp_path):
    (tmp_path / "other").mkdir()
    source = Store(origin, request, tmp_path / "other")
    wanted, targets = source.graph("http://x/g"), [{"name": "from", **source.target}]
    run = store.define(
        besom, load("http://x/g#2", "clear", ("from", "http://x/g")), targets=targets
    ).succeed()
    assert (counts(run, "deleted", "written"), store.graph("http://x/g#2")) == (
        {"http://x/g#2": (1, 4)},
        wanted,
    )
    assert (
        "allow_empty"
        in store.define(
            besom, load("http://x/g#2", "clear", ("from", "http://x/none")), targets=targets
        )
        .run()
        .errors[0]
        .message
    )
    assert store.graph("http://x/g#2") == wanted


def test_an_input_that_breaks_halfway_leaves_the_old_graph(besom, store, tmp_path):

    (source := tmp_path / "in.nt").write_text("<http://x/a> <http://x/p> <http://x/o> .\n" * 3)
    before = store.graph("http://x/g")
    besom.when("after_checks", lambda: source.write_text(source.read_text() + "<broken"))
    run = store.define(
        besom,
        load("http://x/g", "clear", ("in", "default")),
        targets=[{"name": "in", "url": f"rdf:///{source}"}],
    ).run()
    assert ("is not valid N-Triples" in run.errors[0].message, store.graph("http://x/g")) == (
        True,
        before,
    )


def test_a_file_keeps_its_literals_and_prefixes(besom, tmp_path):
    (file := tmp_path / "kg.trig").write_text(
        "@prefix : <http://x/> . :a :p 01, 1, 1.2345678901234567E0 . :g { :b :p 2 }"
    )
    besom.define(f"rdf:///{file}", cleaner("http://x/g")).succeed()
    assert "@prefix : <http://x/>" in file.read_text()
    assert sorted(quad.object.value for quad in ox.parse(path=file)) == [
        "01",
        "1",
        "1.2345678901234567E0",
    ]


def test_a_union_default_graph_and_an_endpoint_without_updates_are_refused(besom, start_server):
    union = start_server(OxigraphServer, "--union-default-graph")
    union.put(TRIG)
    assert (
        "may be their union"
        in besom.define(
            union.target["url"], cleaner("default"), update_url=union.target["update_url"]
        )
        .run()
        .errors[0]
        .message
    )
    assert (
        "Check 'update_url'"
        in besom.define(union.target["url"], cleaner("http://x/g")).run().errors[0].message
    )


@pytest.mark.parametrize(
    ("user", "header"), [("me@", "Basic bWU6c2VjcmV0LTE="), ("", "Bearer secret-1")]
)
def test_credentials_are_sent(besom, oxigraph, new_web, user, header):
    oxigraph.put(TRIG)
    gate = new_web(forward_to=oxigraph.base, demanding=header)
    url = f"sparql+http://{user}127.0.0.1:{gate.port}/query"
    keys = {"update_url": f"http://127.0.0.1:{gate.port}/update"}
    assert (
        "401"
        in besom.define(url, cleaner("http://x/g"), password="wrong", **keys)
        .run()
        .errors[0]
        .message
    )
    assert (
        besom.define(url, cleaner("http://x/g"), password="secret-1", **keys).succeed().deleted == 4
    )
    besom.define(url, cleaner("http://x/g"), update_url="http://localhost:1/update")
    assert not besom.workspace.targets.all()[0].has_password


@pytest.mark.parametrize("typo", ["http://x/gg", "x:g"])
def test_a_mistyped_graph_spares_nothing_and_so_is_refused(besom, store, typo):
    for spared, protected in [([typo], []), ([], [typo])]:
        run = store.define(
            besom, cleaner({"all": True, "except": spared}), protected=protected
        ).run()
        assert f"There is no graph {typo}" in run.errors[0].message
        assert len(store.graph("http://x/g")) == 4


def test_all_goes_before_an_unordered_load_of_a_new_graph(besom, store):
    tasks = [
        load("http://x/new", ("db", "http://x/g"), name="fill"),
        cleaner({"all": True, "except": ["http://x/g"]}, name="wipe"),
    ]
    runs = store.define(besom, tasks).run_all()
    assert [(run.status, "'wipe' empties db.http://x/new" in run.warnings[0]) for run in runs] == [
        ("success", True)
    ] * 2
    assert (len(store.graph("http://x/new")), store.graph("default")) == (4, [])
