"""The guard of a purge weighs every table, and wants consent where links do not cascade."""

import pytest

from besom.core.display.confirmation import question
from besom.core.display.evidence import decision_question, notice_facts, plan_facts, release_label
from besom.core.guard.rules import objection, total_if_large
from besom.core.model.definitions.guard import Guard
from besom.core.model.results.guard import CleanupCounts, CompletedCleanup, GuardHistory, TableLoss
from besom.core.selection import windows
from besom.core.tasks.purge import weighing
from support.besom import counts, load, purge, route


def tenants(db, count, invoices, owner, rule="ON DELETE CASCADE"):
    """`owner` gives the tenant of the invoice n."""
    return db.run(
        f"""CREATE TABLE tenant (id int PRIMARY KEY);
        CREATE TABLE invoice (id int PRIMARY KEY, tenant_id int NOT NULL,
            FOREIGN KEY (tenant_id) REFERENCES tenant (id) {rule});
        CREATE INDEX invoice_tenant ON invoice (tenant_id);
        INSERT INTO tenant SELECT n FROM {db.numbers(count)};
        INSERT INTO invoice SELECT n, {owner} FROM {db.numbers(invoices)}"""
    )


def guarded(besom, db, where, **keys):
    return besom.define(db, purge("tenant", where=where, **{"guard": {}} | keys))


def suspended(besom):
    run = besom.run()
    assert (run.status, run.deleted) == ("suspended", 0), run.errors
    return run.notice


def losses(notice):
    return [(loss.entity, loss.action, loss.rows, loss.total) for loss in notice.tables]


def test_a_few_roots_that_own_most_of_another_table_are_suspended(besom, db):
    tenants(db, 1000, 1000, "CASE WHEN n <= 990 THEN 1 + n % 5 ELSE n END")
    plan = guarded(besom, db, "id <= 5").plan()
    notice = suspended(besom)

    assert notice.reason == "99% of invoice would go, and the guard asks from 20%."
    assert losses(notice) == [("tenant", "deleted", 5, 1000), ("invoice", "deleted", 990, 1000)]
    assert (plan.notice.reason, plan.notice.tables) == (notice.reason, notice.tables)
    assert db.counts("tenant", "invoice") == [1000, 1000]
    assert counts(besom.release(notice)) == {"tenant": 5, "invoice": 990}


@pytest.mark.engines("sqlite")
def test_fewer_roots_than_min_rows_do_not_hide_their_children(besom, db):
    tenants(db, 10, 100, "1 + n % 10")
    assert "90% of invoice" in suspended(guarded(besom, db, "id <= 9")).reason
    assert guarded(besom, db, "id = 10").succeed().deleted == 11


@pytest.mark.engines("sqlite")
def test_orphans_are_weighed_too(besom, db):
    tenants(db, 20, 1000, "CASE WHEN n < 20 THEN n ELSE 20 END")
    besom.define(db, purge("invoice", where="id < 20", orphans=["tenant"], guard={}))
    assert "95% of tenant" in suspended(besom).reason


@pytest.mark.engines("sqlite")
def test_a_row_that_two_ranges_of_roots_share_counts_once(besom, db, monkeypatch):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", 2)
    monkeypatch.setattr(weighing, "ROWS_PER_WINDOW", 2)
    db.run(
        f"""CREATE TABLE tenant (id int PRIMARY KEY);
        CREATE TABLE deal (id int PRIMARY KEY, buyer int REFERENCES tenant ON DELETE CASCADE,
            seller int REFERENCES tenant ON DELETE CASCADE);
        CREATE INDEX deal_buyer ON deal (buyer); CREATE INDEX deal_seller ON deal (seller);
        INSERT INTO tenant SELECT n FROM {db.numbers(30)};
        INSERT INTO deal SELECT n, iif(n <= 19, 1, 30), iif(n <= 19, 4, 30) FROM {db.numbers(100)}"""
    )
    assert counts(guarded(besom, db, "id <= 4").succeed()) == {"tenant": 4, "deal": 19}


