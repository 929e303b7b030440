"""Merges the edits of two people who changed the same definition at the same time."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from ..errors import Refused
from .file import difference

Plain: TypeAlias = dict[str, Any]
"""A definition as plain data."""


@dataclass(frozen=True)
class EditBasis:
    """What an edit started from, which a save compares with what is stored by then."""

    opened: Plain
    """The definition as the editor found it."""
    shown: tuple[str, ...] | None = None
    """The diff of the other person's change, once this person has seen it and wants to go on."""


class EditConflict(Refused):
    """Someone else saved the definition while this person was editing it."""

    def __init__(self, message: str, diff: tuple[str, ...], clashing: list[str]) -> None:
        super().__init__(message)
        self.diff = diff
        """The other person's change, as lines of a diff."""
        self.clashing = clashing
        """The keys that both people changed, to different values."""


def merge_edits(edited: Plain, stored: Plain | None, basis: EditBasis | None, by: str) -> Plain:
    """Return what to save in place of `stored`, which is None if the definition is gone.

    A key that this person changed has their value, and any other key has the stored one. Raise
    `EditConflict` if they have not yet been shown the change that the person named `by` has made.
    """
    if basis is None or stored == basis.opened:
        return edited
    opened = basis.opened
    edited_keys = [key for key in opened | edited if edited.get(key) != opened.get(key)]

    diff = tuple(difference(opened, stored))
    if diff != basis.shown:
        if not stored:
            raise EditConflict(f"{by} removed or renamed it while you were editing.", diff, [])
        clashing = [
            key for key in edited_keys if stored.get(key) not in (opened.get(key), edited.get(key))
        ]
        raise EditConflict(f"{by} changed it while you were editing.", diff, clashing)

    if stored is None:
        return edited
    combined = {}
    for key in stored | edited:
        source = edited if key in edited_keys else stored
        if key in source:
            combined[key] = source[key]
    return combined
