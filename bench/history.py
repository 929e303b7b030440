"""Measure how long a page of history takes with a million runs: `python bench/history.py`."""

import json
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from besom.core.model.results.run import Status
from besom.core.workspace import Workspace
from besom.core.workspace.demo import build_demo

RUNS = 1_000_000
JOB = "staging/reset-shop"
_REPEATS = 9


def median_milliseconds(call: Callable[[], object]) -> float:
    def once() -> float:
        started = time.perf_counter()
        call()
        return (time.perf_counter() - started) * 1000

    return statistics.median(once() for _ in range(_REPEATS))


def fill_history(workspace: Workspace, job: str, spread: bool = False) -> None:
    """Run a job once, and fill the history with copies of that run.

    The copies belong to the same task or, with `spread`, to all tasks in turn. One in a hundred is
    an error.
    """
    run_id = workspace.runs.start(job)[0].id
    while workspace.history.get(run_id).status.active:
        time.sleep(0.1)
    with closing(sqlite3.connect(workspace.path / "store.db")) as connection, connection:
        columns: list[str] = [
            name
            for (name,) in connection.execute(
                "SELECT name FROM pragma_table_info('runs') WHERE name <> 'id'"
            )
        ]
        varied = {
            "status": "iif(n % 100, 'success', 'error')",
            "parent_task_id": "hex(randomblob(18))",
        }
        if spread:
            varied["of_task"] = "1 + n % (SELECT count(*) FROM tasks)"
        values = [varied.get(column, column) for column in columns]
        connection.execute(
            f"WITH RECURSIVE c (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM c WHERE n < {RUNS})"
            f" INSERT INTO runs ({', '.join(columns)}) SELECT {', '.join(values)}"
            f" FROM c, (SELECT * FROM runs WHERE id = {run_id} LIMIT 1)"
        )
        connection.execute(
            "INSERT INTO tallies SELECT runs.id, position, body FROM runs,"
            f" (SELECT * FROM tallies WHERE run_id = {run_id} LIMIT 9) WHERE runs.id > {run_id}"
        )
        connection.execute(
            "UPDATE tasks SET last_run_id = (SELECT max(id) FROM runs WHERE of_task = tasks.id),"
            " recent = ?",
            [json.dumps(["success"] * 10)],
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        workspace = build_demo(Path(folder))
        history = workspace.history
        fill_history(workspace, JOB)
        reads = {
            "newest page of a task": lambda: history.page(JOB),
            "newest page of a process": lambda: history.page("staging"),
            "a page in the middle": lambda: history.page(JOB, before=RUNS // 2),
            "oldest page": lambda: history.page(JOB, after=0),
            "errors of a process": lambda: history.page("staging", Status.ERROR),
            "a status that no run has": lambda: history.page(JOB, Status.STOPPED),
            "page 20,000 by number": lambda: history.page(JOB, number=20_000),
            "the count below the page": lambda: history.count(JOB),
            "Home": workspace.processes.overview,
        }
        for label, read in reads.items():
            print(f"{label:28}{median_milliseconds(read):8.1f} ms")


if __name__ == "__main__":
    main()
