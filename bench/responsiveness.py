"""How quickly Besom answers, in a real pseudo-terminal: `python bench/responsiveness.py`."""

import os
import select
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from contests import peer, timed
from history import fill_history

from besom.core.model.base import validate
from besom.core.model.definitions.file import Definitions
from besom.core.model.units import now
from besom.core.runs import scheduler
from besom.core.targets.sqlite.database import create_file
from besom.core.workspace.demo import build_demo
from support.besom import COMMAND, Besom, cleaner
from support.terminal import Terminal


def arrivals(command: Sequence[object], environment: dict[str, str], *marks: str) -> list[float]:
    """Seconds from the start until each mark has been written. Nothing is drawn meanwhile, so as to take no core."""
    started, output, times = time.perf_counter(), b"", []
    with Terminal(list(map(str, command)), environment) as terminal:
        for mark in marks:
            while mark.encode() not in output:
                assert select.select([terminal.master], [], [], 30)[0], output
                output += os.read(terminal.master, 1 << 16)
            times.append(time.perf_counter() - started)
    return times


@contextmanager
def demo() -> Iterator[Besom]:
    with tempfile.TemporaryDirectory() as folder:
        yield Besom(build_demo(Path(folder) / "demo").path)


def start_up(rounds: int) -> tuple[float, float, float]:
    """Harlequin's first frame, Besom's, and Besom's Home."""
    with demo() as besom:
        theirs = [
            peer("harlequin", "harlequin"),
            "--adapter",
            "sqlite",
            besom.path / "data" / "app.db",
        ]
        environment = besom.environment | {
            "HOME": str(besom.path.parent),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        times = [
            (
                *arrivals(theirs, environment, "Query Editor"),
                *arrivals([COMMAND], environment, "Besom", "old-processes"),
            )
            for _ in range(rounds + 1)
        ]
    first, second, third = map(median, zip(*times[1:], strict=True))
    return first, second, third


def key_presses(besom: Besom, ready: str, keys: str) -> tuple[float, float, float]:
    """The median milliseconds until a key is answered, the bytes of that answer, and bytes in five seconds at rest."""
    waits, sizes = [], []
    with Terminal([COMMAND], besom.environment) as terminal:
        terminal.expect(ready)
        terminal.read(1.5)
        for key in keys:
            started = time.perf_counter()
            terminal.send(key)
            select.select([terminal.master], [], [], 5)
            waits.append(1000 * (time.perf_counter() - started))
            sizes.append(len(terminal.read(0.3)))
        return median(waits), median(sizes), len(terminal.read(5))


def estate(besom: Besom) -> None:
    """1,000 scheduled tasks in 200 processes, and a million runs."""
    steps = [{"name": "s", "tasks": [cleaner("setting", name=f"task-{n}") for n in range(5)]}]
    processes = [
        {"name": f"process-{n}", "schedule": {"every": "1 day"}, "steps": steps} for n in range(200)
    ]
    create_file(file := besom.path.with_name("app.db"), "CREATE TABLE setting (id int);")
    targets = [{"name": "db", "url": f"sqlite:///{file}"}]
    besom.workspace.definitions.apply(
        validate(Definitions, {"targets": targets, "processes": processes})
    )
    fill_history(besom.workspace, "process-0/task-0", spread=True)


def main() -> None:
    def line(what: str, measure: Callable[[], float]) -> None:
        print(f"| {what} | {1000 * median(measure() for _ in range(7)):,.0f} ms |", flush=True)

    def keys(where: str, besom: Besom, ready: str) -> None:
        wait, size, rest = key_presses(besom, ready, "j" * 12 + "k" * 9)
        print(
            f"| A key press {where} | {wait:.0f} ms, {size:,.0f} bytes; {rest:,.0f} bytes in 5 s at rest |",
            flush=True,
        )

    print("| What | Median |\n|---|---|")
    with demo() as besom:
        line("`besom --help`", lambda: timed(besom, COMMAND, "--help"))
        line("`besom runs`", lambda: timed(besom, COMMAND, "runs"))
        line(
            "A small cleaner, end to end",
            lambda: timed(besom, COMMAND, "run", "staging/reset-shop", "--yes"),
        )
        keys("on the demo's Home", besom, "old-processes")
    with tempfile.TemporaryDirectory() as folder:
        estate(besom := Besom(Path(folder) / "workspace"))
        line(
            "Start to Home, with 1,000 scheduled tasks and a million runs",
            lambda: arrivals([COMMAND], besom.environment, "task-1")[0],
        )
        keys("there", besom, "task-1")

        def scheduler_pass() -> float:
            started = time.perf_counter()
            scheduler.start_due(besom.workspace._directory)
            return time.perf_counter() - started

        line("A pass of the scheduler there, with nothing due", scheduler_pass)
        with besom.workspace.definitions._writing() as store:
            for name in store.process_names():
                store.put_due(name, now())
        print(f"| With all due: it starts the first eight | {1000 * scheduler_pass():,.0f} ms |")
        while any(run.status.active for run in besom.workspace.history.page()):
            time.sleep(0.5)


if __name__ == "__main__":
    main()