def test_the_rows_of_a_root_that_stays_amid_those_that_go_are_not_held_against_them(besom, db):
    tenants(db, 100, 1000, "CASE WHEN n <= 10 THEN n ELSE 5 END")
    run = guarded(besom, db, "id <= 10 and id <> 5").succeed()
    assert counts(run) == {"tenant": 9, "invoice": 9}


@pytest.mark.parametrize("where", ["id <= 2", "id in (1, 60)"])
def test_a_grandchilds_share_is_weighed(besom, jobs, where):
    db = jobs(100)
    db.run(f"INSERT INTO log SELECT 1000 + n, 3 FROM {db.numbers(400)}")
    besom.define(db, purge(where=where, guard={}, related={"step": "delete"}))
    assert suspended(besom).reason.startswith("51% of log would go")


@pytest.mark.parametrize(("size", "total"), [(500, 500), (501, None), (10**9, None)])
def test_a_table_is_counted_only_as_far_as_its_share_is_in_question(size, total):
    limits = []

    def count_up_to(most):
        limits.append(most)
        return min(most, size)

    assert total_if_large(Guard(), 100, count_up_to) == total
    assert total_if_large(Guard(), 9, count_up_to) is None
    assert limits == [501]


def history_of(total, *related):
    cleanups = (CompletedCleanup(run=n, rows=100, total=total, related=related) for n in range(3))
    return GuardHistory(cleanups=tuple(cleanups))


def invoices(rows, total):
    return TableLoss(entity="invoice", rows=rows, total=total)


@pytest.mark.parametrize(
    ("history", "total", "related", "waits"),
    [
        (history_of(10_000), 110, (), True),
        (history_of(400), 200, (), False),
        (history_of(400), 199, (), True),
        (history_of(None), 110, (), False),
        (history_of(400, invoices(300, 1000)), 400, (invoices(600, 1000),), False),
        (history_of(400, invoices(300, 1000)), 400, (invoices(601, 2000),), True),
        (history_of(400, invoices(300, 1000)), 400, (invoices(300, 400),), True),
        (history_of(550, invoices(180, None)), 550, (invoices(210, 1000),), False),
        (history_of(10_000, invoices(180, None)), 10_000, (invoices(210, 1000),), True),
        (history_of(None), 400, (invoices(250, 1000),), False),
        (history_of(None), 10_000, (invoices(990, 1000),), True),
    ],
)
def test_a_cleanup_is_usual_only_by_its_rows_and_its_share(history, total, related, waits):
    cleanup = CleanupCounts(rows=100, total=total, source_rows=total, related=related)
    assert bool(objection(Guard(), cleanup, history)) == waits


@pytest.mark.engines("sqlite")
def test_three_releases_make_a_related_tables_share_usual(besom, db):
    guarded(besom, tenants(db, 100, 50, "100"), "id = 1")
    for earlier_releases in range(4):
        db.run(
            f"""INSERT OR IGNORE INTO tenant VALUES (1);
            INSERT INTO invoice SELECT 100 + n, 1 FROM {db.numbers(50)}"""
        )
        run = besom.release(suspended(besom)) if earlier_releases < 3 else besom.succeed()
        assert run.deleted == 51


@pytest.mark.engines("sqlite")
def test_a_decision_gives_the_count_of_every_table(besom, db):
    tenants(db, 100, 1000, "1 + n % 100").run(
        """CREATE TABLE note (id int PRIMARY KEY, about int REFERENCES tenant ON DELETE SET NULL);
        INSERT INTO note VALUES (1, 1), (2, 2), (3, 99)"""
    )
    notice = suspended(guarded(besom, db, "id <= 50"))
    others = "with 500 in invoice, 2 unlinked in note"

    assert notice.headline == f"50 of 100 rows of tenant are due to be purged, {others}"
    assert release_label(notice) == "Release 50 + 500 + 2"
    assert decision_question(notice, "release").endswith(f"50 of 100 rows, {others}?")
    assert [table["rows"] for table in besom.json("notices")[0]["tables"]] == [50, 500, 2]
    assert others in besom.release(notice).decision


