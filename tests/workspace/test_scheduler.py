"""Schedules, `besom serve`, and the history's own retention."""

import signal
import subprocess
import threading
from datetime import UTC, datetime, timedelta

import pytest

from besom.core.model.base import validate
from besom.core.model.definitions.schedule import Schedule
from besom.core.model.errors import Invalid
from besom.core.model.units import now
from besom.core.runs import scheduler, tidying
from besom.core.workspace import Workspace
from support.besom import COMMAND, cleaner, purge, until

WEEKLY = {"schedule": {"every": "10080 minutes"}}


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("schedule", "instant", "last", "due"),
    [
        ({"every": "1 hour"}, "2026-01-01 10:20", None, "2026-01-01 11:20"),
        ({"every": "1 hour"}, "2026-01-03 10:20", "2026-01-01 09:00", "2026-01-03 11:00"),
        ({"every": "1 month"}, "2026-01-31 10:00", None, "2026-02-28 10:00"),
        (
            {"cron": "0 3 * * *", "timezone": "Europe/Berlin"},
            "2026-07-01 01:00",
            None,
            "2026-07-02 01:00",
        ),
        (
            {"cron": "30 2 * * *", "timezone": "Europe/Berlin"},
            "2026-03-28 12:00",
            None,
            "2026-03-29 01:00",
        ),
        (
            {"cron": "30 2 * * *", "timezone": "Europe/Berlin"},
            "2026-10-25 00:30",
            None,
            "2026-10-26 01:30",
        ),
        (
            {"cron": "30 2 * * *", "timezone": "Europe/Berlin"},
            "2026-10-25 01:10",
            None,
            "2026-10-26 01:30",
        ),
    ],
)
def test_when_it_is_next_due(schedule, instant, last, due):
    assert validate(Schedule, schedule).next_after(at(instant), last and at(last)) == at(due)


@pytest.mark.parametrize(
    "schedule",
    [{}, {"every": 5}, {"cron": "61 * * * *"}, {"cron": "0 0 30 2 *"}, {"cron": "* * * * * *"}],
)
def test_a_wrong_schedule_is_refused(schedule):
    with pytest.raises(Invalid):
        validate(Schedule, schedule)


@pytest.fixture
def later(monkeypatch):
    return lambda days: monkeypatch.setattr(scheduler, "now", lambda: now() + timedelta(days=days))


def test_it_is_first_due_after_a_period_and_missed_times_are_one_run(besom, shop, later):
    once = besom.define(shop, cleaner("line"), process=WEEKLY).workspace.schedules.start_due
    assert besom.workspace.processes.overview().unattended
    assert besom.finish(once) == []
    assert not besom.workspace.processes.overview().unattended
    later(30)
    assert [(run.status, run.requested_by) for run in besom.finish(once)] == [
        ("success", "scheduler")
    ]
    besom.define(shop, cleaner("line", description="edited"), process=WEEKLY)
    assert besom.finish(once) == []
    assert (
        round(
            (besom.workspace.processes.overview().processes[0].due_at - now()) / timedelta(days=1)
        )
        == 35
    )


def test_a_pause_holds_a_process_or_leaves_out_a_task(besom, shop, later):
    service = besom.define(
        shop, cleaner("line", name="a"), purge("orders", "b", where="id = 1"), process=WEEKLY
    ).workspace.schedules
    later(8)
    assert besom.json("pause", "P") == {"job": "p", "paused": True}
    assert besom.finish(service.start_due) == []
    service.set_paused("p/a")
    service.set_paused("p", paused=False)
    assert [run.task for run in besom.finish(service.start_due)] == ["p/b"]


def test_schedulers_never_start_a_job_twice(besom, shop, later):
    besom.define(shop, cleaner("line"), process=WEEKLY)
    later(8)
    started, barrier = [], threading.Barrier(6)

    def serve():
        workspace = Workspace(besom.path)
        barrier.wait()
        started.extend(workspace.schedules.start_due())

    threads = [threading.Thread(target=serve) for _ in range(6)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert [besom.wait(run).status for run in started] == ["success"]


def test_serve_seeds_only_what_is_missing_and_runs_it(besom, shop, tmp_path):
    seed = tmp_path / "seed.yaml"
    task = "{name: t, kind: cleaner, entities: [{target: db, entity: line}]}"
    process = f"schedule: {{every: 1 second}}, steps: [{{name: s, tasks: [{task}]}}]"
    seed.write_text(
        f"targets: [{{name: db, url: 'sqlite:///nowhere.db'}}]\nprocesses: [{{name: p, {process}}}, {{name: q, {process}}}]"
    )
    besom.define(shop, cleaner("customer"))
    serving = subprocess.Popen(
        [COMMAND, "serve", "--seed", seed], env=besom.environment, stderr=subprocess.PIPE, text=True
    )
    try:
        until(lambda: any(run.status == "success" for run in besom.workspace.history.page()))
        assert not besom.workspace.processes.overview().unattended
    finally:
        serving.send_signal(signal.SIGTERM)
    assert "Seeded process q" in serving.communicate()[1]
    assert {besom.wait(run).task for run in besom.workspace.history.page()} == {"q/t"}
    assert besom.workspace.processes.overview().unattended


def test_old_history_goes_unless_something_needs_it(besom, shop, monkeypatch):
    besom.define(shop, purge("orders", where="id = 1", undo="10 years"))
    runs = [besom.succeed() for _ in range(4)]
    for days, left in ((700, runs), (740, [runs[0], runs[3]])):
        monkeypatch.setattr(tidying, "now", lambda days=days: now() + timedelta(days=days))
        besom.workspace.schedules.start_due()
        assert [run.id for run in besom.workspace.history.page()] == [
            run.id for run in reversed(left)
        ]
