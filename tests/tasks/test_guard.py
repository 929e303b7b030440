"""The guard, its notices, and the decisions on them."""

import threading

import pytest

from besom.core.guard.rules import objection
from besom.core.model.definitions.guard import Guard
from besom.core.model.errors import Refused
from besom.core.model.results.guard import CleanupCounts, CompletedCleanup, GuardHistory
from support.besom import counts, purge


def guarded(besom, db, **keys):
    return besom.define(db, purge(**{"guard": {}} | keys))


def consented(besom, db, **keys):
    return guarded(besom, db, related={"step": "delete"}, **keys)


def suspended(besom):
    run = besom.run()
    assert run.status == "suspended", run.errors
    assert run.deleted == 0
    return run.notice


@pytest.mark.parametrize(
    ("rows", "total", "earlier", "waits"),
    [
        (0, 0, [], False),
        (10, 50, [], True),
        (10, 51, [], False),
        (9, 10, [], False),
        (1, 1, [], True),
        (40, 100, [20, 20], True),
        (40, 100, [5, 20, 90], False),
        (41, 100, [5, 20, 90], True),
        (40, 40, [40, 40, 40], True),
    ],
)
def test_what_is_conspicuous(rows, total, earlier, waits):
    history = GuardHistory(
        cleanups=tuple(CompletedCleanup(run=n, rows=each) for n, each in enumerate(earlier))
    )
    assert (
        bool(objection(Guard(), CleanupCounts(rows=rows, total=total, source_rows=total), history))
        == waits
    )


def test_a_release_takes_the_counted_rows_that_still_qualify_and_no_others(besom, jobs):
    db = jobs(40)
    notice = suspended(guarded(besom, db))
    assert (notice.rows, notice.total, notice.first_cleanup) == (20, 40, True)
    assert besom.workspace.notices.get(notice.id).sample.rows[:2] == (("1", "done"), ("3", "done"))
    db.run(
        "UPDATE job SET status = 'running' WHERE id = 1; UPDATE job SET status = 'done' WHERE id = 2"
    )

    run = besom.release(notice, "ticket 7")

    assert (run.status, counts(run)["job"]) == ("success", 19)
    assert db.ids("job") == [1, *range(2, 41, 2)]
    assert "ticket 7" in run.decision
    with pytest.raises(Refused, match=r"was released by .* ticket 7"):
        besom.release(notice)
    db.run("UPDATE job SET status = 'done' WHERE id = 1")
    assert counts(besom.succeed())["job"] == 2


def test_rows_without_a_key_can_be_released(besom, db):
    db.run(
        "CREATE TABLE job (n int, status varchar(9)); INSERT INTO job VALUES (1, 'done'), (1, 'done')"
    )
    notice = suspended(guarded(besom, db))
    db.run("INSERT INTO job VALUES (2, 'done')")
    run = besom.release(notice)
    assert db.column("SELECT n FROM job") == [2]
    besom.undo(run)
    assert "that an undo restored" in suspended(besom).reason


@pytest.mark.engines("sqlite")
def test_a_notice_is_recalculated_by_every_run(besom, jobs):
    db, notices = jobs(40), besom.workspace.notices
    first = suspended(guarded(besom, db))
    assert suspended(besom).id == first.id
    db.run("UPDATE job SET status = 'done' WHERE id = 2")
    second = suspended(besom)
    assert [(notice.id, notice.rows) for notice in notices.waiting()] == [(second.id, 21)]
    with pytest.raises(Refused, match="replaced"):
        besom.release(first)
    db.run("UPDATE job SET status = 'running'")
    besom.succeed()
    assert not notices.waiting()


def test_a_discard_does_not_wear_off_as_the_table_grows(besom, jobs):
    db = jobs(40)
    (declined,) = besom.workspace.notices.discard(suspended(guarded(besom, db)).id)
    assert (
        declined.status
        == besom.workspace.processes.overview().processes[0].tasks[0].last.status
        == "declined"
    )
    assert not besom.workspace.notices.waiting()
    db.run(f"INSERT INTO job SELECT n + 100, 'running' FROM {db.numbers(1000)}")
    for _ in range(2):
        assert "20 rows that an earlier notice counted" in suspended(besom).reason
    assert db.counts("job") == [1040]


@pytest.mark.engines("sqlite")
def test_what_an_undo_restored_and_a_new_table_wait_for_a_person(besom, jobs):
    db = jobs()
    besom.undo(consented(besom, db, guard={"min_rows": 20}).succeed())
    assert besom.release(suspended(besom)).deleted == 21
    db.run("CREATE TABLE invoice (job_id int REFERENCES job ON DELETE CASCADE)")
    besom.succeed()
    db.run("UPDATE job SET status = 'done' WHERE id = 2")
    assert "would now reach invoice" in suspended(besom).reason


@pytest.mark.engines("sqlite")
def test_a_release_reaches_no_table_that_its_notice_did_not_and_the_notice_stays(besom, jobs):
    db = jobs(40)
    notice = suspended(guarded(besom, db))
    db.run("CREATE TABLE invoice (job_id int REFERENCES job ON DELETE CASCADE)")
    assert "which the notice did not name" in besom.release(notice).errors[0].message
    assert [each.id for each in besom.workspace.notices.waiting()] == [notice.id]


@pytest.mark.engines("sqlite")
def test_a_change_withdraws_the_notice_and_is_the_next_ones_evidence(besom, jobs):
    db = jobs(40)
    consented(besom, db, where="id = 1").succeed()
    notice = suspended(consented(besom, db, where="id < 30"))
    assert notice.definition_changed
    assert notice.cause.startswith("The filter was changed by")
    assert {"-where: id = 1", "+where: id < 30"} <= set(notice.edit.diff)
    besom.define(
        db, purge(guard={}, related={"step": "delete"}, where="id < 30"), lock_timeout="9 seconds"
    )
    with pytest.raises(Refused, match="withdrawn"):
        besom.release(notice)


@pytest.mark.engines("sqlite")
def test_max_rows_and_the_plans_answer(besom, jobs):
    assert "max_rows" in guarded(besom, jobs(), guard={"max_rows": 2}).plan().notice.reason
    assert not besom.workspace.notices.waiting()


@pytest.mark.engines("sqlite")
def test_of_two_people_deciding_at_once_one_wins(besom, jobs):
    notice, results = suspended(guarded(besom, jobs(40))), []

    def decide(answer):
        try:
            results.append(besom.wait(answer(notice.id)[0]).status)
        except Refused as error:
            results.append(str(error))

    service = besom.workspace.notices
    threads = [
        threading.Thread(target=decide, args=[answer])
        for answer in (service.release, service.release, service.discard)
    ]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert sum(result in ("success", "declined") for result in results) == 1
    assert sum(" by " in result for result in results) == 2


@pytest.mark.engines("sqlite")
def test_a_run_that_was_previewed_as_asking_asks(besom, jobs):
    db = jobs(40)
    plan = guarded(besom, db).plan()
    db.run("UPDATE job SET status = 'running' WHERE id > 3")
    assert besom.run(approved=[plan]).notice.reason == "The preview said that it would ask."
