"""What a purge costs the application: `python bench/latency.py`.

One connection writes 200 times a second, as a workflow engine would: it starts a process with a step, and finishes an
earlier one. In a second round, every tenth of those may be any row, old ones included.
"""

import random
import subprocess
import time
from collections.abc import Sequence
from statistics import quantiles
from typing import Any

from contests import CUTOFF, copy_of, fill_processes, old_rows
from measuring import fresh, server_of

from support.besom import COMMAND

ROOTS = 300_000
_OLD = f"SELECT id FROM process WHERE created_at < '{CUTOFF}' AND status = 'done'"
_ONE_DELETE = f"""BEGIN; SELECT count(*) FROM ({_OLD} FOR UPDATE) AS locked;
    DELETE FROM log WHERE step_id IN (SELECT id FROM step WHERE process_id IN ({_OLD}));
    DELETE FROM step WHERE process_id IN ({_OLD}); DELETE FROM process WHERE id IN ({_OLD}); COMMIT"""


def writes_beside(
    db: Any, command: Sequence[object], environment: dict[str, str], old_too: bool
) -> tuple[float, list[float]]:
    """The command's seconds, and the milliseconds of each write from when it was due."""
    chance, connection, waits = random.Random(1), db.connect(), []
    started, other = (
        time.perf_counter(),
        subprocess.Popen(list(map(str, command)), env=environment, stdout=subprocess.DEVNULL),
    )
    while other.poll() is None:
        due, new = started + len(waits) / 200, 10 * ROOTS + len(waits)
        time.sleep(max(0, due - time.perf_counter()))
        touched = chance.randrange(1 if old_too and not len(waits) % 10 else ROOTS // 2, ROOTS)
        connection.execute(
            f"BEGIN; INSERT INTO process VALUES ({new}, now(), 'running', 'new');"
            f" INSERT INTO step VALUES ({new}, {new}, 'new');"
            f" UPDATE process SET name = 'touched' WHERE id = {touched}; COMMIT"
        )
        waits.append(1000 * (time.perf_counter() - due))
    assert other.returncode == 0
    connection.close()
    return time.perf_counter() - started, waits


def main() -> None:
    print("| Beside | Took | Median | p99 | p99, touching old rows too |\n|---|---|---|---|---|")
    with server_of("postgresql") as server, fresh("postgresql", server) as (original, _):
        fill_processes(original, ROOTS)
        for name in ("Nothing", "Besom", "One DELETE for each table, in one transaction"):
            results = []
            for old_too in (False, True):
                with copy_of(original) as (db, besom):
                    besom.define(db, old_rows("process", where="status = 'done'"))
                    others = {"Nothing": ["sleep", 7], "Besom": [COMMAND, "run", "p", "--yes"]}
                    command = others.get(
                        name, [server.tool("psql"), "-Xq", db.url, "-c", _ONE_DELETE]
                    )
                    results.append(writes_beside(db, command, besom.environment, old_too))
            (took, waits), (_, with_old) = results
            cuts = quantiles(waits, n=100)
            print(
                f"| {name} | {took:.1f} s | {cuts[49]:.1f} ms | {cuts[98]:.1f} ms"
                f" | {quantiles(with_old, n=100)[98]:,.1f} ms |",
                flush=True,
            )


if __name__ == "__main__":
    main()
