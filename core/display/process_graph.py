"""Draws a graph down the page, as git draws a history.

Each node has a line of its own. From a node, a lane runs down to the last node that follows
directly from it. A lane is a column of the drawing, and its owner is the node that it comes from.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

from ..model.graph import reachable

T = TypeVar("T", bound=Hashable)
NODE = "●"


def draw_lanes(nodes: Sequence[T], before: Mapping[T, Sequence[T]]) -> list[str]:
    """Return one line of the drawing for each node. An edge that others imply is left out.

    `before` gives each node's predecessors, which must come earlier in `nodes`.
    """
    direct = {node: _direct_predecessors(node, before) for node in nodes}
    last_follower = {earlier: node for node in nodes for earlier in direct[node]}
    owners_above: list[T | None] = []
    lines: list[str] = []
    node_lane = -1
    for node in nodes:
        joining = [lane for lane, owner in enumerate(owners_above) if owner in direct[node]]
        owners_below = [
            None if owner is None or last_follower[owner] == node else owner
            for owner in owners_above
        ]
        # Two spare lanes make sure that one is free, even if the first has to be avoided.
        owners_below += [None, None]
        node_lane = _choose_lane(owners_below, joining, previous_lane=node_lane)
        if node in last_follower:
            owners_below[node_lane] = node
        lines.append(_draw_line(owners_below, joining, node_lane))
        while owners_below and owners_below[-1] is None:
            owners_below.pop()
        owners_above = owners_below
    return lines


def _direct_predecessors(node: T, before: Mapping[T, Sequence[T]]) -> set[T]:
    """Return the predecessors that the node does not also wait for through another one."""
    two_steps_back = (far for near in before[node] for far in before[near])
    return set(before[node]) - set(reachable(two_steps_back, before.__getitem__))


def _choose_lane(owners: Sequence[object], joining: Sequence[int], previous_lane: int) -> int:
    """Return the lane for a node: one that ends in it if there is any, or else a free one.

    A free lane must not be the previous node's, or this node would seem to follow from that one.
    """
    for lane in joining:
        if owners[lane] is None:
            return lane
    return next(
        lane for lane, owner in enumerate(owners) if owner is None and lane != previous_lane
    )


def _draw_line(owners_below: Sequence[object], joining: Sequence[int], node_lane: int) -> str:
    """Draw a node, the horizontal edge from the lanes that join it, and the lanes that pass."""
    left = min([node_lane, *joining])
    right = max([node_lane, *joining])
    cells = []
    for lane, owner in enumerate(owners_below):
        continues = owner is not None
        if lane == node_lane:
            symbol = NODE
        elif lane in joining:
            symbol = _junction(continues, to_left=lane > left, to_right=lane < right)
        elif continues:
            symbol = "│"
        else:
            symbol = "─" if left < lane < right else " "
        cells.append(symbol + ("─" if left <= lane < right else " "))
    return "".join(cells).rstrip()


def _junction(continues: bool, *, to_left: bool, to_right: bool) -> str:
    """Return the character where a lane meets a horizontal edge. The lane may continue below."""
    if to_left and to_right:
        return "┼" if continues else "┴"
    if to_left:
        return "┤" if continues else "╯"
    return "├" if continues else "╰"
