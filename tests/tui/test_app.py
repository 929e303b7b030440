import socket

import pytest

from support.app import opened
from support.besom import cleaner


def active_entities(besom):
    return [
        row.label for row in besom.workspace.definitions.active().processes[0].tasks["t"].entities
    ]


async def to_rows(user):
    await user.press("e")
    await user.sees("Entities to clean")
    await user.press("tab", "tab", "tab", "tab")


async def test_from_nothing_to_a_run_and_its_log_by_keyboard(besom, db):
    db.load("chinook")
    async with opened(besom) as user:
        await user.sees("Welcome")
        await user.press("enter", db.engine[0])
        server = db.server and ["127.0.0.1", str(db.server.port), db.name, db.server.admin]
        for entry in ["music", *(server or [str(db.path)])]:
            user.app.focused.value = entry
            await user.press("tab")
        await user.press("ctrl+t")
        await user.sees("✓ Connected")
        await user.press("ctrl+s")
        await user.sees("✓ Add a target")
        await user.press("enter")
        await user.type("wipe")
        await user.press("tab", "tab", "tab", "tab", "tab", "a")
        await user.sees("All tables")
        await user.type("invoice")
        await user.press("ctrl+a", "enter")
        await user.sees("✗ Row 1: Rows of")
        await user.press("s")
        await user.sees("The checks pass for 2 entities")
        await user.press("ctrl+s")
        await user.sees("Activate main/wipe?", "+ name: wipe")
        await user.press("enter")
        await user.sees("never run")
        await user.press("r")
        await user.sees("Delete 2,652 rows")
        await user.press("enter")  # Cancel has the focus.
        assert besom.workspace.history.count() == 0
        await user.press("r", "right", "enter")
        await user.sees("2,652 rows deleted")
        await user.press("l")
        await user.sees(
            "Process",
            "main",
            "Cleaner",
            "✓ success",
            "Parent task id",
            "Last executed",
            "Duration",
            "Cleaned",
        )
    assert sum(map(len, db.contents().values())) == 15_607 - 2_652


async def test_the_status_opens_the_log_with_names_and_errors_as_text(
    besom, shop, tmp_path, monkeypatch
):
    shop.run('CREATE TABLE "[/x]" (id int)').failing_deletes("line", "\x1b[2J[/b]")
    run = besom.define(shop, cleaner("[/x]", "line", description="[/y]")).run()
    monkeypatch.chdir(tmp_path)
    async with opened(besom, (120, 40)) as user:
        await user.sees("[/y]")
        await user.pilot.click(offset=(user.find("✗ error")[0], user.find("cleaner  ")[1]))
        await user.sees(run.task_id, "Error message", "␛[2J[/b]", "[/x]", "Stack trace")
        await user.press("y")
        assert user.app.clipboard == run.stack_trace
        await user.press("w", "enter")
        assert run.parent_task_id in (tmp_path / "besom-run-1.log").read_text()
        await user.press("escape", "e")
        await user.sees("Entities to clean", "[/x]")
        await user.press("escape", "t", "enter")
        await user.sees("─ [/x] ─", "Column")


async def test_rows_move_by_keys_and_by_dragging(besom, shop):
    async with opened(besom.define(shop, cleaner("customer", "orders", "line"))) as user:
        await to_rows(user)
        await user.press("J", "shift+down", "K")
        assert [row.entity for row in user.app.screen.rows] == ["orders", "customer", "line"]
        for cancel in (True, False):
            await user.pilot.mouse_down(offset=user.find("≡ 3"))
            await user.pilot.hover(offset=(top := user.find("≡ 1")))
            await user.pilot.pause()
            assert user.find("line ")[1] == top[1]
            await user.press(*["escape"] * cancel)
            await user.pilot.mouse_up(offset=top)
            await user.pilot.pause()
            assert user.app.screen.rows[0].entity == ("orders" if cancel else "line")
        await user.press("ctrl+s", "enter")
    assert active_entities(besom) == ["line", "orders", "customer"]


async def test_cells_change_by_mouse_and_all_takes_exceptions(besom, shop):
    async with opened(besom.define(shop, cleaner("line", "orders"))) as user:
        await to_rows(user)
        await user.click("✕")
        await user.click("delete")
        await user.press("t")
        await user.click("+ Add row")
        await user.sees("All tables")
        await user.press("enter")
        await user.sees("All tables except", "customer")
        await user.press("space", "enter", "K", "ctrl+s", "enter")
    rows = besom.workspace.definitions.active().processes[0].tasks["t"].to_dict()["entities"]
    assert rows == [
        {"target": "db", "all": True, "except": ["customer"]},
        {"target": "db", "entity": "orders", "mode": "truncate"},
    ]


async def test_escape_never_drops_edits_and_errors_stand_at_their_field(besom, shop):
    async with opened(besom.define(shop, cleaner("line"))) as user:
        await user.press("e", "end", "slash", "escape")
        await user.sees("Unsaved changes")
        await user.press("enter", "ctrl+s")
        await user.sees("A name cannot hold '/'")
        assert user.find("A name cannot")[1] == user.find("t/")[1] + 1
        await user.press("backspace", "2", "ctrl+s", "escape")
        await user.sees("t2  ✎ draft")
        assert active_entities(besom) == ["line"]


