"""Printing for people. Names and messages are only ever `Text`, so none is read as markup."""

from collections.abc import Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..core.display.evidence import histogram, plan_facts, sample_grid, tree_grid
from ..core.display.outcomes import SYMBOLS, TONES, Grid, error_grid, facts, result, tally_grid
from ..core.model.results.forecast import Forecast
from ..core.model.results.overview import Change
from ..core.model.results.run import Outcome, Plan, Run, Status
from ..core.model.wording import absolute, counted, elapsed, visible

_COLOURS = {"good": "green", "bad": "red", "alert": "dark_orange", "busy": "cyan", "quiet": "dim"}


def console(stderr: bool = False) -> Console:
    out = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not out.is_terminal:
        out.width = 4000  # In a pipe or a file, nothing is cut or wrapped.
    return out


def text(value: str, style: str = "", *, lines: bool = False) -> Text:
    return Text(visible(value, lines=lines), style)


def _status(status: Status) -> Text:
    return Text(f"{SYMBOLS[status]} {status}", _COLOURS[TONES[status]])


def table(grid: Grid, *, cut: bool = False) -> RenderableType:
    """With `cut`, it has as many columns as fit the terminal."""
    grid = grid.fitting(console().width - 2, gap=3) if cut else grid
    drawn = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim", border_style="dim"
    )
    for index, title in enumerate(grid.titles):
        drawn.add_column(
            text(title), justify="right" if index in grid.numbers else "left", overflow="fold"
        )
    for row in grid.rows:
        drawn.add_row(*(text(cell, lines=True) for cell in row))
    return Padding(drawn, (0, 0, 0, 2), expand=False)


def pairs(items: Sequence[tuple[str, str | Text]]) -> Table:
    drawn = Table.grid(padding=(0, 2))
    for label, value in items:
        drawn.add_row(Text(label, "dim"), text(value) if isinstance(value, str) else value)
    return drawn


def show_diff(out: Console, lines: Sequence[str]) -> None:
    for line in lines:
        out.print(text(f"  {line}", {"+": "green", "-": "red"}.get(line[0], "dim")))


def _findings(out: Console, outcome: Outcome) -> None:
    for warning in outcome.warnings:
        out.print(text(f"  ! {warning}", "yellow"), soft_wrap=True)
    for problem in outcome.errors:
        out.print(text(f"  ✗ {problem}", "red", lines=True))


def show_changes(changes: Sequence[Change], dry_run: bool) -> None:
    out = console()
    for change in changes:
        out.print(text(f"{change.kind} {change.name}: {change.action}", "bold"))
        show_diff(out, change.diff)
    ending = "would be made. Nothing was changed" if dry_run else "activated"
    out.print(f"{counted(len(changes), 'change')} {ending}." if changes else "No changes.")


def show_checks(plans: Sequence[Plan]) -> None:
    out = console()
    for plan in plans:
        out.print(
            Text("✗ fails ", "red") if plan.errors else Text("✓ passes", "green"),
            text(plan.task, "bold"),
        )
        _findings(out, plan)
    if not plans:
        out.print("There are no active tasks to check. Add some with: besom apply FILE")


def show_plans(plans: Sequence[Plan], *, sql: bool, stderr: bool = False) -> None:
    out = console(stderr)
    for index, plan in enumerate(plans):
        if index:
            out.print()
        out.print(text(plan.task, "bold"), text(f"({plan.kind})", "dim"), text(result(plan)))
        if plan.forecast and not plan.errors:
            _forecast(out, plan, plan.forecast)
        elif plan.entities and not plan.errors:
            out.print(table(tally_grid(plan)))
        _findings(out, plan)
        if sql and not plan.errors:
            out.print()
            for statement in plan.sql:
                out.print(text(f"  {statement};", "dim"), soft_wrap=True)


def _forecast(out: Console, plan: Plan, forecast: Forecast) -> None:
    out.print(Padding(pairs(plan_facts(plan)), (0, 0, 1, 2), expand=False))
    out.print(table(tree_grid(plan)))
    out.print("\n  Rows by age: █ go, ░ stay" if forecast.histogram else "", style="dim")
    for label, going, staying, numbers in histogram(forecast.histogram, 30):
        bars = Text.assemble(f"  {label:<12}", (going, "red"), (staying, "dim"), f" {numbers}")
        out.print(bars if numbers else text(f"  ── {label} ──", "bold"))
    if forecast.sample and forecast.sample.rows:
        out.print()
        out.print(table(sample_grid(forecast.sample), cut=True))


def show_results(runs: Sequence[Run]) -> None:
    out = console()
    for run in runs:
        took = f", {elapsed(run.duration)}" if run.duration is not None else ""
        out.print(
            _status(run.status),
            text(run.task, "bold"),
            text(f"(run {run.id}{took})", "dim"),
            text(result(run)),
        )
        if run.entities and (not run.notice or run.total("written")):
            out.print(table(tally_grid(run)))
        _findings(out, run)
        if notice := run.notice:
            out.print(text(f"  {notice.reason} Nothing was cleaned up."))
            out.print(f"  See the evidence with: besom notices {notice.id}")
            out.print(
                f"  Decide with: besom decide {notice.id} release, or besom decide {notice.id} discard"
            )
        if run.undo_until and not run.status.active:
            out.print(
                f"  Until {absolute(run.undo_until)}, undo it with: besom undo {run.id}",
                style="dim",
            )
        if run.status.active or run.status == Status.ERROR:
            out.print(f"  More with: besom log {run.id}", style="dim")


def progress(runs: Sequence[Run]) -> Table:
    drawn = Table.grid(padding=(0, 2))
    for run in runs:
        state = run.progress if run.status == Status.RUNNING else None
        bar = ProgressBar(state.total or 1, state.done, width=20) if state else ""
        drawn.add_row(_status(run.status), text(run.task), bar, text(str(state or ""), "dim"))
    return drawn


def show_history(runs: Sequence[Run], next_page: int | None) -> None:
    out = console()
    if not runs:
        out.print("No runs.")
        return
    drawn = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        header_style="dim",
        collapse_padding=True,
    )
    for title in ("Run", "Task", "Status", "Queued", "Duration", "Deleted"):
        number = title in ("Run", "Duration", "Deleted")
        drawn.add_column(
            title, justify="right" if number else "left", no_wrap=title != "Task", overflow="fold"
        )
    for run in runs:
        queued = absolute(run.queued_at, zone=False)
        drawn.add_row(
            str(run.id),
            text(run.task + " (undo)" * run.is_undo),
            _status(run.status),
            queued,
            elapsed(run.duration),
            f"{run.deleted:,}",
        )
    out.print(drawn)
    if next_page:
        out.print(f"Older runs: --page {next_page}", style="dim")


def show_log(run: Run) -> None:
    out = console()
    out.print(
        pairs(
            [
                (label, _status(run.status) if label == "Status" else value)
                for label, value in facts(run)
            ]
        )
    )
    for title, grid in (("Errors", error_grid(run)), ("Progress", tally_grid(run))):
        if grid.rows:
            out.print(f"\n{title}", style="bold")
            out.print(table(grid))
    for warning in run.warnings:
        out.print(text(f"! {warning}", "yellow"))
    if run.stack_trace:
        out.print("\nStack trace", style="bold")
        out.print(text(run.stack_trace.rstrip(), "dim", lines=True), soft_wrap=True)
