"""A schedule in months or years keeps its day of the month."""

from datetime import UTC, datetime, timedelta

import pytest

from besom.core.runs import scheduler
from besom.core.store import definitions
from besom.core.store.schedule_days import put_schedule_day
from support.besom import cleaner

pytestmark = pytest.mark.engines("sqlite")


@pytest.fixture
def set_clock(monkeypatch):
    def set_to(instant):
        for module in (scheduler, definitions):
            monkeypatch.setattr(module, "now", lambda: instant)

    return set_to


def due_at(besom):
    return besom.workspace.processes.overview().processes[0].due_at


def run_when_due(besom, set_clock):
    """Return the date of the next time. The scheduler also tidies, and so checks due times."""
    set_clock(due_at(besom) + timedelta(seconds=1))
    assert len(besom.finish(besom.workspace.schedules.start_due)) == 1
    return str(due_at(besom).date())


@pytest.mark.parametrize(
    ("every", "start", "dates"),
    [
        ("1 month", "2027-01-31", ["2027-02-28", "2027-03-31", "2027-04-30", "2027-05-31"]),
        ("1 month", "2027-01-28", ["2027-02-28", "2027-03-28"]),
        ("2 years", "2028-02-29", ["2030-02-28", "2032-02-29"]),
    ],
)
def test_it_returns_to_its_day_after_a_short_month(besom, shop, set_clock, every, start, dates):
    set_clock(datetime.fromisoformat(f"{start} 10:00Z"))
    besom.define(shop, cleaner("line"), process={"schedule": {"every": every}})
    first = str(due_at(besom).date())
    assert [first, *(run_when_due(besom, set_clock) for _ in dates[1:])] == dates


def test_the_day_survives_a_rename_and_missed_months(besom, shop, set_clock):
    set_clock(datetime(2027, 1, 31, 10, tzinfo=UTC))
    besom.define(shop, cleaner("line"), process={"schedule": {"every": "1 month"}})
    besom.workspace.processes.edit("p", lambda process: process.replace(name="q"))
    besom.workspace.processes.activate("p")
    set_clock(datetime(2027, 5, 2, tzinfo=UTC))
    besom.finish(besom.workspace.schedules.start_due)
    assert due_at(besom) == datetime(2027, 5, 31, 10, tzinfo=UTC)


def test_a_schedule_without_a_remembered_day_keeps_that_of_its_due_time(besom, shop, set_clock):
    set_clock(datetime(2026, 12, 31, 10, tzinfo=UTC))
    besom.define(shop, cleaner("line"), process={"schedule": {"every": "1 month"}})
    with besom.workspace.schedules._writing() as store:
        put_schedule_day(store.connection, "p", None)
    assert [run_when_due(besom, set_clock) for _ in range(2)] == ["2027-02-28", "2027-03-31"]
