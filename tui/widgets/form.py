"""These widgets make up a form: one line for each field, with its error right below it.

Each control holds its value in an attribute named `entry`.
"""

import re
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from textual import widgets
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from ..background import exclusive_worker
from ..text import Cell, fit_to_width, line, text
from ..view import key


class Edited(Message):
    """A field's value has changed."""


class Input(widgets.Input):
    """This control takes one line of text, and never shows a control character."""

    def __init__(self, value: str = "", placeholder: str = "", password: bool = False) -> None:
        printable = "".join(character if character.isprintable() else " " for character in value)
        super().__init__(
            printable, placeholder=text(placeholder).plain, password=password, select_on_focus=False
        )
        self.cursor_blink = False
        self._original = value
        self._original_as_shown = printable

    @property
    def entry(self) -> str:
        """Return the text. One that a line cannot show is kept as it was, unless it is edited."""
        return self._original if self.value == self._original_as_shown else self.value

    def replace(self, text: str, start: int, end: int) -> None:
        """Drop unprintable characters from whatever is typed or pasted."""
        super().replace("".join(filter(str.isprintable, text)), start, end)

    def on_input_changed(self) -> None:
        self.post_message(Edited())


class Choice(Widget, can_focus=True):
    """This control holds a value that is picked, not typed.

    `pick` is given the present value, and returns a new one, or None to keep the present one.
    `label` words a value, and `empty` is shown while there is none.
    """

    BINDINGS = [key("enter,space", "pick", "choose", "Choose from a list")]

    def __init__(
        self,
        entry: Any,
        pick: Callable[[Any], Awaitable[Any]],
        label: Callable[[Any], Cell] = str,
        empty: str = "none",
    ) -> None:
        super().__init__()
        self.entry = entry
        self._pick = pick
        self._label = label
        self._empty = empty

    def set(self, entry: Any) -> None:
        """Change the value, and report that as an edit."""
        self.entry = entry
        self.refresh()
        self.post_message(Edited())

    def render(self) -> Content:
        label = self._label(self.entry) if self.entry else text(self._empty, "quiet")
        arrow = text(" ▾", "quiet")
        return line(fit_to_width(label, self.size.width - arrow.cell_length), arrow)

    @exclusive_worker
    async def action_pick(self) -> None:
        picked = await self._pick(self.entry)
        if picked is not None:
            self.set(picked)

    def on_click(self) -> None:
        self.action_pick()


class Toggle(Widget, can_focus=True):
    """This control is a check box. `meaning` stands beside it, and says what ticking it does."""

    BINDINGS = [key("space,enter", "flip", "switch", "Switch on or off")]

    def __init__(self, entry: bool, meaning: str) -> None:
        super().__init__()
        self.entry = entry
        self._meaning = meaning

    def render(self) -> Content:
        return line(text("[x] ", "key") if self.entry else "[ ] ", self._meaning)

    def action_flip(self) -> None:
        self.entry = not self.entry
        self.refresh()
        self.post_message(Edited())

    def on_click(self) -> None:
        self.action_flip()


class Field(Widget):
    """A field is a control with its label, and with room for an error below them.

    `name` is the key of the definition that the field edits, with dots for keys inside keys.
    `hint` is for the screen to show while the field has the focus. `beside` puts the field on the
    line of the field before it.
    """

    def __init__(
        self,
        name: str,
        label: str,
        control: Input | Choice | Toggle,
        hint: str = "",
        *,
        beside: bool = False,
    ) -> None:
        super().__init__(name=name)
        self.control = control
        self.hint = hint
        self.beside = beside
        self._label = Static(text(label), classes="label")
        self._error_note = Static(classes="note")

    def compose(self) -> ComposeResult:
        yield self._label
        yield self.control
        yield self._error_note

    def on_mount(self) -> None:
        self.watch(self.control, "has_focus", self._highlight_label)

    def _highlight_label(self, focused: bool) -> None:
        self._label.set_class(focused, "-lit")

    def show_error(self, message: str | None) -> None:
        """Show an error below the control, or clear the error if there is no message."""
        if message:
            self._error_note.update(text(f"✗ {message[:1].upper()}{message[1:]}"))
            self.add_class("-invalid")
        elif self.has_class("-invalid"):
            self._error_note.update(text(""))
            self.remove_class("-invalid")


