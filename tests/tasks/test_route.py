"""Routes into tables: keeping in step, cleaning up, and the guard."""

import os
import random
import signal
import threading

import pytest

from besom.core.model.errors import Refused
from besom.core.tasks.route import buckets, checksums
from support.besom import counts, route, until

FLAG = {"deactivate": {"column": "active", "value": False}}


class Shop:
    """`db` has prices in two lists, and `shop` is on the engine under test."""

    def __init__(self, besom, db, shop, rows=50):
        self.besom, self.db, self.shop = besom, db, shop
        db.run(
            f"""CREATE TABLE price (id int PRIMARY KEY, list_id int, amount decimal(8, 2));
            INSERT INTO price SELECT n, CASE WHEN n % 5 < 3 THEN 1 ELSE 2 END, n FROM {db.numbers(rows)}"""
        )
        stamp = "timestamp" if shop.engine == "postgresql" else "datetime"
        shop.run(
            f"CREATE TABLE price (id int PRIMARY KEY, list_id int, amount decimal(8, 2), active boolean, gone {stamp})"
        )

    def define(self, *tasks, targets=(), **keys):
        shop = {"name": "shop", "url": self.shop.url}
        return self.besom.define(self.db, list(tasks) or route(**keys), targets=[shop, *targets])

    def run(self, status="success", job="p"):
        run = self.besom.run(job)
        assert run.status == status, (run.errors, run.notice, run.stack_trace)
        return run

    def did(self, job="p"):
        return counts(self.run(job=job), "written", "deactivated", "deleted").get(
            "price", (0, 0, 0)
        )

    @property
    def active(self):
        return self.shop.column(
            "SELECT id FROM price WHERE active IS NOT FALSE AND gone IS NULL ORDER BY id"
        )


@pytest.fixture
def shop(besom, db, new_db):
    return Shop(besom, new_db(db.engine), db)


@pytest.mark.parametrize(
    "on_missing", ["delete", FLAG, {"deactivate": {"column": "gone", "value": "now()"}}]
)
def test_rows_are_written_repaired_cleaned_up_undone_and_brought_back(shop, besom, on_missing):
    shop.define(on_missing=on_missing)
    shop.shop.run("INSERT INTO price (id) VALUES (999)")
    assert [shop.did(), shop.did()] == [(50, 0, 0), (0, 0, 0)]
    before = shop.shop.contents()
    shop.shop.run("DELETE FROM price WHERE id = 1; UPDATE price SET amount = 0 WHERE id = 2")
    assert shop.did() == (2, 0, 0)
    assert shop.shop.contents() == before

    shop.db.run("DELETE FROM price WHERE id > 47")
    assert besom.plan().removed == 3
    run = shop.run()
    assert (run.removed, shop.active, shop.did()) == (3, [*range(1, 48), 999], (0, 0, 0))
    assert counts(besom.undo(run), "written") == {"price": 3}
    assert shop.shop.contents() == before
    assert besom.release(shop.run("suspended").notice).removed == 3

    shop.db.run("INSERT INTO price VALUES (50, 1, 50)")
    assert shop.did() == (1, 0, 0)
    assert shop.active == [*range(1, 48), 50, 999]


def test_rows_flow_while_the_cleanup_is_suspended_and_the_filter_can_be_set_back(shop, besom):
    shop.define(on_missing=FLAG).succeed()
    shop.define(on_missing=FLAG, where="list_id = 1")
    shop.db.run("INSERT INTO price VALUES (51, 1, 1); UPDATE price SET amount = 7 WHERE id = 1")
    run = shop.run("suspended")
    assert (run.total("written"), run.notice.rows, run.notice.total, len(shop.active)) == (
        2,
        20,
        50,
        51,
    )
    assert (run.notice.definition_changed, run.notice.first_cleanup, run.notice.source_shrank) == (
        True,
        True,
        False,
    )
    besom.workspace.notices.discard(run.notice.id)
    assert shop.run("suspended").notice.id != run.notice.id
    shop.define(on_missing=FLAG)
    assert not besom.workspace.notices.waiting()
    assert shop.did() == (0, 0, 0)


