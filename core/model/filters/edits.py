"""Editing a filter as a tree. A path is the indexes that lead from the root group to a node."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

from .tree import Group, Node

Path: TypeAlias = tuple[int, ...]


def rooted(node: Node | None) -> Group:
    """As a group that conditions can be added to."""
    if isinstance(node, Group) and node.operator != "not":
        return node
    return Group("and", (node,) if node else ())


def walk(node: Node, path: Path = ()) -> Iterator[tuple[Path, Node]]:
    yield path, node
    for index, item in enumerate(node.items if isinstance(node, Group) else ()):
        yield from walk(item, (*path, index))


def at(root: Group, path: Path) -> Node:
    return dict(walk(root))[path]


def changed(root: Group, path: Path, change: Callable[[Node], Node | None]) -> Group:
    """None removes the node, and with it any group that this leaves empty."""

    def inside(node: Node, path: Path) -> Node | None:
        if not path or not isinstance(node, Group):
            return change(node)
        items = (
            inside(item, path[1:]) if index == path[0] else item
            for index, item in enumerate(node.items)
        )
        kept = tuple(item for item in items if item)
        return replace(node, items=kept) if kept else None

    return rooted(inside(root, path))


def group_of(root: Group, path: Path) -> Path:
    """The nearest `and` or `or` at or above the path."""
    while not isinstance(node := at(root, path), Group) or node.operator == "not":
        path = path[:-1]
    return path


def added(root: Group, path: Path, new: Node) -> tuple[Group, Path]:
    """At the end of the nearest group. Returns the new node's path too."""
    path = group_of(root, path)
    group = rooted(at(root, path))
    return changed(root, path, lambda _: replace(group, items=(*group.items, new))), (
        *path,
        len(group.items),
    )


def switched(node: Node) -> Node:
    """`and` for `or`, and the reverse."""
    group = rooted(node)
    return replace(group, operator="or" if group.operator == "and" else "and")


def negated(node: Node) -> Node:
    return (
        node.items[0]
        if isinstance(node, Group) and node.operator == "not"
        else Group("not", (node,))
    )
