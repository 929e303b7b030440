"""The question before a run says which of its writes can be undone."""

import pytest

from besom.core.display.confirmation import question
from support.besom import load, route

ENDS = {
    "source": {"target": "db", "entity": "price"},
    "destination": {"target": "db", "entity": "copy"},
}


@pytest.fixture
def prices(new_db):
    return new_db("sqlite").run(
        """CREATE TABLE price (id int PRIMARY KEY, amount int);
        CREATE TABLE copy (id int PRIMARY KEY, amount int);
        INSERT INTO price VALUES (1, 10), (2, 20); INSERT INTO copy VALUES (1, 99);"""
    )


@pytest.mark.parametrize(
    ("undo", "ending"),
    [("7 days", "which can be undone."), ("none", "and nothing brings back the old values.")],
)
def test_a_route_tells_of_the_rows_that_it_overwrites(besom, prices, undo, ending):
    plan = besom.define(prices, route(**ENDS, guard="none", undo=undo)).plan()

    assert question([plan]) == f"Write 2 rows? It overwrites 1 row that it never sent, {ending}"


def test_a_load_can_be_undone_as_a_whole(besom, prices):
    plan = besom.define(prices, load("copy", "clear", ("db", "price"))).plan()

    assert question([plan]).endswith("It can be undone for 7 days.")


def test_a_route_promises_to_undo_only_its_cleanup(besom, prices):
    besom.define(prices, route(**ENDS, guard="none")).succeed()
    prices.run("UPDATE price SET id = 3 WHERE id = 2")

    assert question([besom.plan()]).endswith("The cleanup can be undone for 7 days.")
