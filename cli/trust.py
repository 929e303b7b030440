"""The command `trust` accepts the database that a target leads to now."""

from typing import Annotated

import typer

from .common import Json, Yes, confirm, open_workspace, print_json, require_terminal


def trust(
    target: Annotated[str, typer.Argument(metavar="TARGET", help="The name of a saved target.")],
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Accept the database that a target leads to now.

    A target remembers the server and the database that it first reached, and refuses any other.
    """
    from ..core.display.trust import trust_facts, trust_outcome, trust_question, trust_warning
    from .render import console, pairs, text

    service = open_workspace().trust
    request = service.examine(target)
    if request.has_changed:
        console(stderr=True).print(pairs(trust_facts(request)))
        if not yes:
            require_terminal("trust it")
            confirm(trust_question(request), trust_warning(request))
    service.accept(request)
    if as_json:
        print_json(request.model_dump(mode="json") | {"changed": request.has_changed})
    else:
        console().print(text(trust_outcome(request)))


COMMANDS = (trust,)
