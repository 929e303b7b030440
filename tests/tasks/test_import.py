"""From a package file into each engine."""

from pathlib import Path

import pytest
from conftest import ENGINES

from support.besom import counts

AIRPORTS = """CREATE TABLE country (code varchar(2) PRIMARY KEY, name varchar(20));
CREATE TABLE airport (id int PRIMARY KEY, country varchar(2) {}, FOREIGN KEY (country) REFERENCES country (code));
CREATE TABLE gate (id int PRIMARY KEY, airport_id int NOT NULL, FOREIGN KEY (airport_id) REFERENCES airport (id));"""
FLIGHTS = """INSERT INTO country VALUES ('NL', 'Netherlands'), ('NO', 'Norway');
INSERT INTO airport VALUES (1, 'NL'), (2, 'NO'), (3, 'NL'); INSERT INTO gate VALUES (1, 1), (2, 2)"""


def links(besom, target):
    with besom.workspace._directory.connections() as connections:
        catalog = connections.open(target).catalog
        return sorted(
            (str(link), e.name)
            for e in catalog.entities.values()
            if e.in_all
            for link in catalog.links_into(e)
        )


@pytest.mark.parametrize("source", ENGINES)
def test_one_chinook_customer_goes_into_each_engine(besom, new_db, source):
    db, targets = new_db(source).load("chinook"), {engine: new_db(engine) for engine in ENGINES}
    key, invoice, total = (
        ("customer_id", "invoice", "total")
        if source == "postgresql"
        else ("CustomerId", "Invoice", "Total")
    )
    besom.package(
        db, targets, custom_filters=[{"name": "one", "entity": "customer", "where": f"{key} = 5"}]
    )
    exported = {
        name.lower().replace("_", ""): rows
        for name, rows in counts(besom.export(custom="one"), "written").items()
    }
    assert (
        exported["customer"],
        exported["invoice"],
        exported["invoiceline"],
        exported["track"],
    ) == (1, 7, 38, 38)
    assert exported["employee"] == 3 and "playlisttrack" not in exported
    for engine, to in targets.items():
        run = besom.import_(engine, preview=True)
        assert run.total("written") == sum(exported.values()) and not run.warnings
        assert to.column(f'SELECT DISTINCT "{key}" FROM "{invoice}"') == [5]
        assert float(to.column(f'SELECT sum("{total}") FROM "{invoice}"')[0]) == pytest.approx(
            40.62
        )
        assert links(besom, engine) == links(besom, "db")
        assert engine != "sqlite" or not to.rows("PRAGMA foreign_key_check")
        assert besom.import_(engine).total("present") == run.total("written")


@pytest.mark.parametrize("tables", ["new", "there"])
@pytest.mark.parametrize("mandatory", ["NOT NULL", ""])
def test_countries_except_nl_with_all_airports(besom, db, new_db, mandatory, tables):
    to = new_db(db.engine).run(AIRPORTS.format(mandatory) if tables == "there" else "")
    besom.package(
        db.run(AIRPORTS.format(mandatory) + FLIGHTS),
        {"to": to},
        entity_filters={"country": "code <> 'NL'"},
    )
    assert ("skips" if mandatory else "sets country to NULL") in besom.export().warnings[0]
    run = besom.import_(preview=True)
    if mandatory:
        assert (to.rows("SELECT * FROM airport"), to.ids("gate")) == ([(2, "NO")], [2])
        assert counts(run, "skipped") == {"airport": 2, "gate": 1}
    else:
        assert to.rows("SELECT * FROM airport ORDER BY 1") == [(1, None), (2, "NO"), (3, None)]
        assert counts(run, "unlinked") == {"airport": 2}
    again = besom.import_()
    assert (again.total("written"), again.total("unlinked"), again.total("present")) == (
        0,
        0,
        run.total("written"),
    )


def test_a_referent_in_the_target_counts(besom, db, new_db):
    to = new_db(db.engine).run(
        AIRPORTS.format("NOT NULL") + "INSERT INTO country VALUES ('NL', 'Holland')"
    )
    besom.package(
        db.run(AIRPORTS.format("") + FLIGHTS),
        {"to": to},
        entity_filters={"country": "code <> 'NL'"},
    ).export()
    assert not besom.import_().total("skipped") and to.ids("airport") == [1, 2, 3]


