"""A filter needs the exact text, even where a PostgreSQL column ignores case."""

import pytest

from support.besom import counts, purge

pytestmark = pytest.mark.engines("postgresql")


def assert_needs_exact_text(besom, db, column_type, filters):
    db.run(
        f"CREATE TABLE job (id int PRIMARY KEY, status {column_type});"
        " INSERT INTO job VALUES (1, 'done'), (2, 'DONE'), (3, 'open')"
    )
    for where in ["status = 'done'", "status in ('done', 'x')", "status <> 'done'", *filters]:
        assert counts(besom.define(db, purge(where=where)).plan()) == {"job": 1}, where


def test_citext(besom, db):
    db.run("CREATE EXTENSION citext; CREATE DOMAIN word AS citext")
    assert_needs_exact_text(besom, db, "word", ["status like 'do%'"])


def test_a_nondeterministic_collation(besom, db):
    if not db.rows("SELECT 1 FROM pg_collation WHERE collprovider = 'i'"):
        pytest.skip("this server has no ICU")
    db.run(
        "CREATE COLLATION ci (provider = icu, locale = '@colStrength=secondary', deterministic = false)"
    )
    assert_needs_exact_text(besom, db, "text COLLATE ci", [])
