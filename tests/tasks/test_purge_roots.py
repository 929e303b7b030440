"""Which rows a purge takes for roots: cutoffs, filters and the last ones."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from besom.core.model.base import validate
from besom.core.model.definitions.process import Task
from besom.core.model.errors import Invalid
from besom.core.model.filters.parser import Filter
from besom.core.model.units import Duration
from besom.core.selection import windows
from support.besom import counts, purge

NOON = {"column": "at", "before": "2026-03-10T12:00:00Z"}


def staying(besom, db, **keys):
    return [row[0] for row in besom.define(db, purge(**keys)).round_trip(db)[1]["job"]]


def test_awkward_values_come_back_exactly(besom, db):
    db.run(
        (Path(__file__).parents[1] / "data" / "awkward" / f"{db.engine}.sql").read_text(
            encoding="utf-8"
        )
    )
    besom.define(
        db, purge("every_type", older_than={"column": "created_at", "before": "2021-01-01"})
    )
    run, _ = besom.round_trip(db)
    assert counts(run, "deleted", "undated") == {
        "every_type": ({"sqlite": 6, "postgresql": 5, "mariadb": 4}[db.engine], 1)
    }


@pytest.mark.engines("sqlite")
def test_dates_in_text_are_read_as_instants(besom, db):
    going = ["2026-03-10 11:59:59", "2026-03-10T13:00:00+02:00", "2026-03-09"]
    newer = ["2026-03-10 18:00:00", "2026-03-10T08:00:00-05:00", "2026-03-10T12:00:00Z"]
    unreadable = [None, "n/a", "", "01/02/2030", "10:00", "0", "2020-02-30", "0000-00-00 00:00:00"]
    db.run("CREATE TABLE job (id integer PRIMARY KEY, at text)").insert(
        "job", enumerate([*going, *newer, *unreadable])
    )
    run, left = besom.define(db, purge(older_than=NOON)).round_trip(db)
    assert [at for _, at in left["job"]] == [*newer, *unreadable]
    assert counts(run, "undated") == {"job": len(unreadable)}


def test_numbers_need_their_unit(besom, db):
    db.run("CREATE TABLE job (id int PRIMARY KEY, at bigint)")
    db.insert(
        "job", [(1, 1773143999999), (2, 1773144000000), (3, 1900000000000), (4, 0), (5, None)]
    )
    assert "epoch: seconds" in besom.define(db, purge(older_than=NOON)).run().errors[0].message
    assert staying(besom, db, older_than=NOON | {"epoch": "milliseconds"}) == [2, 3, 4, 5]


@pytest.mark.engines("sqlite")
def test_numbers_in_a_date_column_are_not_old(besom, db):
    db.run(
        "CREATE TABLE job (id int PRIMARY KEY, at datetime); INSERT INTO job VALUES (1, 1900000000), (2, 2458849.5)"
    )
    assert staying(besom, db, older_than=NOON) == [1, 2]


def test_times_without_a_zone_are_in_the_declared_one(besom, db):
    kind = "timestamp" if db.engine == "postgresql" else "datetime"
    db.run(
        f"CREATE TABLE job (id int PRIMARY KEY, at {kind})",
        postgresql=f"ALTER DATABASE {db.name} SET timezone = 'Asia/Tokyo'",
    )
    db.insert(
        "job", [(1, "2026-03-10 11:30:00"), (2, "2026-03-10 12:30:00"), (3, "2026-03-10 13:30:00")]
    )
    assert staying(besom, db, older_than=NOON) == [2, 3]
    assert staying(besom, db, older_than=NOON | {"timezone": "Europe/Berlin"}) == [3]


@pytest.mark.engines("mariadb")
def test_a_zero_date_is_no_date(besom, db):
    db.run("SET sql_mode = ''; CREATE TABLE job (id int PRIMARY KEY, at datetime)")
    db.run("CREATE TABLE step (job_id int NOT NULL, FOREIGN KEY (job_id) REFERENCES job (id))")
    db.insert(
        "job", [(1, "0000-00-00 00:00:00"), (2, "2020-00-15 00:00:00"), (3, "2020-01-01 00:00:00")]
    )
    assert staying(besom, db, older_than=NOON) == [1, 2]


def test_months_are_calendar_months():
    assert Duration.parse("1 month").before(datetime(2026, 3, 31, tzinfo=UTC)) == datetime(
        2026, 2, 28, tzinfo=UTC
    )
    assert Duration.parse("1 year").before(datetime(2024, 2, 29, tzinfo=UTC)) == datetime(
        2023, 2, 28, tzinfo=UTC
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"older_than": {"column": "at", "age": 10}}, "has no unit"),
        ({"older_than": {"column": "at", "age": "0 days"}}, "longer than zero"),
        ({"older_than": {"column": "at"}}, "either an age"),
        ({"where": " "}, "filter is empty"),
        ({"where": None, "older_than": NOON}, "'where' is empty"),
        ({"where": "a = 1", "older_than": None}, "'older_than' is empty"),
        ({"where": "a in ()"}, "expected a value"),
        ({"where": "a = 1; delete from job"}, "found ;"),
        ({"where": "a = 1 -- b"}, "found -"),
        ({"where": "a in (select id from b)"}, r"expected '\)'"),
        ({"where": "a not in (1, null)"}, "nothing equals NULL"),
        ({"where": "(" * 40 + "a = 1" + ")" * 40}, "nests at most"),
        ({"guard": None}, "write 'none'"),
        ({"guard": {"share": 0.2}}, "not a share"),
        ({"undo": False}, "write 'none'"),
        ({"related": {"step": "cascade"}}, "'delete', 'unlink' or 'keep'"),
    ],
)
def test_what_could_mean_everything_is_refused(keys, message):
    with pytest.raises(Invalid, match=message):
        validate(Task, purge(**keys))


@pytest.mark.parametrize(
    "text",
    [
        "a = 1 or b <> 'it''s' and not (c in (1, 2.5) or d is not null)",
        "\"odd \"\"name\" not between -1 and 2 and e like 'a%' and f < now() - interval '30 days' and g >= h",
    ],
)
def test_a_tree_prints_as_text_that_gives_it_again(text):
    tree = Filter.parse(text).tree
    assert Filter.parse(str(tree)).tree == tree


@pytest.mark.parametrize(
    ("where", "left"),
    [
        ("status <> 'running'", [2, 3]),
        ("not (status = 'running')", [2, 3]),
        ("status = 'done'", [2, 3, 4, 5, 6]),
        ("STATUS like 'do%'", [2, 3, 4, 6]),
        ("status = 'x'' or ''1''=''1' or status is null", [1, 2, 4, 5, 6]),
        ("id between 2 and 4 and id <> n", [1, 3, 5, 6]),
    ],
)
def test_filters_are_exact_and_treat_null_as_sql_does(besom, db, where, left):
    db.run("CREATE TABLE job (id int PRIMARY KEY, status varchar(10), n int)")
    db.insert(
        "job",
        [
            (1, "done", 0),
            (2, "running", 0),
            (3, None, 3),
            (4, "DONE", 0),
            (5, "done  ", 0),
            (6, "döne", 0),
        ],
    )
    assert staying(besom, db, where=where) == left


def test_an_or_does_not_escape_the_cutoff(besom, db):
    db.run("CREATE TABLE job (id int PRIMARY KEY, at date)").insert(
        "job", [(1, "2020-01-01"), (2, "2999-01-01")]
    )
    assert staying(besom, db, older_than=NOON, where="id = 2 or id = 1") == [2]


@pytest.mark.parametrize(
    ("where", "message"),
    [("\"Stauts\" <> 'x'", "Did you mean 'status'"), ("status = 0", "Put it in quotes")],
)
def test_a_wrong_name_or_type_deletes_nothing(besom, jobs, where, message):
    db = jobs()
    assert message in besom.define(db, purge(where=where)).run().errors[0].message
    assert db.counts("job") == [6]


def test_the_last_ones_are_spared_whatever_their_age(besom, db):
    db.run("CREATE TABLE job (id int PRIMARY KEY, at date, batch int, kind varchar(9))")
    rows = [
        (1, "2020-01-03", 1, "a"),
        (2, "2020-01-02", 1, "a"),
        (3, "2020-01-04", 1, "manual"),
        (4, None, 1, "a"),
    ]
    db.insert(
        "job",
        [*rows, (5, "2020-01-01", 2, "a"), (6, "2999-01-01", 2, "a"), (7, "2020-01-01", None, "a")],
    )
    assert staying(
        besom, db, older_than=NOON, keep_last={"count": 1, "per": ["batch"], "where": "kind = 'a'"}
    ) == [
        1,
        4,
        6,
        7,
    ]


@pytest.mark.parametrize(
    "key",
    [
        "PRIMARY KEY (id)",
        "PRIMARY KEY (code, id)",
        "PRIMARY KEY (code)",
        "UNIQUE (code)",
        "CHECK (id > 0)",
    ],
)
def test_batches_miss_no_row_whatever_the_key(besom, db, key, monkeypatch):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", 7)
    db.run(f"CREATE TABLE job (id bigint, code varchar(20), status varchar(9), {key})")
    ids = [*range(1, 40), *range(1000, 90_000, 3000), 2**62 + 5]
    nulls = 3 if key.startswith(("UNIQUE", "CHECK")) else 0
    db.insert(
        "job",
        [(n, None if n <= nulls else f"{'aB'[n % 2]}{n}", "done" if n % 3 else "new") for n in ids],
    )
    assert staying(besom, db) == [n for n in ids if not n % 3]


def test_text_that_only_starts_like_a_date_is_ranked_as_text(besom, db):
    db.run("CREATE TABLE job (id int PRIMARY KEY, tag varchar(30))")
    db.insert("job", [(1, "2023-01-01"), (2, "2024-01-01"), (3, "2024-03-01_nightly")])
    assert (
        {3}
        <= set(staying(besom, db, where="id > 0", keep_last={"count": 1, "by": "tag"}))
        <= {2, 3}
    )
