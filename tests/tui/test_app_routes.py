"""Routes in the app, and the demo's night on call."""

from besom.core.workspace.demo import build_demo
from support.app import opened
from support.besom import Besom, cleaner


async def test_the_demo_waits_with_the_manuals_case_and_a_revert_ends_it(tmp_path):
    build_demo(tmp_path / "demo").close()
    besom = Besom(tmp_path / "demo")
    async with opened(besom) as user:
        await user.press("enter")
        await user.sees(
            "Cleanup suspended — 412 of 1,038 transmitted records no longer match the", "626"
        )
        await user.press("enter")
        await user.sees(
            "The filter was changed by", "- where: list_id in (1, 2)", "1 of 412", "can be undone"
        )
        await user.press("escape", "v", "down", "r")
        await user.sees("0 of 1,038 transmitted rows would drop")
        await user.press("enter", "down", "r")
        await user.sees(
            "412 of 1,038 transmitted rows would drop out of scope.", "guard will ask first"
        )
        await user.press("escape", "escape", "escape")
        await user.sees("Processes")
        assert "Action required" not in user.text
    assert besom.json("snapshots", "webshop/price-export", 1, 3) == {"diff": []}
    assert besom.succeed("webshop").removed == 0


async def test_a_route_is_built_by_picking(besom, new_db):
    db = new_db("sqlite").run(
        """CREATE TABLE price (id int PRIMARY KEY, net numeric); INSERT INTO price VALUES (1, 5);
        CREATE TABLE offer (id int PRIMARY KEY, amount numeric, active boolean NOT NULL)"""
    )
    besom.define(db, cleaner("offer"))
    async with opened(besom, (120, 40)) as user:
        await user.press("n", "r")
        await user.type("sync")
        for choice in ("db", "price", "db", "offer"):
            await user.click("choose…")
            await user.press(*choice, "enter")
        await user.click("choose…")
        await user.press("a", "enter", "enter")
        await user.sees("deactivate: active = false", "To send only some columns")
        await user.click("amount  ")
        await user.press(*"net", "enter")
        await user.sees("← net", "It writes 1 row")
        await user.press("ctrl+s", "enter")
    besom.succeed("p/sync")
    assert db.rows("SELECT * FROM offer") == [(1, 5, 1)]
