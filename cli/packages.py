"""The commands `export` and `import` move the rows of a package to and from a file."""

from typing import Annotated, Literal

import typer

from .common import Detach, Json, Yes, open_workspace, option, print_json, require_terminal
from .plans import confirm_plans, report_plans
from .transfer_files import (
    OUTPUT_HELP,
    Encrypt,
    InputFile,
    choose_password,
    read_with_password,
    reserve_standard_output,
)


def export(
    package: Annotated[str, typer.Argument(metavar="PACKAGE", help="The package's name.")],
    file: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help=OUTPUT_HELP)
    ] = None,
    tenant: Annotated[
        str | None, option("--tenant", "ID", "One tenant, by its id or its label.")
    ] = None,
    all_tenants: Annotated[
        bool, typer.Option("--all-tenants", help="Every tenant's rows.")
    ] = False,
    provider: Annotated[
        str | None, option("--provider", "P", "The provider that the tenant belongs to.")
    ] = None,
    custom_filters: Annotated[
        list[str] | None, option("--filter", "NAME", "One of the package's custom filters.")
    ] = None,
    overview: Annotated[bool, typer.Option("--overview", help="Only count.")] = False,
    why: Annotated[
        str | None, option("--why", "ENTITY:KEY", "Only say why that row is in, or out.")
    ] = None,
    encrypt: Encrypt = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Export a package's rows, as they are at one instant, into a file.

    Example: besom export customers --tenant 7 -o tenant-7.besom
    """
    from ..core.model.errors import Refused
    from ..core.model.wording import visible
    from .watch import watch

    if custom_filters and len(custom_filters) > 1:
        raise Refused("--filter is given twice. An export takes one custom filter.")
    custom_filter = custom_filters[0] if custom_filters else None
    workspace = open_workspace()
    service = workspace.packages
    request = service.prepare_export(
        service.get(package), tenant, provider, custom_filter, all_tenants=all_tenants
    )
    if why:
        entity, colon, row = why.partition(":")
        if not colon:
            raise Refused(
                "Write --why as ENTITY:KEY, such as invoice:98, "
                "or with a filter in place of the key."
            )
        lines = service.explain_row(request, entity, row)
        if as_json:
            print_json({"path": lines})
        else:
            print("\n".join(map(visible, lines)))
    elif overview:
        report_plans([service.plan(request)], as_json)
    elif file is None:
        raise Refused("Say where it goes, with -o FILE. To only count, use --overview.")
    else:
        password = choose_password(encrypt)
        runs = service.start_export(request, file, password, reserve_standard_output(file))
        watch(workspace, runs, as_json, detach)


def import_(
    file: InputFile,
    target: Annotated[
        str, option("--target", "TARGET", "A SQL target. Missing tables are created in it.")
    ],
    on_conflict: Annotated[
        Literal["fail", "skip", "attach"],
        typer.Option(
            help="What to do with a row whose key a different row has: fail the import, skip it"
            " with all that depends on it, or skip it and attach its dependants to the target's."
        ),
    ] = "fail",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    yes: Yes = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Import a package file: all of it, or nothing. No row of the target is changed."""
    from .watch import watch

    workspace = open_workspace()
    service = workspace.packages
    request, password = read_with_password(
        lambda password: service.prepare_import(file, password, target, on_conflict)
    )
    if dry_run:
        report_plans([service.plan(request, password)], as_json)
        return
    approved_plan = None
    if not yes:
        require_terminal("import it")
        approved_plan = service.plan(request, password)
        confirm_plans([approved_plan])
    watch(workspace, service.start_import(request, password, approved_plan), as_json, detach)


COMMANDS = (export, import_)
