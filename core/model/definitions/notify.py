"""The definition of a process's notifications."""

from typing import Literal, TypeAlias, get_args

from pydantic import Field

from ..base import Definition
from .target import Variable

Event: TypeAlias = Literal["suspended", "error", "backlog", "recovered", "success"]
EVENTS: tuple[Event, ...] = get_args(Event)


class Notify(Definition):
    """Where a process sends notifications, and for which events."""

    url_env: Variable
    """The environment variable that holds the Apprise URLs, which are secrets."""
    events: tuple[Event, ...] = Field(
        default=("suspended", "error", "backlog", "recovered"), min_length=1
    )
