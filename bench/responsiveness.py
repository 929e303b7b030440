"""Measure how quickly Besom answers in a pseudo-terminal: `python bench/responsiveness.py`."""

import os
import select
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from contests import peer_program, timed
from history import fill_history
from measuring import print_header, print_row

from besom.core.model.base import validate
from besom.core.model.definitions.file import Definitions
from besom.core.model.units import now
from besom.core.runs import scheduler
from besom.core.targets.sqlite.database import create_file
from besom.core.workspace.demo import build_demo
from support.besom import COMMAND, Besom, cleaner
from support.terminal import Terminal

_REPEATS = 7
_OUTPUT_TIMEOUT_SECONDS = 30
_READ_BYTES = 1 << 16
_SETTLE_SECONDS = 1.5
_ANSWER_TIMEOUT_SECONDS = 5
_ANSWER_SECONDS = 0.3
_REST_SECONDS = 5
_KEYS = "j" * 12 + "k" * 9


class StartUpTimes(NamedTuple):
    """These are the median seconds from the start of a program until it has drawn something."""

    harlequin_frame: float
    besom_frame: float
    besom_home: float


def seconds_until(
    command: Sequence[object], environment: dict[str, str], *texts: str
) -> list[float]:
    """Start a command, and return the seconds until it has written each of the texts.

    Its output is not drawn meanwhile, so that the measuring does not take a core.
    """
    started = time.perf_counter()
    output = b""
    times = []
    with Terminal(list(map(str, command)), environment) as terminal:
        for text in texts:
            while text.encode() not in output:
                readable, _, _ = select.select([terminal.master], [], [], _OUTPUT_TIMEOUT_SECONDS)
                assert readable, output
                output += os.read(terminal.master, _READ_BYTES)
            times.append(time.perf_counter() - started)
    return times


@contextmanager
def demo() -> Iterator[Besom]:
    """Yield the demo workspace, in a temporary directory."""
    with tempfile.TemporaryDirectory() as folder:
        yield Besom(build_demo(Path(folder) / "demo").path)


def measure_start_up(rounds: int) -> StartUpTimes:
    """Start Harlequin and Besom in turn. A first round warms the caches, and does not count."""
    samples = []
    with demo() as besom:
        database = besom.path / "data" / "app.db"
        harlequin = [peer_program("harlequin", "harlequin"), "--adapter", "sqlite", database]
        environment = besom.environment | {
            "HOME": str(besom.path.parent),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        for _ in range(rounds + 1):
            harlequin_times = seconds_until(harlequin, environment, "Query Editor")
            besom_times = seconds_until([COMMAND], environment, "Besom", "old-processes")
            samples.append(harlequin_times + besom_times)
    return StartUpTimes(*map(median, zip(*samples[1:], strict=True)))


def report_key_presses(where: str, besom: Besom, ready_text: str) -> None:
    """Print the median time and size of the answer to a key, and the bytes written at rest."""
    milliseconds = []
    sizes = []
    with Terminal([COMMAND], besom.environment) as terminal:
        terminal.expect(ready_text)
        terminal.read(_SETTLE_SECONDS)
        for key in _KEYS:
            started = time.perf_counter()
            terminal.send(key)
            select.select([terminal.master], [], [], _ANSWER_TIMEOUT_SECONDS)
            milliseconds.append(1000 * (time.perf_counter() - started))
            sizes.append(len(terminal.read(_ANSWER_SECONDS)))
        bytes_at_rest = len(terminal.read(_REST_SECONDS))
    print_row(
        f"A key press {where}",
        f"{median(milliseconds):.0f} ms, {median(sizes):,.0f} bytes;"
        f" {bytes_at_rest:,.0f} bytes in {_REST_SECONDS} s at rest",
    )


def report_median(label: str, measure_seconds: Callable[[], float]) -> None:
    """Repeat a measurement, and print its median."""
    seconds = median(measure_seconds() for _ in range(_REPEATS))
    print_row(label, f"{1000 * seconds:,.0f} ms")


def fill_large_workspace(besom: Besom) -> None:
    """Define 1,000 scheduled tasks in 200 processes, and give them a million runs."""
    tasks = [cleaner("setting", name=f"task-{number}") for number in range(5)]
    steps = [{"name": "s", "tasks": tasks}]
    processes = [
        {"name": f"process-{number}", "schedule": {"every": "1 day"}, "steps": steps}
        for number in range(200)
    ]
    database = besom.path.with_name("app.db")
    create_file(database, "CREATE TABLE setting (id int);")
    targets = [{"name": "db", "url": f"sqlite:///{database}"}]
    besom.workspace.definitions.apply(
        validate(Definitions, {"targets": targets, "processes": processes})
    )
    fill_history(besom.workspace, "process-0/task-0", spread=True)


def report_scheduler(besom: Besom) -> None:
    """Print how long a pass of the scheduler takes, with nothing due and with everything due."""

    def time_one_pass() -> float:
        started = time.perf_counter()
        scheduler.start_due(besom.workspace._directory)
        return time.perf_counter() - started

    report_median("A pass of the scheduler there, with nothing due", time_one_pass)
    with besom.workspace.definitions._writing() as store:
        for name in store.process_names():
            store.put_due(name, now())
    print_row("With all due: it starts the first eight", f"{1000 * time_one_pass():,.0f} ms")
    # The workers must end before their workspace is removed.
    while any(run.status.active for run in besom.workspace.history.page()):
        time.sleep(0.5)


def main() -> None:
    print_header("What", "Median")
    with demo() as besom:
        report_median("`besom --help`", lambda: timed(besom, COMMAND, "--help"))
        report_median("`besom runs`", lambda: timed(besom, COMMAND, "runs"))
        report_median(
            "A small cleaner, end to end",
            lambda: timed(besom, COMMAND, "run", "staging/reset-shop", "--yes"),
        )
        report_key_presses("on the demo's Home", besom, "old-processes")
    with tempfile.TemporaryDirectory() as folder:
        besom = Besom(Path(folder) / "workspace")
        fill_large_workspace(besom)
        report_median(
            "Start to Home, with 1,000 scheduled tasks and a million runs",
            lambda: seconds_until([COMMAND], besom.environment, "task-1")[0],
        )
        report_key_presses("there", besom, "task-1")
        report_scheduler(besom)


if __name__ == "__main__":
    main()
