"""This module saves a definition that someone else may have changed while it was being edited."""

from collections.abc import Callable
from typing import Any, TypeVar

from ...core.model.definitions.revisions import EditBasis, EditConflict
from ...core.model.errors import Invalid
from ...core.model.wording import listed
from ..background import call_in_thread
from ..text import Cell, block, diff, text
from ..view import View
from .dialog import Question

T = TypeVar("T")

_MAX_LISTED_KEYS = 10


async def save_checking_conflicts(
    view: View[Any], opened: dict[str, Any] | None, save: Callable[[EditBasis | None], T]
) -> T:
    """Call `save` and return its result. If someone else has saved meanwhile, ask the user first.

    `opened` is the definition as the editor found it, or None for a new one. If the user goes back
    to editing, this raises an `Invalid` without problems, which keeps a form open.
    """
    basis = None if opened is None else EditBasis(opened)
    while True:
        try:
            return await call_in_thread(save, basis)
        except EditConflict as conflict:
            if not basis or not await view.dialog(_conflict_question(conflict)):
                raise Invalid([]) from None
            basis = EditBasis(basis.opened, conflict.diff)


def _conflict_question(conflict: EditConflict) -> Question:
    """Build the question that shows the other person's change, and says what saving would do."""
    was_removed = not any(diff_line[0] in "+ " for diff_line in conflict.diff)
    clashing_keys = listed(conflict.clashing, _MAX_LISTED_KEYS)
    if was_removed:
        outcome = "Saving adds yours again."
    elif clashing_keys:
        outcome = (
            f"You both changed {clashing_keys}. Saving keeps yours there, and the rest of theirs."
        )
    else:
        outcome = "Saving keeps both your changes and theirs."

    def draw(width: int) -> Cell:
        return block([text(str(conflict), "alert"), outcome, "", diff(conflict.diff, width)])

    question = Question(
        "Changed meanwhile",
        draw,
        {"save": "Save mine" if was_removed or clashing_keys else "Save both"},
        decline="Keep editing",
        danger="save" if clashing_keys else "",
    )
    return question.add_class("wide", "alert")