class Form(Vertical):
    """A form stacks fields. Indexing it with a field's name gives that field's value."""

    BINDINGS = [
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]

    def __init__(self, *fields: Field, classes: str = "") -> None:
        rows: list[list[Field]] = []
        for field in fields:
            field.set_class(field.beside, "beside")
            if field.beside:
                rows[-1].append(field)
            else:
                rows.append([field])
        children = [Horizontal(*row, classes="fields") if len(row) > 1 else row[0] for row in rows]
        super().__init__(*children, classes=classes)
        self.fields = {str(field.name): field for field in fields}

    def __getitem__(self, name: str) -> Any:
        return self.fields[name].control.entry

    def set(self, name: str, entry: Any) -> None:
        """Change the value of a field that holds a `Choice`. Any other field is left alone."""
        control = self.fields[name].control
        if isinstance(control, Choice):
            control.set(entry)

    @property
    def entries(self) -> dict[str, Any]:
        """Return every field's value by its name, hidden fields included."""
        return {name: field.control.entry for name, field in self.fields.items()}

    def show_problems(
        self, problems: Iterable[tuple[str, str]], focus: bool = True
    ) -> list[tuple[str, str]]:
        """Show each field's first problem below it, and return the problems that fit no field.

        A problem is a place in the definition and a message. Earlier errors are cleared. With
        `focus`, the first field that has a problem gets the focus.
        """
        messages: dict[str, str] = {}
        unplaced: list[tuple[str, str]] = []
        for place, message in problems:
            name = self._field_name_for(place)
            if name:
                messages.setdefault(name, message)
            else:
                unplaced.append((place, message))
        for name, field in self.fields.items():
            field.show_error(messages.get(name))
        if messages and focus:
            first_name = next(name for name in self.fields if name in messages)
            self.fields[first_name].control.focus()
        return unplaced

    def _field_name_for(self, place: str) -> str | None:
        """Name the first visible field that edits the place, a key around it or a key inside it."""
        path = re.sub(r"\[.*?\]", "", place)  # The names of fields hold no list indexes.
        if not path:
            return None
        for name, field in self.fields.items():
            if field.display and (f"{path}.".startswith(f"{name}.") or name.startswith(f"{path}.")):
                return name
        return None


class ActionButton(Widget, can_focus=True):
    """This button runs an action of its screen. `danger` marks one that destroys something."""

    BINDINGS = [key("enter,space", "press", "press", "Press this button")]

    def __init__(
        self, label: str, action: str, *, danger: bool = False, id: str | None = None
    ) -> None:
        super().__init__(id=id, classes="danger" if danger else "")
        self.label = label
        self._action = action

    def relabel(self, label: str) -> None:
        """Change the label, and resize the button to fit it."""
        self.label = label
        self.refresh(layout=True)

    def render(self) -> Content:
        """Show the focus without colour too, since it decides whether enter cancels or deletes."""
        return text(f"[▸{self.label}◂]" if self.has_focus else f"[ {self.label} ]")

    async def action_press(self) -> None:
        await self.app.run_action(self._action, self.screen)

    async def on_click(self) -> None:
        await self.action_press()


class Buttons(Horizontal):
    """This row of buttons lets the arrow keys move the focus, and stops it at either end."""

    BINDINGS = [
        key("right", "step(1)", "next button"),
        key("left", "step(-1)", "previous button", bar=False),
    ]

    def action_step(self, by: int) -> None:
        buttons = [
            button for button in self.query(ActionButton) if button.display and button.can_focus
        ]
        focused = next(index for index, button in enumerate(buttons) if button.has_focus)
        buttons[max(0, min(focused + by, len(buttons) - 1))].focus()
