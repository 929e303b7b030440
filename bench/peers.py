"""Measure Besom beside its peers: `python bench/peers.py [--rounds N] [CONTEST…]`.

It needs Debian's percona-toolkit.
"""

import argparse
import compileall
from pathlib import Path
from statistics import median

from contests import CONTESTS, Contest, copy_of
from measuring import fresh, print_header, print_row, server_of
from responsiveness import measure_start_up

ROOT = Path(__file__).parents[1]


def run_contest(contest: Contest, rounds: int) -> tuple[float, float]:
    """Return the median seconds of the peer and of Besom. The two take turns to go first."""
    peer_seconds: list[float] = []
    besom_seconds: list[float] = []
    sides = [(contest.run_peer, peer_seconds), (contest.run_besom, besom_seconds)]
    digests = []
    with server_of(contest.engine) as server, fresh(contest.engine, server) as (original, _):
        contest.fill(original)
        for _ in range(rounds):
            for run_side, timings in sides:
                with copy_of(original) as (db, besom):
                    seconds, digest = run_side(db, besom)
                timings.append(seconds)
                digests.append(digest)
            sides.reverse()
    assert all(digest == digests[0] for digest in digests), digests
    return median(peer_seconds), median(besom_seconds)


def report(
    job: str, peer: str, peer_seconds: float, besom_seconds: float, target_ratio: float
) -> None:
    """Print one row of results, and say if Besom missed its target."""
    ratio = peer_seconds / besom_seconds
    target = f"{target_ratio:g}×"
    if ratio < target_ratio:
        target += ", missed"
    print_row(job, peer, f"{peer_seconds:.2f} s", f"{besom_seconds:.2f} s", f"{ratio:.2f}×", target)


def report_start_up(rounds: int) -> None:
    """Compare the start of the app with that of Harlequin."""
    times = measure_start_up(rounds)
    report(
        "Start to first frame",
        "Harlequin",
        times.harlequin_frame,
        times.besom_frame,
        target_ratio=2,
    )
    report(
        "Start to Home with its data",
        "Harlequin, to its first frame",
        times.harlequin_frame,
        times.besom_home,
        target_ratio=1.25,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("names", nargs="*", metavar="CONTEST", help=", ".join([*CONTESTS, "start"]))
    arguments = parser.parse_args()
    for folder in ("cli", "core", "themes", "tui"):
        compileall.compile_dir(ROOT / folder, quiet=1)
    print_header("Job", "Peer", "Its time", "Besom", "Ratio", "Target")
    for name in arguments.names or [*CONTESTS, "start"]:
        if name == "start":
            report_start_up(3 * arguments.rounds)
        else:
            contest = CONTESTS[name]
            peer_seconds, besom_seconds = run_contest(contest, arguments.rounds)
            report(contest.job, contest.peer, peer_seconds, besom_seconds, contest.target_ratio)


if __name__ == "__main__":
    main()
