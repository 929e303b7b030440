"""The commands `check`, `plan`, `run` and `stop` preview and control the runs of saved tasks."""

from pathlib import Path
from typing import Annotated

import typer

from .common import Detach, Job, Json, OptionalJob, RunId, Yes, open_workspace, require_terminal
from .plans import confirm_plans, report_checks, report_plans


def check(job: OptionalJob = None, as_json: Json = False) -> None:
    """Make every check that a run makes first, against the live targets."""
    report_checks(open_workspace().runs.check(job), as_json)


def plan(
    job: Job,
    file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plan as if this file had been applied.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what a run would do now. Changes nothing."""
    workspace = open_workspace()
    overrides = workspace.definitions.read_file(file) if file else None
    report_plans(workspace.runs.plan(job, overrides), as_json)


def run(
    job: Job,
    yes: Yes = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Run a process or a task, and watch it.

    The work is done by a detached worker, so closing the terminal does not stop it. Ctrl-C asks
    it to stop.
    """
    from .watch import watch

    workspace = open_workspace()
    approved_plans = None
    if not yes:
        require_terminal("run it")
        approved_plans = workspace.runs.plan(job)
        confirm_plans(approved_plans)
    watch(workspace, workspace.runs.start(job, approved_plans), as_json, detach, may_ask=not yes)


def stop(run_id: RunId, as_json: Json = False) -> None:
    """Stop a run cleanly, and wait until it has.

    What it has committed stays, and its open transaction is rolled back.
    """
    from ..core.model.errors import Refused
    from .history import show_run
    from .watch import wait_for_runs

    workspace = open_workspace()
    current = workspace.history.get(run_id)
    if not current.status.active:
        raise Refused(f"Run {run_id} has ended already: {current.status}.")
    workspace.runs.stop([run_id])
    [ended] = wait_for_runs(workspace, [current])
    show_run(ended, as_json)


COMMANDS = (check, plan, run, stop)
