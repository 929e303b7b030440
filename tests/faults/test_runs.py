import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from besom.core.model.errors import Refused
from besom.core.runs import recovery
from support.besom import cleaner, until


def at_the_slow_table(besom, db, seconds=30):
    for name in "abc":
        db.run(f"CREATE TABLE {name} (id int PRIMARY KEY); INSERT INTO {name} VALUES (1)")
    db.slow_deletes("b", seconds)
    run = besom.define(db, cleaner("a", "b", "c"), cleaner("c", name="later")).start()
    until(lambda: "Emptying b" in str(besom.get(run).progress))
    return run


def test_a_stop_breaks_off_the_statement_and_skips_what_follows(besom, db):
    run = at_the_slow_table(besom, db)
    stopped = besom.json("stop", run.id)
    assert (stopped["status"], stopped["duration"]) == ("stopped", None)
    assert [tally["cleaned"] for tally in stopped["entities"]] == [True, False, False]
    assert besom.wait(besom.workspace.history.get(run.id + 1)).status == "skipped"
    assert db.counts("a", "b", "c") == [0, 1, 1]


def test_a_killed_worker_is_seen_at_once_with_what_it_had_done(besom, db):
    run = at_the_slow_table(besom, db, 2)
    os.kill(besom.worker_pid(run), signal.SIGKILL)
    until(lambda: besom.get(run).status == "error", 5)
    assert [tally.cleaned for tally in besom.get(run).entities] == [True, False, False]
    assert "worker died" in besom.get(run).errors[0].message
    assert db.counts("a", "b", "c") == [0, 1, 1]
    assert [each.status for each in besom.run_all()] == ["success", "success"]
    assert not any((besom.path / "locks").iterdir())


@pytest.mark.engines("postgresql")
def test_a_frozen_worker_that_lost_its_run_commits_nothing(besom, db, monkeypatch):
    run = at_the_slow_table(besom, db, 2)
    os.kill(pid := besom.worker_pid(run), signal.SIGSTOP)
    monkeypatch.setattr(recovery, "SILENCE", timedelta(0))
    assert "no sign of life" in besom.get(run).errors[0].message
    os.kill(pid, signal.SIGCONT)
    until(lambda: not os.path.exists(f"/proc/{pid}"))  # noqa: PTH110
    assert (besom.get(run).status, db.counts("b", "c")) == ("error", [1, 1])


@pytest.mark.engines("sqlite")
def test_a_task_has_one_run_at_a_time(besom, db):
    db.run("CREATE TABLE b (id int); INSERT INTO b VALUES (1)").slow_deletes("b", 30)
    besom.define(db, cleaner("b"))
    with ThreadPoolExecutor(4) as pool:
        statuses = sorted(
            pool.map(lambda _: besom.cli("run", "p/t", "--yes", "--detach").returncode, range(4))
        )
    assert statuses == [0, 2, 2, 2]
    with pytest.raises(Refused, match="running already, as run 1"):
        besom.start()
    os.kill(besom.worker_pid(run := besom.workspace.history.get(1)), signal.SIGTERM)
    assert besom.wait(run).status == "stopped"


def test_an_error_skips_only_what_is_explicitly_later(besom, shop):
    shop.run("CREATE TABLE x (id int); INSERT INTO x VALUES (1)").failing_deletes("x")
    first = [
        cleaner("orders", name="after-x", after=["x", "free"]),
        cleaner("x", name="x"),
        cleaner("line", name="free"),
    ]
    runs = besom.define(shop, first, cleaner("customer", name="next")).run_all()
    assert [(run.task_name, run.status) for run in runs] == [
        ("x", "error"),
        ("free", "success"),
        ("after-x", "skipped"),
        ("next", "skipped"),
    ]
    assert (
        len({run.parent_task_id for run in runs}) == 1 and len({run.task_id for run in runs}) == 4
    )


def test_a_process_is_checked_whole_before_its_first_task(besom, shop):
    runs = besom.define(shop, cleaner("line"), cleaner("nothing", name="u")).run_all()
    assert ([run.status for run in runs], shop.counts("line")) == (["skipped", "error"], [4])


def test_a_task_may_rely_on_what_an_earlier_one_empties(besom, shop):
    besom.define(shop, cleaner("line"), cleaner("orders", name="u"))
    assert besom.plan("p/u").errors
    assert [run.deleted for run in besom.run_all()] == [4, 3]


def test_a_worker_never_creates_a_workspace(tmp_path):
    command = [sys.executable, "-m", "besom.core.workspace.worker", tmp_path / "none", "id"]
    assert "no workspace" in subprocess.run(command, capture_output=True, text=True).stderr
    assert not (tmp_path / "none").exists()


def test_history_pages_filters_and_outlives_its_task(besom, shop):
    besom.define(shop, cleaner("orders"))
    for _ in range(3):
        besom.run()
    besom.define(shop, cleaner("line"))
    for _ in range(4):
        besom.run()
    besom.workspace.processes.remove("p")
    history = besom.workspace.history

    def ids(*arguments, **keys):
        return [run.id for run in history.page("p/t", *arguments, size=3, **keys)]

    assert [ids(), ids(number=3), ids(before=5), ids(after=1), ids("error")] == [
        [7, 6, 5],
        [1],
        [4, 3, 2],
        [4, 3, 2],
        [3, 2, 1],
    ]
    assert (history.count("p"), history.count(None, "success")) == (7, 4)
