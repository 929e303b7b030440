"""Dates that are stored as numbers, and readings that do not fit them."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from besom.core.model.base import validate
from besom.core.model.definitions.purge import OlderThan
from besom.core.model.errors import Invalid
from besom.core.model.numeric_dates import EPOCHS, FORMATS, objection_to
from support.besom import counts, purge

NOON = {"column": "at", "before": "2026-03-10T12:00:00Z"}
PRESENT = datetime(2027, 1, 4, tzinfo=UTC)
READINGS = [*EPOCHS.values(), *FORMATS.values()]


def with_values(db, values, kind="bigint"):
    db.run(f"DROP TABLE IF EXISTS job; CREATE TABLE job (id int PRIMARY KEY, at {kind})")
    db.insert("job", enumerate(values))


def test_each_reading_puts_the_cutoff_on_the_right_number(besom, db):
    for reading, cutoff in [
        ({"epoch": "microseconds"}, 1773144000_000_000),
        ({"epoch": "nanoseconds"}, 1773144000_000_000_000),
        ({"epoch": "ticks"}, 639087408000000000),
    ]:
        with_values(db, [cutoff - 1, cutoff, 0, -1, 2**63 - 1])
        plan = besom.define(db, purge(older_than=NOON | reading)).plan()
        assert counts(plan, "deleted", "undated") == {"job": (1, 2)}, plan.errors
        assert sum(bucket.roots for bucket in plan.forecast.histogram) == 1


def test_digits_that_are_no_date_stay_and_are_counted(besom, db):
    days = [20260309, 20240229, 20000229, 19991231]
    no_days = [20250229, 19000229, 20250431, 20251301, 20250100, 20250001, 20250132, 0, -1]
    for pattern, going, young, undated in [
        ("%Y%m%d", days, [20260310, 99991231], [*no_days, 2**63 - 1]),
        (
            "%Y%m%d%H%M%S",
            [20260310115959, *(day * 10**6 + 235959 for day in days)],
            [20260310120000],
            [20250101240000, 20250101006000, 20250101000060, *(day * 10**6 for day in no_days)],
        ),
    ]:
        with_values(db, [*going, *young, *undated])
        run, left = besom.define(db, purge(older_than=NOON | {"format": pattern})).round_trip(db)
        assert [at for _, at in left["job"]] == [*young, *undated]
        assert counts(run, "undated") == {"job": len(undated)}


def test_a_wrong_reading_is_refused_with_the_one_that_fits(besom, db):
    with_values(db, [20270104, 20270103, 0, None], "int")
    run = besom.define(db, purge(older_than=NOON | {"epoch": "seconds"})).run()
    assert "its value 20270104 is 1970-08-23" in run.errors[0].message
    assert """With 'format: "%Y%m%d"' it is 2027-01-04""" in run.errors[0].message
    assert db.counts("job") == [4]


def test_a_stray_value_in_a_larger_unit_stays(besom, db):
    with_values(db, [1600000000000.5, 1600000001000, 1799064000], "double precision")
    run = besom.define(db, purge(older_than=NOON | {"epoch": "milliseconds"})).succeed()
    assert counts(run, "deleted", "undated") == {"job": (2, 1)}


def test_rare_dates_are_found_through_their_index(besom, db):
    with_values(db, [*[None] * 500, 1799064000, *[None] * 500])
    db.run("CREATE INDEX job_at ON job (at)")
    plan = besom.define(db, purge(older_than=NOON | {"epoch": "milliseconds"})).plan()
    assert "With 'epoch: seconds' it is 2027-01-04" in plan.errors[0].message


@pytest.mark.engines("sqlite")
def test_two_units_in_one_column_need_a_filter(besom, db):
    with_values(db, [unit * (1700000000 + n) for unit in (1000, 1) for n in range(10)])
    older_than = NOON | {"epoch": "milliseconds"}
    assert "one unit" in besom.define(db, purge(older_than=older_than)).plan().errors[0].message
    assert counts(besom.define(db, purge(older_than=older_than, where="id < 10")).plan()) == {
        "job": 10
    }


@pytest.mark.engines("sqlite")
def test_the_command_takes_a_format(besom, db):
    with_values(db, [20200101, 20990101])
    flags = ["--column", "at", "--older-than", "1 day", "--format", "%Y%m%d", "--dry-run"]
    (plan,) = besom.json("purge", db.url, "job", *flags)["runs"]
    assert plan["entities"][0]["deleted"] == 1


def test_every_reading_is_told_from_every_other():
    times = [PRESENT - timedelta(days=41 * n, seconds=4567 * n) for n in range(20)]
    placeholders = [Decimal(n) for n in (0, -1, 1, 2**31 - 1, 2**63 - 1, 9999999999)]
    for actual in READINGS:
        values = [*map(actual.number_at, times), *placeholders]
        assert not objection_to(
            actual, [*values, actual.number_at(PRESENT.replace(year=9999))], PRESENT
        )
        assert not objection_to(actual, placeholders, PRESENT)
        for declared in READINGS:
            if declared != actual:
                assert f"With '{actual}' it is" in objection_to(declared, values, PRESENT)


def test_numbers_that_are_no_dates_at_all_are_refused():
    values = [Decimal(n) for n in range(2460000, 2460010)]
    assert "No other 'epoch' or 'format' fits" in objection_to(EPOCHS["seconds"], values, PRESENT)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"format": "%d%m%Y"}, "must be one of %Y%m%d,"),
        ({"format": "%Y%m%d", "epoch": "seconds"}, "either 'epoch' or 'format'"),
    ],
)
def test_a_reading_that_cannot_work_is_invalid(keys, message):
    with pytest.raises(Invalid, match=message):
        validate(OlderThan, NOON | keys)
