"""Finding a name as a person typed it."""

import difflib
from collections.abc import Collection, Iterable

from .errors import Refused


def suggestion(name: str, known: Iterable[str]) -> str:
    folded = {candidate.casefold(): candidate for candidate in known if candidate != name}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    return f" Did you mean '{folded[close[0]]}'?" if close else ""


def find(name: str, known: Collection[str], what: str, within: str = "") -> str:
    """The known name that `name` means. Letter case is forgiven where only one name fits."""
    if name in known:
        return name
    fitting = [candidate for candidate in known if candidate.casefold() == name.casefold()]
    if len(fitting) == 1:
        return fitting[0]
    where = f" in {within}" if within else ""
    if fitting:
        raise Refused(
            f"The {what} '{name}'{where} could be {' or '.join(map(repr, fitting))}. Write it exactly."
        )
    raise Refused(f"There is no {what} '{name}'{where}.{suggestion(name, known)}")


def unused(name: str, taken: Collection[str]) -> str:
    """A name for a duplicate."""
    candidates = (
        f"{name}-copy{number if number > 1 else ''}" for number in range(1, len(taken) + 2)
    )
    return next(candidate for candidate in candidates if candidate not in taken)
