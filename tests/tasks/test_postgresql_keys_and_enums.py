"""Keys that take NULL for equal to NULL, and arrays of enums."""

import pytest

from support.besom import counts, purge, route

TAG = """CREATE TABLE tag (id int PRIMARY KEY, name text NOT NULL, owner int,
    UNIQUE NULLS NOT DISTINCT (name, owner))"""


@pytest.fixture
def new_tags(new_db):
    def make(rows):
        db = new_db("postgresql")
        if db.connection.info.server_version < 150000:
            pytest.skip("NULLS NOT DISTINCT came with PostgreSQL 15")
        return db.run(f"{TAG}; INSERT INTO tag VALUES {rows}")

    return make


def test_an_import_skips_a_row_whose_key_with_null_is_taken(besom, new_tags):
    to = new_tags("(9, 'a', NULL)")
    besom.package(new_tags("(1, 'a', NULL), (2, 'a', 5), (3, 'b', NULL)"), {"to": to}).export()
    assert "key of a different row" in besom.import_(status="error").errors[0].message
    run = besom.import_(on_conflict="skip", preview=True)
    assert counts(run, "written", "skipped") == {"tag": (2, 1)}
    assert to.ids("tag") == [2, 3, 9]


def test_a_created_key_takes_nulls_for_equal_where_the_engine_can(besom, new_tags, new_db):
    to, lite = new_db("postgresql"), new_db("sqlite")
    besom.package(new_tags("(1, 'a', NULL)"), {"to": to, "lite": lite}).export()
    besom.import_()
    assert to.column("SELECT count(*) FROM pg_index WHERE indnullsnotdistinct") == [1]
    assert "will allow NULL more than once" in " ".join(besom.import_("lite").warnings)
    assert lite.ids("tag") == [1]


def test_an_undo_names_the_key_with_null_that_is_taken(besom, new_tags):
    db = new_tags("(1, 'a', NULL), (2, 'b', NULL)")
    run = besom.define(db, purge("tag", where="id < 3")).succeed()
    db.run("INSERT INTO tag VALUES (9, 'a', NULL)")
    assert "a different row has their name, owner" in besom.undo(run, "error").errors[0].message
    assert db.ids("tag") == [2, 9]


def test_a_route_first_removes_the_row_that_holds_a_key_with_null(besom, new_tags):
    db, shop = new_tags("(1, 'a', NULL), (2, 'b', NULL)"), new_tags("(9, 'z', NULL)")
    ends = {
        "source": {"target": "db", "entity": "tag"},
        "destination": {"target": "shop", "entity": "tag"},
    }
    besom.define(db, route(guard="none", **ends), targets=[{"name": "shop", "url": shop.url}])
    besom.succeed()
    db.run("UPDATE tag SET id = 3 WHERE id = 1")
    besom.succeed()
    assert shop.ids("tag") == [2, 3, 9]


@pytest.mark.parametrize("existing", ["", "CREATE TYPE \"Mood\" AS ENUM ('sad', 'o,k')"])
def test_an_array_of_an_enum_keeps_its_type(besom, new_db, existing):
    db = new_db("postgresql").run(
        """CREATE SCHEMA app; CREATE TYPE app."Mood" AS ENUM ('sad', 'o,k');
        CREATE TYPE size AS ENUM ('s', 'l');
        CREATE TABLE day (id int PRIMARY KEY, moods app."Mood"[], size size, sizes size[]);
        INSERT INTO day VALUES (1, '{sad,"o,k",NULL}', 's', '{{s},{l}}'), (2, '{}', NULL, NULL)"""
    )
    to, lite = new_db("postgresql").run(existing), new_db("sqlite")
    besom.package(db, {"to": to, "lite": lite}).export()
    assert not besom.import_(preview=True).warnings
    types = "SELECT pg_typeof(moods)::text, pg_typeof(sizes)::text FROM day LIMIT 1"
    assert to.rows(types) == [('"Mood"[]', "size[]")]
    assert to.contents() == db.contents()
    besom.import_("lite")
    assert lite.column("SELECT moods FROM day ORDER BY id") == ['{sad,"o,k",NULL}', "{}"]
