"""The definition of a guard, which a purge, a route or a load holds."""

from decimal import Decimal

from pydantic import Field

from ..base import Definition
from ..units import Share


class Guard(Definition):
    """The limits from which a cleanup is suspended until a person releases it."""

    share: Share = Share(Decimal(20))
    """A cleanup that takes this share of any table is suspended, unless that is usual for it."""
    min_rows: int = Field(default=10, ge=0)
    """The share is not tested for a cleanup of fewer rows than this."""
    max_rows: int | None = Field(default=None, ge=0)
    """A cleanup of more rows than this is always suspended."""
