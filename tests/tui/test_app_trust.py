"""Trust, pins and production in the app."""

import pytest

from support.app import opened
from support.besom import cleaner, purge

JOBS = "CREATE TABLE job (id int PRIMARY KEY, status text); INSERT INTO job VALUES (1, 'done')"
WARNING = "PRODUCTION: this changes db."


@pytest.fixture
def moved(besom, new_db, tmp_path):
    """The production target `db` has been used, and its link now leads to this database."""
    first, second, link = new_db("sqlite").run(JOBS), new_db("sqlite").run(JOBS), tmp_path / "now"
    link.symlink_to(first.path)
    besom.define(f"sqlite:///{link}", cleaner("job"), production=True).plan()
    link.unlink()
    link.symlink_to(second.path)
    return second


def is_red(user, words):
    colour = user.app.screen.get_style_at(*user.find(words)).color.get_truecolor()
    return colour.red > 1.5 * max(colour.green, colour.blue)


async def test_a_refused_plan_leads_to_trust_and_then_warns_of_production(besom, moved):
    async with opened(besom) as user:
        await user.press("r")
        await user.sees("cannot run like this")
        await user.press("T")
        await user.sees("Trust target db?", "Before", "Now")
        assert is_red(user, "PRODUCTION")
        await user.press("enter")  # The focus is on Cancel.
        assert besom.plan().errors
        await user.press("T", "right", "enter")
        await user.sees(WARNING, "Delete 1 row")
        assert is_red(user, WARNING)
    assert moved.ids("job") == [1]


async def test_the_list_of_targets_tests_and_trusts_and_the_form_unpins(besom, moved):
    async with opened(besom, (120, 40)) as user:
        await user.press("t", "t")
        await user.sees("not trusted", "production")
        await user.press("T", "right", "enter")
        await user.sees("now trusts")
        assert not besom.plan().errors
        await user.press("e")
        await user.click("refuse any server")
        await user.click("mark changes to it")
        await user.press("ctrl+s")
        await user.sees("not pinned")
    target = besom.workspace.targets.all()[0].definition
    assert (target.pin, target.production) == (False, False)


async def test_a_log_leads_to_trust(besom, moved):
    besom.run()
    async with opened(besom) as user:
        await user.press("down", "l")
        await user.sees("Run 1")
        await user.press("T", "right", "enter")
        await user.sees("now trusts")
    assert not besom.plan().errors


async def test_an_undo_can_be_sent_into_a_named_target(besom, new_db):
    run = besom.define(new_db("sqlite").run(JOBS), purge()).succeed()
    other = new_db("sqlite").run(f"{JOBS}; DELETE FROM job")
    besom.define(other, purge(), production=True)
    async with opened(besom) as user:
        await user.press("down", "l", "u")
        await user.sees(f"Undo run {run.id}", "cannot run like this")
        await user.press("i", "enter")
        await user.sees(WARNING)
        await user.press("right", "enter")
        await user.sees("success")
    assert other.ids("job") == [1]


@pytest.mark.engines("sqlite")
async def test_a_release_warns_of_production(besom, jobs):
    besom.define(jobs(40), purge(guard={}), production=True).run()
    async with opened(besom) as user:
        await user.press("d")
        await user.sees("Release", WARNING)
        assert is_red(user, WARNING)
