"""A suspension in a process of several tasks can be foreseen, released, renamed and undone."""

import pytest

from besom.core.display.evidence import plan_facts
from besom.core.model.errors import Refused
from support.besom import cleaner, load, purge, route

GUARD = {"guard": {"min_rows": 1}}


def release(besom, suspended):
    (run,) = besom.finish(lambda: besom.workspace.notices.release(suspended.notice.id))
    assert run.status == "success", (run.errors, run.stack_trace)
    return run


def orders_after_lines(besom, shop, name="u"):
    orders = purge("orders", name, where="id < 3", related={"line": "keep"}, **GUARD)
    return besom.define(shop, cleaner("line"), orders)


def test_a_load_that_reads_another_task_can_be_released_and_undone(besom, shop):
    shop.run(
        """CREATE TABLE staged (id int PRIMARY KEY); CREATE TABLE copy (id int PRIMARY KEY);
        INSERT INTO copy VALUES (5), (6), (7), (8);"""
    )
    staging = load("staged", ("db", "customer"))
    copying = load("copy", "clear", {"task": "t"}, name="u", **GUARD)
    _, suspended = besom.define(shop, [staging, copying]).run_all()

    released = release(besom, suspended)

    assert shop.counts("copy") == [2]
    besom.undo(released)
    assert shop.counts("copy") == [4]


def test_a_plan_promises_no_consent_of_the_guard_where_its_counts_may_rise(besom, shop):
    plans = orders_after_lines(besom, shop).workspace.runs.plan("p")

    verdict = dict(plan_facts(plans[1]))["Guard"]

    assert verdict == "It weighs the rows again after 't', and may then suspend it."
    assert [run.status for run in besom.run_all()] == ["success", "suspended"]


@pytest.mark.parametrize("named", [0, 1, 2], ids=["first run", "suspended run", "release"])
def test_the_undo_of_a_whole_process_includes_its_release(besom, shop, named):
    before = shop.contents()
    runs = orders_after_lines(besom, shop).run_all()
    runs.append(release(besom, runs[1]))

    undos = besom.finish(lambda: besom.workspace.undo.start_process(runs[named].id))

    assert [(undo.undoes, undo.status) for undo in undos] == [
        (runs[2].id, "success"),
        (runs[0].id, "success"),
    ]
    assert shop.contents() == before


def test_a_release_belongs_to_the_last_start_that_was_suspended(besom, shop):
    first, _ = orders_after_lines(besom, shop).run_all()
    release(besom, besom.run("p/u"))

    assert [plan.undoes for plan in besom.workspace.undo.plan_process(first.id)] == [first.id]


def test_an_open_notice_follows_a_rename(besom, shop):
    _, suspended = orders_after_lines(besom, shop).run_all()

    orders_after_lines(besom, shop, name="renamed")

    assert [notice.task for notice in besom.workspace.notices.waiting()] == ["p/renamed"]
    released = release(besom, suspended)
    assert (released.task, released.deleted) == ("p/renamed", 2)
    assert besom.workspace.notices.waiting() == []


def test_an_undo_names_the_table_that_it_cannot_bring_back(besom, shop):
    shop.run("CREATE TABLE scratch (id int); INSERT INTO scratch VALUES (1), (2);")
    run = besom.define(shop, cleaner("line", {"entity": "scratch", "mode": "truncate"})).succeed()

    for outcome in (besom.workspace.undo.plan(run.id), besom.undo(run)):
        assert any("scratch: 2 rows cannot come back" in text for text in outcome.warnings)


def test_two_archives_of_one_task_have_to_be_undone_one_by_one(besom, shop):
    shop.run(
        """CREATE TABLE price (id int PRIMARY KEY, amount int);
        CREATE TABLE copy (id int PRIMARY KEY, amount int); INSERT INTO price VALUES (1, 10);"""
    )
    besom.define(shop, route(destination={"target": "db", "entity": "copy"})).succeed()
    shop.run("UPDATE price SET id = 2; INSERT INTO copy VALUES (2, 99);")
    suspended = besom.run()
    released = release(besom, suspended)

    with pytest.raises(Refused, match=f"one by one: run {released.id}, then {suspended.id}"):
        besom.workspace.undo.plan_process(released.id)