def test_a_differing_row_is_a_conflict(besom, db, new_db):
    to = new_db(db.engine).run(AIRPORTS.format("") + "INSERT INTO country VALUES ('NL', 'Holland')")
    besom.package(db.run(AIRPORTS.format("") + FLIGHTS), {"to": to}).export()
    before = to.contents()
    assert (
        "code = NL has the key of a different row"
        in besom.import_(status="error").errors[0].message
    )
    assert to.contents() == before
    run = besom.import_(on_conflict="attach", preview=True)
    assert (
        counts(run, "conflicts") == {"country": 1}
        and "will point to the target's" in run.warnings[0]
    )
    assert to.rows("SELECT * FROM country ORDER BY 1") == [("NL", "Holland"), ("NO", "Norway")]


def test_what_depends_on_a_row_that_clashes_by_another_key_is_skipped(besom, db, new_db):
    schema = AIRPORTS.format("NOT NULL").replace("name varchar(20)", "name varchar(20) UNIQUE")
    to = new_db(db.engine).run(schema + "INSERT INTO country VALUES ('XX', 'Netherlands')")
    besom.package(db.run(schema + FLIGHTS), {"to": to}).export()
    assert counts(besom.import_(on_conflict="skip", preview=True), "skipped") == {
        "country": 1,
        "airport": 2,
        "gate": 1,
    }


@pytest.mark.parametrize("tables", ["new", "there"])
def test_awkward_values_make_the_round_trip_unchanged(besom, db, new_db, tables):
    script = (Path(__file__).parents[1] / "data" / "awkward" / f"{db.engine}.sql").read_text()
    to = new_db(db.engine).run(f"{script}\nDELETE FROM every_type" if tables == "there" else "")
    besom.package(db.run(script), {"to": to}).export(password="é")
    besom.import_(password="e\u0301", preview=True)
    assert to.contents() == db.contents()
    assert besom.import_(password="é").total("written") == 0


@pytest.mark.parametrize(("source", "into", "tables"), [
    ("postgresql", "postgresql", "new"), ("postgresql", "mariadb", "new"), ("postgresql", "postgresql", "there"),
    ("mariadb", "sqlite", "new"), ("mariadb", "postgresql", "new"), ("mariadb", "mariadb", "there"),
])  # fmt: skip
def test_sakila_imports_with_its_cycle(besom, new_db, source, into, tables):
    db, to = new_db(source).load("sakila"), new_db(into)
    if tables == "there":
        everything = to.load("sakila").tables()
        to.run(
            postgresql=f"TRUNCATE {', '.join(everything)}",
            mariadb="SET foreign_key_checks = 0;"
            + "".join(f"TRUNCATE {table};" for table in everything),
        )
    total = besom.package(db, {"to": to}).export().total("written")
    run = besom.import_()
    assert (
        run.total("written") + run.total("present")
        == total
        == sum(map(len, to.contents().values()))
        > 46_000
    )
    assert source != into or to.contents() == db.contents()
    assert links(besom, "to") == links(besom, "db")
    to.run(
        "INSERT INTO actor (first_name, last_name, last_update) VALUES ('a', 'b', '2020-01-01 00:00:00')"
    )
    assert to.column("SELECT max(actor_id) FROM actor") == [201]


@pytest.mark.parametrize("source", ENGINES)
def test_values_cross_between_engines(besom, db, new_db, source):
    types = {
        "sqlite": "boolean, f real, b blob, t datetime, s text",
        "postgresql": "boolean, f real, b bytea, t timestamptz, s text",
        "mariadb": "boolean, f float, b blob, t datetime(6), s text CHARACTER SET latin1",
    }
    origin = new_db(source).run(
        f"CREATE TABLE v (id int PRIMARY KEY, d decimal(12,3), y {types[source]})"
    )
    time = "2020-06-01 06:00:00.5" if source == "mariadb" else "2020-06-01 08:00:00.5+02:00"
    origin.insert(
        "v", [(1, "-12.345", True, 0.1, b"\0\t\\N\xff", time, "€é\t\\N\r\n\f"), (2, *[None] * 6)]
    )
    besom.package(origin, {"to": db}).export()
    besom.import_()
    (_, d, y, f, b, t, s), nulls = db.rows("SELECT * FROM v ORDER BY id")
    assert (str(d), int(y), f, bytes(b), s, nulls) == (
        "-12.345",
        1,
        0.1,
        b"\0\t\\N\xff",
        "€é\t\\N\r\n\f",
        (2, *[None] * 6),
    )
    assert source == db.engine or str(t).startswith("2020-06-01 06:00:00.5")


