"""The guard of routes and loads: slow ramps, first overwrites, and content that shrinks."""

from datetime import timedelta

import pytest

from besom.core.guard import rules
from besom.core.model.units import now
from support.besom import load, route


def suspended(besom):
    run = besom.run()
    assert (run.status, run.deleted) == ("suspended", 0), run.errors
    return run.notice


def prices(db, rows, amount=1):
    return db.run(
        f"""CREATE TABLE price (id int PRIMARY KEY, amount int);
        INSERT INTO price SELECT n, {amount} FROM {db.numbers(max(rows, 2))};
        DELETE FROM price WHERE id > {rows}"""
    )


def routed(besom, source, destination, **keys):
    return besom.define(source, route(**keys), targets=[{"name": "shop", "url": destination.url}])


@pytest.fixture
def shrunk_twice(besom, new_db):
    """A route whose source has shrunk from 1,000 rows to 810, then to 656, and now to 532."""
    source = prices(new_db("sqlite"), 1000)
    routed(besom, source, prices(new_db("sqlite"), 0))
    for rows in (810, 656, 532):
        besom.succeed()
        source.run(f"DELETE FROM price WHERE id > {rows}")
    return source


def test_a_slow_ramp_is_suspended_by_the_third_loss_and_a_release_starts_anew(besom, shrunk_twice):
    notice = suspended(besom)
    assert "lost 46% of 1,000 rows" in notice.reason
    assert besom.release(notice).deleted == 124
    shrunk_twice.run("DELETE FROM price WHERE id > 500")
    assert besom.succeed().deleted == 32


def test_losses_of_more_than_a_week_ago_are_no_ramp(besom, shrunk_twice, monkeypatch):
    monkeypatch.setattr(rules, "now", lambda: now() + timedelta(days=8))
    assert besom.succeed().deleted == 124


def test_a_route_that_gains_what_it_loses_is_no_ramp(besom, new_db):
    source = prices(new_db("sqlite"), 100)
    routed(besom, source, prices(new_db("sqlite"), 0)).succeed()
    for day in range(1, 5):
        source.run(f"UPDATE price SET id = id + 100 WHERE id <= {15 * day}")
        assert besom.succeed().deleted == 15


def test_a_route_asks_before_it_overwrites_rows_that_it_never_sent(besom, db, new_db):
    source = prices(new_db("sqlite"), 101)
    plan = routed(besom, source, prices(db, 100, amount=7)).plan()
    notice = suspended(besom)

    assert (notice.kind, notice.rows, notice.total) == ("overwriting", 100, 100)
    assert plan.notice.reason == notice.reason
    assert db.column("SELECT amount FROM price") == [7] * 100
    assert besom.workspace.notices.get(notice.id).sample.rows[0] == ("1", "7")

    source.run("INSERT INTO price VALUES (500, 1)")
    db.run("INSERT INTO price VALUES (500, 7)")
    run = besom.release(notice)
    assert (run.status, run.total("written")) == ("success", 101)
    assert db.column("SELECT id FROM price WHERE amount = 7") == [500]
    source.run("UPDATE price SET amount = 2")
    assert besom.succeed().total("written") == 102


@pytest.mark.parametrize(("differing", "keys"), [(19, {}), (100, {"guard": "none"})])
def test_few_overwrites_and_equal_rows_pass(besom, new_db, differing, keys):
    shop = prices(new_db("sqlite"), 100).run(f"UPDATE price SET amount = 7 WHERE id <= {differing}")
    routed(besom, prices(new_db("sqlite"), 100), shop, **keys)
    assert besom.succeed().total("written") == differing


def test_discarded_overwrites_do_not_pass_in_smaller_parts(besom, new_db):
    source, shop = prices(new_db("sqlite"), 100), prices(new_db("sqlite"), 100, amount=7)
    besom.workspace.notices.discard(suspended(routed(besom, source, shop)).id)
    assert "an earlier notice" in suspended(routed(besom, source, shop, where="id <= 5")).reason


def test_one_notice_covers_a_routes_overwrites_and_its_cleanup(besom, new_db):
    source, shop = prices(new_db("sqlite"), 100), prices(new_db("sqlite"), 100, amount=7)
    shop.run("DELETE FROM price WHERE id <= 50")
    routed(besom, source, shop, where="id <= 50").succeed()
    notice = suspended(routed(besom, source, shop, where="id > 30"))
    assert [(loss.action, loss.rows) for loss in notice.tables] == [
        ("overwritten", 50),
        ("deleted", 30),
    ]
    run = besom.release(notice)
    assert (run.total("written"), run.deleted) == (50, 30)


@pytest.fixture
def drop(tmp_path):
    (tmp_path / "drop").mkdir()
    return tmp_path / "drop"


def deliver(drop, rows, header="id,amount", name="in.csv"):
    values = ",1" * header.count(",")
    (drop / name).write_text(f"{header}\n" + "".join(f"{n + 1}{values}\n" for n in range(rows)))


