"""The rows of Home."""

from datetime import datetime

from textual.content import Content

from ...core.model.results.notice import Notice
from ...core.model.results.overview import Overview, ProcessState
from ...core.model.results.run import Status, overall
from ...core.model.wording import relative
from ..outcomes import bar, status, trail
from ..text import Cell, block, line, text
from ..widgets.table import Column, Row
from .home_items import Item

COLUMNS = [
    Column("Name", flexible=True, least=22),
    Column("Kind", spare=2),
    Column("Status", least=9),
    Column("Last run", least=10),
    Column("Next run"),
    Column("History", spare=1),
]
STATUS_COLUMN = 2


def row(item: Item, now: datetime) -> Row:
    draft = text("  ✎ draft", "accent") if item.has_draft else ""
    if item.task:
        last = item.task.last
        state = (
            status(last.status)
            if last
            else text("· not shown" if item.task.runs_hidden else "· never run", "quiet")
        )
        when: Cell = relative(last.started_at or last.queued_at, now) if last else ""
        if last and last.status == Status.RUNNING:
            when = bar(last.progress, 10)
        cells = (
            line("    ", item.name, draft),
            text(item.kind, "quiet"),
            state,
            when,
            text("‖ paused" * item.paused, "alert"),
            trail(item.task.recent),
        )
    elif item.step:
        number = [step.name for step in item.process.definition.steps].index(item.step) + 1
        cells = (text(f"  {number}. {item.step}", "quiet"), "", "", "", "", "")
    else:
        cells = (
            line(text(item.name, "strong"), draft),
            "",
            status(overall(item.last_runs)) if item.last_runs else "",
            "",
            _next_run(item.process, now),
            "",
        )
    return Row(item.key, cells, item)


def _next_run(process: ProcessState, now: datetime) -> Cell:
    if process.paused and process.due_at:
        return text("‖ paused", "alert")
    return (
        text("due now", "alert")
        if process.due_at and process.due_at <= now
        else relative(process.due_at, now)
    )


def notice_row(notice: Notice, now: datetime) -> Row:
    cells = (
        text("▲", "alert"),
        text(notice.task, "strong"),
        text(notice.headline, "alert"),
        text(relative(notice.raised_at, now), "quiet"),
    )
    return Row(notice.id, cells, notice)


def welcome(overview: Overview) -> Content:
    """The way from nothing to the first cleaner."""
    done = bool(overview.targets)
    now = text("  ← press enter", "key")
    return block(
        [
            "",
            Content.styled("Welcome to Besom.", "bold $foreground"),
            "It deletes with care: all is checked and counted first, and logged after.",
            "",
            line(
                text(" ✓ ", "good") if done else text(" 1 ", "key"),
                Content.styled("Add a target", "$foreground"),
                ": the database to work on",
                "" if done else now,
            ),
            line(
                text(" 2 ", "key"),
                Content.styled("Build a cleaner", "$foreground"),
                ": the tables to empty",
                now if done else "",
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
