"""This module prints notices: the cleanups that the guard suspended, and the evidence."""

from collections.abc import Sequence

from ..core.display.evidence import answers, loss_grid, notice_facts, sample_grid
from ..core.display.outcomes import Grid
from ..core.model.results.notice import Notice
from ..core.model.wording import absolute
from .render import console, decide_hint, pairs, show_diff, table, text

_MAX_SAMPLE_ROWS = 10


def show_notices(notices: Sequence[Notice]) -> None:
    """Print a table of notices. It has a column for the outcome only if any notice is closed."""
    out = console()
    if not notices:
        out.print("No action is required.")
        return
    with_outcome = any(notice.state != "open" for notice in notices)
    titles = ("Notice", "Task", "Cleanup suspended", "Raised")
    if with_outcome:
        titles += ("Outcome",)
    rows: list[tuple[str, ...]] = []
    for notice in notices:
        row = (str(notice.id), notice.task, notice.headline, absolute(notice.raised_at, zone=False))
        if with_outcome:
            row += (notice.outcome,)
        rows.append(row)
    out.print(table(Grid(titles, rows, frozenset({0}))))
    out.print(f"\nSee the evidence with: besom notices {notices[-1].id}", style="dim")


def show_notice(notice: Notice, *, before_question: bool = False) -> None:
    """Print one notice with its evidence.

    With `before_question`, it goes to standard error as the question does, and does not say how to
    decide, since the person is deciding already.
    """
    out = console(stderr=before_question)
    out.print(text(f"▲ Cleanup suspended — {notice.headline}", "bold dark_orange"))
    heading = [
        ("Task", notice.task),
        ("Raised", absolute(notice.raised_at)),
        ("State", notice.outcome),
    ]
    out.print(pairs([*heading, *notice_facts(notice)]))
    if len(notice.tables) > 1:
        out.print("\nThe tables", style="bold")
        out.print(table(loss_grid(notice)))
    if notice.edit and notice.definition_changed:
        out.print("\nThe change", style="bold")
        show_diff(out, notice.edit.diff)
    if notice.sample:
        out.print(f"\nThe first rows of {notice.affected_rows:,}", style="bold")
        sample = notice.sample.replace(rows=notice.sample.rows[:_MAX_SAMPLE_ROWS])
        out.print(table(sample_grid(sample), cut=True))
    if notice.state == "open":
        out.print()
        out.print(pairs(answers(notice)))
        out.print()
        if not before_question:
            out.print(decide_hint(notice))