def loading(besom, db, drop, *later, entity="price", source=("drop", "in.csv"), **keys):
    targets = [{"name": "drop", "url": f"csv:///{drop}"}]
    return besom.define(db, load(entity, "clear", source, **keys), *later, targets=targets)


def test_a_load_that_shrinks_is_suspended_and_its_release_takes_no_smaller_input(besom, db, drop):
    deliver(drop, 3)
    plan = loading(besom, prices(db, 100, amount=7), drop).plan()
    notice = suspended(besom)

    assert notice.headline == "97 of 100 rows of price would be lost, as its inputs have 3"
    assert plan.notice.headline == notice.headline
    assert besom.workspace.notices.get(notice.id).sample.rows[0] == ("1", "7")
    assert suspended(besom).id == notice.id
    deliver(drop, 2)
    assert "the notice counted 100 and 3" in besom.release(notice).errors[0].message
    assert db.column("SELECT amount FROM price") == [7] * 100
    deliver(drop, 3)
    assert besom.release(notice).status == "success"
    assert (db.ids("price"), besom.workspace.notices.waiting()) == ([1, 2, 3], [])


@pytest.mark.engines("sqlite")
def test_a_whole_file_ends_the_notice_and_later_tasks_wait_until_then(besom, db, drop):
    deliver(drop, 80)
    prices(db, 100).run("CREATE TABLE extra (id int, amount int); INSERT INTO extra VALUES (0, 0)")
    loading(besom, db, drop, load("price", ("db", "extra"), name="append"))
    assert [run.status for run in besom.run_all()] == ["suspended", "skipped"]
    deliver(drop, 81)
    assert [run.status for run in besom.run_all()] == ["success", "success"]
    assert (db.counts("price"), besom.workspace.notices.waiting()) == ([82], [])


@pytest.mark.engines("sqlite")
def test_a_load_may_shrink_without_a_guard_or_by_ending_with_a_clear(besom, db, drop):
    deliver(drop, 50)
    assert loading(besom, prices(db, 100), drop, guard="none").succeed().deleted == 100
    assert besom.define(db, load("price", "clear")).succeed().deleted == 50


@pytest.mark.engines("sqlite")
def test_a_csv_file_that_would_shrink_stays(besom, db, drop):
    deliver(drop, 100, name="out.csv")
    before = (drop / "out.csv").read_bytes()
    loading(besom, prices(db, 3), drop, entity="out.csv", source=("db", "price"), target="drop")
    notice = suspended(besom)

    assert {path.name: path.read_bytes() for path in drop.iterdir()} == {"out.csv": before}
    assert len(besom.workspace.notices.get(notice.id).sample.rows) == 100
    assert besom.release(notice).total("written") == 3


def test_a_graph_that_would_shrink_stays(besom, tmp_path):
    quads = [f"<urn:s{n}> <urn:p> <urn:o> <urn:old> .\n" for n in range(20)]
    file = tmp_path / "graphs.nq"
    file.write_text("".join(quads) + "<urn:s> <urn:p> <urn:o> <urn:new> .\n")
    before = file.read_text()
    notice = suspended(besom.define(f"rdf:///{file}", load("urn:old", "clear", ("db", "urn:new"))))

    assert notice.headline.startswith("19 of 20 triples")
    assert besom.workspace.notices.get(notice.id).sample.rows[0][1:] == ("<urn:p>", "<urn:o>")
    assert file.read_text() == before
    assert besom.release(notice).deleted == 20


def test_a_load_that_would_empty_a_column_is_refused_unless_columns_says_so(besom, db, drop):
    prices(db, 5).run(
        """ALTER TABLE price ADD email varchar(20); ALTER TABLE price ADD unused varchar(20);
        ALTER TABLE price ADD code varchar(9) DEFAULT ''; ALTER TABLE price ADD n int DEFAULT 4;
        UPDATE price SET email = 'a@example.org', code = 'x' WHERE id = 5"""
    )
    deliver(drop, 5)
    (error,) = loading(besom, db, drop).run().errors
    assert "lack email, code, which" in error.message
    assert error.message.endswith("columns: {id: id, amount: amount}")
    assert db.column("SELECT email FROM price WHERE id = 5") == ["a@example.org"]

    source = {"target": "drop", "entity": "in.csv", "columns": {"id": "id", "amount": "amount"}}
    loading(besom, db, drop, source=source).succeed()
    assert db.column("SELECT email FROM price") == [None] * 5
    loading(besom, db, drop).succeed()


@pytest.mark.engines("sqlite")
def test_a_column_of_a_csv_file_is_not_emptied_either(besom, db, drop):
    deliver(drop, 5, header="id,amount,email", name="out.csv")
    loading(besom, prices(db, 5), drop, entity="out.csv", source=("db", "price"), target="drop")
    assert "lack email" in besom.run().errors[0].message