def test_deleting_where_the_database_would_not_cascade_needs_consent_once(besom, db):
    rule = "ON DELETE RESTRICT" if db.engine == "mariadb" else ""
    tenants(db, 100, 200, "1 + n % 100", rule)
    notice = suspended(guarded(besom, db, "id = 1"))

    assert notice.reason.endswith("add related: {invoice: delete}")
    assert db.counts("tenant", "invoice") == [100, 200]
    assert counts(besom.release(notice)) == {"tenant": 1, "invoice": 2}
    assert guarded(besom, db, "id = 2").succeed().deleted == 3


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("keys", [{"related": {"invoice": "delete"}}, {"guard": "none"}])
def test_the_definition_can_give_consent_after_a_notice(besom, db, keys):
    suspended(guarded(besom, tenants(db, 100, 200, "1 + n % 100", ""), "id = 1"))
    assert guarded(besom, db, "id = 1", **keys).succeed().deleted == 3


@pytest.mark.engines("sqlite")
def test_a_confirmed_plan_is_consent_but_a_discard_or_an_idle_run_is_not(besom, db):
    tenants(db, 100, 200, "1 + n % 99", "")
    assert guarded(besom, db, "id = 0").succeed().deleted == 0
    assert guarded(besom, db, "id = 100").succeed().deleted == 1
    besom.workspace.notices.discard(suspended(guarded(besom, db, "id = 1")).id)
    suspended(besom)

    plan = besom.plan()
    assert plan.notice is None
    assert "would not cascade to invoice" in dict(plan_facts(plan))["Guard"]
    assert "That includes invoice" in question([plan])
    assert besom.run(approved=[plan]).status == "success"
    assert not besom.workspace.notices.waiting()
    assert guarded(besom, db, "id = 2").succeed().deleted > 1


@pytest.mark.engines("sqlite")
def test_a_one_off_purge_needs_consent_and_names_the_option(besom, db):
    guarded(besom, tenants(db, 100, 200, "1 + n % 100", ""), "id = 0")

    def purge_once(**keys):
        service = besom.workspace.one_off
        prepared = service.prepare({"target": "db", "entity": "tenant", "where": "id = 1", **keys})
        return besom.finish(lambda: service.start(*prepared))[0]

    assert dict(notice_facts(purge_once().notice))["As options"] == "--related invoice=delete"
    assert purge_once(related={"invoice": "delete"}).deleted == 3


@pytest.mark.engines("sqlite")
def test_the_line_for_consent_leaves_the_tables_other_links_alone(besom, db):
    tenants(db, 100, 200, "1 + n % 100", "").run(
        "ALTER TABLE invoice ADD payer int REFERENCES tenant ON DELETE SET NULL"
    )
    reason = suspended(guarded(besom, db, "id = 1")).reason
    assert reason.endswith("related: {invoice(tenant_id): delete}")


def test_what_a_task_reached_under_the_first_release_has_consent():
    stored = {"cleanups": [{"run": 1, "rows": 5}], "has_cleaned": True, "reach": ["a", "b"]}
    assert GuardHistory.model_validate(stored).with_consent(["c"]).consented == ("a", "b", "c")


@pytest.mark.engines("sqlite")
def test_every_plan_says_that_the_guard_is_off(besom, db):
    tenants(db, 100, 100, "n").run("CREATE TABLE a (id int); CREATE TABLE b (id int PRIMARY KEY)")
    ends = {
        "source": {"target": "db", "entity": "tenant"},
        "destination": {"target": "db", "entity": "b"},
    }
    besom.define(
        db,
        load("a", "clear", ("db", "tenant"), name="load", guard="none"),
        route("route", guard="none", **ends),
        purge("tenant", where="id <= 75"),
    )
    shown = besom.cli("plan", "p").stdout
    assert shown.count("The guard is off") == 3
    assert "no objection" not in shown
