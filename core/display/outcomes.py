"""Plans and runs in words and columns, so that the app and the commands say the same.

What differs between the kinds of task is in the `wording.py` of each kind's folder in `tasks/`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from ..model.definitions.process import EXPORTS, ONE_OFF
from ..model.results.run import Outcome, Plan, Run, Status
from ..model.wording import absolute, counted, elapsed, in_utc, listed, visible
from ..tasks.kind import Wording
from ..tasks.registry import kind_named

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
"""The tone of each status, which a front end turns into a colour."""

_LONG_STATUS_NAMES = {Status.SUSPENDED: "Cleanup suspended", Status.DECLINED: "Cleanup declined"}


def status_word(status: Status) -> str:
    """Return the name of a status as the app shows it."""
    return _LONG_STATUS_NAMES.get(status, status.value)


@dataclass(frozen=True)
class Grid:
    """A table of text, which each front end draws in its own way."""

    titles: tuple[str, ...]
    rows: list[tuple[str, ...]]
    numbers: frozenset[int] = frozenset()
    """The positions of the columns that hold numbers, and so are aligned to the right."""

    def fitted_to(self, width: int, gap: int = 2, widest: int = 26) -> "Grid":
        """Return the first columns, as many as fit in `width`, with cells cut to `widest`."""

        def cut(cell: str) -> str:
            cell = visible(cell)
            return cell if len(cell) <= widest else cell[: widest - 1] + "…"

        titles = tuple(map(cut, self.titles))
        rows = [tuple(map(cut, row)) for row in self.rows]
        widths = [max(map(len, column)) for column in zip(titles, *rows, strict=True)]
        right_edges = [end - gap for end in accumulate(column + gap for column in widths)]
        kept = max(1, sum(edge <= width for edge in right_edges))
        return Grid(titles[:kept], [row[:kept] for row in rows], self.numbers)


def wording_of(outcome: Outcome) -> Wording:
    """Return the wording of the kind of task that a plan or a run belongs to."""
    return kind_named(outcome.kind).wording


def headline(outcome: Plan | Run) -> str:
    """Say in one line what a plan would do, or what a run is doing or did."""
    return wording_of(outcome).headline(outcome)


def tally_grid(outcome: Outcome) -> Grid:
    """Return the table of counts, with a row for each entity."""
    columns = wording_of(outcome).columns(outcome)
    return Grid(
        titles=tuple(column.title for column in columns),
        rows=[tuple(column.cell(tally) for column in columns) for tally in outcome.entities],
        numbers=frozenset(index for index, column in enumerate(columns) if column.is_number),
    )


def error_grid(outcome: Outcome) -> Grid:
    """Return the table of errors, each with the place where it happened."""
    rows = [(error.target or "", error.entity or "", error.message) for error in outcome.errors]
    return Grid(("Target", "Entity", "Error message"), rows)


def side_effects_of(run: Run) -> str:
    """Say what triggers and links changed beside the rows that the run counted."""
    return f"{'; '.join(map(str, run.side_effects))}. Undo does not reverse these."


def run_facts(run: Run) -> list[tuple[str, str]]:
    """Return the labelled values that head a run's log, without those that are empty."""
    labelled = [
        ("Process", run.process_name),
        (wording_of(run).task_label(run), run.task_name),
        ("Status", run.status.value),
        ("Task id", run.task_id),
        ("Parent task id", run.parent_task_id),
        ("Queued", f"{absolute(run.queued_at)} by {run.requested_by}"),
        ("Last executed", absolute(run.started_at) or "not started"),
        ("Duration", elapsed(run.duration)),
        ("Filter", run.filter),
        ("Cutoff", in_utc(run.cutoff)),
        ("File", run.file),
        ("Result", headline(run)),
    ]
    if run.side_effects:
        labelled.append(("Side effects", side_effects_of(run)))
    if run.decision:
        labelled.append(("Decision", run.decision))
    elif run.notice:
        labelled.append(("Decision", f"notice {run.notice.id}: {run.notice.outcome}"))
    if run.undo_until and not run.status.active:
        labelled.append(("Undo", f"possible until {absolute(run.undo_until)}"))
    if run.forgotten_at:
        labelled.append(("Forgotten", f"its values were erased on {absolute(run.forgotten_at)}"))
    return [(label, value) for label, value in labelled if value]


def chart_size(run: Run) -> int | None:
    """Return the number that a chart of the task's runs compares, or None if there is none."""
    return wording_of(run).chart_size(run)


def undoable_rows(run: Run) -> int:
    """Return the number of rows that an undo of the run would put back or remove."""
    kind = kind_named(run.kind)
    return kind.wording.undoable_rows(run) if kind.can_be_undone else 0


def describe_forgetting(run: Run) -> str:
    """Say what is lost if a run is forgotten."""
    sentences: list[str] = []
    rows = undoable_rows(run)
    if run.undo_until and rows > run.removed:
        sentences.append(f"Its changes to {counted(rows, 'row')} can then never be undone.")
    elif run.undo_until:
        sentences.append(f"Its {counted(rows, 'row')} can then never be put back.")
    lost = "messages and sample rows"
    if run.process_name in (ONE_OFF, EXPORTS):
        lost = f"filter, {lost}"
    sentences.append(f"Its log loses its {lost}, and keeps its counts.")
    if run.process_name == ONE_OFF and run.notice and run.notice.state == "open":
        sentences.append(f"Notice {run.notice.id} is withdrawn.")
    return " ".join(sentences)


def describe_same_filter(run_ids: Sequence[int]) -> str:
    """Say which other runs have to be forgotten too, before a filter is gone."""
    names = listed([f"run {run_id}" for run_id in run_ids])
    return f"The same filter stays in {names}, until forgotten there too."


def describe_dropped_rows(route: Plan) -> str:
    """Say what the draft of a route would mean for the rows that it has already transmitted."""
    if route.errors:
        return f"It fails its checks: {route.errors[0]}"
    if not route.transmitted:
        return "It has transmitted nothing to this destination yet."
    leaving = route.removed + route.total("spared")
    sentence = f"{leaving:,} of {route.transmitted:,} transmitted rows would drop out of scope."
    return f"{sentence} The guard will ask first." if route.notice else sentence
