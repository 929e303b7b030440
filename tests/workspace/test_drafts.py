import pytest

from besom.core.model.base import validate
from besom.core.model.definitions.process import Process, Task
from besom.core.model.errors import Invalid, Refused
from support.besom import cleaner


@pytest.fixture
def processes(besom, shop):
    return besom.define(
        shop, [cleaner("line"), cleaner("orders", name="u", after=["t"])]
    ).workspace.processes


def task(*entities, **keys):
    return validate(Task, cleaner(*entities, **keys))


def layout(processes):
    return {
        p.name: [(t.step, t.definition.name, t.has_draft) for t in p.tasks]
        for p in processes.overview().processes
    }


def test_only_snapshots_run(besom, shop, processes):
    processes.save_task("p", task("line", "orders", "customer"), "s1", "t")
    assert besom.run("p/t").deleted == 4
    assert "+  - {target: db, entity: customer}" in processes.draft_diff("p", "t")
    processes.activate("p", "t")
    assert besom.run("p/t").deleted == 5
    assert not processes.overview().processes[0].has_draft


def test_activating_one_task_leaves_the_others_drafts(besom, processes):
    processes.save_task("p", task("customer", name="v"), "new step")
    processes.save_task("p", task("line", description="x"), "s1", "t")
    processes.activate("p", "t")
    assert layout(processes) == {
        "p": [("s1", "t", False), ("s1", "u", False), ("new step", "v", True)]
    }
    with pytest.raises(Refused, match="draft"):
        besom.start("p/v")
    processes.discard_draft("p", "v")
    assert [name for _, name, _ in layout(processes)["p"]] == ["t", "u"]


@pytest.mark.parametrize("whole", [False, True])
def test_history_and_order_follow_a_rename(besom, processes, whole):
    besom.run("p/t")
    processes.save_task("p", task("line", name="first"), "s1", "t")
    assert processes.overview().processes[0].tasks[0].job == "p/t"
    processes.activate("p", None if whole else "first")
    assert [run.task for run in besom.workspace.history.page("p/first")] == ["p/first"]
    assert besom.workspace.definitions.active().processes[0].tasks["u"].after == ("first",)


def test_history_follows_a_renamed_process_and_a_moved_task(besom, processes):
    besom.run_all()
    processes.edit("p", lambda process: process.replace(name="q"))
    processes.activate("p")
    processes.create(Process(name="r"))
    processes.move("q", "s1", None, "r", "moved")
    assert layout(processes) == {"q": [], "r": [("moved", "t", False), ("moved", "u", False)]}
    assert [run.task for run in besom.workspace.history.page()] == ["r/u", "r/t"]
    assert besom.run("r/t").status == "success"


def test_nothing_is_removed_that_something_else_needs(besom, processes):
    with pytest.raises(Invalid, match="runs after 't'"):
        processes.remove("p", "s1", "t")
    with pytest.raises(Refused, match="used by p/t, p/u"):
        besom.workspace.targets.remove("db")


def test_tasks_follow_a_renamed_target(besom, processes):
    (state,) = besom.workspace.targets.all()
    besom.workspace.targets.save(state.definition.replace(name="renamed"), "db")
    assert [tally.target for tally in besom.run("p/t").entities] == ["renamed"]


def test_duplicates_are_drafts(processes):
    assert [processes.duplicate("p", "s1", "t"), processes.duplicate("p", "s1", "t")] == [
        "t-copy",
        "t-copy2",
    ]
    assert processes.duplicate("p") == "p-copy"
    assert all(draft for _, _, draft in layout(processes)["p-copy"])


def test_a_diff_that_is_out_of_date_activates_nothing(processes):
    processes.save_task("p", task("line", description="mine"), "s1", "t")
    seen = processes.draft_diff("p", "t")
    processes.save_task("p", task("customer"), "s1", "t")
    with pytest.raises(Refused, match="changed it"):
        processes.activate("p", "t", seen)
