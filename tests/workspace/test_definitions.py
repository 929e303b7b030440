import pytest
from hypothesis import given
from hypothesis import strategies as st

from besom.core.model.definitions.file import read_definitions
from besom.core.model.errors import Invalid, Refused
from besom.core.model.graph import components, reachable
from besom.core.workspace import Workspace

TEXT = """\
targets:
  - {name: NO, url: "sqlite:///ä.db", protected: [007, 1e3, 2026-01-01]}
processes:
  - name: p
    steps:
      - name: s
        tasks:
          - name: t
            kind: cleaner
            entities:
              - {target: NO, all: true, except: ["a: b"]}
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "d.yaml").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return read_definitions(tmp_path / "d.yaml")

    return read


def test_names_stay_as_written_and_paths_start_from_the_file(read, tmp_path):
    (target,) = read(TEXT).targets
    assert (target.name, target.protected) == ("NO", ("007", "1e3", "2026-01-01"))
    assert target.url == f"sqlite:///{tmp_path}/ä.db"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(read, encoding):
    assert read(TEXT.replace("\n", "\r\n\r\n").encode(encoding)) == read(TEXT)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            TEXT.replace("except", "exept"),
            r"processes\[p\].steps\[s\].tasks\[t\].entities\[1\].exept: .*'except'",
        ),
        (TEXT.replace("kind: cleaner", "kind: mop"), "kind must be one of"),
        (TEXT.replace("all: true", "all: true, entity: x"), "either an entity or"),
        (TEXT.replace("name: t", "name: a/b"), "cannot hold '/'"),
        (TEXT.replace("name: t", "name: t\n            after: [t]"), "wait for each other"),
        (TEXT.replace("  - name: p", "\t- name: p"), "line 4: a tab"),
        (TEXT + "targets: []", "given twice"),
        (TEXT.encode("latin-1"), "UTF-8"),
        ("", "no definitions"),
        ("a: " + "[" * 5000 + "]" * 5000, "nests deeper"),
        ("a: &a [*a]", "nests deeper"),
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            "aliases expand",
        ),
        ("a: !!python/object/apply:os.getcwd []", "constructor"),
        ("#" * 5_000_001, "larger than"),
    ],
    ids=lambda value: value[:20] if len(value) < 80 else "",
)
def test_bad_files_are_refused_with_their_cause(read, content, words):
    with pytest.raises(Refused, match=words):
        read(content)


@pytest.mark.file_store
def test_apply_is_whole_or_nothing_and_a_dump_gives_itself(besom, read, tmp_path):
    definitions = besom.workspace.definitions
    with pytest.raises(Invalid, match="no target 'nope'"):
        definitions.apply(read(TEXT.replace("target: NO", "target: nope")))
    assert len(definitions.apply(read(TEXT), dry_run=True)) == 2
    assert definitions.active().to_dict() == {}
    definitions.apply(read(TEXT))
    assert definitions.apply(read(TEXT)) == []
    other = Workspace(tmp_path / "other").definitions
    other.apply(read(definitions.dump()))
    assert other.dump() == definitions.dump()
    assert [(c.name, c.action) for c in other.apply(read("targets: []"), prune=True)] == [
        ("NO", "removed"),
        ("p", "removed"),
    ]


@given(st.sets(st.tuples(st.integers(0, 7), st.integers(0, 7))))
def test_components_are_the_cycles_in_order(edges):
    def before(node):
        return [b for a, b in edges if a == node]

    place = {
        node: index for index, group in enumerate(components(range(8), before)) for node in group
    }
    reach = {node: set(reachable([node], before)) for node in range(8)}
    assert all(place[b] <= place[a] for a, b in edges)
    assert all(
        (place[a] == place[b]) == (a in reach[b] and b in reach[a])
        for a in range(8)
        for b in range(8)
    )
