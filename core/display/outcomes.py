"""Plans and runs in words and columns, so that the app and the commands say the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from ..model.results.run import Outcome, Plan, Run, Status
from ..model.wording import absolute, counted, elapsed, in_utc, visible

SYMBOLS = {
    Status.PLANNED: "◇",
    Status.QUEUED: "◌",
    Status.RUNNING: "▶",
    Status.SUCCESS: "✓",
    Status.ERROR: "✗",
    Status.STOPPED: "■",
    Status.SKIPPED: "»",
    Status.SUSPENDED: "▲",
    Status.DECLINED: "○",
}
TONES = dict.fromkeys(Status, "quiet") | {
    Status.QUEUED: "busy",
    Status.RUNNING: "busy",
    Status.SUCCESS: "good",
    Status.ERROR: "bad",
    Status.SUSPENDED: "alert",
}


def status_word(status: Status) -> str:
    return {Status.SUSPENDED: "Cleanup suspended", Status.DECLINED: "Cleanup declined"}.get(
        status, status.value
    )


@dataclass(frozen=True)
class Grid:
    titles: tuple[str, ...]
    rows: list[tuple[str, ...]]
    numbers: frozenset[int] = frozenset()
    """The columns that are aligned to the right."""

    def fitting(self, width: int, gap: int = 2, widest: int = 26) -> "Grid":
        """With long cells cut, and only the first columns, as many as fit."""

        def cut(cell: str) -> str:
            return cell if len(cell := visible(cell)) <= widest else cell[: widest - 1] + "…"

        titles, *rows = (tuple(map(cut, row)) for row in (self.titles, *self.rows))
        ends = accumulate(max(map(len, column)) + gap for column in zip(titles, *rows, strict=True))
        kept = max(1, sum(end - gap <= width for end in ends))
        return Grid(titles[:kept], [row[:kept] for row in rows], self.numbers)


_COUNTS = {
    "purge": ("deleted", "unlinked", "held", "spared", "undated"),
    "load": ("written", "deleted"),
    "route": ("written", "deactivated", "deleted", "spared", "skipped"),
    "undo": ("written", "relinked", "skipped"),
    "import": ("written", "unlinked", "present", "skipped", "conflicts"),
}
_TITLES = {
    ("load", "deleted"): "Cleared",
    ("route", "spared"): "Kept",
    ("route", "skipped"): "Another route's",
    ("import", "written"): "Inserted",
    ("import", "unlinked"): "Of them nulled",
    ("import", "present"): "There already",
    ("import", "conflicts"): "Of them conflicts",
    ("undo", "written"): "Restored",
    ("undo", "skipped"): "Not restored",
}


FILTER_KINDS = {"tenant": "By tenant", "custom": "Custom", "entity": "Own filter"}


def export_grid(outcome: Outcome) -> Grid:
    """With a column for each kind of filter in use."""
    kinds = [
        kind for kind in FILTER_KINDS if any(kind in tally.filters for tally in outcome.entities)
    ]
    withheld = ["Withheld"] * bool(outcome.total("held"))
    rows = [
        (
            tally.entity,
            f"{tally.written:,}",
            f"{tally.total:,}",
            *(f"{tally.held:,}" if tally.held else "" for _ in withheld),
            *(tally.filters.get(kind, ("",))[0] for kind in kinds),
        )
        for tally in outcome.entities
    ]
    titles = ("Entity", "Rows", "Of", *withheld, *(FILTER_KINDS[kind] for kind in kinds))
    return Grid(titles, rows, frozenset(range(1, 3 + len(withheld))))


def tally_grid(outcome: Outcome) -> Grid:
    tallies = outcome.entities
    if outcome.kind == "export":
        return export_grid(outcome)
    if outcome.kind in _COUNTS:
        first, *others = _COUNTS[outcome.kind]
        names = [first, *(name for name in others if outcome.total(name))]
        titles = (_TITLES.get((outcome.kind, name)) or name.capitalize() for name in names)
        rows = [
            (
                t.target,
                t.entity + " (new)" * (t.mode == "create"),
                *(f"{getattr(t, name):,}" for name in names),
            )
            for t in tallies
        ]
        return Grid(("Target", "Entity", *titles), rows, frozenset(range(2, 2 + len(names))))
    if not isinstance(outcome, Run):
        rows = [(str(t.order), t.target, t.entity, t.mode or "", f"{t.deleted:,}") for t in tallies]
        return Grid(("Order", "Target", "Entity", "Mode", "Rows"), rows, frozenset({0, 4}))
    rows = [
        (
            t.target,
            t.entity,
            str(t.order),
            "✓ yes" if t.cleaned else "– no",
            f"{t.deleted:,}" if t.cleaned else "",
        )
        for t in tallies
    ]
    return Grid(("Target", "Entity", "Order", "Cleaned", "Deleted"), rows, frozenset({2, 4}))


def error_grid(outcome: Outcome) -> Grid:
    return Grid(
        ("Target", "Entity", "Error message"),
        [(p.target or "", p.entity or "", p.message) for p in outcome.errors],
    )


def facts(run: Run) -> list[tuple[str, str]]:
    found = [
        ("Process", run.process_name),
        ("Task" if run.kind == "undo" else run.kind.capitalize(), run.task_name),
        ("Status", run.status.value),
        ("Task id", run.task_id),
        ("Parent task id", run.parent_task_id),
        ("Queued", f"{absolute(run.queued_at)} by {run.requested_by}"),
        ("Last executed", absolute(run.started_at) or "not started"),
        ("Duration", elapsed(run.duration)),
        ("Cutoff", in_utc(run.cutoff)),
        ("File", run.file),
        ("Result", result(run)),
        (
            "Decision",
            run.decision or (run.notice and f"notice {run.notice.id}: {run.notice.outcome}"),
        ),
        (
            "Undo",
            run.undo_until
            and not run.status.active
            and f"possible until {absolute(run.undo_until)}",
        ),
    ]
    return [(label, value) for label, value in found if value]


def size_of(run: Run) -> int | None:
    """What a chart of its task's runs compares: the rows in its scope."""
    return (
        run.size
        if run.size is not None
        else run.deleted
        if run.kind == "cleaner"
        else run.total("written")
        if run.kind in ("load", "export", "import")
        else None
    )


