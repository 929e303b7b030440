"""Rows that point to PostgreSQL's large objects."""

import re

import pytest

from besom.core.model.errors import Refused
from support.besom import cleaner, load, purge, route

pytestmark = pytest.mark.engines("postgresql")


@pytest.fixture
def documents(db):
    return db.run(
        """CREATE EXTENSION lo; CREATE TABLE doc (id int PRIMARY KEY, "Body" lo);
        INSERT INTO doc SELECT n, lo_from_bytea(0, 'content') FROM generate_series(1, 2) n;
        CREATE TABLE other (id int PRIMARY KEY, "Body" oid)"""
    )


def refusal(besom, db, task, **keys):
    before = db.contents()
    run = besom.define(db, task, **keys).run()
    assert db.contents() == before
    assert "points to large objects" in run.errors[0].message
    return run.errors[0].message


def routing(source, destination, **keys):
    return route(
        source={"target": "db", "entity": source},
        destination={"target": "db", "entity": destination},
        **keys,
    )


def test_a_purge_runs_once_it_has_followed_the_advice(besom, documents):
    message = refusal(besom, documents, purge("doc", where="id = 1"))
    documents.run(re.search("CREATE EXTENSION.*;", message)[0])
    message = refusal(besom, documents, purge("doc", where="id = 1"))
    assert "'undo: none'" in message
    assert "CREATE TRIGGER" not in message
    besom.define(documents, purge("doc", where="id = 1", undo="none")).succeed()
    assert documents.counts("doc", "pg_largeobject_metadata", "pg_largeobject") == [1, 1, 1]

    assert "'mode: delete'" in refusal(
        besom, documents, cleaner({"entity": "doc", "mode": "truncate"})
    )
    besom.define(documents, cleaner("doc")).succeed()
    assert documents.counts("doc", "pg_largeobject_metadata") == [0, 0]


def test_no_task_strands_them(besom, documents):
    documents.run("ALTER TABLE doc ADD other_id int REFERENCES other ON DELETE CASCADE")
    for task in [
        purge("other", where="id = 1", undo="none"),
        cleaner("doc"),
        load("doc", "clear"),
        routing("other", "doc", columns={"id": "id"}, undo="none"),
    ]:
        assert "leave them behind" in refusal(besom, documents, task)


def test_no_task_copies_or_overwrites_their_ids(besom, documents, tmp_path):
    (tmp_path / "out").mkdir()
    files = [{"name": "files", "url": f"csv:///{tmp_path}/out"}]
    for task in [
        load("other", ("db", "doc")),
        load("doc.csv", ("db", "doc"), target="files"),
        routing("doc", "other"),
        routing("other", "doc", on_missing="keep"),
    ]:
        assert "'columns'" in refusal(besom, documents, task, targets=files)
    besom.define(documents, routing("doc", "other", columns={"id": "id"})).succeed()
    assert documents.ids("other") == [1, 2]
    with pytest.raises(Refused, match=r"large objects.*'entities'"):
        besom.package(documents).export()
    assert not besom.file.exists()


def test_an_array_of_them_counts(besom, documents):
    documents.run('CREATE TABLE mail AS SELECT id, ARRAY["Body"] AS parts FROM doc')
    assert "'parts'" in refusal(besom, documents, cleaner("mail"))


def test_an_oid_that_is_no_large_object_blocks_nothing(besom, documents):
    documents.run("INSERT INTO other VALUES (1, 'doc'::regclass), (2, NULL)")
    besom.define(documents, purge("other", where="id = 1")).round_trip(documents)
    besom.package(documents, entities=["other"]).export()
