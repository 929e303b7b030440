"""This module prints plans, runs and tables for people to read.

Names and messages are only ever printed as `Text`, so Rich reads none of them as markup.
"""

from collections.abc import Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..core.display.evidence import guard_verdict, histogram, plan_facts, sample_grid, tree_grid
from ..core.display.health import health_facts
from ..core.display.outcomes import (
    SYMBOLS,
    TONES,
    Grid,
    error_grid,
    headline,
    run_facts,
    side_effects_of,
    tally_grid,
)
from ..core.model.results.forecast import Forecast
from ..core.model.results.health import Health
from ..core.model.results.notice import Notice
from ..core.model.results.overview import Change
from ..core.model.results.run import Outcome, Plan, Run, Status
from ..core.model.wording import absolute, counted, elapsed, visible

_COLOURS = {"good": "green", "bad": "red", "alert": "dark_orange", "busy": "cyan", "quiet": "dim"}
_DIFF_COLOURS = {"+": "green", "-": "red"}
_INDENT = 2
_COLUMN_GAP = 3
_HISTOGRAM_WIDTH = 30
_PROGRESS_BAR_WIDTH = 20
# Output to a pipe or a file is given this width, so that nothing is cut or wrapped.
_UNLIMITED_WIDTH = 4000


def console(stderr: bool = False) -> Console:
    """Return a console that prints text as it is, without markup, emoji or highlighting."""
    out = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not out.is_terminal:
        out.width = _UNLIMITED_WIDTH
    return out


def text(value: str, style: str = "", *, lines: bool = False) -> Text:
    """Style a string, with its control characters made visible. `lines` keeps line breaks."""
    return Text(visible(value, lines=lines), style)


def _status_text(status: Status) -> Text:
    return Text(f"{SYMBOLS[status]} {status}", _COLOURS[TONES[status]])


def table(grid: Grid, *, cut: bool = False) -> RenderableType:
    """Build an indented table. With `cut`, it keeps only the columns that fit the terminal."""
    if cut:
        grid = grid.fitted_to(console().width - _INDENT, gap=_COLUMN_GAP)
    rich_table = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim", border_style="dim"
    )
    for index, title in enumerate(grid.titles):
        rich_table.add_column(
            text(title), justify="right" if index in grid.numbers else "left", overflow="fold"
        )
    for row in grid.rows:
        rich_table.add_row(*(text(cell, lines=True) for cell in row))
    return Padding(rich_table, (0, 0, 0, _INDENT), expand=False)


def pairs(items: Sequence[tuple[str, str | Text]]) -> Table:
    """Build a table of two columns, with dim labels beside their values."""
    rich_table = Table.grid(padding=(0, 2))
    for label, value in items:
        rich_table.add_row(Text(label, "dim"), text(value) if isinstance(value, str) else value)
    return rich_table


def show_table(titles: tuple[str, ...], rows: list[tuple[str, ...]], if_empty: str) -> None:
    """Print rows as a table, or the message `if_empty` if there are none."""
    console().print(table(Grid(titles, rows)) if rows else if_empty)


def show_diff(out: Console, lines: Sequence[str]) -> None:
    """Print the lines of a diff, with additions in green and removals in red."""
    for line in lines:
        out.print(text(f"  {line}", _DIFF_COLOURS.get(line[0], "dim")))


def _show_warnings_and_errors(out: Console, outcome: Outcome) -> None:
    for warning in outcome.warnings:
        out.print(text(f"  ! {warning}", "yellow"), soft_wrap=True)
    for problem in outcome.errors:
        out.print(text(f"  ✗ {problem}", "red", lines=True))


def show_each_change(out: Console, changes: Sequence[Change]) -> None:
    """Print the diff of each definition, and what happens to the memory of its tasks."""
    for change in changes:
        out.print(text(f"{change.kind} {change.name}: {change.action}", "bold"))
        show_diff(out, change.diff)
        for note in change.notes:
            out.print(text(f"! {note}", "yellow"))


def show_changes(changes: Sequence[Change], dry_run: bool) -> None:
    """Print the diff of each definition that `apply` changed, or would change."""
    out = console()
    show_each_change(out, changes)
    if not changes:
        out.print("No changes.")
        return
    ending = "would be made. Nothing was changed" if dry_run else "activated"
    out.print(f"{counted(len(changes), 'change')} {ending}.")


def show_checks(plans: Sequence[Plan]) -> None:
    """Print whether each task passes its checks, with its warnings and errors."""
    out = console()
    for plan in plans:
        out.print(
            Text("✗ fails ", "red") if plan.errors else Text("✓ passes", "green"),
            text(plan.task, "bold"),
        )
        _show_warnings_and_errors(out, plan)
    if not plans:
        out.print("There are no active tasks to check. Add some with: besom apply FILE")


def show_plans(plans: Sequence[Plan], *, sql: bool, stderr: bool = False) -> None:
    """Print what each task would do. With `sql`, print its statements too."""
    out = console(stderr)
    for index, plan in enumerate(plans):
        if index:
            out.print()
        out.print(text(plan.task, "bold"), text(f"({plan.kind})", "dim"), text(headline(plan)))
        if plan.forecast and not plan.errors:
            _show_forecast(out, plan, plan.forecast)
        elif plan.entities and not plan.errors:
            out.print(table(tally_grid(plan)))
            verdict = guard_verdict(plan)
            if verdict:
                out.print(text(f"  {verdict}", "dark_orange"), soft_wrap=True)
        _show_warnings_and_errors(out, plan)
        if sql and not plan.errors:
            out.print()
            for statement in plan.sql:
                out.print(text(f"  {statement};", "dim"), soft_wrap=True)