def test_a_release_spares_what_came_back_takes_nothing_new_and_happens_once(shop, besom):
    shop.define(where="list_id > 0").succeed()
    shop.db.run("UPDATE price SET list_id = 0 WHERE id <= 20")
    notice = shop.run("suspended").notice
    assert "usual size, but far fewer rows match" in notice.cause
    shop.db.run("UPDATE price SET list_id = 1 WHERE id = 1; DELETE FROM price WHERE id = 50")
    results = []

    def release():
        try:
            results.append(besom.wait(besom.workspace.notices.release(notice.id)[0]).deleted)
        except Refused:
            results.append(0)

    threads = [threading.Thread(target=release) for _ in range(2)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert (sorted(results), shop.active) == ([0, 19], [1, *range(21, 51)])
    assert shop.did() == (0, 0, 1)


def test_an_empty_source_suspends_and_a_broken_read_cleans_up_nothing(besom, db, new_db, new_proxy):
    shop = Shop(besom, new_db("postgresql"), db)
    source = new_proxy(shop.db)
    besom.define(source.url, route(guard="none"), targets=[{"name": "shop", "url": db.url}])
    shop.run()
    source.cut_next_answer(b"TO STDOUT", 200)  # That is about a dozen of the fifty rows.
    assert "connection" in shop.run("error").errors[0].message
    shop.define()
    shop.db.run("DELETE FROM price")
    notice = shop.run("suspended").notice
    assert (notice.rows, notice.source_shrank, len(shop.active)) == (50, True, 50)


def test_a_row_that_another_route_holds_stays_under_any_target_name(shop):
    alias = {"name": "alias", "url": shop.shop.url.replace("127.0.0.1", "localhost")}
    second = route("b", where="list_id = 2", destination={"target": "alias", "entity": "price"})
    shop.define(route("a", where="list_id = 1"), second, targets=[alias]).run_all()
    shop.db.run("UPDATE price SET list_id = 2 WHERE id = 1")
    assert shop.did("p/b") == (1, 0, 0)
    assert counts(shop.run(job="p/a"), "deleted", "skipped") == {"price": (0, 1)}
    shop.db.run("DELETE FROM price WHERE id = 1")
    assert [shop.did("p/a"), shop.did("p/b")] == [(0, 0, 0), (0, 0, 1)]


@pytest.mark.engines("sqlite")
def test_another_destination_starts_with_no_rows_of_its_own(shop, new_db):
    shop.define(guard="none").succeed()
    shop.shop = new_db("sqlite").run(
        "CREATE TABLE price (id int PRIMARY KEY, list_id int, amount); INSERT INTO price VALUES (3, 9, 9)"
    )
    shop.define(guard="none", where="id = 1")
    assert (shop.did(), shop.shop.ids("price")) == ((1, 0, 0), [1, 3])


@pytest.mark.engines("sqlite")
def test_keep_leaves_rows_for_a_first_cleanup_to_catch_up_on(shop):
    shop.define(on_missing="keep").succeed()
    shop.db.run("DELETE FROM price WHERE id > 20")
    assert (shop.run().total("spared"), len(shop.active)) == (30, 50)
    shop.define()
    assert shop.run("suspended").notice.rows == 30


def test_deleting_makes_the_link_check(shop):
    shop.define().succeed()
    shop.shop.run(
        "CREATE TABLE offer (price_id int, FOREIGN KEY (price_id) REFERENCES price (id) ON DELETE CASCADE); INSERT INTO offer VALUES (1)"
    )
    shop.db.run("DELETE FROM price WHERE id = 2")
    assert shop.did() == (0, 0, 1)
    shop.db.run("DELETE FROM price WHERE id = 1")
    assert (
        "offer(price_id) point to rows that have left the scope, and would be deleted too"
        in shop.run("error").errors[0].message
    )
    assert shop.shop.counts("offer") == [1]


def test_rows_that_point_to_each_other(besom, db, new_db):
    source = new_db("sqlite").run("CREATE TABLE price (id int PRIMARY KEY, up int)")
    source.insert("price", [(n, n + 1 if n < 700 else None) for n in range(1, 701)])
    db.run(
        "CREATE TABLE price (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES price (id))"
    )
    besom.define(source, route(guard="none"), targets=[{"name": "shop", "url": db.url}]).succeed()
    assert db.rows("SELECT * FROM price ORDER BY id") == source.rows(
        "SELECT * FROM price ORDER BY id"
    )
    source.run("DELETE FROM price WHERE id < 300")
    assert besom.succeed().deleted == 299


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"key": ["list_id"]}, "The row with list_id = 1 is in the source more than once"),
        (
            {"key": ["amount"]},
            "The row with amount = NULL, id = 7, list_id = 1 has NULL in its key",
        ),
        ({"columns": {"amount": "amount"}}, "no key column 'id'"),
        ({"columns": {"id": "id", "amont": "amount"}}, "Did you mean 'amount'"),
        ({"on_missing": "deactivate"}, "Say how a row is deactivated"),
        ({"on_missing": {"deactivate": {"column": "amount", "value": "now()"}}}, "holds no times"),
        ({"destination": {"target": "db", "entity": "price"}}, "the same table"),
    ],
)
def test_what_cannot_work_writes_nothing(shop, keys, message):
    shop.db.run("UPDATE price SET amount = NULL WHERE id = 7")
    shop.define(**keys)
    assert message in shop.run("error").errors[0].message
    assert shop.active == []


