"""Finds the name that a person means, and suggests one where they mistyped it."""

import difflib
from collections.abc import Collection, Iterable

from .errors import Refused


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" to append to a message, or "" if no known name is close."""
    by_folded_name = {candidate.casefold(): candidate for candidate in known if candidate != name}
    closest = difflib.get_close_matches(name.casefold(), by_folded_name, n=1)
    return f" Did you mean '{by_folded_name[closest[0]]}'?" if closest else ""


def find(name: str, known: Collection[str], what: str, within: str = "") -> str:
    """Return the known name that `name` means. Letter case is forgiven if only one name fits.

    Otherwise raise `Refused`, whose message calls the thing `what` and its container `within`.
    """
    if name in known:
        return name
    matches = [candidate for candidate in known if candidate.casefold() == name.casefold()]
    if len(matches) == 1:
        return matches[0]
    where = f" in {within}" if within else ""
    if matches:
        choices = " or ".join(map(repr, matches))
        raise Refused(f"The {what} '{name}'{where} could be {choices}. Write it exactly.")
    raise Refused(f"There is no {what} '{name}'{where}.{suggestion(name, known)}")


def unused_name(name: str, taken: Collection[str]) -> str:
    """Return a name for a duplicate: the first of NAME-copy, NAME-copy2, ... that is not taken."""
    candidate = f"{name}-copy"
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{name}-copy{number}"
    return candidate
