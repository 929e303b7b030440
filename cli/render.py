"""Printing for people. Names and messages are only ever `Text`, so none is read as markup."""

from collections.abc import Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..core.model.overview import Change
from ..core.model.presentation import SYMBOLS, TONES, Grid, error_grid, facts, result, tally_grid
from ..core.model.run import Outcome, Plan, Run, Status
from ..core.model.wording import absolute, counted, elapsed, visible

_COLOURS = {"good": "green", "bad": "red", "alert": "dark_orange", "busy": "cyan", "quiet": "dim"}


def console(stderr: bool = False) -> Console:
    out = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not out.is_terminal:
        out.width = 4000  # In a pipe or a file, nothing is cut or wrapped.
    return out


def _text(value: str, style: str = "", *, lines: bool = False) -> Text:
    return Text(visible(value, lines=lines), style)


def _status(status: Status) -> Text:
    return Text(f"{SYMBOLS[status]} {status}", _COLOURS[TONES[status]])


def _table(grid: Grid) -> RenderableType:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim", border_style="dim")
    for index, title in enumerate(grid.titles):
        table.add_column(title, justify="right" if index in grid.numbers else "left", overflow="fold")
    for row in grid.rows:
        table.add_row(*(_text(cell, lines=True) for cell in row))
    return Padding(table, (0, 0, 0, 2), expand=False)


def _findings(out: Console, outcome: Outcome) -> None:
    for warning in outcome.warnings:
        out.print(_text(f"  ! {warning}", "yellow"))
    for problem in outcome.errors:
        out.print(_text(f"  ✗ {problem}", "red", lines=True))


def show_changes(changes: Sequence[Change], dry_run: bool) -> None:
    out = console()
    for change in changes:
        out.print(_text(f"{change.kind} {change.name}: {change.action}", "bold"))
        for line in change.diff:
            out.print(_text(f"  {line}", {"+": "green", "-": "red"}.get(line[0], "dim")))
    ending = "would be made. Nothing was changed" if dry_run else "activated"
    out.print(f"{counted(len(changes), 'change')} {ending}." if changes else "No changes.")


def show_checks(plans: Sequence[Plan]) -> None:
    out = console()
    for plan in plans:
        out.print(Text("✗ fails ", "red") if plan.errors else Text("✓ passes", "green"), _text(plan.task, "bold"))
        _findings(out, plan)
    if not plans:
        out.print("There are no active tasks to check. Add some with: besom apply FILE")


def show_plans(plans: Sequence[Plan], *, sql: bool, stderr: bool = False) -> None:
    out = console(stderr)
    for index, plan in enumerate(plans):
        if index:
            out.print()
        out.print(_text(plan.task, "bold"), _text(f"({plan.kind})", "dim"), _text(result(plan)))
        if not plan.errors:
            out.print(_table(tally_grid(plan)))
        _findings(out, plan)
        if sql and not plan.errors:
            out.print()
            for statement in plan.sql:
                out.print(_text(f"  {statement};", "dim"), soft_wrap=True)


def show_results(runs: Sequence[Run]) -> None:
    out = console()
    for run in runs:
        took = f", {elapsed(run.duration)}" if run.duration is not None else ""
        out.print(
            _status(run.status), _text(run.task, "bold"), _text(f"(run {run.id}{took})", "dim"), _text(result(run))
        )
        if run.entities:
            out.print(_table(tally_grid(run)))
        _findings(out, run)
        if run.status.active or run.status == Status.ERROR:
            out.print(f"  More with: besom log {run.id}", style="dim")


def progress(runs: Sequence[Run]) -> Table:
    table = Table.grid(padding=(0, 2))
    for run in runs:
        state = run.progress if run.status == Status.RUNNING else None
        bar = ProgressBar(state.total or 1, state.done, width=20) if state else ""
        table.add_row(_status(run.status), _text(run.task), bar, _text(str(state or ""), "dim"))
    return table


def show_history(runs: Sequence[Run], next_page: int | None) -> None:
    out = console()
    if not runs:
        out.print("No runs.")
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim", collapse_padding=True)
    for title in ("Run", "Task", "Status", "Queued", "Duration", "Deleted"):
        number = title in ("Run", "Duration", "Deleted")
        table.add_column(title, justify="right" if number else "left", no_wrap=title != "Task", overflow="fold")
    for run in runs:
        queued = absolute(run.queued_at, zone=False)
        table.add_row(
            str(run.id), _text(run.task), _status(run.status), queued, elapsed(run.duration), f"{run.deleted:,}"
        )
    out.print(table)
    if next_page:
        out.print(f"Older runs: --page {next_page}", style="dim")


def show_log(run: Run) -> None:
    out = console()
    table = Table.grid(padding=(0, 2))
    for label, value in facts(run):
        table.add_row(Text(label, "dim"), _status(run.status) if label == "Status" else _text(value))
    out.print(table)
    for title, grid in (("Errors", error_grid(run)), ("Progress", tally_grid(run))):
        if grid.rows:
            out.print(f"\n{title}", style="bold")
            out.print(_table(grid))
    for warning in run.warnings:
        out.print(_text(f"! {warning}", "yellow"))
    if run.stack_trace:
        out.print("\nStack trace", style="bold")
        out.print(_text(run.stack_trace.rstrip(), "dim", lines=True), soft_wrap=True)
