"""The order of a process's tasks: what is explicit, and what Besom adds so that no clear wipes fresh data."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations

from ..base import Model
from ..graph import components, reachable


@dataclass(frozen=True)
class EntityAccess:
    """The places that a task empties, writes and reads, each with what the task calls it."""

    empties: dict[Hashable, str] = field(default_factory=dict)
    writes: dict[Hashable, str] = field(default_factory=dict)
    reads: dict[Hashable, str] = field(default_factory=dict)
    sweeps: list[Callable[[Hashable], str | None]] = field(default_factory=list)
    """For each `all`: what it calls a place that it would empty, though there may be nothing there yet."""


class UnorderedPair(Model):
    clear: str
    write: str
    entity: str

    def __str__(self) -> str:
        return (
            f"'{self.clear}' empties {self.entity} and '{self.write}' writes it, with no order between them."
            " The clear goes first. To make that explicit, or the reverse, add 'after'."
        )


@dataclass(frozen=True)
class EarlyRead:
    """A read that is put before a clear, which then waits for it to succeed."""

    read: str
    clear: str
    entity: str
    rewritten: bool

    def __str__(self) -> str:
        return (
            f"'{self.read}' reads {self.entity} and '{self.clear}' replaces it, with no order between them."
            f" The read goes first, and gets the old content. For the new, give '{self.read}' an 'after'."
        )


@dataclass(frozen=True)
class Order:
    tasks: list[str]
    unordered: list[UnorderedPair]
    early_reads: list[EarlyRead]
    impossible: list[list[str]]
    """Groups of tasks for which every order loses something."""


def resolve_order(
    tasks: Sequence[str], explicit: Mapping[str, Sequence[str]], touches: Mapping[str, EntityAccess]
) -> Order:
    """A clear goes before the writes that it has no order with, and after the reads that then still have none."""
    before = {task: list(explicit[task]) for task in explicit}
    written = [place for each in touches.values() for place in each.writes]
    empties = {
        task: {place: name for sweep in each.sweeps for place in written if (name := sweep(place))}
        | each.empties
        for task, each in touches.items()
    }

    def unordered_pairs() -> list[tuple[str, str]]:
        earlier = {task: set(reachable(before[task], before.__getitem__)) for task in tasks}
        return [
            (a, b)
            for a, b in permutations(tasks, 2)
            if empties[a] and a not in earlier[b] and b not in earlier[a]
        ]

    unordered = [
        UnorderedPair(clear=clear, write=write, entity=empties[clear][place])
        for clear, write in unordered_pairs()
        for place in touches[write].writes
        if place in empties[clear]
    ]
    for pair in unordered:
        before[pair.write].append(pair.clear)
    early_reads = [
        EarlyRead(read, clear, name, place in touches[clear].writes)
        for clear, read in unordered_pairs()
        for place, name in empties[clear].items()
        if place in touches[read].reads
    ]
    for early in early_reads:
        before[early.clear].append(early.read)
    groups = components(tasks, before.__getitem__)
    ordered = [task for group in groups for task in group]
    return Order(ordered, unordered, early_reads, [group for group in groups if group[1:]])
