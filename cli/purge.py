"""`purge`, `undo` and `forget`."""

from typing import Annotated, Any

import typer

from .common import Detach, Json, RunId, Yes, confirm, emit, option, require_terminal, workspace
from .runs import ask_about, end_plans


def purge(
    target: Annotated[
        str,
        typer.Argument(metavar="TARGET|URL", help="A saved target, or a URL without a password."),
    ],
    entity: Annotated[
        str, typer.Argument(metavar="ENTITY", help="The table whose rows are the roots.")
    ],
    column: Annotated[
        str | None, option("--column", "C", "The column that tells a row's age.")
    ] = None,
    older_than: Annotated[str | None, option("--older-than", "AGE", "Such as '12 months'.")] = None,
    before: Annotated[
        str | None, option("--before", "TIME", "A fixed cutoff, in place of an age.")
    ] = None,
    epoch: Annotated[
        str | None, option("--epoch", "UNIT", "For numbers: seconds or milliseconds.")
    ] = None,
    timezone: Annotated[
        str | None, option("--timezone", "ZONE", "Of times that have none. Default: UTC.")
    ] = None,
    where: Annotated[
        list[str] | None, option("--where", "FILTER", "Such as \"status = 'DONE'\".")
    ] = None,
    related: Annotated[
        list[str] | None, option("--related", "LINK=ACTION", "delete, unlink or keep. Repeatable.")
    ] = None,
    keep_last: Annotated[int | None, option("--keep-last", "N", "Spare the last N rows.")] = None,
    keep_per: Annotated[
        list[str] | None, option("--keep-per", "C", "…of each value of C. Repeatable.")
    ] = None,
    keep_by: Annotated[
        str | None, option("--keep-by", "C", "…in the order of C. Default: --column.")
    ] = None,
    keep_where: Annotated[
        str | None, option("--keep-where", "FILTER", "…among those that pass this.")
    ] = None,
    orphans: Annotated[
        list[str] | None,
        option("--orphans", "ENTITY", "Delete its rows that lose their last referrer."),
    ] = None,
    undo: Annotated[str | None, option("--undo", "DURATION|none", "Default: 7 days.")] = None,
    guard: Annotated[
        str | None, option("--guard", "SHARE|none", "The share from which it asks. Default: 20%.")
    ] = None,
    min_rows: Annotated[
        int | None, option("--min-rows", "N", "The share counts from N rows. Default: 10.")
    ] = None,
    max_rows: Annotated[
        int | None, option("--max-rows", "N", "Ask above N rows, whatever the share.")
    ] = None,
    workers: Annotated[
        int | None, option("--workers", "N", "Connections side by side. Default: 1.")
    ] = None,
    pause: Annotated[str | None, option("--pause", "DURATION", "Between batches.")] = None,
    max_runtime: Annotated[
        str | None, option("--max-runtime", "DURATION", "End cleanly after this long.")
    ] = None,
    replicas: Annotated[
        list[str] | None, option("--replicas", "TARGET", "Wait while it lags. Repeatable.")
    ] = None,
    max_lag: Annotated[str | None, option("--max-lag", "DURATION", "Default: 5 seconds.")] = None,
    temporary_indexes: Annotated[
        bool, typer.Option("--temporary-indexes", help="Index unindexed links for the run.")
    ] = False,
    password_env: Annotated[
        str | None, option("--password-env", "VARIABLE", "Holds the password for a URL.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    yes: Yes = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Purge once, with no set-up. It is logged, guarded and undoable like any other purge.

    Example: besom purge app process --column created_at --older-than '12 months' --where "status = 'DONE'"
    """
    from ..core.model.errors import Refused
    from .watch import watch

    def given(**keys: Any) -> dict[str, Any]:
        return {key: value for key, value in keys.items() if value not in (None, {}, [])}

    if len(where or ()) > 1:
        raise Refused("--where is given twice. Join the filters with 'and' or 'or'.")
    if any("=" not in each for each in related or ()):
        raise Refused(
            "Write --related as LINK=ACTION, such as legal_hold=keep or 'account(last_id)=unlink'."
        )
    if guard == "none" and given(min_rows=min_rows, max_rows=max_rows):
        raise Refused("--min-rows and --max-rows need the guard, which --guard none switches off.")
    keys = given(
        target=target,
        entity=entity,
        older_than=given(
            column=column, age=older_than, before=before, epoch=epoch, timezone=timezone
        ),
        where=where[0] if where else None,
        related=dict(each.rsplit("=", 1) for each in related or ()),
        keep_last=given(count=keep_last, per=keep_per, by=keep_by, where=keep_where),
        orphans=orphans,
        undo=undo,
        guard=guard
        if guard == "none"
        else given(share=guard, min_rows=min_rows, max_rows=max_rows),
        pace=given(
            workers=workers,
            pause=pause,
            max_runtime=max_runtime,
            replicas=replicas,
            max_lag=max_lag,
        ),
        temporary_indexes=temporary_indexes,
    )
    opened, approved = workspace(), None
    task, request = opened.one_off.prepare(keys, password_env)
    if dry_run:
        end_plans(opened.one_off.plan(task, request), as_json, show=True)
        return
    if not yes:
        require_terminal("purge")
        ask_about(plans := opened.one_off.plan(task, request))
        approved = plans[0]
    watch(opened, opened.one_off.start(task, request, approved), as_json, detach)


def undo(
    run_id: RunId,
    target: Annotated[
        str | None, option("--target", "TARGET", "Where the database is now, if it has moved.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    yes: Yes = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Put back what a run removed.

    A family comes back whole or not at all, and no live row is overwritten. It is safe to repeat.
    """
    from .watch import watch

    opened = workspace()
    if dry_run:
        end_plans([opened.undo.plan(run_id, target)], as_json, show=True)
        return
    if not yes:
        require_terminal("undo it")
        ask_about([opened.undo.plan(run_id, target)])
    watch(opened, opened.undo.start(run_id, target), as_json, detach)


def forget(run_id: RunId, yes: Yes = False, as_json: Json = False) -> None:
    """Erase a run's undo archive and sample rows now."""
    from ..core.display.outcomes import undoable_rows

    opened = workspace()
    run = opened.history.get(run_id)
    if not yes:
        require_terminal("erase them")
        confirm(
            f"Erase the archive of run {run_id} ({run.task})? Its {undoable_rows(run):,} rows can then never be put back."
        )
    erased = opened.undo.forget(run_id)
    if as_json:
        emit({"run": run_id, "erased": erased})
    else:
        print(
            f"The archive and samples of run {run_id} are erased."
            if erased
            else f"Run {run_id} had nothing to erase."
        )


COMMANDS = (purge, undo, forget)
