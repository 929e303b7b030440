"""`notices` and `decide`."""

from typing import Annotated, Literal

import typer

from .common import Detach, Json, Yes, confirm, emit, require_terminal, workspace

_HELP = "A notice's id, as `besom notices` lists it."


def notices(
    notice_id: Annotated[int | None, typer.Argument(metavar="[NOTICE]", help=_HELP)] = None,
    decided: Annotated[
        bool, typer.Option("--all", help="Closed notices too, with who decided and why.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the suspended cleanups that wait for a decision, or show one with its evidence."""
    from .render_notices import show_notice, show_notices

    service = workspace().notices
    if notice_id is not None:
        notice = service.get(notice_id)
        emit(notice.model_dump(mode="json")) if as_json else show_notice(notice)
    else:
        found = service.latest() if decided else service.waiting()
        emit([notice.model_dump(mode="json") for notice in found]) if as_json else show_notices(
            found
        )


def decide(
    notice_id: Annotated[int, typer.Argument(metavar="NOTICE", help=_HELP)],
    answer: Annotated[Literal["release", "discard"], typer.Argument(metavar="release|discard")],
    yes: Yes = False,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why. It is kept with the decision.")
    ] = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Release a suspended cleanup, or discard it.

    A release acts on the counted rows that still qualify, and on no others. A discard changes no data.
    """
    from .render_notices import show_notice
    from .watch import watch

    opened = workspace()
    if not yes:
        notice = opened.notices.undecided(notice_id)
        require_terminal(f"{answer} it")
        show_notice(notice, stderr=True)
        confirm(f"{answer.capitalize()} the cleanup of {notice.rows:,} of {notice.total:,} rows?")
    decision = opened.notices.release if answer == "release" else opened.notices.discard
    watch(opened, decision(notice_id, reason), as_json, detach)


COMMANDS = (notices, decide)
