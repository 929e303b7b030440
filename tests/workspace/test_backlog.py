"""What a purge leaves behind shows in its headline, in `status` and in notifications."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from besom.core.display.health import prometheus_metrics
from besom.core.display.outcomes import headline
from besom.core.model.units import now
from besom.core.store.outbox import Outbox
from support.besom import cleaner, purge

OLD = {"older_than": {"column": "at", "age": "1 year"}}
ONE_BATCH = {"pause": "1 hour", "max_runtime": "1 second"}


def day(number):
    return datetime(2020, 1, number, tzinfo=UTC)


@pytest.fixture
def tickets(db):
    """Tickets 1 to 6 are from as many days of January 2020."""
    rows = ", ".join(f"({n}, '2020-01-0{n}', {int(day(n).timestamp())})" for n in range(1, 7))
    return db.run(
        f"""CREATE TABLE ticket (id int PRIMARY KEY, at date, epoch int);
        CREATE TABLE hold (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES ticket (id));
        INSERT INTO ticket VALUES {rows};"""
    )


def old_tickets(**keys):
    return purge("ticket", **(OLD | {"related": {"hold": "keep"}} | keys))


def gauges(besom):
    lines = prometheus_metrics(besom.workspace.operations.health()).splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines if line.startswith("besom_task_"))
    return {name.removeprefix("besom_task_"): int(value) for name, value in pairs}


def test_a_run_counts_what_is_held_or_left_and_dates_the_oldest(besom, tickets):
    tickets.run("INSERT INTO hold VALUES (4)")
    run = besom.define(tickets, old_tickets(pace=ONE_BATCH)).succeed()
    assert headline(run) == "1 row deleted from 1 entity; 1 root held, 4 roots left"
    assert (run.remaining, run.oldest_due) == (4, day(2))

    epoch = {"column": "epoch", "epoch": "seconds", "age": "1 year"}
    run = besom.define(tickets, old_tickets(older_than=epoch)).succeed()
    assert (run.remaining, run.oldest_due, tickets.ids("ticket")) == (0, day(4), [4])
    assert headline(besom.succeed()) == "nothing deleted; 1 root held"

    tickets.run("DELETE FROM hold")
    run = besom.succeed()
    assert (run.remaining, run.oldest_due) == (0, None)
    assert headline(besom.succeed()) == "nothing to delete"


@pytest.mark.engines("postgresql", "mariadb")
def test_a_lock_that_lasts_until_max_runtime_is_an_error(besom, tickets):
    besom.define(tickets, old_tickets(pace={"max_runtime": "1 second"}), lock_timeout="1 second")
    with closing(tickets.connect()) as application:
        application.cursor().execute("BEGIN")
        application.cursor().execute("UPDATE ticket SET epoch = 0 WHERE id = 1")
        run = besom.run()
    assert run.status == "error"
    assert "Nothing was deleted" in run.errors[0].message
    assert "max_runtime of 1 second while it was waiting for a lock" in run.errors[0].message
    assert (headline(run), run.oldest_due) == ("nothing deleted; 6 roots left", day(1))
    assert besom.workspace.operations.health().problems == ["The last run failed: p/t."]


@pytest.mark.engines("sqlite")
def test_a_limit_that_counting_uses_up_is_an_error_and_spared_rows_are_not_due(besom, tickets):
    tickets.run("UPDATE ticket SET epoch = -epoch")
    task = old_tickets(pace={"max_runtime": "1 ms"}, keep_last={"count": 2, "by": "epoch"})
    (run,) = besom.define(tickets, task).json("run", "p", "--yes", status=1)["runs"]
    assert "before its first deletion" in run["errors"][0]["message"]
    assert (run["remaining"], run["oldest_due"]) == (4, "2020-01-03T00:00:00Z")


@pytest.mark.engines("sqlite")
def test_status_fails_and_notifies_once_while_a_backlog_keeps_growing(besom, tickets, monkeypatch):
    sent = []
    monkeypatch.setattr(Outbox, "add", lambda _, **message: sent.append(message))
    tickets.run("INSERT INTO hold SELECT id FROM ticket")
    besom.define(tickets, old_tickets(), process={"notify": [{"url_env": "PAGER_URL"}]})
    growing = []
    for new in (7, 8, 9, 10):
        tickets.run(f"INSERT INTO ticket VALUES ({new}, '2020-02-01', 0)")
        tickets.run(f"INSERT INTO hold VALUES ({new})")
        besom.succeed()
        growing.append(bool(besom.workspace.operations.health().problems))
    assert growing == [False, False, True, True]
    assert besom.json("status", status=1)["backlogs"] == ["p/t"]
    besom.succeed()
    assert not besom.workspace.operations.health().problems
    assert [message["event"] for message in sent] == ["backlog", "recovered"]
    assert "7, then 8, then 9" in sent[0]["body"]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("store", ["file", pytest.param("server", marks=pytest.mark.store)])
def test_each_task_has_gauges_that_outlast_an_undo_and_need_no_target(besom, tickets, store):
    tickets.run("INSERT INTO hold VALUES (3)")
    besom.define(tickets, [old_tickets(name='a"\\b'), cleaner("hold", name="never")])
    run = besom.succeed('p/a"\\b')
    besom.undo(run)
    tickets.run("DROP TABLE hold; DROP TABLE ticket")
    label = '{task="p/a\\"\\\\b"}'
    age = (now() - day(3)).total_seconds()
    assert gauges(besom) == {
        f"last_success_timestamp_seconds{label}": int(run.finished_at.timestamp()),
        f"rows_removed{label}": 5,
        f"rows_held{label}": 1,
        f"rows_remaining{label}": 0,
        f"oldest_due_age_seconds{label}": pytest.approx(age, abs=60),
    }
    assert besom.run('p/a"\\b').status == "error"
    assert f"rows_remaining{label}" not in gauges(besom)
    assert gauges(besom)[f"last_success_timestamp_seconds{label}"] < now().timestamp()
