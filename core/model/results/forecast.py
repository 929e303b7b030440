"""What a purge's plan shows beside its counts."""

from datetime import datetime

from ..base import Model
from ..definitions.purge import Action
from .notice import Sample


class Branch(Model):
    """One link into an entity that the purge deletes from. They come depth first, from the root."""

    link: str
    entity: str
    parent: str
    depth: int
    action: Action | None
    """None while nobody has chosen, and no default is safe."""
    default: Action | None
    choices: tuple[Action, ...]
    why: str
    rows: int | None = None
    held: int = 0
    """How many roots it holds."""


class Bucket(Model):
    since: datetime | None
    """None for the oldest."""
    rows: int
    roots: int
    old: bool


class Forecast(Model):
    entity: str
    total: int | None = None
    branches: tuple[Branch, ...] = ()
    orphans: tuple[str, ...] = ()
    histogram: tuple[Bucket, ...] = ()
    sample: Sample | None = None
    archive_bytes: int | None = None
    free_bytes: int | None = None
