"""Commands use these functions to report their plans, and to ask before they carry them out."""

from typing import TYPE_CHECKING

import typer

from .common import EXIT_REFUSED, confirm, print_json

if TYPE_CHECKING:
    from ..core.model.results.run import Plan


def report_plans(plans: "list[Plan]", as_json: bool) -> None:
    """Print plans in full, with their SQL. Exit as refused if any plan has errors."""
    if as_json:
        _print_plans_as_json(plans)
    else:
        from .render import show_plans

        show_plans(plans, sql=True)
    _exit_on_errors(plans)


def report_checks(plans: "list[Plan]", as_json: bool) -> None:
    """Print whether each task passes its checks. Exit as refused if any task fails them."""
    if as_json:
        _print_plans_as_json(plans)
    else:
        from .render import show_checks

        show_checks(plans)
    _exit_on_errors(plans)


def confirm_plans(plans: "list[Plan]") -> None:
    """Show plans on standard error, and refuse unless the person agrees to them.

    Plans with errors need no question, because their runs will only log the errors.
    """
    from ..core.display.confirmation import question
    from ..core.display.trust import production_warning
    from .render import show_plans

    if not any(plan.errors for plan in plans):
        show_plans(plans, sql=False, stderr=True)
        production = (target for plan in plans for target in plan.production)
        confirm(question(plans), production_warning(production))


def _print_plans_as_json(plans: "list[Plan]") -> None:
    from ..core.model.results.run import report

    document = report(plans)
    problems = [f"{plan.task}: {problem}" for plan in plans for problem in plan.errors]
    if problems:
        document["error"] = "\n".join(problems)
    print_json(document)


def _exit_on_errors(plans: "list[Plan]") -> None:
    if any(plan.errors for plan in plans):
        raise typer.Exit(EXIT_REFUSED)
