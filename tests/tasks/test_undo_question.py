"""The question before an undo says whether live rows are changed."""

import pytest

from besom.core.display.confirmation import question
from support.besom import purge, route

JOBS = """CREATE TABLE job (id int PRIMARY KEY, status varchar(9));
    INSERT INTO job VALUES (1, 'done'), (2, 'new')"""


def test_the_undo_of_a_deactivation_says_that_it_resets_values(besom, new_db):
    source = new_db("sqlite").run("CREATE TABLE price (id int PRIMARY KEY, amount int)")
    source.run("INSERT INTO price VALUES (1, 10), (2, 20)")
    shop = new_db("sqlite")
    shop.run("CREATE TABLE price (id int PRIMARY KEY, amount int, active int DEFAULT 1)")
    task = route(on_missing={"deactivate": {"column": "active", "value": 0}}, guard="none")
    besom.define(source, task, targets=[{"name": "shop", "url": shop.url}]).succeed()
    source.run("DELETE FROM price WHERE id = 2")

    plan = besom.workspace.undo.plan(besom.succeed().id)

    assert question([plan]) == "Put back 1 row? Only values that the route wrote are overwritten."


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("CASCADE", "2 rows? No row that is there now is overwritten."),
        (
            "SET NULL",
            "1 row and 1 link? Apart from those links, no row that is there now is changed.",
        ),
    ],
)
def test_the_undo_of_a_purge_changes_only_links(besom, new_db, action, expected):
    db = new_db("sqlite").run(JOBS)
    db.run(f"CREATE TABLE note (id int PRIMARY KEY, job_id int REFERENCES job ON DELETE {action})")
    run = besom.define(db.run("INSERT INTO note VALUES (1, 1)"), purge()).succeed()

    assert question([besom.workspace.undo.plan(run.id)]) == f"Put back {expected}"