@pytest.mark.engines("mariadb")
def test_the_destination_decides_which_keys_are_equal(besom, db, new_db):
    source = new_db("sqlite").run(
        "CREATE TABLE price (code text PRIMARY KEY, mail text); INSERT INTO price VALUES ('abc', 'a')"
    )
    db.run(
        "CREATE TABLE price (code varchar(9) PRIMARY KEY, mail varchar(9) UNIQUE); INSERT INTO price VALUES ('other', 'taken')"
    )
    besom.define(source, route(guard="none"), targets=[{"name": "shop", "url": db.url}]).succeed()
    source.run("UPDATE price SET code = 'ABC'")
    assert besom.succeed().deleted == 0
    source.run("INSERT INTO price VALUES ('new', 'taken')")
    assert "The row with code = new is refused: Duplicate entry" in besom.run().errors[0].message
    source.run("UPDATE price SET code = 'abc' WHERE code = 'new'")
    assert "more than once, as the destination compares keys" in besom.run().errors[0].message
    assert db.rows("SELECT * FROM price ORDER BY 1") == [("ABC", "a"), ("other", "taken")]


@pytest.mark.parametrize("key", [["id"], ["amount"]])
def test_random_changes_on_both_sides_with_only_the_differing_ranges_read(
    besom, db, new_db, new_proxy, monkeypatch, key
):
    monkeypatch.setattr(checksums, "MIN_ROWS_FOR_BUCKETS", 10)
    monkeypatch.setattr(buckets, "BUCKETS", 16)
    monkeypatch.setattr(buckets, "MOST_RANGES", 2)
    shop, rng = Shop(besom, new_db("postgresql"), db, 200), random.Random(3)
    source = new_proxy(shop.db)
    task = route(where="list_id = 1", on_missing=FLAG, guard="none", key=key)
    besom.define(source.url, task, targets=[{"name": "shop", "url": db.url}]).succeed()
    assert b"TO STDOUT" in source.sent  # That is how rows are read.
    for turn in range(12):
        n = rng.randint(1, 200)
        shop.db.run(
            rng.choice(
                [
                    f"UPDATE price SET list_id = 3 - list_id WHERE id % 50 = {n % 50}",
                    f"INSERT INTO price VALUES ({(-1) ** turn * (300 + turn * 170)}, 1, {1000 + turn})",
                ]
            )
        )
        shop.shop.run(
            rng.choice(
                [
                    f"DELETE FROM price WHERE id = {n}",
                    f"UPDATE price SET active = false WHERE id = {n}",
                    f"UPDATE price SET list_id = 9 WHERE id = {n}",
                ]
            )
        )
        shop.run()
        assert (
            shop.shop.column("SELECT id FROM price WHERE active AND list_id = 1 ORDER BY id")
            == shop.active
        )
        assert shop.active == shop.db.column("SELECT id FROM price WHERE list_id = 1 ORDER BY id")
        source.sent.clear()
        assert (shop.did(), b"TO STDOUT" in source.sent) == ((0, 0, 0), False)


