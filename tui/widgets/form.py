"""Forms: one line for each field, with its error right below."""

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

from ..background import flow
from ..text import Cell, fit_to_width, line, text
from ..view import key


class Edited(Message):
    """A field's value has changed."""


class Input(widgets.Input):
    def __init__(self, value: str = "", placeholder: str = "", password: bool = False) -> None:
        printable = "".join(character if character.isprintable() else " " for character in value)
        super().__init__(
            printable, placeholder=text(placeholder).plain, password=password, select_on_focus=False
        )
        self.cursor_blink = False
        self._as_given = (printable, value)

    @property
    def entry(self) -> str:
        """A text that one line cannot show is kept as it was, unless it is edited."""
        return self._as_given[1] if self.value == self._as_given[0] else self.value

    def replace(self, text: str, start: int, end: int) -> None:
        super().replace("".join(filter(str.isprintable, text)), start, end)

    def on_input_changed(self) -> None:
        self.post_message(Edited())


class Choice(Widget, can_focus=True):
    """A value that is picked, not typed. `pick` is given the present one, and returns None to keep it."""

    BINDINGS = [key("enter,space", "pick", "choose", "Choose from a list")]

    def __init__(
        self,
        entry: Any,
        pick: Callable[[Any], Awaitable[Any]],
        label: Callable[[Any], Cell] = str,
        empty: str = "none",
    ) -> None:
        super().__init__()
        self.entry, self._pick, self._label, self._empty = entry, pick, label, empty

    def set(self, entry: Any) -> None:
        self.entry = entry
        self.refresh()
        self.post_message(Edited())

    def render(self) -> Content:
        shown = self._label(self.entry) if self.entry else text(self._empty, "quiet")
        return line(fit_to_width(shown, self.size.width - 2), text(" ▾", "quiet"))

    @flow
    async def action_pick(self) -> None:
        if (picked := await self._pick(self.entry)) is not None:
            self.set(picked)

    def on_click(self) -> None:
        self.action_pick()


class Toggle(Widget, can_focus=True):
    BINDINGS = [key("space,enter", "flip", "switch", "Switch on or off")]

    def __init__(self, entry: bool, meaning: str) -> None:
        super().__init__()
        self.entry, self._meaning = entry, meaning

    def render(self) -> Content:
        return line(text("[x] ", "key") if self.entry else "[ ] ", self._meaning)

    def action_flip(self) -> None:
        self.entry = not self.entry
        self.refresh()
        self.post_message(Edited())

    def on_click(self) -> None:
        self.action_flip()


class Field(Widget):
    """`name` is the key of the definition that it edits, with dots for keys inside keys."""

    def __init__(
        self,
        name: str,
        label: str,
        control: Input | Choice | Toggle,
        hint: str = "",
        *,
        beside: bool = False,
    ) -> None:
        """`beside` puts it on the line of the field before it."""
        super().__init__(name=name)
        self.control, self.hint, self.beside = control, hint, beside
        self._label = Static(text(label), classes="label")
        self._note = Static(classes="note")

    def compose(self) -> ComposeResult:
        yield self._label
        yield self.control
        yield self._note

    def on_mount(self) -> None:
        self.watch(self.control, "has_focus", self._light)

    def _light(self, focused: bool) -> None:
        self._label.set_class(focused, "-lit")

    def complain(self, message: str | None) -> None:
        if message or self.has_class("-invalid"):
            self._note.update(text(f"✗ {message[:1].upper()}{message[1:]}" if message else ""))
            self.set_class(bool(message), "-invalid")


class Form(Vertical):
    BINDINGS = [
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]

    def __init__(self, *fields: Field, classes: str = "") -> None:
        lines: list[list[Field]] = []
        for field in fields:
            field.set_class(field.beside, "beside")
            lines[-1].append(field) if field.beside else lines.append([field])
        super().__init__(
            *(Horizontal(*each, classes="fields") if each[1:] else each[0] for each in lines),
            classes=classes,
        )
        self.fields = {str(field.name): field for field in fields}

    def __getitem__(self, name: str) -> Any:
        return self.fields[name].control.entry

    def set(self, name: str, entry: Any) -> None:
        if isinstance(control := self.fields[name].control, Choice):
            control.set(entry)

    @property
    def entries(self) -> dict[str, Any]:
        return {name: field.control.entry for name, field in self.fields.items()}

    def complain(
        self, problems: Iterable[tuple[str, str]], focus: bool = True
    ) -> list[tuple[str, str]]:
        """Put each problem below its field. Returns those that belong to none."""
        placed: dict[str, str] = {}
        rest = []
        for place, message in problems:
            path = re.sub(r"\[.*?\]", "", place)
            shown = (name for name, field in self.fields.items() if field.display)
            fitting = (
                name
                for name in shown
                if path and (f"{path}.".startswith(f"{name}.") or name.startswith(f"{path}."))
            )
            placed.setdefault(name, message) if (name := next(fitting, None)) else rest.append(
                (place, message)
            )
        for name, field in self.fields.items():
            field.complain(placed.get(name))
        if placed and focus:
            self.fields[next(name for name in self.fields if name in placed)].control.focus()
        return rest


class Key(Widget, can_focus=True):
    """A button that runs an action of its screen."""

    BINDINGS = [key("enter,space", "press", "press", "Press this button")]

    def __init__(
        self, label: str, action: str, *, danger: bool = False, id: str | None = None
    ) -> None:
        super().__init__(id=id, classes="danger" if danger else "")
        self.label, self._action = label, action

    def relabel(self, label: str) -> None:
        self.label = label
        self.refresh(layout=True)

    def render(self) -> Content:
        """The focus shows without colour too: it decides whether enter cancels or deletes."""
        return text(f"[▸{self.label}◂]" if self.has_focus else f"[ {self.label} ]")

    async def action_press(self) -> None:
        await self.app.run_action(self._action, self.screen)

    async def on_click(self) -> None:
        await self.action_press()


class Buttons(Horizontal):
    BINDINGS = [
        key("right", "step(1)", "next button"),
        key("left", "step(-1)", "previous button", bar=False),
    ]

    def action_step(self, by: int) -> None:
        keys = [each for each in self.query(Key) if each.display and each.can_focus]
        place = next(index for index, each in enumerate(keys) if each.has_focus)
        keys[max(0, min(place + by, len(keys) - 1))].focus()
