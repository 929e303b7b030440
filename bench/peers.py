"""Besom beside its peers: `python bench/peers.py [--rounds N] [CONTEST…]`. It needs Debian's percona-toolkit."""

import argparse
import compileall
from pathlib import Path
from statistics import median

from contests import CONTESTS, Contest, copy_of
from measuring import fresh, server_of
from responsiveness import start_up

ROOT = Path(__file__).parents[1]


def hold(contest: Contest, rounds: int) -> tuple[float, float]:
    """The two take turns to go first. Returns the median seconds of the peer and of Besom."""
    seconds: dict[object, list[float]] = {contest.theirs: [], contest.ours: []}
    results = []
    with server_of(contest.engine) as server, fresh(contest.engine, server) as (original, _):
        contest.fill(original)
        for turn in range(rounds):
            for side in (contest.theirs, contest.ours)[:: -1 if turn % 2 else 1]:
                with copy_of(original) as (db, besom):
                    took, left = side(db, besom)
                seconds[side].append(took)
                results.append(left)
    assert all(each == results[0] for each in results), results
    return median(seconds[contest.theirs]), median(seconds[contest.ours])


def report(job: str, peer: str, theirs: float, ours: float, target: float) -> None:
    missed = ", missed" * (theirs / ours < target)
    print(
        f"| {job} | {peer} | {theirs:.2f} s | {ours:.2f} s | {theirs / ours:.2f}× | {target:g}×{missed} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("names", nargs="*", metavar="CONTEST", help=", ".join([*CONTESTS, "start"]))
    arguments = parser.parse_args()
    for folder in ("cli", "core", "themes", "tui"):
        compileall.compile_dir(ROOT / folder, quiet=1)
    print("| Job | Peer | Its time | Besom | Ratio | Target |\n|---|---|---|---|---|---|")
    for name in arguments.names or [*CONTESTS, "start"]:
        if name == "start":
            their_frame, frame, data = start_up(3 * arguments.rounds)
            report("Start to first frame", "Harlequin", their_frame, frame, 2)
            report(
                "Start to Home with its data",
                "Harlequin, to its first frame",
                their_frame,
                data,
                1.25,
            )
        else:
            contest = CONTESTS[name]
            report(contest.job, contest.peer, *hold(contest, arguments.rounds), contest.target)


if __name__ == "__main__":
    main()
