"""Editing with care: problems stand beside their fields, and Esc never drops edits silently."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from textual import events
from textual.widget import Widget
from textual.widgets import Static

from ...core.model.errors import BesomError, Invalid
from ..background import flow
from ..text import text
from ..view import View, key
from ..widgets.form import Buttons, Field, Form, Key
from .dialog import Dialog, Question


async def may_leave(view: View[Any], save: Callable[[], None]) -> bool:
    answers = {"discard": "Discard them", "save": "Save"}
    question = Question(
        "Unsaved changes",
        "Your changes are not saved.",
        answers,
        decline="Keep editing",
        danger="discard",
    )
    answer = await view.dialog(question)
    if answer == "save":
        save()
    return answer == "discard"


class FormDialog(Dialog[Any]):
    """Answers with what `submit` returns for the form's entries. `submit` raises to keep the dialog open."""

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
        self._submit, self._label = submit, label
        self._initial = self.form.entries

    def buttons(self) -> list[Key]:
        return [Key(self._label, "save"), Key("Cancel", "back")]

    def body(self) -> Iterable[Widget]:
        return self.form, self.message, Buttons(*self.buttons())

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if isinstance(field := event.widget.parent, Field):
            self.message.update(text(field.hint))

    def on_input_submitted(self) -> None:
        self.action_save()

    def show_error(self, error: BesomError) -> None:
        rest = (
            self.form.complain(error.problems) if isinstance(error, Invalid) else [("", str(error))]
        )
        if rest:
            self.call_after_refresh(
                self.message.update, text(f"✗ {Invalid(rest)}", "bad", lines=True)
            )

    @flow
    async def action_save(self) -> None:
        try:
            self.close(await self._submit(self.form.entries))
        except BesomError as error:
            self.show_error(error)

    @flow
    async def action_back(self) -> None:
        if self.form.entries == self._initial or await may_leave(self, self.action_save):
            self.close()


class Request(FormDialog):
    """A form that asks for something to be done, and holds no edits that leaving would lose."""

    BINDINGS = [key("ctrl+s", "save", "go on")]

    def action_back(self) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        self.close()
