"""The rows of Home's two tables, and the welcome that stands in for an empty list."""

from datetime import datetime

from textual.content import Content

from ...core.model.results.notice import Notice
from ...core.model.results.overview import Overview, ProcessOverview, TaskOverview
from ...core.model.results.run import Status, overall
from ...core.model.wording import relative
from ..outcomes import progress_bar, status, status_trail
from ..text import Cell, block, line, text
from ..widgets.table import Column, Row
from .home_items import Item

ITEM_COLUMNS = [
    Column("Name", flexible=True, min_width=22),
    Column("Kind", drop_order=2),
    Column("Status", min_width=9),
    Column("Last run", min_width=10),
    Column("Next run"),
    Column("History", drop_order=1),
]
STATUS_COLUMN = 2
NOTICE_COLUMNS = [Column(), Column(flexible=True), Column(flexible=True), Column(drop_order=1)]
PROGRESS_BAR_WIDTH = 10


def item_row(item: Item, now: datetime) -> Row:
    """Build the row of a process, a step or a task, with a cell for each of `ITEM_COLUMNS`."""
    if item.task:
        cells = _task_cells(item, item.task, now)
    elif item.step:
        step_names = [step.name for step in item.process.definition.steps]
        number = step_names.index(item.step) + 1
        cells = [text(f"  {number}. {item.step}", "quiet"), "", "", "", "", ""]
    else:
        cells = _process_cells(item, now)
    return Row(item.key, cells, item)


def _task_cells(item: Item, task: TaskOverview, now: datetime) -> list[Cell]:
    run = task.last
    if run is None:
        state = text("· not shown" if task.runs_hidden else "· never run", "quiet")
        last_run = ""
    elif run.status == Status.RUNNING:
        state = status(run.status)
        last_run = progress_bar(run.progress, PROGRESS_BAR_WIDTH)
    else:
        state = status(run.status)
        last_run = relative(run.started_at or run.queued_at, now)
    return [
        line("    ", item.name, _draft_mark(item)),
        text(item.kind, "quiet"),
        state,
        last_run,
        text("‖ paused" if item.paused else "", "alert"),
        status_trail(task.recent),
    ]


def _process_cells(item: Item, now: datetime) -> list[Cell]:
    name = line(text(item.name, "strong"), _draft_mark(item))
    state = status(overall(item.last_runs)) if item.last_runs else ""
    return [name, "", state, "", _next_run(item.process, now), ""]


def _draft_mark(item: Item) -> Cell:
    return text("  ✎ draft", "accent") if item.has_draft else ""


def _next_run(process: ProcessOverview, now: datetime) -> Cell:
    if process.due_at and process.paused:
        return text("‖ paused", "alert")
    if process.due_at and process.due_at <= now:
        return text("due now", "alert")
    return relative(process.due_at, now)


def notice_row(notice: Notice, now: datetime) -> Row:
    """Build the row of a notice that waits for a decision."""
    cells = (
        text("▲", "alert"),
        text(notice.task, "strong"),
        text(notice.headline, "alert"),
        text(relative(notice.raised_at, now), "quiet"),
    )
    return Row(notice.id, cells, notice)


def draw_welcome(overview: Overview) -> Content:
    """Draw the three steps from an empty workspace to a first run, and point at the next one."""
    has_target = bool(overview.targets)
    pointer = text("  ← press enter", "key")
    return block(
        [
            "",
            Content.styled("Welcome to Besom.", "bold $foreground"),
            "It deletes with care: all is checked and counted first, and logged after.",
            "",
            line(
                text(" ✓ ", "good") if has_target else text(" 1 ", "key"),
                Content.styled("Add a target", "$foreground"),
                ": the database to work on",
                "" if has_target else pointer,
            ),
            line(
                text(" 2 ", "key"),
                Content.styled("Build a cleaner", "$foreground"),
                ": the tables to empty",
                pointer if has_target else "",
            ),
            line(
                text(" 3 ", "key"),
                Content.styled("Run it", "$foreground"),
                ": you see the counts before anything goes",
            ),
            "",
            "To look around on sample data first, quit and run: besom demo",
        ]
    )
