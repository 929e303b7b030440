"""A purge's plan and a notice's evidence in words and columns, for the app and the commands."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from ..model.definitions.process import ONE_OFF
from ..model.results.forecast import Branch, Bucket, Forecast
from ..model.results.notice import Notice, Sample
from ..model.results.run import Plan, Tally
from ..model.wording import counted, in_utc, listed, size
from ..tasks.kind import earlier_tasks
from .outcomes import Grid

_SPARK_BLOCKS = "▁▂▃▄▅▆▇█"
_LONGEST_FILTER = 119
"""A notice's filter is cut after this many characters."""
_LONGEST_LABEL = 44
"""A longer label would not fit beside the other buttons in 80 columns."""


def plan_facts(plan: Plan) -> list[tuple[str, str]]:
    """Return the labelled values that sum up a purge's plan, or none if nothing was counted."""
    forecast = plan.forecast
    if not forecast or forecast.total is None:
        return []
    facts = []
    if plan.cutoff:
        facts.append(("Cutoff", in_utc(plan.cutoff)))

    root_tables = {forecast.entity, *forecast.heirs}
    tallies = [tally for tally in plan.entities if tally.entity in root_tables]
    roots = (
        f"{sum(tally.deleted for tally in tallies):,} of {forecast.total:,} in {forecast.entity}"
    )
    if forecast.heirs:
        roots += f" and {counted(len(forecast.heirs), 'table')} below it"
    staying = _staying_roots(tallies)
    facts.append(("Roots", f"{roots}; these stay: {staying}" if staying else roots))

    facts.append(("Guard", guard_verdict(plan) or _no_objection(plan)))

    if plan.undo:
        needed = size(forecast.archive_bytes or 0)
        free = size(forecast.free_bytes or 0)
        archive = f"the archive takes about {needed}, with {free} free"
        facts.append(("Undo", f"for {plan.undo}; {archive}"))
    else:
        facts.append(("Undo", "none"))
    return facts


def _no_objection(plan: Plan) -> str:
    """Say that the guard lets the plan pass, which is not certain if its counts may yet rise."""
    if plan.may_delete_more:
        return f"It weighs the rows again after {earlier_tasks([plan])}, and may then suspend it."
    return "✓ It has no objection."


def guard_verdict(plan: Plan) -> str | None:
    """Say that the guard is off, or what it would hold up. Return None if it has no objection."""
    if plan.guard_off:
        return "▲ The guard is off."
    if plan.notice:
        held_up = "the task" if plan.notice.stops_task else "the cleanup"
        return f"▲ It will suspend {held_up}. {plan.notice.reason}"
    if plan.needs_consent:
        return (
            f"▲ The database would not cascade to {uncascaded_tables([plan])}. Confirming this plan"
            " consents to deleting there. Until then, a run with --yes or on schedule is suspended."
        )
    return None


def uncascaded_tables(plans: Sequence[Plan]) -> str:
    """List the tables for which the plans need a person's consent."""
    names = dict.fromkeys(link.entity for plan in plans for link in plan.needs_consent)
    return listed(list(names), 3)


def _staying_roots(tallies: Sequence[Tally]) -> str:
    """List the roots that stay by their reason, such as '3 held, 1 undated'."""
    by_reason = {
        "held": sum(tally.held for tally in tallies),
        "spared": sum(tally.spared for tally in tallies),
        "undated": sum(tally.undated for tally in tallies),
    }
    return ", ".join(f"{rows:,} {reason}" for reason, rows in by_reason.items() if rows)


def branches_by_root(forecast: Forecast) -> dict[str, list[Branch]]:
    """Return the root entity and each table that inherits from it, with the branches below each."""
    by_root: dict[str, list[Branch]] = {root: [] for root in (forecast.entity, *forecast.heirs)}
    root = forecast.entity
    for branch in forecast.branches:
        if branch.depth == 1:
            root = branch.parent
        by_root[root].append(branch)
    return by_root


def root_reason(forecast: Forecast, root: str) -> str:
    """Say why the rows of one of those tables go."""
    return "the roots" if root == forecast.entity else "inherited roots"


def tree_prefixes(branches: Sequence[Branch]) -> list[str]:
    """Return, for each branch, the box-drawing characters that show its place in the tree."""
    prefixes: list[str] = []
    # Going up from the last branch, these are the depths at which a sibling follows further down.
    continuing: set[int] = set()
    for branch in reversed(branches):
        stem = "".join("│ " if depth in continuing else "  " for depth in range(1, branch.depth))
        fork = "├ " if branch.depth in continuing else "└ "
        prefixes.append(stem + fork)
        continuing = {depth for depth in continuing if depth < branch.depth} | {branch.depth}
    return prefixes[::-1]


def branch_effect(branch: Branch) -> str:
    """Say how many rows a branch reaches, and how many roots it holds."""
    parts = []
    if branch.rows is not None:
        parts.append(f"{branch.rows:,}")
    if branch.held:
        parts.append(f"holds {counted(branch.held, 'root')}")
    return ", ".join(parts)


