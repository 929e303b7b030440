"""Measure what a purge costs the application: `python bench/latency.py`.

One connection writes 200 times a second, as a workflow engine would: it starts a process with a
step, and finishes an earlier one. In a second round, every tenth of those earlier processes may be
any row, old ones included.
"""

import random
import subprocess
import time
from collections.abc import Sequence
from statistics import quantiles
from typing import Any

from contests import CUTOFF, copy_of, fill_processes, purge_of_old_rows
from measuring import fresh, print_header, print_row, server_of

from support.besom import COMMAND

ROOTS = 300_000
_WRITES_PER_SECOND = 200
_IDLE_SECONDS = 7
_OLD = f"SELECT id FROM process WHERE created_at < '{CUTOFF}' AND status = 'done'"
_ONE_DELETE = f"""BEGIN; SELECT count(*) FROM ({_OLD} FOR UPDATE) AS locked;
    DELETE FROM log WHERE step_id IN (SELECT id FROM step WHERE process_id IN ({_OLD}));
    DELETE FROM step WHERE process_id IN ({_OLD});
    DELETE FROM process WHERE id IN ({_OLD}); COMMIT"""


def write_during(
    db: Any, command: Sequence[object], environment: dict[str, str], touch_old_rows: bool
) -> tuple[float, list[float]]:
    """Write at a steady rate for as long as a command runs.

    Return the command's seconds, and the milliseconds of each write from when it was due.
    """
    generator = random.Random(1)
    connection = db.connect()
    latencies: list[float] = []
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), env=environment, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        write_number = len(latencies)
        due = started + write_number / _WRITES_PER_SECOND
        new_id = 10 * ROOTS + write_number
        time.sleep(max(0, due - time.perf_counter()))
        lowest_id = 1 if touch_old_rows and write_number % 10 == 0 else ROOTS // 2
        touched_id = generator.randrange(lowest_id, ROOTS)
        connection.execute(
            f"BEGIN; INSERT INTO process VALUES ({new_id}, now(), 'running', 'new');"
            f" INSERT INTO step VALUES ({new_id}, {new_id}, 'new');"
            f" UPDATE process SET name = 'touched' WHERE id = {touched_id}; COMMIT"
        )
        latencies.append(1000 * (time.perf_counter() - due))
    assert process.returncode == 0
    connection.close()
    return time.perf_counter() - started, latencies


def measure(original: Any, name: str, touch_old_rows: bool) -> tuple[float, list[float]]:
    """Write to a copy of the data, beside the command that `name` stands for."""
    with copy_of(original) as (db, besom):
        besom.define(db, purge_of_old_rows("process", where="status = 'done'"))
        if name == "Nothing":
            command = ["sleep", _IDLE_SECONDS]
        elif name == "Besom":
            command = [COMMAND, "run", "p", "--yes"]
        else:
            command = [db.server.tool("psql"), "-Xq", db.url, "-c", _ONE_DELETE]
        return write_during(db, command, besom.environment, touch_old_rows)


def percentile(values: list[float], percent: int) -> float:
    return quantiles(values, n=100)[percent - 1]


def main() -> None:
    print_header("Beside", "Took", "Median", "p99", "p99, touching old rows too")
    with server_of("postgresql") as server, fresh("postgresql", server) as (original, _):
        fill_processes(original, ROOTS)
        for name in ("Nothing", "Besom", "One DELETE for each table, in one transaction"):
            seconds, latencies = measure(original, name, touch_old_rows=False)
            _, latencies_with_old_rows = measure(original, name, touch_old_rows=True)
            print_row(
                name,
                f"{seconds:.1f} s",
                f"{percentile(latencies, 50):.1f} ms",
                f"{percentile(latencies, 99):.1f} ms",
                f"{percentile(latencies_with_old_rows, 99):,.1f} ms",
            )


if __name__ == "__main__":
    main()
