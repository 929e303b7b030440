"""`check`, `plan`, `run` and `stop`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .common import (
    REFUSED,
    AnyJob,
    Detach,
    Job,
    Json,
    RunId,
    Yes,
    confirm,
    emit,
    require_terminal,
    workspace,
)

if TYPE_CHECKING:
    from ..core.model.results.run import Plan


def check(job: AnyJob = None, as_json: Json = False) -> None:
    """Make every check that a run makes first, against the live targets."""
    from .render import show_checks

    plans = workspace().runs.check(job)
    if not as_json:
        show_checks(plans)
    end_plans(plans, as_json)


def plan(
    job: Job,
    file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plan as if this file had been applied.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what a run would do now. Changes nothing."""
    opened = workspace()
    end_plans(
        opened.runs.plan(job, opened.definitions.read(file) if file else None), as_json, show=True
    )


def end_plans(plans: "list[Plan]", as_json: bool, show: bool = False) -> None:
    from ..core.model.results.run import report

    if show and not as_json:
        from .render import show_plans

        show_plans(plans, sql=True)
    problems = [f"{each.task}: {problem}" for each in plans for problem in each.errors]
    if as_json:
        emit(report(plans) | ({"error": "\n".join(problems)} if problems else {}))
    if problems:
        raise typer.Exit(REFUSED)


def run(
    job: Job,
    yes: Yes = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Run a process or a task, and watch it.

    The work is done by a detached worker, so closing the terminal does not stop it. Ctrl-C asks it to stop.
    """
    from .watch import watch

    opened, plans = workspace(), None
    if not yes:
        require_terminal("run it")
        plans = opened.runs.plan(job)
        ask_about(plans)
    watch(opened, opened.runs.start(job, plans), as_json, detach)


def ask_about(plans: "list[Plan]") -> None:
    """Plans with errors need no question: their runs only log them."""
    from ..core.display.confirmation import question
    from .render import show_plans

    if not any(each.errors for each in plans):
        show_plans(plans, sql=False, stderr=True)
        confirm(question(plans))


def stop(run_id: RunId, as_json: Json = False) -> None:
    """Stop a run cleanly, and wait until it has.

    What it has committed stays, and its open transaction is rolled back.
    """
    from ..core.model.errors import Refused
    from .history import show_run
    from .watch import follow

    opened = workspace()
    before = opened.history.get(run_id)
    if not before.status.active:
        raise Refused(f"Run {run_id} has ended already: {before.status}.")
    opened.runs.stop([run_id])
    show_run(follow(opened, [before])[0], as_json)


COMMANDS = (check, plan, run, stop)
