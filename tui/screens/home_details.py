"""The text of Home's detail pane, which describes the notice or the item under the cursor."""

from textual.content import Content

from ...core.display.evidence import notice_facts
from ...core.display.outcomes import headline
from ...core.model.results.notice import Notice
from ...core.model.results.overview import Overview, TaskOverview
from ...core.model.results.run import Run
from ...core.model.wording import absolute, counted, elapsed
from ..outcomes import errors, status
from ..text import Cell, block, line, pairs, text
from .home_items import Item

_Fact = tuple[str, Cell]
"""A fact is a label and its value. One whose value is empty is not shown."""


def draw_notice_details(notice: Notice, width: int) -> Content:
    """Draw what the guard suspended, and its evidence."""
    return pairs([("Suspended", text(notice.headline, "alert")), *notice_facts(notice)], width)


def draw_item_details(
    item: Item, overview: Overview, width: int, *, with_notices: bool = True
) -> Content:
    """Draw the facts about a process, a step or a task, and the errors of a task's last run.

    A screen that shows the task's notice by itself passes `with_notices=False`.
    """
    facts: list[_Fact] = []
    if item.task:
        if with_notices:
            facts += _decision_facts(item, overview)
        facts += _task_facts(item.task)
    elif item.step:
        tasks = counted(len(item.tasks), "task")
        facts.append(("Step", f"{tasks}, run when the steps before it have succeeded"))
    else:
        facts += _process_facts(item)
    facts.append(("Schedule", _describe_schedule(item, overview)))
    facts.append(("Draft", _describe_draft(item)))

    parts: list[Cell] = [pairs([(label, value) for label, value in facts if value], width)]
    if not item.tasks:
        parts.append(text("No tasks yet. Press n to add one.", "quiet"))
    elif item.task and item.task.last:
        parts += errors(item.task.last, width)
    return block(parts)


def _decision_facts(item: Item, overview: Overview) -> list[_Fact]:
    return [
        ("Decide", text(f"{notice.headline}: press d.", "alert"))
        for notice in overview.notices
        if notice.task == item.job
    ]


def _task_facts(task: TaskOverview) -> list[_Fact]:
    facts: list[_Fact] = [
        ("About", task.definition.description),
        ("Draft does" if task.has_draft and task.job else "Does", task.definition.summary),
        ("After", ", ".join(task.definition.after)),
    ]
    if task.last:
        facts += _run_facts(task.last)
    return facts


def _run_facts(run: Run) -> list[_Fact]:
    timing = absolute(run.started_at or run.queued_at)
    if run.duration is not None:
        timing += f", {elapsed(run.duration)}"
    facts: list[_Fact] = [("Last run", line(status(run.status), f"  {timing}"))]
    awaits_decision = run.notice is not None and run.notice.state == "open"
    if not awaits_decision:
        facts.append(("Result", headline(run)))
    return facts


def _process_facts(item: Item) -> list[_Fact]:
    process = item.process.definition
    return [
        ("About", process.description),
        ("Holds", f"{counted(len(process.steps), 'step')}, {counted(len(item.tasks), 'task')}"),
    ]


def _describe_schedule(item: Item, overview: Overview) -> Cell:
    process = item.process
    if not process.due_at:
        return ""
    if process.paused or item.paused:
        return text("Paused. Press p on it to resume.", "alert")
    # The draft may have dropped a schedule that the activated version still has.
    schedule = process.definition.schedule or "as activated"
    warning = text("; but no scheduler is alive", "alert") if overview.unattended else ""
    return line(f"{schedule}, next {absolute(process.due_at)}", warning)


def _describe_draft(item: Item) -> Cell:
    if not item.has_draft:
        return ""
    if item.job:
        return text("The last activated version runs until you activate this: press a.", "accent")
    return text("It cannot run until you activate it: press a.", "accent")
