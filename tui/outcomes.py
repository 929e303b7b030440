"""These functions draw runs, and the parts that plans share with runs, for a given width."""

from collections.abc import Sequence
from itertools import zip_longest

from textual.content import Content

from ..core.display.outcomes import (
    SYMBOLS,
    TONES,
    Grid,
    error_grid,
    headline,
    run_facts,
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

_COLUMN_GAP = "  "
_MIN_COLUMN_WIDTH = 8
_MAX_WARNINGS_ABOVE_COUNTS = 2


def status(value: Status) -> Content:
    """Draw a status as its symbol and its word."""
    return text(f"{SYMBOLS[value]} {status_word(value)}", TONES[value])


def status_trail(statuses: Sequence[Status]) -> Content:
    """Draw the statuses of several runs as a row of symbols."""
    return line(*(text(SYMBOLS[value], TONES[value]) for value in statuses))


def progress_bar(progress: Progress | None, width: int) -> Content:
    """Draw a progress bar. It stays empty while the total is unknown."""
    filled = 0
    if progress and progress.total:
        filled = min(width, width * progress.done // progress.total)
    return line(text("━" * filled, "accent"), text("─" * (width - filled), "faint"))


def grid(source: Grid, width: int) -> Content:
    """Draw a table in which nothing is cut short: a cell that does not fit wraps."""
    rows = [[text(title, "quiet") for title in source.titles]]
    for row in source.rows:
        rows.append([text(cell, "good" if cell == "✓ yes" else "", lines=True) for cell in row])

    full_widths = [max(cell.cell_length for cell in column) for column in zip(*rows, strict=True)]
    flexible = [index for index in range(len(full_widths)) if index not in source.numbers]
    room = width - len(_COLUMN_GAP) * (len(full_widths) - 1)
    widths = shrink_columns(full_widths, flexible, room, _MIN_COLUMN_WIDTH)

    lines: list[Content] = []
    for row in rows:
        wrapped_cells = map(wrap_lines, row, widths)
        for parts in zip_longest(*wrapped_cells, fillvalue=""):
            cells = [
                fit_to_width(part, widths[index], align_right=index in source.numbers)
                for index, part in enumerate(parts)
            ]
            lines.append(Content(_COLUMN_GAP).join(cells))
    return block(lines)


def warnings(outcome: Outcome, width: int) -> list[Cell]:
    """Draw each warning of a plan or a run as a marked paragraph."""
    return [hanging(text("! ", "alert"), warning, width) for warning in outcome.warnings]


def split_warnings(outcome: Outcome, width: int) -> tuple[list[Cell], list[Cell]]:
    """Return what stands above the counts, and what stands below them.

    Many warnings go below, so that they do not push the counts off the screen.
    """
    if len(outcome.warnings) <= _MAX_WARNINGS_ABOVE_COUNTS:
        return warnings(outcome, width), []
    pointer = text(f"! {len(outcome.warnings)} warnings, below", "alert")
    return [pointer], [heading("Warnings"), *warnings(outcome, width)]


def errors(outcome: Outcome, width: int) -> list[Cell]:
    """Draw each error of a plan or a run as a marked paragraph."""
    return [hanging(text("✗ ", "bad"), str(problem), width) for problem in outcome.errors]


def progress_view(run: Run, width: int) -> Content:
    """Draw how far a run has come, for the run dialog."""
    warnings_above, warnings_below = split_warnings(run, width)
    parts: list[Cell] = [line(status(run.status), "  ", text(run.task, "strong"))]
    if run.status == Status.RUNNING:
        parts.append(progress_bar(run.progress, width))
    if run.file:
        parts.append(line(text("File ", "quiet"), run.file))
    parts.append(headline(run))
    if run.notice:
        parts.append(run.notice.reason)
    parts += errors(run, width)
    parts += warnings_above
    if run.entities and (not run.notice or run.total("written")):
        parts += ["", grid(tally_grid(run), width)]
    parts += warnings_below
    return block(parts)


def log_view(run: Run, width: int) -> Content:
    """Draw the whole log of a run."""
    facts = [
        (label, status(run.status) if label == "Status" else value)
        for label, value in run_facts(run)
    ]
    parts: list[Cell] = [pairs(facts, width)]
    if run.errors:
        parts += [heading("Errors", "bad"), grid(error_grid(run), width)]
    if run.entities:
        parts += [heading("Progress"), grid(tally_grid(run), width)]
    if run.warnings:
        parts += [heading("Warnings"), *warnings(run, width)]
    if run.stack_trace:
        parts += [heading("Stack trace"), text(run.stack_trace.rstrip(), "quiet", lines=True)]
    return block(parts)
