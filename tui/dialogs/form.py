"""These dialogs hold a form. Problems stand at their fields, and Esc never drops edits silently."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from textual import events
from textual.widget import Widget
from textual.widgets import Static

from ...core.model.errors import BesomError, Invalid
from ..background import exclusive_worker
from ..text import text
from ..view import View, key
from ..widgets.form import ActionButton, Buttons, Field, Form
from .dialog import Dialog, Question


async def confirm_discard(view: View[Any], save: Callable[[], None]) -> bool:
    """Ask what to do with unsaved changes, and return True if the user discards them.

    If the user chooses to save, `save` is called, and it is up to `save` to close the view.
    """
    question = Question(
        "Unsaved changes",
        "Your changes are not saved.",
        {"discard": "Discard them", "save": "Save"},
        decline="Keep editing",
        danger="discard",
    )
    answer = await view.dialog(question)
    if answer == "save":
        save()
    return answer == "discard"


class FormDialog(Dialog[Any]):
    """This dialog answers with what `submit` returns for the form's entries.

    If `submit` raises a `BesomError`, the dialog stays open and shows the error. `label` is the
    text of the button that submits.
    """

    AUTO_FOCUS = "Input, Choice, Toggle"
    BINDINGS = [key("ctrl+s", "save", "save")]

    def __init__(
        self,
        title: str,
        fields: Iterable[Field],
        submit: Callable[[dict[str, Any]], Awaitable[Any]],
        label: str = "Save",
    ) -> None:
        super().__init__(title)
        self.form = Form(*fields)
        self.message = Static(classes="hint message")
        """This line shows the focused field's hint, or an error that belongs to no field."""
        self._submit = submit
        self._submit_label = label
        self._initial_entries = self.form.entries

    def buttons(self) -> list[ActionButton]:
        """Return the buttons below the form. A subclass may add its own."""
        return [ActionButton(self._submit_label, "save"), ActionButton("Cancel", "back")]

    def body(self) -> Iterable[Widget]:
        return self.form, self.message, Buttons(*self.buttons())

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        parent = event.widget.parent
        if isinstance(parent, Field):
            self.message.update(text(parent.hint))

    def on_input_submitted(self) -> None:
        self.action_save()

    def show_error(self, error: BesomError) -> None:
        """Show each problem at its field, and whatever fits no field below the form."""
        if isinstance(error, Invalid):
            unplaced = self.form.show_problems(error.problems)
        else:
            unplaced = [("", str(error))]
        if unplaced:
            # The focus may be on its way to a field, whose hint must not replace this message.
            message = text(f"✗ {Invalid(unplaced)}", "bad", lines=True)
            self.call_after_refresh(self.message.update, message)

    @exclusive_worker
    async def action_save(self) -> None:
        try:
            self.close(await self._submit(self.form.entries))
        except BesomError as error:
            self.show_error(error)

    @exclusive_worker
    async def action_back(self) -> None:
        if self.form.entries == self._initial_entries or await confirm_discard(
            self, self.action_save
        ):
            self.close()


class RequestForm(FormDialog):
    """This form asks for something to be done. It holds no edits, so Esc leaves it at once."""

    BINDINGS = [key("ctrl+s", "save", "go on")]

    def action_back(self) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        self.close()
