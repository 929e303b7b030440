"""Counts that an earlier task may change say so, and what they say holds in the run."""

import pytest

from besom.core.display.confirmation import button_label, question
from besom.core.display.outcomes import headline
from besom.core.model.results.run import report
from support.besom import cleaner, load, purge, route

KEEP = {"related": {"hold": "keep"}}
FILL = load("staging", ("db", "ticket"), name="first")


@pytest.fixture
def tickets(db):
    """Tickets 1 to 3 are done, and ticket 1 is held. Staging has two rows."""
    return db.run(
        """CREATE TABLE ticket (id int PRIMARY KEY, status varchar(10));
        CREATE TABLE staging (id int PRIMARY KEY, status varchar(10));
        CREATE TABLE hold (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES ticket (id));
        INSERT INTO ticket VALUES (1, 'done'), (2, 'done'), (3, 'done'), (4, 'open');
        INSERT INTO staging VALUES (8, 'done'), (9, 'done'); INSERT INTO hold VALUES (1);"""
    )


def test_a_purge_of_rows_that_an_earlier_task_frees_says_at_least(besom, tickets):
    release = purge("hold", "release", where="id = 1")
    besom.define(tickets, release, purge("ticket", where="id = 1", undo="none", **KEEP))
    plans = besom.workspace.runs.plan("p")
    assert headline(plans[1]) == "deletes at least 0 rows, depending on 'release'"
    assert question(plans).startswith("Delete at least 1 row? After 'release', there may be more.")
    assert "For db.ticket this cannot be undone" in question(plans)
    assert "suspend" not in question(plans)
    assert button_label(plans) == "Delete at least 1 row"
    assert [(plan["bound"], plan["depends_on"]) for plan in report(plans)["runs"]] == [
        ("exactly", []),
        ("at least", ["p/release"]),
    ]
    assert besom.plan("p/t").bound == "exactly"
    assert [run.deleted for run in besom.run_all(approved=plans)] == [1, 1]


def mirror(**keys):
    return route(
        source={"target": "db", "entity": "ticket"},
        destination={"target": "db", "entity": "staging"},
        **keys,
    )


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("first", "second", "bound", "planned", "done"),
    [
        (FILL, cleaner("staging"), "at least", 2, 6),
        (mirror(name="first"), cleaner("staging"), "at least", 2, 6),
        (cleaner("hold", name="first"), purge("ticket", **KEEP), "at least", 2, 3),
        (purge("staging", "first", where="id = 8"), cleaner("staging"), "at most", 2, 1),
        (purge("staging", "first", where="id = 8"), purge("staging"), "at most", 2, 1),
        (
            load(
                "hold",
                {"target": "db", "entity": "ticket", "where": "id = 2", "columns": {"id": "id"}},
                name="first",
            ),
            purge("ticket", **KEEP),
            "at most",
            2,
            1,
        ),
        (FILL | {"inputs": ["clear", *FILL["inputs"]]}, purge("staging"), "about", 2, 3),
        (purge("ticket", "first", **KEEP), mirror(), "about", 4, 2),
        (purge("ticket", "first", **KEEP), FILL | {"name": "t"}, "at most", 4, 2),
        (purge("staging", "first", where="id = 0"), cleaner("staging"), "exactly", 2, 2),
        (cleaner("staging", name="first"), FILL | {"name": "t"}, "exactly", 4, 4),
    ],
)
def test_the_bound_of_a_count_holds_in_the_run(besom, tickets, first, second, bound, planned, done):
    plan = besom.define(tickets, first, second).workspace.runs.plan("p")[1]
    assert not plan.errors
    assert (plan.bound, plan.deleted + plan.total("written")) == (bound, planned)
    assert (f"{bound} {planned} rows" in headline(plan)) == (bound != "exactly")
    assert ("'first'" in headline(plan)) == (bound != "exactly")
    run = besom.run_all()[1]
    assert (run.status, run.deleted + run.total("written")) == ("success", done)
