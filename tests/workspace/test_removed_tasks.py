"""Pruning asks first, and a removed task comes back with its memory."""

import os
import pty
import subprocess

import pytest

from besom.core.model.definitions.file import Definitions
from besom.core.model.errors import Refused
from besom.core.model.people import Permission
from support.app import opened
from support.besom import COMMAND, cleaner, load, route

pytestmark = pytest.mark.engines("sqlite")


@pytest.fixture
def prices(besom, db):
    """The scheduled route p/t has sent three rows, of which one has left its source since."""
    db.run(
        """CREATE TABLE price (id int PRIMARY KEY); CREATE TABLE copy (id int PRIMARY KEY);
        INSERT INTO price VALUES (1), (2), (3);"""
    )
    task = route(destination={"target": "db", "entity": "copy"}, guard="none")
    besom.define(db, task, process={"schedule": {"every": "1 day"}}).succeed()
    return db.run("DELETE FROM price WHERE id = 3")


def answering(besom, answer, *arguments):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    try:
        return subprocess.run(
            [COMMAND, *arguments],
            stdin=terminal,
            env=besom.environment,
            capture_output=True,
            text=True,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_pruning_asks_and_the_command_brings_a_task_back(besom, prices, tmp_path):
    empty = tmp_path / "empty.yaml"
    empty.write_text("targets: []")
    before = besom.workspace.definitions.dump()
    refusal = besom.json("apply", empty, "--prune", status=2)["error"]
    assert "To remove target db, process p, add --yes" in refusal
    declined = answering(besom, "no", "apply", empty, "--prune")
    assert declined.returncode == 2 and "The memory of p/t is dropped" in declined.stderr
    assert besom.workspace.definitions.dump() == before
    assert answering(besom, "yes", "apply", empty, "--prune").returncode == 0

    assert besom.json("snapshots") == [{"task": "p/t", "kind": "route", "number": 1}]
    assert "is paused until" in besom.cli("snapshots", "p/t", "--revert", 1).stdout
    assert besom.workspace.definitions.dump() == before
    assert besom.workspace.processes.overview().processes[0].paused
    assert besom.succeed().deleted == 1


def test_pruning_refuses_what_the_person_has_not_seen(besom, prices):
    service = besom.workspace.definitions
    seen = service.apply(Definitions(), prune=True, dry_run=True)
    besom.define(prices, cleaner("copy"))
    with pytest.raises(Refused, match="just now"):
        service.apply(Definitions(), prune=True, seen=seen)
    assert service.active().processes


def test_a_task_comes_back_without_those_that_it_referred_to(besom, prices):
    first = load("copy", "clear", ("db", "price"), name="first")
    besom.define(prices, first, load("price", {"task": "first"}, name="last", after=["first"]))
    besom.workspace.definitions.apply(Definitions(), prune=True)
    with pytest.raises(Refused, match="outside your exchange folder"):
        besom.guest("ann", Permission.EDIT).snapshots.bring_back("p/last", 1)
    back = besom.workspace.snapshots.bring_back("p/last", 1)
    besom.workspace.processes.activate(back.process, back.task)
    (process,) = besom.workspace.definitions.active().processes
    assert process.to_dict()["steps"] == [
        {"name": "s2", "tasks": [load("price", ("db", "copy"), name="last")]}
    ]
    assert "It no longer waits for 'first', which is gone." in back.notes


async def test_the_app_brings_a_removed_task_back(besom, prices):
    async with opened(besom) as user:
        await user.press("minus", "right", "enter", "n", "b")
        await user.sees("Bring back a removed task", "p/t", "route")
        await user.press("enter")
        await user.sees("Activate p/t?")
        await user.press("enter")
        await user.sees("Activated p/t", "✓ success")
    assert besom.succeed().deleted == 1
