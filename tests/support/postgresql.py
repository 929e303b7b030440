"""Helpers for the tests that hold Besom against PostgreSQL's own behaviour."""

import pytest


def needs_version(db, oldest=0, newest=99):
    """Skip the test unless the server's major version is in that range."""
    version = db.connection.info.server_version // 10000
    if not oldest <= version <= newest:
        pytest.skip(f"PostgreSQL {version} lacks this; see BESOM_TEST_POSTGRESQL_BIN")


def package_all(besom, db, to, only=None):
    """Define a package of all tables. `only` is the entity and the filter of its custom filter."""
    filters = [{"name": "one", "entity": only[0], "where": only[1]}] if only else []
    return besom.package(db, {"to": to}, custom_filters=filters)


def contents_after(db, statement):
    """Return all tables as the statement would leave them. Nothing is changed."""
    db.run(f"BEGIN; {statement}; SET CONSTRAINTS ALL IMMEDIATE")
    contents = db.contents()
    db.run("ROLLBACK")
    return contents


def assert_purges_as(besom, db, statement):
    """Check that the defined purge does as the statement does, as planned, and can be undone."""
    before, expected = db.contents(), contents_after(db, statement)
    assert expected != before
    plan, run = besom.plan(), besom.succeed()
    assert db.contents() == expected
    assert _changes(plan) == _changes(run)
    lost = sum(map(len, before.values())) - sum(map(len, expected.values()))
    assert run.deleted == lost
    besom.undo(run)
    assert db.contents() == before
    return plan


def _changes(outcome):
    return [(tally.entity, tally.deleted, tally.unlinked) for tally in outcome.entities]
