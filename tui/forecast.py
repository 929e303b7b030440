"""A purge's plan, drawn for a given width."""

from textual.content import Content

from ..core.display.evidence import histogram, plan_facts, sample_grid, tree_grid
from ..core.display.outcomes import result, tally_grid
from ..core.model.results.forecast import Forecast
from ..core.model.results.run import Plan
from .outcomes import errors, grid, split_warnings, warnings
from .text import Cell, block, fit_to_width, heading, line, pairs, text


def _facts(plan: Plan, width: int) -> Content:
    tones = {"▲": "alert", "✓": "good"}
    return pairs(
        [(label, text(value, tones.get(value[0], ""))) for label, value in plan_facts(plan)], width
    )


def ages(forecast: Forecast, width: int) -> list[Cell]:
    if not forecast.histogram:
        return []
    numbers = 2 * len(f"{forecast.total or 0:,}") + 5
    lines: list[Cell] = [
        line(heading("Rows by age"), text("  █", "bad"), text(" go  ░ stay", "quiet"))
    ]
    for label, going, staying, counts in histogram(
        forecast.histogram, max(4, min(40, width - 14 - numbers))
    ):
        bars = line(
            text(fit_to_width(label, 12), "quiet"),
            text(going, "bad"),
            text(staying, "quiet"),
            f" {counts}",
        )
        lines.append(
            bars if counts else text(f"── {label} ".ljust(min(width, 54 + numbers), "─"), "accent")
        )
    return lines


def forecast_view(plan: Plan, forecast: Forecast, width: int, cautions: list[Cell]) -> list[Cell]:
    parts: list[Cell] = [
        "",
        _facts(plan, width),
        "",
        grid(tree_grid(plan), width),
        *cautions,
        *ages(forecast, width),
    ]
    if forecast.sample and forecast.sample.rows:
        parts += [
            heading("The first roots"),
            grid(sample_grid(forecast.sample).fitting(width), width),
        ]
    return parts


def brief(plan: Plan, width: int) -> Content:
    """For an editor, which shows the tree itself."""
    if plan.errors or not plan.forecast:
        return block(errors(plan, width))
    if plan.forecast.total is None:
        return block(
            [line(text("✓ ", "good"), "The checks pass. Counting…"), *warnings(plan, width)]
        )
    headline = line(text("✓ ", "good"), f"It {result(plan)}.")
    return block(
        [headline, _facts(plan, width), *warnings(plan, width), *ages(plan.forecast, width)]
    )


def plan_view(plan: Plan, width: int, sql: bool) -> Content:
    title = line(
        text(plan.task.lstrip("/"), "strong"), " ", text(result(plan), "bad" if plan.errors else "")
    )
    parts: list[Cell] = [title, *errors(plan, width)]
    before, after = split_warnings(plan, width)
    if plan.errors:
        return block([*parts, *warnings(plan, width)])
    parts += before
    if sql:
        return block(
            [*parts, heading("SQL"), *(text(f"{statement};", "quiet") for statement in plan.sql)]
        )
    if plan.forecast:
        return block([*parts, *forecast_view(plan, plan.forecast, width, after)])
    return block(
        [*parts, "", grid(tally_grid(plan), width), *after] if plan.entities else [*parts, *after]
    )