@pytest.mark.engines("postgresql", "mariadb")
@pytest.mark.parametrize(
    ("column", "value", "why"),
    [
        ("decimal(5,2)", "1.239", "cannot hold '1.239' unaltered"),
        ("varchar(3)", "'abcd'", "does not fit"),
        ("smallint", "99999", "does not fit"),
        ("int NOT NULL", "NULL", "has no v"),
        ("int CHECK (v < 5)", "7", "cannot be imported"),
        ("int, more int NOT NULL", "1", "has no more"),
    ],
)
def test_what_does_not_fit_fails_the_whole_import(besom, db, new_db, column, value, why):
    origin = new_db("sqlite").run(
        AIRPORTS.format("")
        + f"{FLIGHTS}; CREATE TABLE z (id int PRIMARY KEY, v); INSERT INTO z VALUES (4, {value})"
    )
    besom.package(
        origin, {"to": db.run(f"CREATE TABLE z (id int PRIMARY KEY, v {column})")}
    ).export()
    run = besom.import_(status="error")
    assert why in run.errors[0].message and run.errors[0].entity == "z" and not run.total("written")
    assert db.contents() == {"z": []}


def test_rules_of_the_target_hold(besom, db, new_db):
    to = new_db(db.engine).run(AIRPORTS.format(""))
    besom.package(db.run(AIRPORTS.format("") + FLIGHTS)).export()
    for rule, why in [({"read_only": True}, "read-only"), ({"protected": ["gate"]}, "protected")]:
        assert why in besom.package(to, target=rule).import_("db", status="error").errors[0].message
        assert to.counts("country") == [0]


def test_twins_without_a_key_are_neither_lost_nor_doubled(besom, db, new_db):
    to = new_db(db.engine).run("CREATE TABLE hit (page varchar(9)); INSERT INTO hit VALUES ('a')")
    besom.package(
        db.run("CREATE TABLE hit (page varchar(9)); INSERT INTO hit VALUES ('a'), ('a'), (NULL)"),
        {"to": to},
    ).export()
    assert [besom.import_().total("written") for _ in range(2)] == [2, 0]
    assert to.contents() == db.contents()


@pytest.mark.parametrize(
    ("source", "there", "why"),
    [
        ("text; '007'", "int", "cannot hold '007'"),
        ("interval; '1 day 10:00'", "interval day", "cannot hold '1 day 10:00:00'"),
        ("int; 99", "int GENERATED ALWAYS AS (id * 2) STORED", "computes v"),
    ],
)
def test_no_value_is_altered_to_fit(besom, new_db, source, there, why):
    db, to = (
        new_db("postgresql").run(f"CREATE TABLE t (id int PRIMARY KEY, v {each})")
        for each in (source.split(";")[0], there)
    )
    besom.package(db.run(f"INSERT INTO t VALUES (1, {source.split(';')[1]})"), {"to": to}).export()
    assert why in besom.import_(status="error").errors[0].message


@pytest.mark.engines("sqlite", "postgresql")
def test_a_link_that_held_only_by_its_collation_costs_no_row(besom, db, new_db):
    origin = new_db("mariadb").run(
        AIRPORTS.format("NOT NULL") + FLIGHTS.replace("(3, 'NL')", "(3, 'nl')")
    )
    besom.package(origin, {"to": db}).export()
    assert (
        "country = nl points to a row of country that is spelled"
        in besom.import_(status="error").errors[0].message
    )


def test_wide_keys_and_special_indexes_do_not_stand_in_the_way(besom, db, new_db):
    many = ", ".join(f"c{n} varchar(255)" for n in range(70))
    origin = new_db("postgresql").run(
        f"""CREATE TYPE "Role" AS ENUM ('a', 'b');
        CREATE TABLE t (a text, b text, c text, d text, url text UNIQUE, doc jsonb, at point, role "Role", {many}, PRIMARY KEY (a, b, c, d));
        CREATE INDEX ON t USING gin (doc); CREATE INDEX ON t USING gist (at); CREATE INDEX ON t (c1, c2, c3, c4);
        INSERT INTO t (a, b, c, d, url, doc, role) SELECT 'a', 'b', 'c', 'd', repeat('u', 300), jsonb_agg(md5(n::text)), 'b' FROM generate_series(1, 300) n"""
    )
    besom.package(origin, {"to": db}).export()
    assert not besom.import_().warnings and db.column("SELECT role FROM t") == ["b"]
