"""The dialog in which a purge's age is set."""

import pytest

from support.app import opened
from support.besom import purge

pytestmark = pytest.mark.engines("sqlite")


async def test_a_wrong_epoch_is_replaced_by_the_format_that_fits(besom, db):
    db.run("CREATE TABLE job (id int PRIMARY KEY, at int)")
    db.insert("job", [(1, 20200101), (2, 20990101)])
    besom.define(db, purge(older_than={"column": "at", "age": "1 day", "epoch": "seconds"}))
    async with opened(besom) as user:
        await user.press("e")
        await user.sees("does not hold such dates")
        await user.click("at is older than")
        await user.click("seconds")
        await user.sees("nanoseconds", "ticks")
        await user.press(*"none", "enter", "tab", "enter")
        await user.sees("%Y%m%d%H%M%S")
        await user.press("down", "enter", "ctrl+s")
        await user.sees("It deletes 1 row")
