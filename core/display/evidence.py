"""A purge's plan and a notice's evidence in words and columns, for the app and the commands alike."""

from collections.abc import Sequence

from ..model.results.forecast import Branch, Bucket
from ..model.results.notice import Notice, Sample
from ..model.results.run import Plan
from ..model.wording import counted, in_utc, size
from .outcomes import Grid

_BLOCKS = "▁▂▃▄▅▆▇█"


def plan_facts(plan: Plan) -> list[tuple[str, str]]:
    if not (found := plan.forecast) or found.total is None:
        return []
    root = plan.entities[0]
    staying = [
        f"{rows:,} {why}" for why in ("held", "spared", "undated") if (rows := getattr(root, why))
    ]
    archive = f"about {size(found.archive_bytes or 0)}, with {size(found.free_bytes or 0)} free"
    facts = [
        ("Cutoff", in_utc(plan.cutoff)),
        (
            "Roots",
            f"{root.deleted:,} of {found.total:,} in {found.entity}"
            + f"; these stay: {', '.join(staying)}" * bool(staying),
        ),
        (
            "Guard",
            f"▲ It will suspend the cleanup. {plan.notice.reason}"
            if plan.notice
            else "✓ It has no objection.",
        ),
        ("Undo", f"for {plan.undo}; the archive takes {archive}" if plan.undo else "none"),
    ]
    return [fact for fact in facts if fact[1]]


def limbs(branches: Sequence[Branch]) -> list[str]:
    """The lines that draw the tree, one before each branch."""
    found: list[str] = []
    continuing: set[int] = set()
    for branch in reversed(branches):
        stem = "".join("│ " if depth in continuing else "  " for depth in range(1, branch.depth))
        found.append(stem + ("├ " if branch.depth in continuing else "└ "))
        continuing = {depth for depth in continuing if depth < branch.depth} | {branch.depth}
    return found[::-1]


def effect(branch: Branch) -> str:
    held = f"holds {counted(branch.held, 'root')}" if branch.held else ""
    return ", ".join(filter(None, ["" if branch.rows is None else f"{branch.rows:,}", held]))


def tree_grid(plan: Plan) -> Grid:
    found = plan.forecast
    if not found:
        return Grid((), [])
    rows = [(found.entity, "delete", f"{plan.entities[0].deleted:,}", "the roots")]
    rows += [
        (
            limb + b.link,
            b.action or "?",
            effect(b),
            b.why if b.action == b.default else f"chosen; {b.why}",
        )
        for limb, b in zip(limbs(found.branches), found.branches, strict=True)
    ]
    deleted = {tally.entity: tally.deleted for tally in plan.entities}
    rows += [(name, "delete", f"{deleted[name]:,}", "orphans") for name in found.orphans]
    return Grid(("Entity and link", "Action", "Rows", "Why"), rows, frozenset({2}))


def histogram(buckets: Sequence[Bucket], width: int) -> list[tuple[str, str, str, str]]:
    """For each line: its label, the bar of rows that go, that of rows that stay, and the numbers.

    The line of the cutoff has a label only.
    """
    times = [bucket.since for bucket in buckets if bucket.since]
    daily = len(times) < 2 or (times[1] - times[0]).days >= 1
    most = max((bucket.rows for bucket in buckets), default=0) or 1
    lines: list[tuple[str, str, str, str]] = []
    for before, bucket in zip([None, *buckets], buckets, strict=False):
        if before and before.old and not bucket.old:
            lines.append((f"cutoff {in_utc(bucket.since)}", "", "", ""))
        label = (
            bucket.since.strftime("%Y-%m-%d" if daily else "%m-%d %H:%M")
            if bucket.since
            else "earlier"
        )
        going, staying = (
            -(-rows * width // most) for rows in (bucket.roots, bucket.rows - bucket.roots)
        )
        numbers = f"{bucket.roots:,} of {bucket.rows:,}" if bucket.roots else f"{bucket.rows:,}"
        lines.append((label, "█" * going, "░" * min(staying, width + 1 - going), numbers))
    return lines


def sample_grid(sample: Sample) -> Grid:
    return Grid(
        sample.columns,
        [tuple("NULL" if value is None else value for value in row) for row in sample.rows],
    )


def sparkline(values: Sequence[int]) -> str:
    most = max(values, default=0) or 1
    return "".join(_BLOCKS[value * (len(_BLOCKS) - 1) // most] for value in values)


def notice_facts(notice: Notice) -> list[tuple[str, str]]:
    facts = [("Why it asks", notice.reason), ("Likely cause", notice.cause)]
    if notice.scope and not notice.definition_changed:
        facts.append(
            ("Filter", notice.scope if len(notice.scope) < 120 else notice.scope[:119] + "…")
        )
    if len(notice.sizes) > 1:
        sizes = [each.rows if each.matches is None else each.matches for each in notice.sizes]
        what = "rows in the table" if notice.sizes[-1].matches is None else "rows match"
        facts.append(("Last runs", f"{sparkline(sizes)}  {sizes[-2]:,} → {sizes[-1]:,} {what}"))
    return facts


def answers(notice: Notice) -> list[tuple[str, str]]:
    back = f"It can be undone for {notice.undo}." if notice.undo else "It cannot be undone."
    return [
        ("Release", f"{notice.effect}. {back}"),
        ("Discard", "changes nothing. The next run counts again. In doubt, discard."),
    ]
