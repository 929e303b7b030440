"""What a purge leaves for later: the roots that it did not get to, and the date of the oldest."""

from collections.abc import Mapping
from datetime import datetime

from ...selection.windows import oldest_of
from .scope import Scope, Survey


def remaining_roots(surveys: Mapping[Scope, Survey], deleted: int, held: int) -> int:
    """Return how many of the counted roots are neither deleted nor held at the end of a run."""
    counted = sum(survey.roots + survey.held for survey in surveys.values())
    in_windows = sum(window.roots for survey in surveys.values() for window in survey.windows_left)
    # The application may have deleted roots too. Those in finished windows are known to be gone.
    return max(0, min(counted - deleted - held, in_windows))


def oldest_left(surveys: Mapping[Scope, Survey]) -> datetime | None:
    """Return the date of the oldest root that is held or remains. It needs no query."""
    dates = []
    for survey in surveys.values():
        dates.append(survey.oldest_held)
        dates.extend(window.oldest for window in survey.windows_left)
    return oldest_of(dates)
