"""Edits to a filter's tree. Each returns a new tree, and leaves the old one as it is."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

from .tree import Group, Node

Path: TypeAlias = tuple[int, ...]
"""The indexes that lead from the root group to a node."""


def as_group(node: Node | None) -> Group:
    """Return the node as an `and` or `or` group, which conditions can be added to."""
    if isinstance(node, Group) and node.operator != "not":
        return node
    return Group("and", (node,) if node else ())


def walk(node: Node, path: Path = ()) -> Iterator[tuple[Path, Node]]:
    """Yield the node and all below it, depth first, each with its path."""
    yield path, node
    if isinstance(node, Group):
        for index, item in enumerate(node.items):
            yield from walk(item, (*path, index))


def at(root: Group, path: Path) -> Node:
    """Return the node that the path leads to."""
    return dict(walk(root))[path]


def changed(root: Group, path: Path, change: Callable[[Node], Node | None]) -> Group:
    """Return the tree with the node at `path` replaced by what `change` makes of it.

    If `change` returns None, the node is removed, and with it any group that this leaves empty.
    """

    def change_below(node: Node, remaining: Path) -> Node | None:
        if not remaining or not isinstance(node, Group):
            return change(node)
        items = (
            change_below(item, remaining[1:]) if index == remaining[0] else item
            for index, item in enumerate(node.items)
        )
        kept = tuple(item for item in items if item)
        return replace(node, items=kept) if kept else None

    return as_group(change_below(root, path))


def group_of(root: Group, path: Path) -> Path:
    """Return the path of the nearest `and` or `or` group at or above `path`."""
    while True:
        node = at(root, path)
        if isinstance(node, Group) and node.operator != "not":
            return path
        path = path[:-1]


def added(root: Group, path: Path, new: Node) -> tuple[Group, Path]:
    """Add a node at the end of the nearest group. Return the new tree and the new node's path."""
    group_path = group_of(root, path)
    group = as_group(at(root, group_path))
    longer_group = replace(group, items=(*group.items, new))
    new_path = (*group_path, len(group.items))
    return changed(root, group_path, lambda _: longer_group), new_path


def switched(node: Node) -> Node:
    """Return a group with `or` in place of `and`, or the reverse."""
    group = as_group(node)
    return replace(group, operator="or" if group.operator == "and" else "and")


def negated(node: Node) -> Node:
    """Put a `not` around the node, or take away the one that it has."""
    if isinstance(node, Group) and node.operator == "not":
        return node.items[0]
    return Group("not", (node,))
