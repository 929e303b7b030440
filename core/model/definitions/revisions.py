"""Two people editing one definition: what the second save is told, and how both edits are kept."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from ..errors import Refused
from .file import difference

Plain: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Basis:
    opened: Plain
    """The definition as the editor found it."""
    shown: tuple[str, ...] | None = None
    """The other change, once the person has seen it and wants to go on."""


class Overtaken(Refused):
    def __init__(self, message: str, diff: tuple[str, ...], clashing: list[str]) -> None:
        super().__init__(message)
        self.diff, self.clashing = diff, clashing


def merged(mine: Plain, theirs: Plain | None, basis: Basis | None, by: str) -> Plain:
    """What to save in place of `theirs`, which is None if it is gone. Each key that I left alone is theirs."""
    if basis is None or theirs == basis.opened:
        return mine
    opened, diff = basis.opened, tuple(difference(basis.opened, theirs))
    own = [key for key in opened | mine if mine.get(key) != opened.get(key)]
    if diff != basis.shown:
        clashing = [
            key for key in own if theirs and theirs.get(key) not in (opened.get(key), mine.get(key))
        ]
        raise Overtaken(
            f"{by} {'changed' if theirs else 'removed or renamed'} it while you were editing.",
            diff,
            clashing,
        )
    if theirs is None:
        return mine
    return {
        key: (mine if key in own else theirs)[key]
        for key in theirs | mine
        if key in (mine if key in own else theirs)
    }
