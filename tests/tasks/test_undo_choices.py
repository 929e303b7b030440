"""An undo of some families only, and values for columns that were added since."""

import pytest

from besom.core.model.errors import BesomError, Invalid
from besom.core.selection import windows
from support.app import opened
from support.besom import cleaner, counts, purge, route

NOTES = "CREATE TABLE note (id int PRIMARY KEY, job_id int, FOREIGN KEY (job_id) REFERENCES job (id) ON DELETE SET NULL)"


def test_a_filter_puts_back_those_families_and_a_later_undo_the_rest(besom, jobs):
    db = jobs().run(f"{NOTES}; INSERT INTO note VALUES (1, 1), (3, 3)")
    before, run = db.contents(), besom.define(db, purge()).succeed()

    some = besom.undo_as_planned(run, where="id = 3")

    assert counts(some, "written", "relinked") == {
        "job": (1, 0),
        "step": (2, 0),
        "log": (4, 0),
        "note": (0, 1),
    }
    assert db.ids("job") == [2, 3, 4, 6]
    assert db.rows("SELECT * FROM note ORDER BY id") == [(1, None), (3, 3)]
    assert counts(besom.undo_as_planned(run, where="id >= 3"), "written", "present")["job"] == (
        1,
        1,
    )
    assert counts(besom.undo_as_planned(run), "written", "present")["job"] == (1, 2)
    assert db.contents() == before


@pytest.mark.engines("mariadb")
def test_a_family_brings_the_parent_that_left_in_another_batch(besom, db, monkeypatch):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", 2)
    db.run(
        """CREATE TABLE place (id int PRIMARY KEY); INSERT INTO place VALUES (1), (2);
        CREATE TABLE job (id int PRIMARY KEY, status varchar(9), place_id int, FOREIGN KEY (place_id) REFERENCES place (id))"""
    ).insert("job", [(n, "done", 1 + n % 2) for n in range(1, 7)])
    before, run = db.contents(), besom.define(db, purge(orphans=["place"])).succeed()
    besom.undo_as_planned(run, where="id = 1")
    assert (db.ids("job"), db.ids("place")) == ([1], [2])
    besom.undo(run)
    assert db.contents() == before


@pytest.mark.engines("sqlite")
def test_a_cleaner_s_filter_is_on_the_first_table_that_it_emptied(besom, jobs):
    run = besom.define(db := jobs(), cleaner({"all": True})).succeed()
    undone = besom.undo_as_planned(run, where="step_id = 2")
    assert run.entities[0].entity == "log" and "Only the rows of log" in undone.warnings[0]
    assert (db.ids("log"), db.ids("step"), db.ids("job")) == ([4, 5], [2], [1])


@pytest.mark.engines("sqlite")
def test_deactivated_rows_are_chosen_by_what_they_hold_now(besom, db, new_db):
    shop = new_db("sqlite").run(
        "CREATE TABLE price (id int PRIMARY KEY, list text, active boolean)"
    )
    db.run(
        "CREATE TABLE price (id int PRIMARY KEY, list text); INSERT INTO price VALUES (1, 'a'), (2, 'b'), (3, 'c')"
    )
    marking = route(on_missing={"deactivate": {"column": "active", "value": False}}, guard="none")
    besom.define(db, marking, targets=[{"name": "shop", "url": shop.url}]).succeed()
    db.run("DELETE FROM price WHERE id < 3")
    besom.undo_as_planned(besom.succeed(), where="list = 'b'")
    assert shop.column("SELECT id FROM price WHERE NOT active") == [1]


def add_required_column(db):
    """The table has to be empty. SQLite cannot add such a column."""
    db.run(
        sqlite="DROP TABLE job; CREATE TABLE job (id int PRIMARY KEY, status text, region text NOT NULL, size int)",
        **dict.fromkeys(
            ["postgresql", "mariadb"],
            "ALTER TABLE job ADD region varchar(20) NOT NULL, ADD size int",
        ),
    )


