"""Saving a definition that someone else may have changed meanwhile."""

from collections.abc import Callable
from typing import Any, TypeVar

from ...core.model.definitions.revisions import Basis, Overtaken
from ...core.model.errors import Invalid
from ...core.model.wording import listed
from ..background import ask
from ..text import Cell, block, diff, text
from ..view import View
from .dialog import Question

T = TypeVar("T")


async def save_with_care(
    view: View[Any], opened: dict[str, Any] | None, save: Callable[[Basis | None], T]
) -> T:
    """`opened` is None for a new one. If the person goes back to editing, it raises an `Invalid` with no problems."""
    basis = None if opened is None else Basis(opened)
    while True:
        try:
            return await ask(save, basis)
        except Overtaken as overtaken:
            if not basis or not await view.dialog(_question(overtaken).add_class("wide", "alert")):
                raise Invalid([]) from None
            basis = Basis(basis.opened, overtaken.diff)


def _question(overtaken: Overtaken) -> Question:
    gone, clashing = (
        not any(line[0] in "+ " for line in overtaken.diff),
        listed(overtaken.clashing, 10),
    )
    outcome = (
        f"You both changed {clashing}. Saving keeps yours there, and the rest of theirs."
        if clashing
        else "Saving keeps both your changes and theirs."
    )

    def draw(width: int) -> Cell:
        return block(
            [
                text(str(overtaken), "alert"),
                "Saving adds yours again." if gone else outcome,
                "",
                diff(overtaken.diff, width),
            ]
        )

    label = "Save mine" if gone or clashing else "Save both"
    return Question(
        "Changed meanwhile",
        draw,
        {"save": label},
        decline="Keep editing",
        danger="save" * bool(clashing),
    )
