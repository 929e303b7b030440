"""The command `purge` deletes rows once, with options in place of a saved definition."""

from typing import Annotated, Any

import typer

from .common import (
    Detach,
    Json,
    Yes,
    open_workspace,
    option,
    require_terminal,
)
from .plans import confirm_plans, report_plans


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
        str | None,
        option(
            "--epoch",
            "UNIT",
            "For numbers: seconds, milliseconds, microseconds, nanoseconds or ticks.",
        ),
    ] = None,
    date_format: Annotated[
        str | None, option("--format", "PATTERN", "For numbers such as 20270104: %Y%m%d.")
    ] = None,
    timezone: Annotated[
        str | None,
        option("--timezone", "ZONE", "Of times that have none. Default: UTC or the server's."),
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
    inherited: Annotated[
        bool, typer.Option("--inherited", help="Also purge the tables that inherit from it.")
    ] = False,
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

    Example: besom purge app process --column created_at --older-than '12 months'
    --where "status = 'DONE'"
    """
    from ..core.model.errors import Refused
    from .watch import watch

    filters = where or []
    link_actions = related or []
    if len(filters) > 1:
        raise Refused("--where is given twice. Join the filters with 'and' or 'or'.")
    if any("=" not in link_action for link_action in link_actions):
        raise Refused(
            "Write --related as LINK=ACTION, such as legal_hold=keep or 'account(last_id)=unlink'."
        )
    definition = _without_unset(
        target=target,
        entity=entity,
        inherited=inherited,
        older_than=_without_unset(
            column=column,
            age=older_than,
            before=before,
            epoch=epoch,
            format=date_format,
            timezone=timezone,
        ),
        where=filters[0] if filters else None,
        related=dict(link_action.rsplit("=", 1) for link_action in link_actions),
        keep_last=_without_unset(count=keep_last, per=keep_per, by=keep_by, where=keep_where),
        orphans=orphans,
        undo=undo,
        guard=_guard_definition(guard, min_rows, max_rows),
        pace=_without_unset(
            workers=workers,
            pause=pause,
            max_runtime=max_runtime,
            replicas=replicas,
            max_lag=max_lag,
        ),
        temporary_indexes=temporary_indexes,
    )
    workspace = open_workspace()
    task, request = workspace.one_off.prepare(definition, password_env)
    if dry_run:
        report_plans(workspace.one_off.plan(task, request), as_json)
        return
    approved_plan = None
    if not yes:
        require_terminal("purge")
        plans = workspace.one_off.plan(task, request)
        confirm_plans(plans)
        approved_plan = plans[0]
    runs = workspace.one_off.start(task, request, approved_plan)
    watch(workspace, runs, as_json, detach, may_ask=not yes)


def _without_unset(**values: Any) -> dict[str, Any]:
    """Keep the values that were given, so that the definition's defaults apply to the rest."""
    return {key: value for key, value in values.items() if value not in (None, {}, [])}


def _guard_definition(
    share: str | None, min_rows: int | None, max_rows: int | None
) -> str | dict[str, Any]:
    """Turn --guard, --min-rows and --max-rows into the value of a purge's `guard` key."""
    from ..core.model.errors import Refused

    if share != "none":
        return _without_unset(share=share, min_rows=min_rows, max_rows=max_rows)
    if min_rows is not None or max_rows is not None:
        raise Refused("--min-rows and --max-rows need the guard, which --guard none switches off.")
    return "none"


COMMANDS = (purge,)