@pytest.mark.parametrize("moment", ["written", "deleted"])
def test_a_kill_is_made_good_by_the_next_run(besom, db, new_db, moment):
    shop = Shop(besom, new_db("sqlite"), db, 40_000)
    shop.define(guard="none")
    if moment == "deleted":
        shop.run()
        shop.db.run("DELETE FROM price WHERE id > 100")
    run = besom.start()
    pid = besom.worker_pid(run)
    until(lambda: besom.get(run).total(moment))
    os.kill(pid, signal.SIGKILL)
    besom.wait(run)
    shop.db.run("DELETE FROM price WHERE id > 100")
    shop.run()
    assert shop.active == list(range(1, 101))


def test_a_run_that_fails_to_write_neither_opens_the_guard_nor_claims_rows(shop):
    shop.define().succeed()
    shop.shop.run(
        "INSERT INTO price (id) VALUES (900)",
        sqlite="CREATE TRIGGER t BEFORE INSERT ON price WHEN new.id = 700 BEGIN SELECT RAISE(ABORT, 'no'); END;"
        " CREATE TRIGGER u BEFORE UPDATE ON price BEGIN SELECT RAISE(ABORT, 'no'); END",
        **dict.fromkeys(
            ["postgresql", "mariadb"],
            "ALTER TABLE price ADD CHECK (id <> 700 AND (id <> 900 OR amount IS NULL))",
        ),
    )
    shop.db.run("INSERT INTO price VALUES (900, 1, 1)")
    shop.run("error")
    shop.db.run("DELETE FROM price WHERE id = 900")
    assert (shop.did(), 900 in shop.active) == ((0, 0, 0), True)
    shop.db.run(
        f"DELETE FROM price; INSERT INTO price SELECT 100 + n, 1, 1 FROM {shop.db.numbers(600)}"
    )
    assert shop.run("error").total("written") == 500
    shop.db.run("DELETE FROM price WHERE id = 700")
    assert shop.run("suspended").notice.rows == 50


@pytest.mark.engines("sqlite")
def test_an_incident_never_comes_to_look_usual(shop):
    shop.define().succeed()
    shop.db.run("DELETE FROM price")
    assert {shop.run("suspended").notice.cause for _ in range(5)} == {
        "The source table is far smaller than in earlier runs: 0 rows, where 50 is usual."
    }


def test_a_row_made_again_under_a_new_id_takes_the_old_ones_place(shop):
    shop.shop.run("CREATE UNIQUE INDEX by_amount ON price (amount)")
    shop.define().succeed()
    shop.db.run("UPDATE price SET id = 200 WHERE id = 5")
    assert shop.did() == (1, 0, 1)


@pytest.mark.engines("sqlite")
def test_the_guard_speaks_before_the_link_check_and_key_order_does_not_matter(shop, besom):
    shop.define(key=["amount", "id"]).succeed()
    shop.shop.run(
        "CREATE TABLE offer (price_id int REFERENCES price); INSERT INTO offer VALUES (1)"
    )
    shop.db.run("DELETE FROM price")
    shop.define(key=["id", "amount"])
    assert "offer(price_id)" in besom.release(shop.run("suspended").notice).errors[0].message
