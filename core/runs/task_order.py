"""Orders the tasks of a process, so that no clear wipes what another task writes or needs."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

from ..model.graph import components, reachable
from ..model.results.order import EarlyRead, EntityAccess, UnorderedPair


@dataclass(frozen=True)
class Order:
    """The order in which tasks are to run, and what Besom had to add to their explicit order."""

    tasks: list[str]
    unordered: list[UnorderedPair]
    early_reads: list[EarlyRead]
    impossible: list[list[str]]
    """The groups of tasks for which every order loses something."""


def resolve_order(
    tasks: Sequence[str], explicit: Mapping[str, Sequence[str]], touches: Mapping[str, EntityAccess]
) -> Order:
    """Order the tasks. `explicit` gives, for each task, those that its definition waits for.

    A clear goes before the writes that it has no order with. It goes after the reads that it
    still has no order with once that is done.
    """
    before = {task: list(predecessors) for task, predecessors in explicit.items()}
    written = [place for access in touches.values() for place in access.writes]
    emptied = {task: _emptied_places(access, written) for task, access in touches.items()}

    unordered = [
        UnorderedPair(clear=clear, write=write, entity=emptied[clear][place])
        for clear, write in _pairs_without_order(tasks, before)
        for place in touches[write].writes
        if place in emptied[clear]
    ]
    for pair in unordered:
        before[pair.write].append(pair.clear)

    early_reads = [
        EarlyRead(read, clear, entity, rewritten=place in touches[clear].writes)
        for clear, read in _pairs_without_order(tasks, before)
        for place, entity in emptied[clear].items()
        if place in touches[read].reads
    ]
    for early_read in early_reads:
        before[early_read.clear].append(early_read.read)

    groups = components(tasks, before.__getitem__)
    return Order(
        tasks=[task for group in groups for task in group],
        unordered=unordered,
        early_reads=early_reads,
        impossible=[group for group in groups if len(group) > 1],
    )


def _emptied_places(access: EntityAccess, written: Sequence[Hashable]) -> dict[Hashable, str]:
    """Return the places that a task empties, each with the task's name for it.

    An `all: true` also empties the places in `written` that other tasks have yet to create.
    """
    swept: dict[Hashable, str] = {}
    for name_of in access.sweeps:
        for place in written:
            name = name_of(place)
            if name:
                swept[place] = name
    return swept | access.empties


def _pairs_without_order(
    tasks: Sequence[str], before: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, str]]:
    """Yield, both ways round, each pair of tasks of which neither waits for the other."""
    earlier = {task: set(reachable(before[task], before.__getitem__)) for task in tasks}
    for first, second in permutations(tasks, 2):
        if first not in earlier[second] and second not in earlier[first]:
            yield first, second
