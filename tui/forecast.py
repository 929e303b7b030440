"""These functions draw a plan, with its forecast if it is a purge's, for a given width."""

from textual.content import Content

from ..core.display.evidence import guard_verdict, histogram, plan_facts, sample_grid, tree_grid
from ..core.display.outcomes import headline, tally_grid
from ..core.model.results.forecast import Forecast
from ..core.model.results.run import Plan
from .outcomes import errors, grid, split_warnings, warnings
from .text import Cell, block, fit_to_width, hanging, heading, line, pairs, text

_TONES_BY_SYMBOL = {"▲": "alert", "✓": "good"}
_AGE_LABEL_WIDTH = 12
_MIN_BAR_WIDTH = 4
_MAX_BAR_WIDTH = 40


def plan_view(plan: Plan, width: int, show_sql: bool) -> Content:
    """Draw a whole plan for the run dialog. With `show_sql`, its SQL replaces its counts."""
    summary = text(headline(plan), "bad" if plan.errors else "")
    title = line(text(plan.task.lstrip("/"), "strong"), " ", summary)
    if plan.errors:
        return block([title, *errors(plan, width), *warnings(plan, width)])

    warnings_above, warnings_below = split_warnings(plan, width)
    parts: list[Cell] = [title, *warnings_above]
    if show_sql:
        parts.append(heading("SQL"))
        parts += [text(f"{statement};", "quiet") for statement in plan.sql]
    elif plan.forecast:
        parts += ["", _draw_facts(plan, width), "", grid(tree_grid(plan), width)]
        parts += warnings_below
        parts += _draw_ages(plan.forecast, width)
        parts += _draw_sample(plan.forecast, width)
    else:
        if plan.entities:
            parts += ["", grid(tally_grid(plan), width)]
        parts += guard_lines(plan, width)
        parts += warnings_below
    return block(parts)


def guard_lines(plan: Plan, width: int) -> list[Cell]:
    """Draw the guard's verdict on a route or a load. There is no line if it has no objection."""
    verdict = guard_verdict(plan)
    return [hanging("", text(verdict, "alert"), width)] if verdict else []


def plan_summary(plan: Plan, width: int) -> Content:
    """Draw a purge's plan for its editor. The tree is left out, since the editor shows it."""
    if plan.errors or not plan.forecast:
        return block(errors(plan, width))
    if plan.forecast.total is None:
        summary = line(text("✓ ", "good"), "The checks pass. Counting…")
        return block([summary, *warnings(plan, width)])
    summary = line(text("✓ ", "good"), f"It {headline(plan)}.")
    ages = _draw_ages(plan.forecast, width)
    return block([summary, _draw_facts(plan, width), *warnings(plan, width), *ages])


def _draw_facts(plan: Plan, width: int) -> Content:
    """Draw the plan's facts, each in the tone of the symbol that it starts with."""
    facts = [
        (label, text(value, _TONES_BY_SYMBOL.get(value[0], "")))
        for label, value in plan_facts(plan)
    ]
    return pairs(facts, width)


def _draw_ages(forecast: Forecast, width: int) -> list[Cell]:
    """Draw a histogram of the rows that go and the rows that stay, by their age."""
    if not forecast.histogram:
        return []
    counts_width = 2 * len(f"{forecast.total or 0:,}") + 5  # The counts read " N of M".
    text_width = _AGE_LABEL_WIDTH + 2 + counts_width
    bar_width = max(_MIN_BAR_WIDTH, min(_MAX_BAR_WIDTH, width - text_width))
    rule_width = min(width, text_width + _MAX_BAR_WIDTH)

    lines: list[Cell] = [
        line(heading("Rows by age"), text("  █", "bad"), text(" go  ░ stay", "quiet"))
    ]
    for label, going, staying, counts in histogram(forecast.histogram, bar_width):
        if counts:
            age = text(fit_to_width(label, _AGE_LABEL_WIDTH), "quiet")
            lines.append(line(age, text(going, "bad"), text(staying, "quiet"), f" {counts}"))
        else:  # Only the line of the cutoff has no counts.
            lines.append(text(f"── {label} ".ljust(rule_width, "─"), "accent"))
    return lines


def _draw_sample(forecast: Forecast, width: int) -> list[Cell]:
    """Draw the first roots that would go, if the forecast holds any."""
    if not forecast.sample or not forecast.sample.rows:
        return []
    return [heading("The first roots"), grid(sample_grid(forecast.sample).fitted_to(width), width)]
