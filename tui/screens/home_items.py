"""The lines of Home, and the details of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from textual.content import Content

from ...core.display.evidence import notice_facts
from ...core.display.outcomes import result
from ...core.model.results.notice import Notice
from ...core.model.results.overview import Overview, ProcessState, TaskState
from ...core.model.results.run import Run, Status, overall
from ...core.model.wording import absolute, counted, elapsed, relative
from ..outcomes import bar, errors, status, trail
from ..text import Cell, block, line, pairs, text
from ..widgets.table import Column, Row

COLUMNS = [
    Column("Name", flexible=True, least=22),
    Column("Kind", spare=2),
    Column("Status", least=9),
    Column("Last run", least=10),
    Column("Next run"),
    Column("History", spare=1),
]
STATUS_COLUMN = 2


@dataclass(frozen=True)
class Item:
    """A process, one of its steps, or a task."""

    process: ProcessState
    step: str | None = None
    task: TaskState | None = None

    @property
    def kind(self) -> str:
        return self.task.definition.kind if self.task else "step" if self.step else "process"

    @property
    def task_name(self) -> str | None:
        return self.task.definition.name if self.task else None

    @property
    def name(self) -> str:
        return self.task_name or self.step or self.process.name

    @property
    def key(self) -> tuple[str | None, ...]:
        return self.process.name, None if self.task else self.step, self.task_name

    @property
    def job(self) -> str | None:
        """What a run of it would start, if it is activated."""
        return self.task.job if self.task else self.process.name if self.process.activated else None

    @property
    def tasks(self) -> list[TaskState]:
        return (
            [self.task]
            if self.task
            else [task for task in self.process.tasks if self.step in (None, task.step)]
        )

    @property
    def last_runs(self) -> list[Run]:
        return [task.last for task in self.tasks if task.last]

    @property
    def active_runs(self) -> list[Run]:
        return [run for run in self.last_runs if run.status.active]

    @property
    def paused(self) -> bool:
        return self.task.paused if self.task else self.process.paused

    @property
    def has_draft(self) -> bool:
        return self.task.has_draft if self.task else self.process.has_draft


def items(overview: Overview) -> Iterator[Item]:
    for process in overview.processes:
        yield Item(process)
        for step in process.definition.steps:
            yield Item(process, step.name)
            yield from (
                Item(process, step.name, task) for task in process.tasks if task.step == step.name
            )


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


def notice_details(notice: Notice, width: int) -> Content:
    return pairs([("Suspended", text(notice.headline, "alert")), *notice_facts(notice)], width)


def _schedule(item: Item, overview: Overview) -> Cell:
    process = item.process
    if not process.due_at:
        return ""
    if process.paused or item.paused:
        return text("Paused. Press p on it to resume.", "alert")
    nobody = text("; but no scheduler is alive", "alert") if overview.unattended else ""
    return line(
        f"{process.definition.schedule or 'as activated'}, next {absolute(process.due_at)}", nobody
    )


def details(item: Item, overview: Overview, width: int, notice: bool = True) -> Content:
    facts: list[tuple[str, Cell]] = []
    ending: list[Cell] = []
    if item.task:
        task, last = item.task.definition, item.task.last
        waiting = (each for each in overview.notices if notice and each.task == item.job)
        facts = [("Decide", text(f"{each.headline}: press i.", "alert")) for each in waiting]
        facts += [
            ("About", task.description),
            ("Draft does" if item.has_draft and item.job else "Does", task.summary),
            ("After", ", ".join(task.after)),
        ]
        if last:
            took = f", {elapsed(last.duration)}" if last.duration is not None else ""
            facts += [
                (
                    "Last run",
                    line(
                        status(last.status),
                        f"  {absolute(last.started_at or last.queued_at)}{took}",
                    ),
                )
            ]
            facts += [
                ("Result", "" if last.notice and last.notice.state == "open" else result(last))
            ]
            ending = errors(last, width)
    elif item.step:
        facts = [
            (
                "Step",
                f"{counted(len(item.tasks), 'task')}, run when the steps before it have succeeded",
            )
        ]
    else:
        process = item.process.definition
        facts = [
            ("About", process.description),
            ("Holds", f"{counted(len(process.steps), 'step')}, {counted(len(item.tasks), 'task')}"),
        ]
    facts.append(("Schedule", _schedule(item, overview)))
    if item.has_draft:
        state = (
            "The last activated version runs until you activate this"
            if item.job
            else "It cannot run until you activate it"
        )
        facts.append(("Draft", text(f"{state}: press a.", "accent")))
    if not item.tasks:
        ending = [text("No tasks yet. Press n to add one.", "quiet")]
    return block([pairs([fact for fact in facts if fact[1]], width), *ending])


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