async def test_processes_steps_and_tasks_are_created_copied_moved_and_removed(besom, shop):
    def layout():
        found = besom.workspace.processes.overview().processes
        return {
            p.name: {step.name: [task.name for task in step.tasks] for step in p.definition.steps}
            for p in found
        }

    async with opened(besom.define(shop, cleaner("line"))) as user:
        await user.press("c", "K", "n", "s", "x", "enter")
        assert layout() == {"p": {"s1": ["t-copy", "t"], "x": []}}
        await user.press("K", "n", "P", "q", "enter")
        assert list(layout()["p"]) == ["x", "s1"]
        await user.press("up", "m", "q", "enter")
        assert layout() == {"p": {"x": [], "s1": ["t-copy"]}, "q": {"s1": ["t"]}}
        await user.press("minus", "enter")
        assert layout()["q"] == {"s1": ["t"]}
        await user.press("delete", "right", "enter", "home", "l")
        assert layout()["q"] == {"s1": []}
        await user.sees("It has not run yet")


async def test_targets_are_edited_copied_and_removed(besom, shop):
    async with opened(besom.define(shop, cleaner("line"))) as user:
        await user.press("t", "t")
        await user.sees("✓ connected", "3 entities")
        await user.press("e", *["down"] * 5, "enter", "space", "enter", "down", "down", "enter")
        await user.press(
            "enter", "o", "r", "enter", "down", "enter", "enter", "down", "enter", "l", "enter"
        )
        await user.press("down", "enter", "enter", "ctrl+s", "ctrl+s", "c", "enter")
        original, copy = (state.definition for state in besom.workspace.targets.all())
        assert (copy.name, copy.protected, copy.links) == ("db-copy", ("customer",), original.links)
        assert original.links[0].to_dict() == {
            "entity": "orders",
            "columns": ["id"],
            "to": "line",
            "references": ["id"],
        }
        await user.press("minus", "right", "enter", "minus")
        await user.sees("It is used by p/t")
        assert len(besom.workspace.targets.all()) == 1


async def test_history_pages_filters_and_opens_logs(besom, shop):
    besom.define(shop, cleaner("orders")).run()
    besom.define(shop, cleaner("line"))
    last = [besom.run() for _ in range(19)][-1]
    async with opened(besom) as user:
        await user.press("l", "h")
        await user.sees(
            "Process p",
            "Step s1",
            "Cleaner t",
            "Page 1 of 2 · 20 runs",
            last.task_id,
            last.parent_task_id,
        )
        await user.press("right_square_bracket")
        await user.sees("Page 2 of 2", "✗ error")
        await user.press("home", "f", "e", "r", "enter")
        await user.sees("Page 1 of 1 · 1 run")
        await user.press("enter")
        await user.sees("Run 1 · p/t", "line(order_id)")


async def test_a_dead_host_never_freezes_the_app(besom):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        besom.define(
            f"mysql://127.0.0.1:{silent.getsockname()[1]}/x",
            cleaner("x"),
            connect_timeout="10 minutes",
        )
        async with opened(besom) as user:
            await user.press("r", settle=False)
            await user.sees("Checking the targets")
            await user.press("escape", "t", settle=False)
            await user.sees("not tested")
            await user.press("t", "enter", settle=False)
            await user.sees("Reading…")
            await user.press("escape", settle=False)
            await user.sees("◌ testing")


@pytest.mark.engines("sqlite")
async def test_three_hundred_rows_and_five_thousand_tables(besom, db):
    db.run("BEGIN;" + "".join(f"CREATE TABLE t{n:04} (id int);" for n in range(5000)) + "COMMIT")
    async with opened(besom.define(db, cleaner(*(f"t{n:04}" for n in range(300))))) as user:
        await to_rows(user)
        await user.press("end", "K", "a")
        await user.sees("5,001 of 5,001")
        await user.type("4999")
        await user.press("enter")
        await user.sees("≡ 301", "The checks pass for 301 entities")
        await user.pilot.mouse_down(offset=user.find("≡ 301"))
        await user.pilot.hover(offset=(5, 2))  # Above the list, which scrolls.
        await user.sees("≡ 280")
        await user.pilot.mouse_up(offset=(5, 2))
        await user.press("ctrl+s", "enter")
    entities = active_entities(besom)
    assert entities.index("t4999") <= 280 and entities[-2:] == ["t0299", "t0298"]


async def test_help_palette_and_a_remembered_theme(besom, shop):
    async with opened(besom.define(shop, cleaner("line"))) as user:
        await user.press("question_mark")
        await user.sees("Plan and run", "It is not running")
        for theme in ("16-colour", "high-contrast", "light"):
            await user.press("escape", "ctrl+p", *"theme", "enter", *theme[:2], "enter")
            assert user.app.theme == theme
    async with opened(besom) as user:
        assert user.app.theme == "light"
