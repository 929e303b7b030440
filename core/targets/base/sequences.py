"""The sequences that number a table's rows, where they do not follow inserted ids by themselves."""

from dataclasses import dataclass

from ...model.schema import Entity
from .part import Part


@dataclass(frozen=True)
class Sequence:
    """A sequence that numbers a column, with its present position."""

    name: str
    column: str
    step: int
    """The increment, which is negative in a descending sequence."""
    next_value: int
    last_possible_value: int
    may_move: bool
    """Whether the account may read and set it."""


class Sequences(Part):
    """Finds and moves sequences. SQLite and MySQL have none to move, as their counters follow."""

    def of(self, entity: Entity) -> list[Sequence]:
        """Return the sequences that number the entity's columns."""
        return []

    def furthest_id_ahead(self, sequence: Sequence, table: Entity) -> int | None:
        """Return the furthest id that lies in the sequence's remaining range, if the table has one.

        `table` is the sequence's own table, or a staging table for it.
        """
        return None

    def move_past(self, sequence: Sequence, value: int) -> None:
        """Advance the sequence by whole steps, until its next number lies beyond the value."""
