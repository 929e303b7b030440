"""A store in PostgreSQL, the way there, and `besom status`."""

from datetime import timedelta

import pytest

from besom.core.model.errors import BesomError
from besom.core.model.units import now
from support.besom import Besom, cleaner, purge

pytestmark = pytest.mark.engines("sqlite")


@pytest.mark.file_store
def test_a_store_moves_whole_and_the_old_one_takes_no_more(besom, jobs, new_db, monkeypatch):
    db, store = jobs(40), new_db("postgresql")
    besom.define(
        db, purge(guard={}), targets=[{"name": "far", "url": "mysql://a:hunter22@db.invalid/x"}]
    ).guest("ann", "editing")
    released = besom.release(besom.run().notice)
    before = [
        besom.json(*command)
        for command in (["dump"], ["runs"], ["notices", "--all"], ["audit"], ["user", "list"])
    ]
    monkeypatch.setenv("BESOM_STORE_URL", store.url)
    assert "besom store move" in besom.json("runs", status=2)["error"]
    assert besom.json("store", "move")["moved"]["runs"] == 2
    assert [
        besom.json(*command)
        for command in (["dump"], ["runs"], ["notices", "--all"], ["audit"], ["user", "list"])
    ] == before
    with pytest.raises(BesomError, match="moved"):
        besom.start()
    assert "moved" in besom.json("store", "move", status=2)["error"]
    moved = Besom(besom.path)
    assert (
        moved.undo(released).id == 3
        and db.counts("job") == [40]
        and moved.workspace.targets.all()[1].has_password
    )
    moved.workspace.close()
    monkeypatch.delenv("BESOM_STORE_URL")
    assert "Set BESOM_STORE_URL" in besom.json("runs", status=2)["error"]


@pytest.mark.store
def test_a_store_in_postgresql_is_no_target_and_is_never_replaced_by_an_empty_one(
    besom, new_db, monkeypatch
):
    besom.define(besom.environment["BESOM_STORE_URL"], cleaner({"all": True}))
    assert "holds a workspace's store" in besom.run().errors[0].message
    for url, why in [
        (new_db("postgresql").url, "store is empty"),
        ("", "set BESOM_STORE_URL"),
        ("mysql://a:pw@h/d", "PostgreSQL URL"),
    ]:
        monkeypatch.setenv("BESOM_STORE_URL", url)
        assert why in besom.json("runs", status=2)["error"]


def test_status_tells_monitoring_what_is_wrong(besom, jobs):
    db = jobs(40)
    assert besom.define(db, purge(guard={})).json("status")["problems"] == []
    besom.run()
    assert besom.json("status", status=3)["notices"] == ["p/t"]
    besom.define(db, purge(guard={}), process={"schedule": {"every": "1 hour"}})
    with besom.workspace.definitions._writing() as store:
        store.put_due("p", now() - timedelta(minutes=6))
    assert [each.split(",")[0] for each in besom.json("status", status=1)["problems"]] == [
        "Schedules exist",
        "Overdue",
    ]
    gauges = dict(
        line.split()
        for line in besom.cli("status", "--prometheus").stdout.splitlines()
        if line[0] != "#"
    )
    assert (
        gauges["besom_jobs_overdue"],
        gauges["besom_notices_open"],
        gauges["besom_schedulers_alive"],
    ) == (
        "1",
        "1",
        "0",
    )
    assert int(gauges["besom_archive_bytes"]) > 100
