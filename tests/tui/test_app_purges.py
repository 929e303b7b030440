"""Purges in the app, by keyboard."""

import pytest

from support.app import opened
from support.besom import cleaner, purge

pytestmark = pytest.mark.engines("sqlite")


async def test_a_purge_is_built_by_picking_run_and_undone(besom, jobs):
    db = jobs().run(
        "CREATE TABLE account (id int PRIMARY KEY, job_id int REFERENCES job); INSERT INTO account VALUES (1, 1)"
    )
    # The job 2 stays, and has enough lines of log for the guard to let the others go.
    db.run(f"INSERT INTO log SELECT 100 + n, 4 FROM {db.numbers(100)}")
    before = db.contents()
    besom.define(db, cleaner("log"))
    async with opened(besom) as user:
        await user.press("n", "p")
        await user.type("old")
        await user.click("choose…")
        await user.press(*"job", "enter", "tab", "tab", "enter")
        await user.sees("6 of 6 rows match")
        await user.press("a", *"stat", "enter", "enter")
        await user.sees("done", "3 rows")
        await user.press("enter")
        await user.sees("status in ('done')", "3 of 6 rows match")
        await user.press("ctrl+s")
        await user.sees("▲ choose", "No default is safe for account(job_id)")
        await user.press(*["tab"] * 7, "down", "enter", "u")
        await user.sees("It deletes 21 rows from 3 entities, and unlinks 1")
        await user.press("ctrl+s", "enter", "r")
        await user.sees("It can be undone for 7", "[▸Cancel◂]")
        await user.press("right", "enter")
        await user.sees("✓ success")
        assert db.counts("job") == [3]
        await user.press("escape", "l", "u")
        await user.sees("Put back 21 rows and 1 link?")
        await user.press("right", "enter")
        await user.sees("✓ success", "put back")
    assert db.contents() == before


async def test_the_tree_and_the_text_of_a_filter_edit_each_other(besom, jobs):
    besom.define(jobs(), purge())
    async with opened(besom) as user:
        await user.press("e")
        await user.click("status = 'done'")
        await user.press("tab")
        await user.type(" and id >")
        await user.sees("Expected a value")
        await user.type(" 1")
        await user.sees("2 of 6 rows match")
        await user.press("shift+tab", "o")
        await user.sees("status = 'done' or id > 1", "6 of 6 rows match")
        await user.press("down", "n", "end", "minus")
        await user.sees("not (status = 'done')", "3 of 6 rows match")
        await user.press("escape")
        await user.sees("Your changes are not saved")


async def test_a_notice_leads_to_a_decision_that_enter_alone_never_makes(besom, jobs):
    db = jobs(200)
    besom.define(db, purge(guard={})).run()
    async with opened(besom) as user:
        await user.sees("Action required", "100 of 200")
        await user.press("enter")
        await user.sees("Operational information", "Cleanup suspended — 100 of 200")
        await user.press("enter", "right_square_bracket")
        await user.sees(
            "first cleanup", "Affected rows", "[▸Cancel◂]", "It can be undone for 7 days"
        )
        assert " 1 of 100 " not in user.text
        await user.press("enter", "d", "right", "enter")
        await user.sees("Cleanup declined")
        assert db.counts("job") == [200]
        await user.press("r")
        await user.sees("guard will suspend")
        await user.press("right", "enter")
        await user.sees("Decide · p/t", "[▸Cancel◂]", "Release 100 + 200 + 400")
        await user.press("t")
        await user.sees("The tables", "50%")
        await user.press("escape", "enter")
        await user.sees("[ Decide ]")
        assert db.counts("job") == [200]
        await user.press("d", "shift+tab")
        await user.type("agreed")
        await user.press("enter", "right", "right", "enter")
        await user.sees("✓ success")
    assert db.counts("job") == [100]
    assert besom.workspace.notices.latest()[-1].decision_reason == "agreed"


async def test_a_schedule_is_set_and_paused_and_home_tells_that_nothing_serves_it(besom, jobs):
    besom.define(jobs(), purge())
    async with opened(besom) as user:
        await user.press("home", "e", "down", "down")
        await user.type("3")
        await user.press("enter")
        await user.sees("has no unit")
        await user.type(" days")
        await user.press("enter", "enter")
        await user.sees("in 3 d", "no scheduler is alive. Start one")
        await user.press("p")
        await user.sees("‖ paused")
        assert "Start one" not in user.text


@pytest.mark.engines("postgresql")
async def test_a_purge_is_extended_to_the_tables_that_inherit(besom, db):
    db.run(
        "CREATE TABLE log (id int); CREATE TABLE log_w1 () INHERITS (log); INSERT INTO log_w1 VALUES (1)"
    )
    besom.define(db, purge("log", where="id = 1"))
    async with opened(besom) as user:
        await user.press("e")
        await user.click("tables that inherit")
        await user.sees("inherited roots")
        await user.press("ctrl+s")
        await user.sees("+ inherited: true")
        await user.press("enter")
    assert besom.succeed().deleted == 1
