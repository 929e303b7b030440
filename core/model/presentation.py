"""Plans and runs in words and columns, so that the app and the commands say the same."""

from collections.abc import Sequence
from dataclasses import dataclass

from .run import Outcome, Run, Status
from .wording import absolute, counted, elapsed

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
    return {Status.SUSPENDED: "Cleanup suspended", Status.DECLINED: "Cleanup declined"}.get(status, status.value)


@dataclass(frozen=True)
class Grid:
    titles: tuple[str, ...]
    rows: list[tuple[str, ...]]
    numbers: frozenset[int] = frozenset()
    """The columns that are aligned to the right."""


def tally_grid(outcome: Outcome) -> Grid:
    if not isinstance(outcome, Run):
        rows = [(str(t.order), t.target, t.entity, t.mode or "", f"{t.deleted:,}") for t in outcome.entities]
        return Grid(("Order", "Target", "Entity", "Mode", "Rows"), rows, frozenset({0, 4}))
    rows = [
        (t.target, t.entity, str(t.order), "✓ yes" if t.cleaned else "– no", f"{t.deleted:,}" if t.cleaned else "")
        for t in outcome.entities
    ]
    return Grid(("Target", "Entity", "Order", "Cleaned", "Deleted"), rows, frozenset({2, 4}))


def error_grid(outcome: Outcome) -> Grid:
    return Grid(
        ("Target", "Entity", "Error message"), [(p.target or "", p.entity or "", p.message) for p in outcome.errors]
    )


def facts(run: Run) -> list[tuple[str, str]]:
    found = [
        ("Process", run.process_name),
        (run.kind.capitalize(), run.task_name),
        ("Status", run.status.value),
        ("Task id", run.task_id),
        ("Parent task id", run.parent_task_id),
        ("Queued", f"{absolute(run.queued_at)} by {run.requested_by}"),
        ("Last executed", absolute(run.started_at) or "not started"),
        ("Duration", elapsed(run.duration)),
        ("Result", result(run)),
    ]
    return [(label, value) for label, value in found if value]


def result(outcome: Outcome) -> str:
    """One line on what it would do, or did."""
    rows, entities = counted(outcome.deleted, "row"), counted(len(outcome.entities), "entity", "entities")
    if not isinstance(outcome, Run):
        return "fails its checks, so nothing would be changed" if outcome.errors else f"deletes {rows} from {entities}"
    if outcome.status.active:
        return "stopping" if outcome.stop_requested else str(outcome.progress or "")
    cleaned = sum(tally.cleaned for tally in outcome.entities)
    if outcome.status == Status.SUCCESS:
        return f"{rows} deleted from {entities}"
    return f"{cleaned} of {entities} cleaned, {rows} deleted" if cleaned else "nothing cleaned"


def question(plans: Sequence[Outcome]) -> str:
    """What a person agrees to."""
    tallies = [tally for plan in plans for tally in plan.entities]
    rows, entities = counted(sum(t.deleted for t in tallies), "row"), counted(len(tallies), "entity", "entities")
    return f"Delete {rows} from {entities}? This cannot be undone."


def verb(plans: Sequence[Outcome]) -> str:
    """The label of the button that agrees."""
    return f"Delete {counted(sum(plan.deleted for plan in plans), 'row')}"
