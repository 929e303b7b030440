"""Columns without a zone, on a server whose own zone is not UTC."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from besom.core.model.base import validate
from besom.core.model.definitions.purge import OlderThan
from support.besom import counts, purge, route
from support.databases import Db
from support.servers import MariaDBServer

SIX_HOURS = {"column": "at", "age": "6 hours"}


@pytest.fixture
def in_zone(db, monkeypatch):
    """Move the server to an offset. The jobs 1, 2 and 3 are 0, 7 and 20 hours old by its clock."""

    def move(hours):
        if db.engine == "sqlite":
            monkeypatch.setenv("TZ", f"Etc/GMT{-hours:+}")
            time.tzset()
        db.run(
            postgresql=f"ALTER DATABASE {db.name} SET timezone = 'Etc/GMT{-hours:+}'",
            mariadb=f"SET GLOBAL time_zone = '{hours:+03}:00'",
        )
        return fill(db, datetime.now(UTC) + timedelta(hours=hours))

    yield move
    monkeypatch.undo()
    time.tzset()
    db.run(mariadb="SET GLOBAL time_zone = DEFAULT")


def fill(db, local_time):
    kind = "timestamp" if db.engine == "postgresql" else "datetime"
    db.run(f"CREATE TABLE job (id int PRIMARY KEY, at {kind})")
    times = [f"{local_time - timedelta(hours=age):%Y-%m-%d %H:%M:%S}" for age in (0, 7, 20)]
    db.insert("job", enumerate(times, 1))
    return times


def deleted(besom, db, **keys):
    plan = besom.define(db, purge(**keys)).plan()
    assert not plan.errors, plan.errors
    return counts(plan).get("job", 0)


def test_an_age_takes_the_earlier_cutoff_and_says_so(besom, db, in_zone):
    in_zone(-8)
    besom.define(db, purge(older_than=SIX_HOURS | {"timezone": "UTC"}))
    assert counts(besom.plan()) == {"job": 3}
    assert not besom.plan().warnings
    besom.define(db, purge(older_than=SIX_HOURS))
    assert "job.at has no time zone" in besom.plan().warnings[0]
    besom.succeed()
    assert db.ids("job") == [1]


def test_east_of_greenwich_utc_is_the_earlier_cutoff(besom, db, in_zone):
    in_zone(9)
    assert deleted(besom, db, older_than=SIX_HOURS) == 1


def test_a_purge_filter_has_to_hold_in_both_zones(besom, db, in_zone):
    times = in_zone(-8)
    assert deleted(besom, db, where="at < now() - interval '6 hours'") == 2
    assert deleted(besom, db, where="not at > now() - interval '6 hours'") == 2
    assert deleted(besom, db, where="at > now() - interval '10 hours'") == 1
    assert deleted(besom, db, where=f"at <= '{times[1]}'") == 2
    assert deleted(besom, db, older_than={"column": "at", "before": times[0]}) == 2


def test_keep_last_spares_what_either_zone_would(besom, db, in_zone):
    in_zone(-8)
    last = {"count": 1, "by": "at", "where": "at < now() - interval '6 hours'"}
    besom.define(db, purge(where="id > 0", keep_last=last)).succeed()
    assert db.ids("job") == [1, 2]


def test_an_export_has_the_recent_rows(besom, db, in_zone):
    in_zone(-8)
    run = besom.package(db, entity_filters={"job": "at > now() - interval '6 hours'"}).export()
    assert counts(run, "written") == {"job": 1}
    assert "earlier cutoff" in " ".join(run.warnings)


def test_a_route_keeps_recent_rows_and_stamps_as_the_database_would(besom, db, in_zone):
    in_zone(-8)
    kind = "timestamp" if db.engine == "postgresql" else "datetime"
    db.run(f"CREATE TABLE copy (id int PRIMARY KEY, at {kind}, gone {kind})")
    task = route(
        source={"target": "db", "entity": "job"},
        destination={"target": "db", "entity": "copy"},
        where="at > now() - interval '6 hours'",
        on_missing={"deactivate": {"column": "gone", "value": "now()"}},
        guard="none",
    )
    besom.define(db, task).succeed()
    db.run("DELETE FROM job WHERE id = 1")
    besom.succeed()
    ((at, gone),) = [
        [datetime.fromisoformat(str(value)) for value in row]
        for row in db.rows("SELECT at, gone FROM copy")
    ]
    assert round((gone - at) / timedelta(hours=1)) == (8 if db.engine == "sqlite" else 0)


@pytest.mark.engines("postgresql")
def test_the_zone_of_the_client_does_not_hide_that_of_the_database(besom, db, in_zone, monkeypatch):
    in_zone(-8)
    monkeypatch.setenv("PGTZ", "Asia/Tokyo")
    assert deleted(besom, db, older_than=SIX_HOURS) == 2


def test_the_zone_of_a_mysql_servers_machine_counts(besom, start_server, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Etc/GMT+8")
        db = Db("mariadb", start_server(MariaDBServer))
    fill(db, datetime.now(UTC) - timedelta(hours=8))
    assert deleted(besom, db, older_than=SIX_HOURS) == 2
    db.drop()


def test_a_definition_without_a_zone_is_stored_as_it_always_was():
    assert validate(OlderThan, SIX_HOURS).to_dict() == SIX_HOURS
    assert validate(OlderThan, SIX_HOURS | {"timezone": "UTC"}).to_dict()["timezone"] == "UTC"
