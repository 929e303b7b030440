"""On Home, `d` opens a decision, and never removes anything."""

import pytest

from support.app import opened
from support.besom import cleaner, purge

pytestmark = pytest.mark.engines("sqlite")


async def test_d_decides_on_a_suspended_task_and_its_process_and_removes_nothing(besom, jobs):
    db = jobs(200)
    besom.define(db, [purge(guard={}), cleaner("job", name="other")]).run("p/t")
    async with opened(besom) as user:
        await user.press("tab", "end", "d")
        await user.sees("It is not suspended")
        await user.press("home", "d")
        await user.sees("Affected rows")
        await user.press("escape", "down", "down", "d")
        await user.sees("Affected rows")
        await user.press("right", "enter")
        await user.sees("Cleanup declined")
    assert list(besom.workspace.definitions.active().processes[0].tasks) == ["t", "other"]
    assert db.counts("job") == [200]
