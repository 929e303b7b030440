"""Whom a process tells, and of what."""

from typing import Literal, TypeAlias, get_args

from pydantic import Field

from ..base import Definition
from .target import Variable

Event: TypeAlias = Literal["suspended", "error", "recovered", "success"]
EVENTS: tuple[Event, ...] = get_args(Event)


class Notify(Definition):
    url_env: Variable
    """Holds Apprise URLs, which are secrets."""
    events: tuple[Event, ...] = Field(default=("suspended", "error", "recovered"), min_length=1)
