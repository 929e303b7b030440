"""A route into a table that takes differently written keys for equal."""

import pytest

from support.besom import counts, route

LENIENT = {
    "sqlite": "text COLLATE NOCASE",
    "postgresql": "citext",
    "mariadb": "varchar(20) COLLATE utf8mb4_general_ci",
}


@pytest.fixture
def source(new_db):
    return new_db("sqlite").run(
        """CREATE TABLE price (code text NOT NULL PRIMARY KEY, amount int);
        INSERT INTO price VALUES ('muller', 1), ('other', 2)"""
    )


@pytest.fixture
def shop(db):
    db.run(postgresql="CREATE EXTENSION citext")
    return db.run(f"CREATE TABLE price (code {LENIENT[db.engine]} PRIMARY KEY, amount int)")


def define(besom, source, shop, **target):
    return besom.define(source, route(), targets=[{"name": "shop", "url": shop.url, **target}])


def add_ledger(shop):
    shop.run(
        f"""CREATE TABLE ledger (code {LENIENT[shop.engine]},
            FOREIGN KEY (code) REFERENCES price (code) ON UPDATE CASCADE)"""
    )


def test_a_key_takes_its_new_spelling(besom, source, shop):
    define(besom, source, shop).succeed()
    spelling = "Müller" if shop.engine == "mariadb" else "MULLER"
    source.run(f"UPDATE price SET code = '{spelling}' WHERE amount = 1")
    assert counts(besom.plan(), "written") == {"price": 1}
    assert counts(besom.succeed(), "written", "deleted") == {"price": (1, 0)}
    assert shop.rows("SELECT * FROM price ORDER BY amount") == [(spelling, 1), ("other", 2)]
    assert counts(besom.succeed(), "written", "deleted") == {}


def test_a_protected_table_stops_only_the_run_that_would_respell_its_key(besom, source, shop):
    add_ledger(shop)
    define(besom, source, shop, protected=["ledger"]).succeed()
    shop.run("INSERT INTO ledger VALUES ('muller')")
    source.run("UPDATE price SET amount = 7")
    assert counts(besom.succeed(), "written") == {"price": 2}

    source.run("UPDATE price SET code = upper(code)")
    before = shop.contents()
    assert "which is protected" in besom.run().errors[0].message
    assert shop.contents() == before


@pytest.mark.engines("mariadb")
def test_the_plan_names_the_table_that_follows_a_new_spelling(besom, source, shop):
    add_ledger(shop)
    assert "ON UPDATE" not in str(define(besom, source, shop).succeed().warnings)
    shop.run("INSERT INTO ledger VALUES ('muller')")
    source.run("UPDATE price SET code = 'Müller' WHERE amount = 1")
    assert "changes ledger(code) too" in str(besom.plan().warnings)
    besom.succeed()
    assert shop.column("SELECT code FROM ledger") == ["Müller"]


@pytest.mark.engines("postgresql")
def test_a_number_in_a_key_takes_its_new_scale(besom, db, new_db):
    table = "CREATE TABLE price (code numeric PRIMARY KEY); INSERT INTO price VALUES "
    shop = new_db("postgresql").run(f"{table} (1.0)")
    task = route(guard="none")
    besom.define(db.run(f"{table} (1.00)"), task, targets=[{"name": "shop", "url": shop.url}])
    besom.succeed()
    assert shop.column("SELECT code::text FROM price") == ["1.00"]
