"""The commands `undo` and `forget` restore and erase the undo archive of a run."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from .common import (
    Detach,
    Json,
    RunId,
    Yes,
    confirm,
    open_workspace,
    option,
    print_json,
    require_terminal,
)
from .plans import confirm_plans, report_plans

if TYPE_CHECKING:
    from ..core.model.results.run import Plan


def undo(
    run_id: RunId,
    target: Annotated[
        str | None, option("--target", "TARGET", "The database if it has moved, or a copy of it.")
    ] = None,
    where: Annotated[
        list[str] | None,
        option("--where", "FILTER", "Only the families of these rows of its first table."),
    ] = None,
    fill: Annotated[
        list[str] | None,
        option("--fill", "ENTITY.COLUMN=VALUE", "For a column that was added since. Repeatable."),
    ] = None,
    whole_process: Annotated[
        bool, typer.Option("--whole-process", help="Undo all runs of that start, the last first.")
    ] = False,
    trust_ids: Annotated[
        bool, typer.Option("--trust-ids", help="Take a changed parent for the one that had its id.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    yes: Yes = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Put back what a run removed.

    A family comes back whole or not at all, and no later change is lost. It is safe to repeat.
    The undo of a load or an import also removes the rows that it wrote, unless they have changed.
    """
    from ..core.model.errors import Refused
    from .watch import watch

    if where and len(where) > 1:
        raise Refused("--where is given twice. Join the filters with 'and' or 'or'.")
    if whole_process and (where or fill):
        raise Refused("--where and --fill are for the tables of one run. Undo that run by itself.")
    filter_text = where[0] if where else None
    workspace = open_workspace()
    service = workspace.undo
    choices: dict[str, Any] = {"trust_ids": trust_ids}
    if not whole_process:
        choices |= {"where": filter_text, "fill": fill or ()}

    def make_plans() -> "list[Plan]":
        if whole_process:
            return service.plan_process(run_id, target, **choices)
        return [service.plan(run_id, target, **choices)]

    if dry_run:
        report_plans(make_plans(), as_json)
        return
    if not yes:
        require_terminal("undo it")
        plans = make_plans()
        if any(plan.errors for plan in plans):  # An undo might get further, with nobody asked.
            report_plans(plans, as_json)
        confirm_plans(plans)
    start = service.start_process if whole_process else service.start
    watch(workspace, start(run_id, target, **choices), as_json, detach)


def forget(run_id: RunId, yes: Yes = False, as_json: Json = False) -> None:
    """Erase a run's undo archive, and the values in its log, for good. Its counts stay."""
    from ..core.display.outcomes import describe_forgetting, describe_same_filter

    workspace = open_workspace()
    run = workspace.history.get(run_id)
    others = workspace.undo.with_same_filter(run_id)
    if not yes:
        require_terminal("erase them")
        confirm(
            f"Erase the archive and values of run {run_id} ({run.task})? {describe_forgetting(run)}"
        )
    erased = workspace.undo.forget(run_id)
    if as_json:
        print_json({"run": run_id, "erased": erased, "same_filter": others})
        return
    if erased:
        print(f"The archive and values of run {run_id} are erased.")
    else:
        print(f"Run {run_id} had nothing to erase.")
    if others:
        print(describe_same_filter(others))


COMMANDS = (undo, forget)
