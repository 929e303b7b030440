"""All the runs of one start are undone with one plan and one question, the last first."""

import pytest

from besom.core.display.confirmation import button_label, question
from besom.core.model.errors import Forbidden, Refused
from besom.tui.dialogs.run import RunDialog
from support.app import opened
from support.besom import COMMAND, cleaner, counts, load, purge, until
from support.terminal import Terminal


def three_runs(besom, shop, **keys):
    """Lines go first, then their orders, and then a customer."""
    steps = [
        cleaner("line"),
        purge("orders", name="u", where="id > 0", **keys),
        purge("customer", name="v", where="id = 1"),
    ]
    runs = besom.define(shop, *steps).run_all()
    assert [run.status for run in runs] == ["success"] * 3
    return runs


def undo_all(besom, run, workspace=None, **options):
    undo = (workspace or besom.workspace).undo
    return besom.finish(lambda: undo.start_process(run.id, **options))


def test_the_last_run_is_undone_first(besom, shop):
    before = shop.contents()
    runs = three_runs(besom, shop)

    plans = besom.workspace.undo.plan_process(runs[1].id)
    undos = undo_all(besom, runs[1])

    assert question(plans).startswith("Put back 8 rows?") and "8 rows" in button_label(plans)
    assert not any(plan.errors for plan in plans)
    for outcomes in (plans, undos):
        assert [outcome.undoes for outcome in outcomes] == [run.id for run in reversed(runs)]
        assert [outcome.total("written") for outcome in outcomes] == [1, 3, 4]
    assert shop.contents() == before


def test_it_stops_at_the_first_failure_and_can_be_repeated(besom, shop):
    before = shop.contents()
    runs = three_runs(besom, shop)
    shop.run("INSERT INTO orders VALUES (1, 2)")

    undos = undo_all(besom, runs[0])

    assert [undo.status for undo in undos] == ["success", "error", "skipped"]
    assert f"the undo of run {runs[1].id}" in undos[2].warnings[0]
    assert shop.counts("line") == [0]
    shop.run("DELETE FROM orders WHERE id = 1")
    assert [undo.total("written") for undo in undo_all(besom, runs[0])] == [0, 1, 4]
    assert shop.contents() == before


def test_the_order_is_that_in_which_the_runs_took_their_turns(besom, shop):
    before = shop.contents()
    tasks = [purge("orders", where="id > 0", after=["u"]), cleaner("line", name="u")]
    runs = besom.define(shop, tasks).run_all()
    by_name = {run.task_name: run for run in runs}
    assert "Undo that first" in besom.undo(by_name["u"], "error").errors[0].message
    assert [undo.task_name for undo in undo_all(besom, runs[0])] == ["t", "u"]
    assert shop.contents() == before


def test_loads_whose_rows_a_later_run_removed_are_undone_too(besom, shop, tmp_path):
    before = shop.run(
        "CREATE TABLE seen (id int PRIMARY KEY); INSERT INTO seen VALUES (7)"
    ).contents()
    file = tmp_path / "files" / "seen.csv"
    file.parent.mkdir()
    file.write_text("id\n7\n")
    steps = [
        load("seen", "clear", ("db", "customer")),
        load("seen.csv", ("db", "customer"), name="u", target="files"),
        purge("seen", name="v", where="id = 1"),
        cleaner({"target": "files", "entity": "seen.csv"}, name="w"),
    ]
    run = besom.define(
        shop, *steps, targets=[{"name": "files", "url": f"csv:///{file.parent}"}]
    ).run()

    plans = besom.workspace.undo.plan_process(run.id)
    undos = undo_all(besom, run)

    assert question(plans) == "Put back 5 rows, and remove 4 rows that these runs wrote?"
    assert [counts(plan, "written", "deleted") for plan in plans] == [
        counts(undo, "written", "deleted") for undo in undos
    ]
    assert shop.contents() == before and file.read_text() == "id\n7\n"


def test_a_run_that_cannot_be_undone_refuses_the_whole(besom, shop):
    runs = three_runs(besom, shop, undo="none")
    with pytest.raises(Refused, match=f"Run {runs[1].id} kept no undo.*run 3, then 1"):
        undo_all(besom, runs[0])
    assert shop.ids("customer") == [2]


def test_runs_that_removed_nothing_are_passed_over(besom, shop):
    shop.run("CREATE TABLE seen (id int PRIMARY KEY)")
    steps = [
        cleaner("line"),
        purge("orders", name="u", where="id > 9"),
        load("seen", ("db", "customer"), name="v", undo="none"),
    ]
    runs = besom.define(shop, *steps).run_all()
    (undo,) = undo_all(besom, runs[2])
    assert counts(undo, "written") == {"line": 4}
    assert f"What run {runs[2].id} (p/v) wrote stays" in undo.warnings[0]


def test_one_target_cannot_stand_in_for_several(besom, shop, new_db):
    other = new_db("sqlite").run("CREATE TABLE job (status); INSERT INTO job VALUES ('done')")
    targets = [{"name": "far", "url": other.url}]
    runs = besom.define(shop, cleaner("line"), purge(name="u", target="far"), targets=targets)
    with pytest.raises(Refused, match="several targets"):
        undo_all(besom, runs.run(), into="db")


@pytest.mark.file_store
def test_it_takes_the_permission_to_run(besom, shop):
    runs = three_runs(besom, shop)
    reader = besom.guest("ann", "execution_read").undo
    for call in (reader.plan_process, reader.start_process):
        with pytest.raises(Forbidden):
            call(runs[0].id)
    undos = undo_all(besom, runs[0], besom.guest("bob", "execution_full"))
    assert {(undo.status, undo.requested_by) for undo in undos} == {("success", "bob")}


def test_the_command_asks_once(besom, shop):
    before = shop.contents()
    three_runs(besom, shop)
    assert "one run" in besom.cli("undo", 1, "--whole-process", "--where", "id = 1").stderr
    command = [COMMAND, "undo", "1", "--whole-process", "--trust-ids"]
    with Terminal(command, besom.environment, lines=60) as terminal:
        terminal.expect("Put back 8 rows?")
        terminal.send("yes\n")
        terminal.read(30)
        assert terminal.process.wait(30) == 0
    assert shop.contents() == before


def test_the_command_starts_nothing_unasked_if_a_later_plan_fails(besom, shop):
    three_runs(besom, shop)
    shop.run("DROP TABLE line")
    with Terminal([COMMAND, "undo", "1", "--whole-process"], besom.environment) as terminal:
        terminal.expect("is no longer in target")
        assert terminal.process.wait(30) != 0
    assert shop.ids("customer") == [2]


async def test_the_app_undoes_a_whole_process(besom, shop):
    before = shop.contents()
    runs = three_runs(besom, shop)
    async with opened(besom) as user:
        user.app.push_screen(RunDialog("p", runs))
        await user.sees("✓ success")
        await user.press("u")
        await user.sees("Put back 8 rows?", "the last first")
        await user.press("p")
        await user.sees("It cannot run like this")
        await user.press("p", "I")
        await user.sees("Put back 8 rows?", "Trusted")
        await user.press("right", "enter")
        await user.sees("✓ success")
        until(lambda: shop.contents() == before)
