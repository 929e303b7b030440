"""The details of a line of Home."""

from textual.content import Content

from ...core.display.evidence import notice_facts
from ...core.display.outcomes import result
from ...core.model.results.notice import Notice
from ...core.model.results.overview import Overview
from ...core.model.wording import absolute, counted, elapsed
from ..outcomes import errors, status
from ..text import Cell, block, line, pairs, text
from .home_items import Item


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
