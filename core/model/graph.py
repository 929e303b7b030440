"""Ordering things that depend on each other, cycles included."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def components(nodes: Sequence[T], before: Callable[[T], Iterable[T]]) -> list[list[T]]:
    """The nodes in their given order, except that each follows all that `before` gives for it.

    Nodes in a cycle share a list. This is Tarjan's algorithm, with no recursion: a chain may be thousands long.
    """
    position = {node: index for index, node in enumerate(nodes)}
    low: dict[T, int] = {}
    open_nodes: list[T] = []
    found: list[list[T]] = []

    def enter(node: T) -> tuple[T, int, list[T]]:
        low[node] = len(open_nodes)
        open_nodes.append(node)
        return (
            node,
            low[node],
            sorted((n for n in before(node) if n in position), key=lambda n: -position[n]),
        )

    for start in nodes:
        path = [] if start in low else [enter(start)]
        while path:
            node, depth, waiting = path[-1]
            if waiting and waiting[-1] not in low:
                path.append(enter(waiting[-1]))
            elif waiting:
                low[node] = min(low[node], low[waiting.pop()])
            elif path.pop() and low[node] == depth:
                found.append(sorted(open_nodes[depth:], key=position.__getitem__))
                low.update(dict.fromkeys(open_nodes[depth:], len(nodes)))
                del open_nodes[depth:]
    return found


def reachable(start: Iterable[T], following: Callable[[T], Iterable[T]]) -> list[T]:
    """`start` and all that follows from it, nearest first."""
    found = list(dict.fromkeys(start))
    seen = set(found)
    for node in found:
        for other in following(node):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found
