import subprocess
import sys
import uuid

from support.besom import COMMAND, cleaner
from support.terminal import Terminal


def test_plan_run_runs_and_log_print_one_shape(besom, shop):
    besom.define(shop, cleaner("line", "orders"))
    plan = besom.json("plan", "p")
    assert (plan["status"], [tally["deleted"] for tally in plan["runs"][0]["entities"]]) == (
        "planned",
        [4, 3],
    )
    assert shop.counts("line") == [4]
    report = besom.json("run", "p/t", "--yes")
    (run,) = report["runs"]
    assert (report["status"], report["warnings"], run["task"], run["stack_trace"]) == (
        "success",
        [],
        "p/t",
        None,
    )
    assert {
        "target": "db",
        "entity": "orders",
        "order": 2,
        "cleaned": True,
        "deleted": 3,
    }.items() <= run["entities"][1].items()
    assert uuid.UUID(run["task_id"]) != uuid.UUID(run["parent_task_id"]) and run["duration"] >= 0
    assert besom.json("log", run["id"]) == run and besom.json("runs", "p") == [run]
    assert besom.json("runs", "--page", 2) == []


def test_exit_statuses(besom, shop):
    besom.define(shop, cleaner("orders"))
    assert "--yes" in besom.json("run", "p", status=2)["error"]
    assert "Did you mean 't'" in besom.json("run", "p/tt", "--yes", status=2)["error"]
    assert "error" in besom.json("log", status=2)
    assert besom.json("runs") == []
    assert "line(order_id)" in besom.json("check", status=2)["error"]
    assert besom.cli("plan", "p").returncode == 2
    assert besom.json("run", "p", "--yes", status=1)["status"] == "error"


def test_plan_with_a_file_stores_nothing(besom, shop, tmp_path):
    (tmp_path / "d.yaml").write_text(
        f"targets: [{{name: db, url: 'sqlite:///{shop.path.name}'}}]\n"
        "processes: [{name: p, steps: [{name: s, tasks: [{name: t, kind: cleaner, entities: [{target: db, all: true}]}]}]}]"
    )
    assert (
        "deletes 9 rows from 3 entities"
        in besom.cli("plan", "p", "--file", tmp_path / "d.yaml").stdout
    )
    assert besom.json("dump") == {}


def test_markup_and_escape_codes_are_shown_as_text(besom, shop):
    shop.run('CREATE TABLE "[/x]" (id int); CREATE TABLE y (id int); INSERT INTO y VALUES (1)')
    shop.failing_deletes("y", "\x1b[2J[bold]\x9b\u202e")
    besom.define(shop, cleaner("[/x]", "y"))
    for output in (besom.cli("run", "p", "--yes").stdout, besom.cli("log", 1).stdout):
        assert "[/x]" in output and "␛[2J[bold]\\u009b\\u202e" in output
        assert not set(output) & set("\x1b\x9b\u202e")


def test_at_a_terminal_it_asks_first_and_ctrl_c_stops(besom, shop):
    shop.slow_deletes("orders", 30)
    besom.define(shop, cleaner("line", "orders"))
    with Terminal([COMMAND, "run", "p"], besom.environment) as terminal:
        terminal.expect("Delete 7 rows")
        terminal.send("y\n")
        assert (terminal.process.wait(20), shop.counts("line")) == (2, [4])
    with Terminal([COMMAND, "run", "p"], besom.environment) as terminal:
        terminal.expect("Type yes")
        terminal.send("yes\n")
        terminal.expect("Emptying orders")
        terminal.send("\x03")
        terminal.expect("stopped")
        assert (terminal.process.wait(20), shop.counts("line", "orders")) == (1, [0, 3])


def test_the_demo_builds_only_in_a_folder_of_its_own(besom, tmp_path):
    assert "not empty" in besom.json("demo", "--workspace", besom.path, status=2)["error"]
    for _ in range(2):
        assert besom.cli("--workspace", tmp_path / "demo", "demo", "--no-ui").returncode == 0
        assert besom.json("run", "staging/reset-shop", "--yes", "--workspace", tmp_path / "demo")[
            "runs"
        ][0]["entities"][0]["deleted"]


def test_completion_offers_jobs(besom, shop):
    besom.define(shop, cleaner("line"))
    words = {"_BESOM_COMPLETE": "complete_bash", "COMP_WORDS": "besom run p/", "COMP_CWORD": "2"}
    assert subprocess.run(
        [COMMAND], env=besom.environment | words, capture_output=True, text=True
    ).stdout.split() == ["p/t"]


def test_help_imports_nothing_heavy():
    code = "import sys, besom.cli.main; print(*{'pydantic', 'sqlalchemy', 'textual', 'rich'} & set(sys.modules))"
    assert (
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout
        == "\n"
    )
