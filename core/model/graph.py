"""Orders things that depend on each other, even where they do so in a cycle."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


@dataclass
class _Visit(Generic[T]):
    """A node on the path of the depth-first search."""

    node: T
    depth: int
    """Its place on the stack of nodes that have no component yet."""
    waiting: list[T]
    """Its predecessors that the search has yet to finish with. The next one is at the end."""


def components(nodes: Sequence[T], before: Callable[[T], Iterable[T]]) -> list[list[T]]:
    """Return the strongly connected components: nodes in a cycle share a list, others are alone.

    They keep their given order, except that each node follows all that `before` gives for it.
    This is Tarjan's algorithm. It uses no recursion, since a chain may be thousands long.
    """
    position = {node: index for index, node in enumerate(nodes)}
    stack: list[T] = []
    # For each node that was entered, the lowest place on the stack that it is known to reach.
    lowest: dict[T, int] = {}
    off_stack = len(nodes)
    finished: list[list[T]] = []

    def enter(node: T) -> _Visit[T]:
        lowest[node] = len(stack)
        stack.append(node)
        predecessors = [other for other in before(node) if other in position]
        predecessors.sort(key=position.__getitem__, reverse=True)
        return _Visit(node, lowest[node], predecessors)

    for start in nodes:
        if start in lowest:
            continue
        path = [enter(start)]
        while path:
            visit = path[-1]
            if visit.waiting and visit.waiting[-1] not in lowest:
                path.append(enter(visit.waiting[-1]))
            elif visit.waiting:
                lowest[visit.node] = min(lowest[visit.node], lowest[visit.waiting.pop()])
            else:
                path.pop()
                if lowest[visit.node] == visit.depth:
                    component = stack[visit.depth :]
                    del stack[visit.depth :]
                    lowest.update(dict.fromkeys(component, off_stack))
                    finished.append(sorted(component, key=position.__getitem__))
    return finished


def reachable(start: Iterable[T], following: Callable[[T], Iterable[T]]) -> list[T]:
    """Return the nodes of `start` and all that `following` leads to from them, nearest first."""
    reached = list(dict.fromkeys(start))
    seen = set(reached)
    # The list grows while it is walked, which makes this a breadth-first search.
    for node in reached:
        for other in following(node):
            if other not in seen:
                seen.add(other)
                reached.append(other)
    return reached
