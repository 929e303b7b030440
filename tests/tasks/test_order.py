"""The order of clears and writes in a process."""

import random

import pytest

from besom.core.display.process_graph import draw_lanes
from besom.core.model.errors import Invalid
from besom.core.model.graph import reachable
from besom.core.workspace.demo import build_demo
from support.app import opened
from support.besom import Besom, cleaner, load


@pytest.fixture
def tables(new_db):
    return new_db("sqlite").run(
        "CREATE TABLE s (id int); INSERT INTO s VALUES (1); CREATE TABLE a (id int); CREATE TABLE b (id int); INSERT INTO a VALUES (0)"
    )


def test_the_manuals_three_recipes_run_in_the_demo(tmp_path):
    build_demo(tmp_path / "demo").close()
    besom = Besom(tmp_path / "demo")
    for _ in range(2):
        runs = besom.run_all("workflow")
        assert {run.status for run in runs} == {"success"}
    rows = {entity.name: entity.estimate for entity in besom.workspace.targets.entities("dwh")}
    assert rows == {"supplier": 3, "all_prices": 1038, "stage_price": 0}
    assert (tmp_path / "demo/data/exchange/staff-prices.csv").read_text().count("\n") == 163
    assert [run.task_name for run in runs if run.warnings] == ["publish-graph", "clear-graph"]
    assert len({run.parent_task_id for run in runs}) == 1


def test_an_unordered_clear_is_named_and_goes_first_under_any_target_name(besom, tables):
    tasks = [
        load("a", ("db", "s"), name="fill"),
        cleaner({"target": "twin", "entity": "a"}, name="wipe"),
    ]
    besom.define(tables, tasks, targets=[{"name": "twin", "url": tables.url}])
    assert "'wipe' empties twin.a and 'fill' writes it" in besom.json("check")["warnings"][0]
    assert all("'wipe' empties" in run.warnings[0] for run in besom.run_all())
    assert tables.ids("a") == [1]


def test_a_transitive_order_gives_no_warning(besom, tables):
    tasks = [
        cleaner("a", name="wipe", after=["copy"]),
        load("b", {"task": "fill"}, name="copy"),
        load("a", ("db", "s"), name="fill"),
    ]
    assert not any(run.warnings for run in besom.define(tables, tasks).run_all())
    assert (tables.ids("a"), tables.ids("b")) == ([], [0, 1])


def test_where_every_order_loses_something_it_is_refused(besom, tables):
    runs = besom.define(
        tables, [load("a", "clear", ("db", "s"), name=name) for name in "xy"]
    ).run_all()
    assert ["In whatever order x, y run" in run.errors[0].message for run in runs] == [True, True]
    with pytest.raises(Invalid, match="wait for each other"):
        besom.define(
            tables,
            [load("a", {"task": "y"}, name="x"), load("b", ("db", "s"), name="y", after=["x"])],
        )
    with pytest.raises(Invalid, match="only loads and routes have one"):
        besom.define(tables, [load("a", {"task": "y"}, name="x"), cleaner("b", name="y")])


