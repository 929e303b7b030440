"""What a purge's plan shows beside its counts."""

from datetime import datetime

from ..base import Model
from ..definitions.purge import Action
from .notice import Sample


class Branch(Model):
    """One link into an entity that a purge deletes from, and what the purge does along it."""

    link: str
    entity: str
    parent: str
    depth: int
    action: Action | None
    """It is None while nobody has chosen an action and no default is safe."""
    default: Action | None
    choices: tuple[Action, ...]
    why: str
    """The reason for the default action."""
    rows: int | None = None
    held: int = 0
    """The number of roots that stay because of this link."""


class Bucket(Model):
    """One bar of the histogram: the rows of the root entity whose date falls in one period."""

    since: datetime | None
    """The start of the period. It is None for the oldest bucket, which has no start."""
    rows: int
    roots: int
    """The number of those rows that the purge deletes."""
    old: bool
    """Whether the period lies before the cutoff."""


class Forecast(Model):
    """What a purge would reach, how old its rows are, and how much disk its archive needs."""

    entity: str
    total: int | None = None
    """The number of rows in the root entity, or None if they were not counted."""
    branches: tuple[Branch, ...] = ()
    """The links in depth-first order, starting from the root entity."""
    heirs: tuple[str, ...] = ()
    """The tables that inherit from the root entity, if their rows are roots too."""
    orphans: tuple[str, ...] = ()
    histogram: tuple[Bucket, ...] = ()
    sample: Sample | None = None
    archive_bytes: int | None = None
    free_bytes: int | None = None
