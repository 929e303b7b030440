"""What Besom reads from SQLite's catalog, tried against what SQLite itself does."""

import subprocess
import sys

import pytest

from besom.core.model.definitions.target import Target
from besom.core.targets.connections import Connections
from support.besom import cleaner, counts, purge

pytestmark = pytest.mark.engines("sqlite")


@pytest.fixture
def catalog(db):
    """Call it once the tables exist."""
    with Connections({"db": Target(name="db", url=db.url)}, lambda path: False) as connections:
        yield lambda: connections.open("db").catalog


# Each case has the parent, its key that goes and its key that stays, the child's column, and two
# values in it. The first points to the key that goes, and the second to the other.
PARENTS = {
    "a column's collation beside an index's": (
        "(k text COLLATE NOCASE UNIQUE, status); CREATE UNIQUE INDEX i ON job (k COLLATE BINARY)",
        ("abc", "x"),
        "text REFERENCES job (k)",
        ("ABC", "X"),
    ),
    "an index's collation that is not the key's": (
        "(k text PRIMARY KEY, status, n AS (hex(k)), UNIQUE (k COLLATE NOCASE, n))",
        ("abc", "ABC"),
        "text COLLATE NOCASE REFERENCES job",
        ("abc", "ABC"),
    ),
    "a collation that only the primary key has": (
        "(k text, status, PRIMARY KEY (k COLLATE NOCASE))",
        ("abc", "x"),
        "text REFERENCES job",
        ("ABC", "X"),
    ),
    "a collation among comments and quotes": (
        """([k] text /* COLLATE nocase, */ CHECK (k COLLATE NOCASE <> ',') COLLATE 'rtrim'
        PRIMARY KEY, status) WITHOUT ROWID""",
        ("abc", "ABC"),
        "text REFERENCES JOB (K)",
        ("abc  ", "ABC "),
    ),
    "a number that points to a text": (
        "(k text PRIMARY KEY, status)",
        ("7", "07"),
        "REFERENCES job",
        (7, "07"),
    ),
    "a text that points to a number": (
        "(k int PRIMARY KEY, status)",
        (7, 8),
        "text REFERENCES job",
        ("07", "8.0"),
    ),
    "any type, which converts": (
        "(k ANY PRIMARY KEY, status)",
        (7, 8),
        "text REFERENCES job",
        ("7", "8"),
    ),
    "any type in a strict table, which does not": (
        "(k ANY PRIMARY KEY, status text) STRICT",
        (7, "7"),
        "REFERENCES job",
        (7, "7"),
    ),
}


@pytest.mark.parametrize("action", ["delete", "unlink", "keep"])
@pytest.mark.parametrize("case", PARENTS)
def test_a_foreign_key_matches_by_its_parents_affinity_and_collation(besom, db, case, action):
    parent, keys, column, values = PARENTS[case]
    db.run(f"CREATE TABLE job {parent}; CREATE TABLE note (id int PRIMARY KEY, ref {column})")
    db.insert("job", zip(keys, ["done", "done" if action == "keep" else "running"], strict=True))
    db.insert("note", enumerate(values[:1] if action == "keep" else values))
    besom.define(db, purge(related={"note": action}))

    _, left = besom.round_trip(db)

    assert [row[0] for row in left["job"]] == [keys[0] if action == "keep" else keys[1]]
    first = {"delete": [], "unlink": [(0, None)], "keep": [(0, values[0])]}[action]
    assert left["note"] == (first if action == "keep" else [*first, (1, values[1])])


def test_a_key_that_is_finer_than_its_foreign_key_is_refused(besom, db):
    """SQLite would cascade from 'a' to the rows of 'A'."""
    db.run(
        """CREATE TABLE job (k text COLLATE NOCASE, status, PRIMARY KEY (k COLLATE BINARY));
        CREATE TABLE note (ref text REFERENCES job ON DELETE CASCADE);
        INSERT INTO job VALUES ('a', 'done'), ('A', 'running'); INSERT INTO note VALUES ('A');"""
    )
    assert "which is not unique" in str(besom.define(db, purge()).run().errors)
    assert db.counts("job", "note") == [2, 1]


def test_generated_columns_and_deferred_keys_are_followed(besom, db):
    db.run(
        """CREATE TABLE job (id INTEGER PRIMARY KEY, status, k AS (id * 10) UNIQUE);
        CREATE TABLE note (id int PRIMARY KEY, n, ref AS (n + 1) STORED
            REFERENCES "JOB" (k) DEFERRABLE INITIALLY DEFERRED) WITHOUT ROWID;
        INSERT INTO job VALUES (1, 'done'), (2, 'running');
        INSERT INTO note VALUES (1, 9), (2, 19);"""
    )
    _, left = besom.define(db, purge(related={"note": "delete"})).round_trip(db)
    assert left == {"job": [(2, "running", 20)], "note": [(2, 19, 20)]}


def test_an_index_that_leaves_out_nulls_serves_a_link(besom, db):
    db.run(
        """CREATE TABLE job (id int PRIMARY KEY, status);
        CREATE TABLE note (ref int REFERENCES job ON DELETE CASCADE);
        CREATE INDEX i ON note (ref) WHERE ref IS NOT NULL;"""
    )
    assert not besom.define(db, purge()).plan().warnings
    plan = db.rows("EXPLAIN QUERY PLAN SELECT * FROM note WHERE ref IN (SELECT id FROM job)")
    assert plan[0][3].startswith("SEARCH note")


