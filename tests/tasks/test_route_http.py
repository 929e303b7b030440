"""Routes into an HTTP endpoint, and notifications, against a real local server."""

from decimal import Decimal

import pytest

from besom.core.model.errors import Refused
from besom.core.targets import http
from besom.core.tasks.route import http as route_http
from support.besom import cleaner, route


@pytest.fixture
def web(new_web, monkeypatch):
    monkeypatch.setattr(http, "FIRST_WAIT_SECONDS", 0.01)
    monkeypatch.setenv("SHOP_TOKEN", "token-123")
    return new_web()


@pytest.fixture
def prices(besom, new_db, web):
    db = new_db("sqlite").run(
        "CREATE TABLE price (id int PRIMARY KEY, amount numeric, sale boolean, note text)"
    )
    db.insert("price", [(n, n + 0.5, n % 2, f'"{n}"\n') for n in range(1, 31)])
    shop = {
        "name": "shop",
        "url": web.url,
        "password_env": "SHOP_TOKEN",
        "request_timeout": "300 ms",
    }
    notify = [{"url_env": "PAGER_URL", "events": ["suspended", "error", "recovered"]}]
    besom.define(db, route(), targets=[shop], process={"notify": notify})
    return db


def test_changes_and_deletions_are_sent_once(besom, prices, web):
    besom.succeed()
    (_, _, headers, body) = web.requests[0]
    assert headers["Authorization"] == "Bearer token-123"
    assert body.items() >= {"version": 1, "entity": "price", "key": ["id"], "deletions": []}.items()
    assert body["upserts"][0] == {"id": 1, "amount": Decimal("1.5"), "sale": True, "note": '"1"\n'}
    besom.succeed()
    prices.run("UPDATE price SET note = NULL WHERE id = 2; DELETE FROM price WHERE id = 3")
    run = besom.succeed()
    besom.succeed()
    assert [([row["id"] for row in b["upserts"]], b["deletions"]) for b in web.accepted[1:]] == [
        ([2], []),
        ([], [{"id": 3}]),
    ]
    with pytest.raises(Refused, match="no undo archive"):
        besom.undo(run)


def test_a_release_says_that_it_cannot_be_undone(besom, prices, web):
    besom.succeed()
    prices.run("DELETE FROM price WHERE id > 10")
    notice = besom.workspace.notices.get(besom.run().notice.id)
    assert (notice.undo, notice.sample.rows[0], len(web.accepted)) == (None, ("11",), 1)
    assert besom.release(notice).deleted == len(web.accepted[1]["deletions"]) == 20


def test_failures_and_stalls_are_retried_under_one_key(besom, prices, web):
    web.script = [503, 0.6, (429, {"Retry-After": "1"}), (307, {"Location": "/moved"})]
    besom.succeed()
    assert len({headers["Idempotency-Key"] for _, _, headers, _ in web.requests}) == 1
    assert web.requests[3][0] - web.requests[2][0] >= 1
    assert [path for _, path, _, _ in web.requests] == ["/sync"] * 4 + ["/moved"]


@pytest.mark.parametrize(
    ("script", "message", "requests"),
    [
        ([500] * 9, "tried 5 times", 5),
        ([400], "400 Bad Request: nope", 1),
        ([(503, {"Retry-After": "9999"})], "too long", 1),
        ([(302, {"Location": "/x"})], "would drop", 1),
    ],
)
def test_retries_are_bounded(besom, prices, web, script, message, requests):
    web.script = list(script)
    assert message in besom.run().errors[0].message
    assert len(web.requests) == requests


def test_no_redirect_leads_to_another_server(besom, prices, web, new_web):
    other = new_web()
    web.script = [(307, {"Location": other.url})]
    assert "No other host is followed" in besom.run().errors[0].message
    assert not other.requests


def test_what_was_not_acknowledged_is_sent_again_even_if_it_changed_back(
    besom, prices, web, monkeypatch
):
    monkeypatch.setattr(route_http, "MOST_ROWS", 10)
    web.script = [200, 400]
    assert besom.run().total("written") == 10
    assert besom.succeed().total("written") == 20
    prices.run("UPDATE price SET amount = 0 WHERE id = 1")
    web.script = [400]
    besom.run()
    prices.run("UPDATE price SET amount = 1.5 WHERE id = 1")
    assert besom.succeed().total("written") == 1


def test_people_are_told_once_for_each_incident(besom, prices, web, new_web, monkeypatch):
    pager = new_web()
    monkeypatch.setenv("PAGER_URL", f"json://127.0.0.1:{pager.port}/")
    web.script = [400, 400]
    assert [besom.run().status for _ in range(4)] == ["error", "error", "success", "success"]
    for last in (10, 9):
        prices.run(f"DELETE FROM price WHERE id > {last}")
        notice = besom.run().notice
    besom.release(notice)
    assert [body["title"] for body in pager.accepted] == [
        f"Besom: p/t{ending}"
        for ending in (" failed", " has recovered", ": cleanup suspended", " has recovered")
    ]
    assert "besom decide 1 release" in pager.accepted[2]["message"]


def test_a_failed_notification_is_logged_and_retried_and_fails_no_run(
    besom, shop, new_web, monkeypatch
):
    pager = new_web()
    pager.script = [500]
    monkeypatch.setenv("PAGER_URL", f"json://user:hunter2@127.0.0.1:{pager.port}/")
    besom.define(
        shop,
        cleaner("line"),
        cleaner("orders", name="u"),
        process={"notify": [{"url_env": "PAGER_URL", "events": ["success"]}]},
    )
    report = besom.json("run", "p", "--yes")
    assert report["status"] == "success"
    assert "The notification 'success' to $PAGER_URL failed" in report["warnings"][0]
    assert "hunter2" not in str(report)
    for _ in range(2):
        besom.workspace.schedules.start_due()
    assert [body["title"] for body in pager.accepted] == ["Besom: p succeeded"]


def test_routes_to_one_endpoint_are_told_apart_by_entity_and_share_rows_within_one(
    besom, prices, web
):
    prices.run("CREATE TABLE customer (id int PRIMARY KEY); INSERT INTO customer VALUES (7)")
    ends = {"destination": {"target": "shop"}, "guard": "none"}
    tasks = [
        route("a", where="sale = true", **ends),
        route("b", **ends),
        route("c", source={"target": "db", "entity": "customer"}, **ends),
    ]
    besom.define(prices, tasks).run_all()
    prices.run("DELETE FROM customer; UPDATE price SET sale = false WHERE id = 7")
    assert (besom.succeed("p/c").deleted, besom.succeed("p/a").total("skipped")) == (1, 1)
    prices.run("UPDATE price SET sale = true WHERE id = 7")
    assert besom.succeed("p/a").total("written") == 1


def test_one_dead_address_does_not_repeat_the_page_at_the_others(
    besom, prices, web, new_web, monkeypatch
):
    dead, alive = new_web(), new_web()
    dead.script, web.script = [500] * 2, [400] * 9
    monkeypatch.setenv("PAGER_URL", f"json://127.0.0.1:{dead.port}/ json://127.0.0.1:{alive.port}/")
    for _ in range(4):
        besom.run()
    assert (len(dead.accepted), len(alive.accepted)) == (1, 1)