def _show_forecast(out: Console, plan: Plan, forecast: Forecast) -> None:
    """Print a purge's facts, the tables that it reaches, its rows by age, and sample rows."""
    out.print(Padding(pairs(plan_facts(plan)), (0, 0, 1, _INDENT), expand=False))
    out.print(table(tree_grid(plan)))
    out.print("\n  Rows by age: █ go, ░ stay" if forecast.histogram else "", style="dim")
    for label, going, staying, numbers in histogram(forecast.histogram, _HISTOGRAM_WIDTH):
        if numbers:
            out.print(
                Text.assemble(f"  {label:<12}", (going, "red"), (staying, "dim"), f" {numbers}")
            )
        else:  # This line marks the cutoff.
            out.print(text(f"  ── {label} ──", "bold"))
    if forecast.sample and forecast.sample.rows:
        out.print()
        out.print(table(sample_grid(forecast.sample), cut=True))


def show_results(runs: Sequence[Run]) -> None:
    """Print how each run ended, and which commands a person may want next."""
    out = console()
    for run in runs:
        took = f", {elapsed(run.duration)}" if run.duration is not None else ""
        out.print(
            _status_text(run.status),
            text(run.task, "bold"),
            text(f"(run {run.id}{took})", "dim"),
            text(headline(run)),
        )
        if run.entities and (not run.notice or run.total("written")):
            out.print(table(tally_grid(run)))
        if run.side_effects:
            out.print(text(f"  Side effects: {side_effects_of(run)}"))
        _show_warnings_and_errors(out, run)
        _show_next_steps(out, run)


def _show_next_steps(out: Console, run: Run) -> None:
    """Print the commands that decide on a run's notice, undo the run, or show its log."""
    if run.notice:
        out.print(text(f"  {run.notice.reason}"), soft_wrap=True)
        out.print(f"  Nothing was {'changed' if run.notice.stops_task else 'cleaned up'}.")
        out.print(f"  See the evidence with: besom notices {run.notice.id}")
        out.print(f"  {decide_hint(run.notice)}")
    if run.undo_until and not run.status.active:
        out.print(
            f"  Until {absolute(run.undo_until)}, undo it with: besom undo {run.id}", style="dim"
        )
    if run.status.active or run.status == Status.ERROR:
        out.print(f"  More with: besom log {run.id}", style="dim")


def decide_hint(notice: Notice) -> str:
    """Return the sentence that names the two commands that close a notice."""
    return f"Decide with: besom decide {notice.id} release, or besom decide {notice.id} discard"


def progress_table(runs: Sequence[Run]) -> Table:
    """Build a table with the status of each run, and a bar for each run that is under way."""
    rich_table = Table.grid(padding=(0, 2))
    for run in runs:
        progress = run.progress if run.status == Status.RUNNING else None
        bar = (
            ProgressBar(progress.total or 1, progress.done, width=_PROGRESS_BAR_WIDTH)
            if progress
            else ""
        )
        rich_table.add_row(
            _status_text(run.status), text(run.task), bar, text(str(progress or ""), "dim")
        )
    return rich_table


def show_history(runs: Sequence[Run], next_page: int | None) -> None:
    """Print one page of runs. `next_page` is None if no older runs can follow."""
    out = console()
    if not runs:
        out.print("No runs.")
        return
    rich_table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        header_style="dim",
        collapse_padding=True,
    )
    for title in ("Run", "Task", "Status", "Queued", "Duration", "Deleted"):
        is_number = title in ("Run", "Duration", "Deleted")
        rich_table.add_column(
            title,
            justify="right" if is_number else "left",
            no_wrap=title != "Task",
            overflow="fold",
        )
    for run in runs:
        task = f"{run.task} (undo)" if run.is_undo else run.task
        queued = absolute(run.queued_at, zone=False)
        rich_table.add_row(
            str(run.id),
            text(task),
            _status_text(run.status),
            queued,
            elapsed(run.duration),
            f"{run.deleted:,}",
        )
    out.print(rich_table)
    if next_page:
        out.print(f"Older runs: --page {next_page}", style="dim")


def show_log(run: Run) -> None:
    """Print all that is known of one run: its facts, errors, counts and stack trace."""
    out = console()
    labelled_values = [
        (label, _status_text(run.status) if label == "Status" else value)
        for label, value in run_facts(run)
    ]
    out.print(pairs(labelled_values))
    for title, grid in (("Errors", error_grid(run)), ("Progress", tally_grid(run))):
        if grid.rows:
            out.print(f"\n{title}", style="bold")
            out.print(table(grid))
    for warning in run.warnings:
        out.print(text(f"! {warning}", "yellow"))
    if run.stack_trace:
        out.print("\nStack trace", style="bold")
        out.print(text(run.stack_trace.rstrip(), "dim", lines=True), soft_wrap=True)


def show_health(health: Health) -> None:
    """Print what is wrong with a workspace, or that nothing is, and then the facts behind that."""
    out = console()
    if health.problems:
        for problem in health.problems:
            out.print(text(f"✗ {problem}", "red"))
    elif health.notices:
        out.print(text("▲ A cleanup waits for a decision.", "dark_orange"))
    else:
        out.print(text("✓ All is well.", "green"))
    out.print(pairs(health_facts(health)))