@pytest.mark.parametrize(
    ("index", "finds_rows", "is_key"),
    [
        ("(a)", True, True),
        ("(a) WHERE a IS NOT NULL", True, False),
        ("(a) WHERE b > 0", False, False),
        ("(a) WHERE b > 0 AND a IS NOT NULL", False, False),
        ("(a, lower(b))", True, False),
        ("(lower(a), a)", False, False),
    ],
)
def test_partial_and_expression_indexes_are_no_keys(db, catalog, index, finds_rows, is_key):
    db.run(f"CREATE TABLE t (a NOT NULL, b); CREATE UNIQUE INDEX i ON t {index}")
    table = catalog().table(catalog().entity("t"))
    assert (table.indexed(("a",)), table.key == ("a",)) == (finds_rows, is_key)


@pytest.mark.parametrize(
    ("definition", "numbered"),
    [
        ("(id INTEGER PRIMARY KEY)", True),
        ("(id INTEGER PRIMARY KEY DESC)", False),
        ("(id INTEGER PRIMARY KEY) WITHOUT ROWID", False),
        ("(id int PRIMARY KEY)", False),
    ],
)
def test_only_the_rowid_is_numbered(db, catalog, definition, numbered):
    db.run(f"CREATE TABLE t {definition}")
    assert catalog().table(catalog().entity("t")).column("id").numbered == numbered


@pytest.mark.parametrize(
    ("trigger", "is_refused"),
    [
        ("t DELETE/**/ON job BEGIN DELETE FROM ledger; END", True),
        ('"insert on" AFTER DELETE ON job BEGIN DELETE FROM ledger; END', True),
        ("t /* after update of */ DELETE ON job BEGIN DELETE/**/FROM[LEDGER]; END", True),
        ("t DELETE ON job BEGIN SELECT 1; UPDATE OR FAIL'ledger'SET id = 2; END", True),
        ("t DELETE ON job BEGIN DELETE FROM outer_view; END", True),
        ("t DELETE ON job BEGIN REPLACE INTO account VALUES (1); END", True),
        ("t DELETE ON job BEGIN INSERT INTO account VALUES (2); END", False),
        ("t DELETE ON job BEGIN SELECT '; delete from ledger'; -- update ledger\n END", False),
        ('"delete on" AFTER INSERT ON job BEGIN DELETE FROM ledger; END', False),
    ],
)
def test_a_trigger_that_reaches_a_protected_table_is_seen_in_the_plan(
    besom, db, trigger, is_refused
):
    db.run(
        f"""CREATE TABLE job (id int PRIMARY KEY, status); INSERT INTO job VALUES (1, 'done');
        CREATE TABLE account (id int PRIMARY KEY); INSERT INTO account VALUES (1);
        CREATE TABLE ledger (id int REFERENCES account ON DELETE CASCADE);
        INSERT INTO ledger VALUES (1);
        CREATE VIEW inner_view AS SELECT * FROM ledger;
        CREATE VIEW outer_view AS SELECT * FROM ledger;
        CREATE TRIGGER a INSTEAD OF DELETE ON outer_view BEGIN DELETE FROM Inner_View; END;
        CREATE TRIGGER b INSTEAD OF DELETE ON inner_view BEGIN DELETE FROM ledger; END;
        CREATE TRIGGER {trigger};"""
    )
    besom.define(db, purge(), protected=["ledger"])
    assert ("changes ledger, which is protected" in str(besom.plan().errors)) == is_refused
    assert (besom.run().status == "success") != is_refused
    assert db.rows("SELECT * FROM ledger") == [(1,)]


WITH_VEC = """
import ctypes, _sqlite3, sqlite3, sys, sqlite_vec
# Many builds of Python cannot load an extension, so this one is registered through the C library.
suffix = ".dylib" if sys.platform == "darwin" else ".so"
extension = ctypes.CDLL(sqlite_vec.loadable_path() + suffix)
ctypes.CDLL(_sqlite3.__file__).sqlite3_auto_extension(extension.sqlite3_vec_init)
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
for statement in sys.argv[2:]:
    rows = connection.execute(statement).fetchall()
print(rows)
"""


def run_with_vec(db, *statements):
    command = [sys.executable, "-c", WITH_VEC, str(db.path), *statements]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def test_the_shadow_tables_of_sqlite_vec_are_no_entities(besom, db, catalog):
    run_with_vec(
        db,
        "CREATE VIRTUAL TABLE docs USING vec0(v float[2], tag text, n integer, +body text)",
        "INSERT INTO docs (rowid, v, tag, n, body) VALUES (5, '[1, 2]', 'a', 1, 'b')",
    )
    db.run("CREATE TABLE docs_archive (id int); INSERT INTO docs_archive VALUES (1)")
    assert list(catalog().entities) == ["docs_archive"]

    run = besom.define(db, cleaner({"all": True})).succeed()

    assert counts(run) == {"docs_archive": 1}
    nearest = "SELECT rowid, tag, body FROM docs WHERE v MATCH '[1, 1]' AND k = 1"
    assert run_with_vec(db, nearest) == "[(5, 'a', 'b')]"


def test_a_table_that_may_belong_to_an_unknown_module_has_to_be_named(db, catalog):
    db.run(
        """CREATE TABLE words_vocab (a); CREATE TABLE wordsmith (a); PRAGMA writable_schema = ON;
        INSERT INTO sqlite_schema
            VALUES ('table', 'words', 'words', 0, 'CREATE VIRTUAL TABLE words USING spellfix1');"""
    )
    in_all = {name: entity.in_all for name, entity in catalog().entities.items()}
    assert in_all == {"words_vocab": False, "wordsmith": True}


def test_the_content_of_a_full_text_index_is_an_entity_under_any_name(db, catalog):
    db.run(
        """CREATE TABLE page_content (body);
        CREATE VIRTUAL TABLE page USING fts5(body, content='page_content');
        CREATE VIRTUAL TABLE note USING "fts5" (content);"""
    )
    assert list(catalog().entities) == ["note", "page_content"]