def result(outcome: Outcome) -> str:
    """One line on what it would do, or did."""
    if not isinstance(outcome, Run):
        return _intent(outcome)
    if outcome.status.active:
        return "stopping" if outcome.stop_requested else str(outcome.progress or "")
    if outcome.notice and outcome.status == Status.SUSPENDED:
        return outcome.notice.headline
    if outcome.status == Status.DECLINED:
        return "the cleanup was not carried out"
    if outcome.kind == "undo":
        skipped = f", {outcome.total('skipped'):,} not" if outcome.total("skipped") else ""
        return f"{restored_in(outcome)} of run {outcome.undoes} put back{skipped}"
    if outcome.kind in ("export", "import"):
        done = outcome.status == Status.SUCCESS or outcome.total("written")
        return _moved(outcome, "ed") if done else f"nothing {outcome.kind}ed"
    rows = counted(outcome.deleted, "row")
    if outcome.kind == "load":
        cleared = [f"{outcome.deleted:,} cleared"] * any(
            tally.cleaned for tally in outcome.entities
        )
        done = [
            *cleared,
            *[f"{outcome.total('written'):,} written"]
            * (bool(outcome.total("written")) or not cleared),
        ]
        return (
            ", ".join(done)
            if outcome.status == Status.SUCCESS or outcome.total("written")
            else "nothing changed"
        )
    if outcome.kind == "route":
        done = [
            f"{outcome.total(what):,} {what}"
            for what in ("written", "deactivated", "deleted")
            if outcome.total(what)
        ]
        return ", ".join(done) or (
            "in step: nothing to write" if outcome.status == Status.SUCCESS else "nothing written"
        )
    if outcome.kind == "cleaner" and outcome.status != Status.SUCCESS:
        cleaned = sum(tally.cleaned for tally in outcome.entities)
        return (
            f"{cleaned} of {entities_in([outcome])} cleaned, {rows} deleted"
            if cleaned
            else "nothing cleaned"
        )
    if outcome.kind != "cleaner" and not outcome.removed:
        return "nothing to delete" if outcome.status == Status.SUCCESS else "nothing deleted"
    return f"{rows} deleted from {entities_in([outcome])}{unlinked_in([outcome], ', {} unlinked')}"


def _intent(plan: Outcome) -> str:
    if plan.errors:
        return "fails its checks, so nothing would be changed"
    if plan.kind in ("export", "import"):
        return _moved(plan, "s")
    if plan.kind == "undo":
        return f"puts back {restored_in(plan)} of run {plan.undoes}"
    if plan.kind == "load":
        return (
            f"clears {counted(plan.deleted, 'row')}, and " * bool(plan.deleted)
            + f"writes {counted(plan.total('written'), 'row')}"
        )
    if plan.kind == "route":
        cleanup = _cleanup(plan)
        return (
            f"writes {counted(plan.total('written'), 'row')}"
            + f", and {'asks before it ' * bool(plan.notice)}{cleanup}" * bool(cleanup)
        )
    deletion = f"{counted(plan.deleted, 'row')} from {entities_in([plan])}"
    if plan.notice:
        return f"asks before it deletes {deletion}"
    return f"deletes {deletion}{unlinked_in([plan], ', and unlinks {}')}"


def _moved(outcome: Outcome, ending: str) -> str:
    asides = {
        "held": "withheld",
        "unlinked": "with a link nulled",
        "present": "there already",
        "skipped": "skipped",
    }
    rest = "".join(
        f", {outcome.total(name):,} {words}"
        for name, words in asides.items()
        if outcome.total(name)
    )
    return f"{outcome.kind}{ending} {outcome.total('written'):,} of {counted(outcome.total('total'), 'row')}{rest}"


def _cleanup(route: Plan | Outcome) -> str:
    of = (
        f" of the {route.transmitted:,} that it has transmitted"
        if isinstance(route, Plan) and route.transmitted
        else ""
    )
    return (
        f"{'deletes' if route.deleted else 'deactivates'} {route.removed:,}{of}"
        if route.removed
        else ""
    )


def dropping(route: Plan) -> str:
    """What a draft would mean for the rows that are in the destination already."""
    if route.errors:
        return f"It fails its checks: {route.errors[0]}"
    left, asking = (
        route.removed + route.total("spared"),
        " The guard will ask first." * bool(route.notice),
    )
    if not route.transmitted:
        return "It has transmitted nothing to this destination yet."
    return f"{left:,} of {route.transmitted:,} transmitted rows would drop out of scope.{asking}"


def entities_in(outcomes: Sequence[Outcome]) -> str:
    number = sum(o.kind == "cleaner" or tally.deleted > 0 for o in outcomes for tally in o.entities)
    return counted(number or len(outcomes), "entity", "entities")


def unlinked_in(outcomes: Sequence[Outcome], wording: str) -> str:
    rows = sum(outcome.total("unlinked") for outcome in outcomes)
    return wording.format(f"{rows:,}") if rows else ""


def restored_in(undo: Outcome) -> str:
    links = undo.total("relinked")
    return counted(undo.total("written"), "row") + (
        f" and {counted(links, 'link')}" if links else ""
    )
