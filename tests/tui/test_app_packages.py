"""Packages and exported tasks, by keyboard."""

from support.app import opened
from support.besom import cleaner


async def test_a_package_is_built_exported_and_imported(besom, shop, new_db, tmp_path):
    (to := new_db("sqlite")).path.unlink()
    besom.define(shop, cleaner("line"))
    async with opened(besom) as user:
        await user.press("x", "n", "k", "down", "enter", "enter")
        await user.sees("3 entities. The checks pass.")
        await user.press("ctrl+t", "down", "space", "ctrl+t")
        await user.sees("No custom filters yet")
        await user.press("a", "enter", "enter", "down", *"one", "down", "down", "enter", "tab")
        await user.type("id = 1")
        await user.press("ctrl+s", "ctrl+s", "ctrl+t", "end", "f")
        await user.sees("An import skips the rows of line")
        await user.press("tab")
        await user.type("id <> 2")
        await user.press("ctrl+s", "ctrl+s")
        await user.sees("custom, entity")
        await user.press("enter")
        await user.sees("it exports 8 of 9 rows")
        await user.press("enter", "down", "enter")
        await user.sees("it exports 4 of 9 rows", "dependants", "id <> 2")
        await user.pilot.hover(offset=user.find("matches"))
        await user.sees("one: the rows where id = 1")
        await user.press("tab", "down", "w", "down", "enter")
        await user.sees("customer (id = 1) matches one", "line (id = 2) points to it")
        await user.press("escape", "ctrl+s", "ctrl+u", "ctrl+k")
        await user.type(str(besom.file))
        await user.press("down", "a", "down", "a", "enter")
        await user.sees("exported 4 of 9 rows")
        await user.press("escape", "escape", "i")
        await user.type(str(besom.file))
        await user.press("down", "down", "enter", "down", "enter", "s", "n", "down")
        await user.type(str(to.path))
        await user.press("down", "space", "ctrl+s")
        await user.sees("Import a package")
        await user.press("ctrl+s")
        await user.sees("needs its password")
        await user.press("a", "enter")
        await user.sees("Create 3 tables, and insert 4 rows?")
        await user.press("right", "enter")
        await user.sees("imported 4 of 4 rows")
    to.connection = to.connect()
    assert (to.ids("orders"), to.ids("line")) == ([1], [1, 2])


async def test_a_cleaner_is_exported_after_a_check_of_its_content_and_imported_as_a_draft(besom):
    besom.define("postgresql://ann:hunter22@db.invalid/app", cleaner("line"))
    async with opened(besom) as user:
        await user.press("enter")
        await user.click("Export Cleaner")
        await user.press("ctrl+u")
        await user.type(str(besom.file))
        await user.press("down", "down", "down", "space", "ctrl+s")
        await user.sees(
            "postgresql://ann@db.invalid/app", "Targets include database names", "left out"
        )
        await user.press("enter")
        await user.sees("Include predefined targets")
        assert not besom.file.exists()
        await user.press("ctrl+s", "right", "enter", "n", "i")
        await user.type(str(besom.file))
        await user.press("enter", "enter")
        await user.sees("already a task named")
        await user.press("2", "enter")
        await user.sees("Activate")
    (process,) = besom.workspace.processes.overview().processes
    assert [(task.definition.name, task.has_draft) for task in process.tasks] == [
        ("t", False),
        ("t2", True),
    ]
