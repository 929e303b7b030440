"""What tasks touch, and the order that Besom adds between them so that no clear wipes fresh data.

`runs/task_order.py` works that order out.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from ..base import Model


@dataclass(frozen=True)
class EntityAccess:
    """The places that a task empties, writes and reads, each with the task's name for it.

    A place identifies a table, a file or a graph, whichever target it is reached through.
    """

    empties: dict[Hashable, str] = field(default_factory=dict)
    writes: dict[Hashable, str] = field(default_factory=dict)
    reads: dict[Hashable, str] = field(default_factory=dict)
    sweeps: list[Callable[[Hashable], str | None]] = field(default_factory=list)
    """One function for each `all: true`. It returns the name of a place that would be emptied,
    even if that place does not exist yet, and None for any other place."""


class UnorderedPair(Model):
    """One task empties an entity and another writes it, and neither waits for the other."""

    clear: str
    write: str
    entity: str

    def __str__(self) -> str:
        return (
            f"'{self.clear}' empties {self.entity} and '{self.write}' writes it,"
            " with no order between them."
            " The clear goes first. To make that explicit, or the reverse, add 'after'."
        )


@dataclass(frozen=True)
class EarlyRead:
    """A task that Besom puts before a clear of what it reads. The clear waits for its success."""

    read: str
    clear: str
    entity: str
    rewritten: bool
    """Whether the clearing task also writes new content, which the reader may have meant."""

    def __str__(self) -> str:
        return (
            f"'{self.read}' reads {self.entity} and '{self.clear}' replaces it,"
            " with no order between them. The read goes first, and gets the old content."
            f" For the new, give '{self.read}' an 'after'."
        )