def tree_grid(plan: Plan) -> Grid:
    """Return the table of a purge's roots, the links that lead to them, and its orphans."""
    forecast = plan.forecast
    if not forecast:
        return Grid((), [])
    deleted = {tally.entity: tally.deleted for tally in plan.entities}
    rows: list[tuple[str, ...]] = []
    for root, branches in branches_by_root(forecast).items():
        rows.append((root, "delete", f"{deleted[root]:,}", root_reason(forecast, root)))
        for prefix, branch in zip(tree_prefixes(branches), branches, strict=True):
            why = branch.why if branch.action == branch.default else f"chosen; {branch.why}"
            rows.append((prefix + branch.link, branch.action or "?", branch_effect(branch), why))
    for entity in forecast.orphans:
        rows.append((entity, "delete", f"{deleted[entity]:,}", "orphans"))
    return Grid(("Entity and link", "Action", "Rows", "Why"), rows, numbers=frozenset({2}))


class HistogramLine(NamedTuple):
    """One line of a histogram. The line that marks the cutoff has only a label."""

    label: str
    going: str = ""
    """The bar of the rows that the purge deletes."""
    staying: str = ""
    """The bar of the rows that stay, which is drawn right after the first."""
    numbers: str = ""


def histogram(buckets: Sequence[Bucket], width: int) -> list[HistogramLine]:
    """Draw the ages of a table's rows. The longest bar is about `width` characters long."""
    starts = [bucket.since for bucket in buckets if bucket.since]
    is_daily = len(starts) < 2 or (starts[1] - starts[0]).days >= 1
    time_format = "%Y-%m-%d" if is_daily else "%m-%d %H:%M"
    most_rows = max((bucket.rows for bucket in buckets), default=0) or 1

    def bar_length(rows: int) -> int:
        """Round up, so that even a single row shows."""
        return (rows * width + most_rows - 1) // most_rows

    lines: list[HistogramLine] = []
    previous_is_old = False
    for bucket in buckets:
        if previous_is_old and not bucket.old:
            lines.append(HistogramLine(f"cutoff {in_utc(bucket.since)}"))
        previous_is_old = bucket.old
        label = bucket.since.strftime(time_format) if bucket.since else "earlier"
        going = bar_length(bucket.roots)
        staying = min(bar_length(bucket.rows - bucket.roots), width + 1 - going)
        numbers = f"{bucket.roots:,} of {bucket.rows:,}" if bucket.roots else f"{bucket.rows:,}"
        lines.append(HistogramLine(label, "█" * going, "░" * staying, numbers))
    return lines


def sample_grid(sample: Sample) -> Grid:
    """Return sample rows as a table, with NULL spelled out."""
    rows = [tuple("NULL" if value is None else value for value in row) for row in sample.rows]
    return Grid(sample.columns, rows)


def sparkline(values: Sequence[int]) -> str:
    """Draw each value as one block character, whose height is relative to the largest value."""
    largest = max(values, default=0) or 1
    tallest = len(_SPARK_BLOCKS) - 1
    return "".join(_SPARK_BLOCKS[value * tallest // largest] for value in values)


def notice_facts(notice: Notice) -> list[tuple[str, str]]:
    """Return the labelled values that help a person to decide on a notice."""
    facts = [("Why it asks", notice.reason), ("Likely cause", notice.cause)]
    if notice.needs_consent and notice.task.startswith(f"{ONE_OFF}/"):
        choices = (shlex.quote(f"{link.name}=delete") for link in notice.needs_consent)
        facts.append(("As options", " ".join(f"--related {choice}" for choice in choices)))
    if notice.scope and not notice.definition_changed:
        scope = notice.scope
        if len(scope) > _LONGEST_FILTER:
            scope = scope[:_LONGEST_FILTER] + "…"
        facts.append(("Filter", scope))
    if len(notice.sizes) > 1:
        counts = [run.rows if run.matches is None else run.matches for run in notice.sizes]
        what = "rows in the table" if notice.sizes[-1].matches is None else "rows match"
        if notice.kind == "shrinking":
            what = "in its inputs"
        facts.append(("Last runs", f"{sparkline(counts)}  {counts[-2]:,} → {counts[-1]:,} {what}"))
    return facts


def loss_grid(notice: Notice) -> Grid:
    """Return the table of what a release would do to each entity."""
    rows = [
        (loss.entity, loss.action, f"{loss.rows:,}", f"{loss.percent}%" if loss.total else "")
        for loss in notice.tables
    ]
    return Grid(("Entity", "Rows would be", "Rows", "Share"), rows, numbers=frozenset({2, 3}))


def release_label(notice: Notice) -> str:
    """Return the label of the button that releases a notice. It counts the rows of every table."""
    if len(notice.tables) <= 1:
        return f"Release {notice.rows:,}"
    label = f"Release {' + '.join(f'{loss.rows:,}' for loss in notice.tables)}"
    if len(label) <= _LONGEST_LABEL:
        return label
    rows = sum(loss.rows for loss in notice.tables)
    tables = len({loss.entity for loss in notice.tables})
    return f"Release {rows:,} in {counted(tables, 'table')}"


def decision_question(notice: Notice, answer: str) -> str:
    """Return the question that confirms the answer "release" or "discard"."""
    change = {"cleanup": "cleanup", "shrinking": "loss", "overwriting": "overwriting"}[notice.kind]
    counts = f"{notice.rows:,} of {notice.total:,} rows{notice.describe_other_tables()}"
    return f"{answer.capitalize()} the {change} of {counts}?"


def answers(notice: Notice) -> list[tuple[str, str]]:
    """Return the two answers to a notice, each with what it would do."""
    undo = f"It can be undone for {notice.undo}." if notice.undo else "It cannot be undone."
    return [
        ("Release", f"{notice.effect}. {undo}"),
        ("Discard", "changes nothing. The next run counts again. In doubt, discard."),
    ]