@pytest.mark.parametrize("seed", range(40))
def test_no_unordered_clear_ever_follows_a_write(besom, tables, seed):
    rng = random.Random(seed)
    names = [f"t{n}" for n in range(rng.randint(3, 7))]
    after = {
        name: [other for other in names[:n] if rng.random() < 0.25] for n, name in enumerate(names)
    }
    does = {
        name: (
            rng.choice(["clear", "write", "write", "both"]),
            rng.choice("ab"),
            rng.choice("ssab"),
        )
        for name in names
    }

    def task(name):
        what, entity, source = does[name]
        inputs = ["clear"] * (what == "both") + [("db", "s" if source == entity else source)]
        return (cleaner(entity) if what == "clear" else load(entity, *inputs, allow_empty=True)) | {
            "name": name,
            "after": after[name],
        }

    runs = {
        run.task_name: run
        for run in besom.define(
            tables, [task(name) for name in rng.sample(names, len(names))]
        ).run_all()
    }
    if any(run.status != "success" for run in runs.values()):
        assert all(
            "In whatever order" in str(run.errors) or run.status == "skipped"
            for run in runs.values()
        )
        assert tables.ids("a") == [0]
        return
    earlier = {name: reachable(after[name], after.get) for name in names}
    for clear in (name for name in names if does[name][0] != "write"):
        for write in (
            name
            for name in names
            if name != clear and does[name][0] != "clear" and does[name][1] == does[clear][1]
        ):
            unordered = write not in earlier[clear] and clear not in earlier[write]
            assert (runs[clear].started_at < runs[write].started_at) == (
                write not in earlier[clear]
            )
            assert (
                any(
                    f"'{clear}' empties" in each and f"'{write}' writes" in each
                    for each in runs[write].warnings
                )
                == unordered
            )


def test_lanes():
    before = {"a": [], "b": ["a"], "c": ["a"], "x": [], "d": ["a", "b", "c"]}
    assert draw_lanes(list(before), before) == ["●", "├─●", "● │", "│ │ ●", "●─╯"]


async def test_the_graph_marks_a_pair_and_fixes_it_with_one_key(besom, tables):
    besom.define(
        tables,
        [
            load("a", ("db", "s"), name="fill"),
            cleaner("a", name="wipe"),
            cleaner("b", name="other"),
        ],
    )
    async with opened(besom) as user:
        await user.press("o")
        await user.sees("▲ unordered", "clear first")
        await user.press("w")
        await user.sees("✎ draft")
        assert "unordered" not in user.text
        await user.click("wipe")
        await user.sees("Waits for  fill")
        await user.press("minus", "enter")
        await user.sees("▲ unordered")
        await user.press("c", "plus", "enter", "a", "enter", "r")
        await user.sees("[▸Cancel◂]", "Delete 1 row")
        await user.press("right", "enter", "escape")
        await user.sees("1 written")
    tasks = besom.workspace.definitions.active().processes[0].tasks
    assert (tasks["fill"].after, tasks["wipe"].after, tables.ids("a")) == (
        ("wipe",),
        ("other",),
        [1],
    )


async def test_a_load_is_built_by_picking(besom, tables):
    async with opened(besom.define(tables, cleaner("b"))) as user:
        await user.press("n", "l")
        await user.type("fill")
        for choice in ("db", "a"):
            await user.click("choose…")
            await user.press(*choice, "enter")
        await user.press(*["tab"] * 4, "a", "e", "enter", "s", "enter", "a", "c")
        await user.sees("It clears 1 row, and writes 1 row")
        await user.press("home", "J")
        await user.sees("comes before a clear")
        await user.press("K", "ctrl+s", "enter")
    besom.succeed("p/fill")
    assert tables.ids("a") == [1]


def test_a_clear_is_skipped_if_a_read_that_was_put_before_it_fails(besom, tables):
    tables.run("CREATE TABLE c (id int UNIQUE); INSERT INTO c VALUES (0)")
    runs = besom.define(
        tables, [cleaner("a", name="wipe"), load("c", ("db", "a"), name="copy")]
    ).run_all()
    assert {run.task_name: run.status for run in runs} == {"copy": "error", "wipe": "skipped"}
    assert tables.ids("a") == [0]


def test_a_read_that_is_put_before_a_refresh_is_told_so(besom, tables):
    tasks = [load("a", "clear", ("db", "s"), name="refresh"), load("b", ("db", "a"), name="copy")]
    told = "'copy' reads db.a and 'refresh' replaces it"
    assert told in besom.define(tables, tasks).json("check")["warnings"][0]
    assert [
        run.task_name for run in besom.run_all() if any(told in each for each in run.warnings)
    ] == ["copy"]
    assert (tables.ids("a"), tables.ids("b")) == ([1], [0])