@pytest.fixture
def outgrown(besom, db):
    """A run whose table has got two columns since."""
    db.run(
        "CREATE TABLE job (id int PRIMARY KEY, status varchar(9)); INSERT INTO job VALUES (1, 'done'), (2, 'done')"
    )
    run = besom.define(db, purge()).succeed()
    add_required_column(db)
    return run


def test_a_new_column_without_a_default_is_foreseen_and_can_be_filled(besom, db, outgrown):
    plan = besom.workspace.undo.plan(outgrown.id)
    assert (plan.status, plan.total("written"), plan.guard_off) == ("error", 0, False)
    assert "--fill job.region=VALUE" in plan.errors[0].message
    assert counts(besom.undo_as_planned(outgrown, "error"), "skipped") == {"job": 2}
    assert db.counts("job") == [0]

    region = "it's\t\\N a=b\né"
    besom.undo_as_planned(outgrown, fill=[f"job.region={region}", "job.size=7"])
    assert db.rows("SELECT id, region, size FROM job ORDER BY id") == [
        (1, region, 7),
        (2, region, 7),
    ]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({"fill": ["job.status=new"]}, "an undo alters none"),
        ({"fill": ["jobs.size=1"]}, "deleted no rows from"),
        ({"fill": ["job.sise=1"]}, "'sise'"),
        ({"fill": ["job.size=1", "job.size=2"]}, "twice"),
        ({"where": "id = 7"}, "No archived row of job matches"),
        ({"where": "nope = 7"}, "'nope'"),
    ],
)
def test_a_mistake_is_named(besom, outgrown, choices, words):
    (problem,) = besom.workspace.undo.plan(outgrown.id, **choices).errors
    assert words in problem.message


@pytest.mark.engines("postgresql", "mariadb")
def test_a_value_that_does_not_fit_is_refused_and_not_repeated(besom, outgrown):
    (problem,) = besom.workspace.undo.plan(outgrown.id, fill=["job.size=1.5"]).errors
    assert "does not fit its type" in problem.message and "1.5" not in problem.message


@pytest.mark.engines("sqlite")
def test_the_command_takes_both_and_the_store_has_neither_in_clear(besom, db, outgrown):
    for choices in ({"fill": ["region"]}, {"where": "id ="}, {"where": ""}):
        with pytest.raises(Invalid):
            besom.workspace.undo.start(outgrown.id, **choices)
    with pytest.raises(BesomError, match="execution_full"):
        besom.guest("ann", "execution_read").undo.plan(outgrown.id, where="id = 1")
    besom.guest("bob", "execution_full").close()
    choices = ["--where", "id = 2 or status = 'jane@example.org'", "--fill", "job.region=Atlantis"]
    (undone,) = besom.json("--as", "bob", "undo", outgrown.id, "--yes", *choices)["runs"]
    assert undone["entities"][0]["written"] == 1
    assert db.rows("SELECT id, region FROM job") == [(2, "Atlantis")]
    stored = b"".join(path.read_bytes() for path in besom.path.rglob("*") if path.is_file())
    assert b"Atlantis" not in stored and b"jane@" not in stored


@pytest.mark.engines("sqlite")
async def test_the_app_takes_both(besom, db, outgrown):
    async with opened(besom) as user:
        await user.press("down", "l", "u")
        await user.sees("cannot run like this", "region")
        await user.press("f")
        await user.type("region")
        await user.press("enter")
        await user.sees("Write it as ENTITY.COLUMN=VALUE")
        await user.press("ctrl+u")
        await user.type("job.region=x")
        await user.press("enter")
        await user.sees("Put back 2 rows", "job.region=x")
        await user.press("w")
        await user.type("id=1")
        await user.press("enter")
        await user.sees("Put back 1 row?", "id=1")
        await user.press("right", "enter")
        await user.sees("success")
    assert db.rows("SELECT id, region FROM job") == [(1, "x")]
