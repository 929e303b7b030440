"""Values between engines: they arrive whole, or the row is named."""

from datetime import datetime
from pathlib import Path

import pytest

from support.besom import route
from support.values import ROW, TYPES, plain, table


def send(besom, source, destination, /, **keys):
    return besom.define(
        source, route(**keys), targets=[{"name": "shop", "url": destination.url}]
    ).run()


@pytest.mark.parametrize("origin", TYPES)
def test_every_kind_of_value_crosses_between_all_engines(besom, db, new_db, origin):
    source = table(new_db(origin))
    source.insert("price", [(1, *ROW), (2, *[None] * len(ROW))])
    run = send(besom, source, table(db))
    assert run.status == "success", run.errors
    assert [tuple(map(plain, row)) for row in db.rows("SELECT * FROM price ORDER BY id")] == [
        (1, *ROW),
        (2, *[None] * len(ROW)),
    ]
    assert besom.succeed().total("written") == 0


def test_awkward_values_cross_within_an_engine_as_they_are_stored(besom, db, new_db):
    script = (Path(__file__).parents[1] / "data" / "awkward" / f"{db.engine}.sql").read_text(
        encoding="utf-8"
    )
    source, ends = new_db(db.engine).run(script), {"entity": "every_type"}
    source.run(
        mariadb="UPDATE every_type SET choice = 'x', touched = touched WHERE id = 2"
    )  # No strict session can write it.
    db.run(script).run("DELETE FROM every_type WHERE id > 0; UPDATE every_type SET txt = 'changed'")
    run = send(
        besom, source, db, source={"target": "db"} | ends, destination={"target": "shop"} | ends
    )
    assert run.status == "success", run.errors
    assert db.contents() == source.contents()


@pytest.mark.parametrize(
    ("into", "kind", "value"),
    [
        *((engine, kind, value) for engine in ("postgresql", "mariadb") for kind, value in [
            ("decimal(5, 2)", "1.239"), ("int", "1.5"), ("smallint", "99999"), ("int", "abc"), ("varchar(3)", "abcd"),
            ("varchar(3)", "abc  "), ("date", "2020-01-01 10:00:00"), ("float4", "0.123456789012"), ("float8", "0.1234567890123456789012"),
        ]),
        ("postgresql", "timestamp(0)", "2020-01-01 23:59:59.9"),
        ("postgresql", "text", "a\0b"),
        ("postgresql", "int NOT NULL", None),
        ("mariadb", "int NOT NULL", None),
        ("mariadb", "datetime", "2020-01-01 23:59:59.9"),
        ("mariadb", "enum('a', 'b')", "1"),
        ("mariadb", "varchar(5) CHARACTER SET latin1", "😀"),
        ("sqlite", "numeric", "0.1234567890123456789012"),
        ("sqlite", "real", "9007199254740993"),
        ("sqlite", "int", "abc"),
    ],
)  # fmt: skip
def test_a_value_that_does_not_fit_names_its_row(besom, new_db, into, kind, value):
    good = {"date": "2020-01-01", "time": "2020-01-01", "enum": "a"}.get(kind[:4], "1")
    source = new_db("sqlite").run("CREATE TABLE price (id int PRIMARY KEY, v text)")
    source.insert("price", [(n, value if n == 17 else good) for n in range(30)])
    shop = new_db(into).run(f"CREATE TABLE price (id int PRIMARY KEY, v {kind})")
    run = send(besom, source, shop)
    assert "The row with id = 17 " in run.errors[0].message
    assert shop.counts("price") == [0]


@pytest.mark.engines("postgresql", "mariadb")
def test_an_offset_is_converted_and_never_dropped(besom, db, new_db):
    source = new_db("sqlite").run(
        "CREATE TABLE price (id int PRIMARY KEY, at text); INSERT INTO price VALUES (1, '2020-06-01T08:00:00+02:00')"
    )
    db.run(
        f"CREATE TABLE price (id int PRIMARY KEY, at {'timestamp' if db.engine == 'postgresql' else 'datetime'})"
    )
    assert not send(besom, source, db).errors
    assert db.column("SELECT at FROM price") == [datetime(2020, 6, 1, 6)]


@pytest.mark.parametrize(
    ("origin", "was", "value", "into", "kind", "arrives"),
    [
        ("postgresql", "bit(8)", "B'00000011'", "mariadb", "bit(8)", b"\3"),
        ("postgresql", "bit(4)", "B'0101'", "mariadb", "int", 5),
        ("mariadb", "bit(4)", "b'0101'", "postgresql", "bit(4)", "0101"),
        ("postgresql", "real", "12345.67", "mariadb", "float", pytest.approx(12345.67, rel=1e-5)),
        ("mariadb", "float", "1.2345678", "postgresql", "real", 1.2345678),
        ("postgresql", "float8", "1e40", "mariadb", "decimal(50, 0)", 10**40),
        (
            "postgresql",
            "text",
            "'2020-06-01 08:00:00+02:00'",
            "postgresql",
            "timestamp",
            datetime(2020, 6, 1, 6),
        ),
        (
            "postgresql",
            "text",
            "'2020-06-01T08:00:00+02:00'",
            "mariadb",
            "datetime",
            datetime(2020, 6, 1, 6),
        ),
        ("sqlite", "int", "1701011200", "mariadb", "datetime", None),
        ("postgresql", "float8", "1e-40", "mariadb", "decimal(5, 2)", None),
        ("postgresql", "timetz", "'10:00+02'", "postgresql", "time", None),
        ("postgresql", "timestamp", "'2020-01-01 10:00'", "mariadb", "time", None),
        ("postgresql", "text", "'today'", "postgresql", "date", None),
        ("postgresql", "text", "'007'", "sqlite", "string", None),
    ],
)
def test_a_value_keeps_its_meaning_or_is_refused(
    besom, new_db, origin, was, value, into, kind, arrives
):
    source = new_db(origin).run(
        f"CREATE TABLE price (id int PRIMARY KEY, v {was}); INSERT INTO price VALUES (1, {value})"
    )
    run = send(
        besom,
        source,
        shop := new_db(into).run(f"CREATE TABLE price (id int PRIMARY KEY, v {kind})"),
    )
    assert shop.column("SELECT v FROM price") == [arrives] * (arrives is not None), run.errors
    assert ("does not fit" in str(run.errors)) == (arrives is None)
