"""Plans and runs, drawn for a given width."""

from collections.abc import Sequence
from itertools import zip_longest

from textual.content import Content

from ..core.display.outcomes import (
    SYMBOLS,
    TONES,
    Grid,
    error_grid,
    facts,
    result,
    status_word,
    tally_grid,
)
from ..core.model.results.run import Outcome, Progress, Run, Status
from .text import (
    Cell,
    block,
    fit_to_width,
    hanging,
    heading,
    line,
    pairs,
    shrink_columns,
    text,
    wrap_lines,
)


def status(value: Status) -> Content:
    return text(f"{SYMBOLS[value]} {status_word(value)}", TONES[value])


def trail(statuses: Sequence[Status]) -> Content:
    return line(*(text(SYMBOLS[each], TONES[each]) for each in statuses))


def bar(progress: Progress | None, width: int) -> Content:
    filled = (
        min(width, width * progress.done // progress.total) if progress and progress.total else 0
    )
    return line(text("━" * filled, "accent"), text("─" * (width - filled), "faint"))


def grid(source: Grid, width: int) -> Content:
    """Nothing is cut: a cell that does not fit wraps."""
    rows = [
        [text(cell, "good" if cell == "✓ yes" else "", lines=True) for cell in row]
        for row in source.rows
    ]
    rows.insert(0, [text(title, "quiet") for title in source.titles])
    natural = [max(cell.cell_length for cell in column) for column in zip(*rows, strict=True)]
    flexible = [index for index in range(len(natural)) if index not in source.numbers]
    widths = shrink_columns(natural, flexible, width - 2 * (len(natural) - 1), least=8)
    return block(
        Content("  ").join(
            fit_to_width(part, widths[index], index in source.numbers)
            for index, part in enumerate(parts)
        )
        for row in rows
        for parts in zip_longest(*map(wrap_lines, row, widths), fillvalue="")
    )


def warnings(outcome: Outcome, width: int) -> list[Cell]:
    return [hanging(text("! ", "alert"), warning, width) for warning in outcome.warnings]


def split_warnings(outcome: Outcome, width: int) -> tuple[list[Cell], list[Cell]]:
    """What stands above the counts, and what below: many warnings must not push them off the screen."""
    if len(outcome.warnings) <= 2:
        return warnings(outcome, width), []
    return [text(f"! {len(outcome.warnings)} warnings, below", "alert")], [
        heading("Warnings"),
        *warnings(outcome, width),
    ]


def errors(outcome: Outcome, width: int) -> list[Cell]:
    return [hanging(text("✗ ", "bad"), str(problem), width) for problem in outcome.errors]


def progress_view(run: Run, width: int) -> Content:
    parts: list[Cell] = [line(status(run.status), "  ", text(run.task, "strong"))]
    parts += [bar(run.progress, width)] if run.status == Status.RUNNING else []
    parts += [line(text("File ", "quiet"), run.file)] if run.file else []
    before, after = split_warnings(run, width)
    parts += [
        result(run),
        *([run.notice.reason] if run.notice else []),
        *errors(run, width),
        *before,
    ]
    counts = (
        ["", grid(tally_grid(run), width)]
        if run.entities and (not run.notice or run.total("written"))
        else []
    )
    return block([*parts, *counts, *after])


def log_view(run: Run, width: int) -> Content:
    parts: list[Cell] = [
        pairs([(k, status(run.status) if k == "Status" else v) for k, v in facts(run)], width)
    ]
    if run.errors:
        parts += [heading("Errors", "bad"), grid(error_grid(run), width)]
    if run.entities:
        parts += [heading("Progress"), grid(tally_grid(run), width)]
    if run.warnings:
        parts += [heading("Warnings"), *warnings(run, width)]
    if run.stack_trace:
        parts += [heading("Stack trace"), text(run.stack_trace.rstrip(), "quiet", lines=True)]
    return block(parts)
