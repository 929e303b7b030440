"""Printing notices."""

from collections.abc import Sequence

from ..core.display.evidence import answers, notice_facts, sample_grid
from ..core.display.outcomes import Grid
from ..core.model.results.notice import Notice
from ..core.model.wording import absolute
from .render import console, pairs, show_diff, table, text

_SHOWN = 10


def show_notices(notices: Sequence[Notice]) -> None:
    out = console()
    if not notices:
        out.print("No action is required.")
        return
    rows = [
        (str(n.id), n.task, n.headline, absolute(n.raised_at, zone=False), n.outcome)
        for n in notices
    ]
    width = 4 + any(notice.state != "open" for notice in notices)
    titles = ("Notice", "Task", "Cleanup suspended", "Raised", "Outcome")
    out.print(table(Grid(titles[:width], [row[:width] for row in rows], frozenset({0}))))
    out.print(f"\nSee the evidence with: besom notices {notices[-1].id}", style="dim")


def show_notice(notice: Notice, stderr: bool = False) -> None:
    out = console(stderr)
    out.print(text(f"▲ Cleanup suspended — {notice.headline}", "bold dark_orange"))
    own = [("Task", notice.task), ("Raised", absolute(notice.raised_at)), ("State", notice.outcome)]
    out.print(pairs([*own, *notice_facts(notice)]))
    if notice.edit and notice.definition_changed:
        out.print("\nThe change", style="bold")
        show_diff(out, notice.edit.diff)
    if notice.sample:
        out.print(f"\nThe first rows of {notice.rows:,}", style="bold")
        out.print(
            table(sample_grid(notice.sample.replace(rows=notice.sample.rows[:_SHOWN])), cut=True)
        )
    if notice.state == "open":
        out.print()
        out.print(pairs(answers(notice)))
        out.print(
            ""
            if stderr
            else f"\nDecide with: besom decide {notice.id} release, or besom decide {notice.id} discard"
        )
