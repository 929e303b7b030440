"""A graph drawn down the page, as git draws a history: each node on a line, and a lane for all that follows from it."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

from ..model.graph import reachable

T = TypeVar("T", bound=Hashable)
NODE = "●"
# By whether a lane goes on below, and whether the line comes from its left, goes to its right, or both.
_JOINS = {(True, False, True): "├", (True, True, False): "┤", (True, True, True): "┼"}
_JOINS |= {(False, False, True): "╰", (False, True, False): "╯", (False, True, True): "┴"}


def lanes(nodes: Sequence[T], before: Mapping[T, Sequence[T]]) -> list[str]:
    """One line for each node, which must follow those before it. An edge that others imply is left out."""
    direct = {
        node: set(before[node])
        - set(reachable((far for near in before[node] for far in before[near]), before.__getitem__))
        for node in nodes
    }
    last = {earlier: node for node in nodes for earlier in direct[node]}
    open_lanes: list[T | None] = []
    lines: list[str] = []
    own = -1
    for node in nodes:
        joining = [n for n, owner in enumerate(open_lanes) if owner in direct[node]]
        below = [
            None if owner is not None and last[owner] == node else owner for owner in open_lanes
        ]
        # Right below another node, it would seem to follow from that.
        below += [None, None]
        own = next(
            n
            for n in (*joining, *range(len(below)))
            if below[n] is None and (n in joining or n != own)
        )
        below[own] = node if node in last else None
        left, right = min([own, *joining]), max([own, *joining])
        cells = []
        for n, owner in enumerate(below):
            passing = "│" if owner is not None else "─" if left < n < right else " "
            cell = (
                NODE
                if n == own
                else _JOINS[owner is not None, n > left, n < right]
                if n in joining
                else passing
            )
            cells.append(cell + ("─" if left <= n < right else " "))
        lines.append("".join(cells).rstrip())
        open_lanes = below[
            : max((n + 1 for n, owner in enumerate(below) if owner is not None), default=0)
        ]
    return lines
