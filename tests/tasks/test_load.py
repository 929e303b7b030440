"""Loads into tables and files: in order, and all or nothing."""

import os
import signal

import pytest

from support.besom import cleaner, counts, load, until
from support.values import ROW, plain, table


@pytest.fixture
def define(besom, db, tmp_path):
    db.run(
        """CREATE TABLE t (id int PRIMARY KEY, amount decimal(6, 2)); INSERT INTO t VALUES (9, 9);
        CREATE TABLE s (id int PRIMARY KEY, amount decimal(6, 2)); INSERT INTO s VALUES (1, 1), (2, 2)"""
    )
    (tmp_path / "drop").mkdir()
    return lambda *steps, **keys: besom.define(
        db, *steps, targets=[{"name": "drop", "url": f"csv:///{tmp_path}/drop", **keys}]
    )


def test_the_position_of_clear_decides(define, db):
    one, two = ({"target": "db", "entity": "s", "where": f"id = {n}"} for n in (1, 2))
    for inputs, ids in (
        ([one], [1, 9]),
        (["clear", one, two], [1, 2]),
        ([one, "clear", two], [2]),
        ([one, "clear"], []),
    ):
        besom = define(load("t", *inputs))
        plan, run = besom.plan(), besom.succeed()
        assert (db.ids("t"), counts(run, "written", "deleted")) == (
            ids,
            counts(plan, "written", "deleted"),
        )
    assert "comes before a clear" in run.warnings[0]


def test_every_kind_of_value_goes_through_a_file_and_back(define, db, tmp_path):
    table(db).insert("price", [(1, *ROW), (2, *[None] * len(ROW)), (3, *ROW[:4], "", *ROW[5:])])
    before = db.rows("SELECT * FROM price ORDER BY id")
    back = load("price", "clear", {"task": "out"}, name="back")
    assert [
        run.status
        for run in define(
            [back, load("p.csv", "clear", ("db", "price"), name="out", target="drop")]
        ).run_all()
    ] == ["success"] * 2
    assert [tuple(map(plain, row)) for row in db.rows("SELECT * FROM price ORDER BY id")] == [
        tuple(map(plain, row)) for row in before
    ]


@pytest.mark.parametrize(
    ("last", "message"),
    [("1,5", "The row with id = 1 is refused"), ("7,x", "The row with id = 7 does not fit")],
)
def test_a_failure_leaves_the_old_rows_and_names_the_row(define, db, tmp_path, last, message):
    (tmp_path / "drop" / "in.csv").write_text(f'id,amount\n1,1.5\n2,""\n{last}\n')
    assert message in define(load("t", "clear", ("drop", "in.csv"))).run().errors[0].message
    assert db.ids("t") == [9]


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize(
    ("kind", "value"),
    [("numeric(6, 2)", "1.239"), ("numeric(6)", "1.5"), ("real", "0.123456789"), ("varchar(2)", "ab "), ("char(2)", "abc"), ("date", "01/02/03"), ("date", "2020-01-01 10:00:00"), ("timestamp(0)", "2020-01-01 10:00:00.5"), ("time", "2020-01-01 10:00:00"), ("time", "10:00+02"), ("time(0)", "10:00:00.5")],
)  # fmt: skip
def test_copying_straight_in_alters_no_value(define, db, tmp_path, kind, value):
    db.run(f"CREATE TABLE u (id int PRIMARY KEY, v {kind})")
    (tmp_path / "drop" / "in.csv").write_text(f"id,v\n1,\n2,{value}\n")
    assert (
        "The row with id = 2 does not fit"
        in define(load("u", ("drop", "in.csv"))).run().errors[0].message
    )


@pytest.mark.parametrize("destination", [("db", "t"), ("drop", "out.csv")])
def test_empty_inputs_replace_nothing_unless_that_is_allowed(define, db, tmp_path, destination):
    (tmp_path / "drop" / "out.csv").write_text("id,amount\n9,9\n")
    task = load(
        destination[1],
        "clear",
        {"target": "db", "entity": "s", "where": "id < 0"},
        target=destination[0],
    )
    assert "allow_empty" in define(task).run().errors[0].message
    assert define(task | {"allow_empty": True}).succeed().deleted == 1


def test_it_refuses_to_read_what_it_clears_and_makes_the_link_check(besom, define, db):
    besom.define(db, load("t", "clear", ("twin", "t")), targets=[{"name": "twin", "url": db.url}])
    assert "reads the entity that it clears" in besom.run().errors[0].message
    db.run(
        "CREATE TABLE c (t_id int, FOREIGN KEY (t_id) REFERENCES t (id) ON DELETE CASCADE); INSERT INTO c VALUES (9)"
    )
    assert "would be deleted too" in define(load("t", "clear", ("db", "s"))).run().errors[0].message
    define(cleaner("c", name="first"), load("t", "clear", ("db", "s"))).run_all()
    assert db.ids("t") == [1, 2]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    "task",
    [load("out.csv", ("db", "s"), target="drop"), cleaner({"target": "drop", "entity": "out.csv"})],
)
def test_a_read_only_target_fails_the_process_before_anything_changes(define, db, tmp_path, task):
    (tmp_path / "drop" / "out.csv").write_text("id,amount\n9,9\n")
    assert [
        run.status for run in define(cleaner("t", name="first"), task, read_only=True).run_all()
    ] == [
        "skipped",
        "error",
    ]
    assert db.ids("t") == [9]


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_killed_or_stopped_it_leaves_the_old_content(define, db, tmp_path, how):
    (tmp_path / "drop" / "in.csv").write_text(
        "id,amount\n" + "".join(f'{n},"1"\n' for n in range(1_500_000))
    )
    (out := tmp_path / "drop" / "out.csv").write_text("amount,id\n9,9\n")
    for target, entity in [("db", "t"), *[("drop", "out.csv")] * (db.engine == "sqlite")]:
        besom = define(load(entity, "clear", ("drop", "in.csv"), target=target))
        run = besom.start()
        pid = besom.worker_pid(run)
        until(lambda besom=besom, run=run: "rows read" in str(besom.get(run).progress))
        os.kill(pid, signal.SIGKILL) if how == "kill" else besom.workspace.runs.stop([run.id])
        assert besom.wait(run).status == {"kill": "error", "stop": "stopped"}[how]
        assert (db.ids("t"), out.read_text()) == ([9], "amount,id\n9,9\n")
    define(load("out.csv", "clear", ("db", "s"), target="drop")).succeed()
    assert sorted(path.name for path in out.parent.iterdir()) == ["in.csv", "out.csv"]
