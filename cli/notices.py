"""The commands `notices` and `decide` show suspended cleanups, and release or discard them."""

from typing import Annotated, Literal

import typer

from .common import Detach, Json, Yes, confirm, open_workspace, print_json, require_terminal

_NOTICE_HELP = "A notice's id, as `besom notices` lists it."


def notices(
    notice_id: Annotated[int | None, typer.Argument(metavar="[NOTICE]", help=_NOTICE_HELP)] = None,
    include_closed: Annotated[
        bool, typer.Option("--all", help="Closed notices too, with who decided and why.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the suspended cleanups that wait for a decision, or show one with its evidence."""
    from .render_notices import show_notice, show_notices

    service = open_workspace().notices
    if notice_id is not None:
        notice = service.get(notice_id)
        if as_json:
            print_json(notice.model_dump(mode="json"))
        else:
            show_notice(notice)
        return
    listed_notices = service.latest() if include_closed else service.waiting()
    if as_json:
        print_json([notice.model_dump(mode="json") for notice in listed_notices])
    else:
        show_notices(listed_notices)


def decide(
    notice_id: Annotated[int, typer.Argument(metavar="NOTICE", help=_NOTICE_HELP)],
    answer: Annotated[Literal["release", "discard"], typer.Argument(metavar="release|discard")],
    yes: Yes = False,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why. It is kept with the decision.")
    ] = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Release a suspended cleanup, or discard it.

    A release acts on the counted rows that still qualify, and on no others. A discard changes no
    data.
    """
    from ..core.display.evidence import decision_question
    from ..core.display.trust import production_warning
    from .render_notices import show_notice
    from .watch import watch

    workspace = open_workspace()
    if not yes:
        notice = workspace.notices.get_open(notice_id)
        require_terminal(f"{answer} it")
        show_notice(notice, before_question=True)
        confirm(
            decision_question(notice, answer),
            production_warning(notice.production) if answer == "release" else "",
        )
    if answer == "release":
        runs = workspace.notices.release(notice_id, reason)
    else:
        runs = workspace.notices.discard(notice_id, reason)
    watch(workspace, runs, as_json, detach)


COMMANDS = (notices, decide)
