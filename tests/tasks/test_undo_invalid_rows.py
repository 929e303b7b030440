"""Rows that break a constraint already: the plan counts them, and an undo restores the others."""

import pytest

from support.besom import counts, purge


def fill(db):
    """Every hundredth of the 1,000 jobs has a negative size."""
    size = "CASE WHEN n % 100 = 0 THEN -n ELSE n END"
    db.run(f"INSERT INTO job SELECT n, 'done', {size} FROM {db.numbers(1000)}")


def assert_ten_stay_out(besom, db, constraint):
    (warning,) = [w for w in besom.define(db, purge()).plan().warnings if "job breaks" in w]
    assert constraint in warning and "in 10 rows" in warning
    run = besom.succeed()
    for outcome in (besom.workspace.undo.plan(run.id), besom.undo(run, "error")):
        assert counts(outcome, "written", "skipped") == {"job": (990, 10)}, outcome.stack_trace
    assert db.ids("job") == [n for n in range(1, 1001) if n % 100]
    return run


def test_a_check_that_was_bypassed(besom, db):
    if getattr(db.server, "mysqld", None):
        pytest.skip("MySQL proper cannot bypass an enforced check")
    check = "CONSTRAINT positive CHECK (size > 0)"
    inline = "" if db.engine == "postgresql" else f", {check}"
    db.run(
        f"CREATE TABLE job (id int PRIMARY KEY, status varchar(9), size int{inline})",
        sqlite="PRAGMA ignore_check_constraints = ON",
        mariadb="SET check_constraint_checks = 0",
    )
    fill(db)
    db.run(postgresql=f"ALTER TABLE job ADD {check} NOT VALID")
    assert_ten_stay_out(besom, db, "positive")


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("type_", ["amount", "nested", "amount[]"])
def test_a_domains_check_that_is_not_valid(besom, db, type_):
    db.run(
        """CREATE DOMAIN amount AS numeric(8, 2); CREATE DOMAIN nested AS amount NOT NULL;
        CREATE TABLE job (id int PRIMARY KEY, status text, size int)"""
    )
    fill(db)
    value = "ARRAY[1, size]" if "[" in type_ else "size"
    db.run(
        f"""ALTER TABLE job ALTER size TYPE {type_} USING {value};
        ALTER DOMAIN amount ADD CONSTRAINT positive CHECK (VALUE > 0) NOT VALID"""
    )
    before = db.contents()
    run = assert_ten_stay_out(besom, db, "positive")
    db.run("ALTER DOMAIN amount DROP CONSTRAINT positive")
    besom.undo(run)
    assert db.contents() == before


@pytest.mark.engines("postgresql")
def test_a_domain_that_has_become_not_null(besom, db):
    db.run(
        """CREATE DOMAIN word AS varchar(5) COLLATE "C";
        CREATE TABLE job (id word PRIMARY KEY, status text, size word);
        INSERT INTO job VALUES ('a', 'done', NULL), ('b', 'done', 'big')"""
    )
    run = besom.define(db, purge()).succeed()
    db.run("ALTER DOMAIN word SET NOT NULL")
    besom.undo(run, "error")
    assert db.ids("job") == ["b"]


@pytest.mark.engines("postgresql")
def test_a_not_null_that_is_not_valid(besom, db):
    if int(db.column("SHOW server_version_num")[0]) < 180000:
        pytest.skip("NOT NULL can be NOT VALID only from PostgreSQL 18 on")
    fill(db.run("CREATE TABLE job (id int PRIMARY KEY, status text, size int)"))
    db.run("UPDATE job SET size = NULL WHERE size < 0; ALTER TABLE job ADD NOT NULL size NOT VALID")
    assert_ten_stay_out(besom, db, "NOT NULL of size")


@pytest.mark.engines("mariadb")
def test_a_check_that_is_not_enforced_holds_nothing_back(besom, db):
    if not getattr(db.server, "mysqld", None):
        pytest.skip("Only MySQL proper has NOT ENFORCED")
    db.run(
        "CREATE TABLE job (id int PRIMARY KEY, status text, size int CHECK (size > 0) NOT ENFORCED)"
    )
    fill(db)
    assert not any("breaks" in warning for warning in besom.define(db, purge()).plan().warnings)
    besom.undo(besom.succeed())
    assert db.counts("job") == [1000]
