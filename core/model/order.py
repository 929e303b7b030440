"""The order of a process's tasks: what is explicit, and what Besom adds so that no clear wipes fresh data."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations

from .base import Model
from .graph import components, reachable


@dataclass(frozen=True)
class Touches:
    """The places that a task empties, writes and reads, each with what the task calls it."""

    empties: dict[Hashable, str] = field(default_factory=dict)
    writes: dict[Hashable, str] = field(default_factory=dict)
    reads: dict[Hashable, str] = field(default_factory=dict)


class Unordered(Model):
    clear: str
    write: str
    entity: str

    def __str__(self) -> str:
        return (
            f"'{self.clear}' empties {self.entity} and '{self.write}' writes it, with no order between them."
            " The clear goes first. To make that explicit, or the reverse, add 'after'."
        )


@dataclass(frozen=True)
class Order:
    tasks: list[str]
    unordered: list[Unordered]
    impossible: list[list[str]]
    """Groups of tasks for which every order loses something."""


def settle(tasks: Sequence[str], explicit: Mapping[str, Sequence[str]], touches: Mapping[str, Touches]) -> Order:
    """A clear goes before the writes that it has no order with, and after the reads that then still have none."""
    before = {task: list(explicit[task]) for task in explicit}

    def unordered_pairs() -> list[tuple[str, str]]:
        earlier = {task: set(reachable(before[task], before.__getitem__)) for task in tasks}
        return [
            (a, b)
            for a, b in permutations(tasks, 2)
            if touches[a].empties and a not in earlier[b] and b not in earlier[a]
        ]

    unordered = [
        Unordered(clear=clear, write=write, entity=touches[clear].empties[place])
        for clear, write in unordered_pairs()
        for place in touches[write].writes
        if place in touches[clear].empties
    ]
    for pair in unordered:
        before[pair.write].append(pair.clear)
    for clear, read in unordered_pairs():
        if touches[clear].empties.keys() & touches[read].reads:
            before[clear].append(read)
    groups = components(tasks, before.__getitem__)
    return Order([task for group in groups for task in group], unordered, [group for group in groups if group[1:]])
