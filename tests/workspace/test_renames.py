"""A task's memory follows a rename in a file, and the diff says when it does not."""

import pytest

from besom.core.model.base import validate
from besom.core.model.definitions.file import Definitions
from besom.core.model.errors import Invalid
from support.besom import cleaner, purge, route

pytestmark = pytest.mark.engines("sqlite")


def process(name, *tasks, **keys):
    return {"name": name, "steps": [{"name": "s1", "tasks": list(tasks)}], **keys}


def file_of(db, *processes):
    return validate(
        Definitions, {"targets": [{"name": "db", "url": db.url}], "processes": processes}
    )


def notes_of(changes):
    return [note for change in changes for note in change.notes]


def mirror(name="t", **keys):
    ends = {"target": "db", "entity": "price"}, {"target": "db", "entity": "copy"}
    return route(name, source=ends[0], destination=ends[1], guard="none", **keys)


@pytest.fixture
def prices(besom, db):
    """The route p/t has sent three rows, of which one has left its source since."""
    db.run(
        """CREATE TABLE price (id int PRIMARY KEY); CREATE TABLE copy (id int PRIMARY KEY);
        INSERT INTO price VALUES (1), (2), (3);"""
    )
    besom.define(db, mirror()).succeed()
    return db.run("DELETE FROM price WHERE id = 3")


EDITED = {"description": "edited"}


@pytest.mark.parametrize(
    ("processes", "prune", "job"),
    [
        ([process("p", mirror("u"))], False, "p/u"),
        ([process("p", mirror("u", renamed_from="t", **EDITED))], False, "p/u"),
        ([process("q", mirror())], True, "q/t"),
        ([process("q", mirror(**EDITED), renamed_from="p")], False, "q/t"),
        ([process("q", mirror("u", renamed_from="t", **EDITED), renamed_from="p")], True, "q/u"),
        ([process("p"), process("q", mirror())], False, "q/t"),
        ([process("q", mirror("u", renamed_from="p/t", **EDITED))], True, "q/u"),
    ],
)
def test_a_renamed_route_remembers_what_it_sent(besom, prices, processes, prune, job):
    service, file = besom.workspace.definitions, file_of(prices, *processes)
    notes = notes_of(service.apply(file, prune=prune))
    assert notes and all("keeps its" in note for note in notes)
    assert service.apply(file, prune=prune) == []
    assert "renamed_from" not in service.dump()
    assert [each.name for each in service.active().processes] == [p["name"] for p in processes]
    assert besom.succeed(job).deleted == 1
    assert len(besom.workspace.history.page(job)) == 2


def test_a_renamed_purge_still_asks_before_it_deletes_restored_rows(besom, jobs):
    db = jobs(60).run("UPDATE job SET status = 'open' WHERE id > 2")
    task = purge(guard={}, related={"step": "delete"})
    besom.undo(besom.define(db, task, cleaner("log", name="z", after=["t"])).succeed("p/t"))
    besom.define(db, task | {"name": "u"}, cleaner("log", name="y", after=["u"]))
    assert besom.run("p/u").status == "suspended"
    assert db.counts("job") == [60]
    assert len(besom.workspace.snapshots.for_task("p/y")) == 2


def test_the_diff_names_dropped_memory_and_the_rename_can_be_added_afterwards(besom, prices):
    service = besom.workspace.definitions
    (note,) = notes_of(service.apply(file_of(prices, process("p", mirror("u", **EDITED)))))
    assert note.startswith("The memory of p/t is dropped") and note.endswith("renamed_from: p/t")
    assert besom.plan("p/u").deleted == 0
    mended = file_of(prices, process("p", mirror("u", renamed_from="p/t", **EDITED)))
    assert besom.workspace.runs.plan("p/u", mended)[0].deleted == 1
    assert notes_of(service.apply(mended)) == ["p/u was p/t, and keeps its memory."]
    assert besom.succeed("p/u").deleted == 1


def test_a_copy_takes_no_memory_and_a_seed_renames_nothing(besom, prices):
    service = besom.workspace.definitions
    assert service.apply(file_of(prices, process("r", renamed_from="p")), seed=True) == []
    (note,) = notes_of(service.apply(file_of(prices, process("q", mirror()))))
    assert "It equals p, which stays" in note
    assert (besom.plan("p").deleted, besom.plan("q").deleted) == (1, 0)
    two_copies = file_of(prices, process("p", mirror("a"), mirror("b")))
    assert "is dropped" in notes_of(service.apply(two_copies))[0]


@pytest.mark.parametrize(
    ("processes", "problem"),
    [
        ([process("p", mirror(), mirror("u", renamed_from="t"))], "p/t is still defined"),
        ([process("q", mirror(renamed_from="p/t"))], "p/t is still defined"),
        ([process("p", mirror("u", renamed_from="t"), mirror("v", renamed_from="t"))], "another"),
        ([process("p", cleaner("copy", name="u", renamed_from="t"))], "p/t is a route"),
        ([process("p"), process("q", renamed_from="p")], "p is still defined"),
    ],
)
def test_an_unclear_rename_is_refused(besom, prices, processes, problem):
    with pytest.raises(Invalid, match=problem):
        besom.workspace.definitions.apply(file_of(prices, *processes))
    assert besom.plan().deleted == 1
