"""The table and the picker, which every screen is built from."""

from besom.tui.dialogs.picker import Picker
from support.app import opened


async def test_a_picker_with_an_empty_fixed_list_says_why(besom):
    async with opened(besom) as user:
        user.app.push_screen(Picker("Replicas", [], empty="Add each replica as a target."))
        await user.sees("Replicas")
        assert "Add each replica as a target." in user.text


async def test_the_choice_of_an_exported_row_shows_zero_and_false(besom, db):
    db.run(
        """CREATE TABLE item (id int PRIMARY KEY, stock int, sold boolean, note text);
        INSERT INTO item VALUES (0, 0, false, NULL)"""
    )
    besom.package(db)
    async with opened(besom) as user:
        await user.press("x", "enter")
        await user.sees("it exports 1 of 1 row")
        await user.press("w")
        await user.sees("Which row of item?", "stock")
        assert f"stock 0, sold {'false' if db.engine == 'postgresql' else 0}" in user.text
        assert "note" not in user.text
        await user.press("enter")
        await user.sees("Why this row?", "id = 0")


async def test_up_from_the_first_row_leaves_the_overview_of_an_export(besom, shop):
    only_one = {"name": "one", "entity": "customer", "where": "id = 1"}
    besom.package(shop, custom_filters=[only_one])
    async with opened(besom) as user:
        await user.press("x", "enter")
        await user.sees("it exports 9 of 9 rows")
        above = user.app.focused
        await user.press("tab", "down", "up")
        assert user.app.focused is not above
        await user.press("up")
        assert user.app.focused is above
