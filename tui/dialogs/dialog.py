"""This module holds the frame of every dialog, and the simplest dialog: a question."""

from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget

from ..text import Cell, text
from ..view import View, key
from ..widgets.bars import KeyBar
from ..widgets.document import Document
from ..widgets.form import ActionButton, Buttons

R = TypeVar("R")


class Dialog(View[R], ModalScreen[R], Generic[R]):
    """A dialog is a titled frame above the screen. Esc leaves it with None, and changes nothing."""

    BINDINGS = [
        key("escape", "back", "close", "Close this dialog"),
        key("question_mark,f1", "app.help", "help", "Help", bar=False),
        Binding("down,j", "scroll(1)", show=False),
        Binding("up,k", "scroll(-1)", show=False),
        Binding("pagedown,right_square_bracket", "scroll(15)", show=False),
        Binding("pageup,left_square_bracket", "scroll(-15)", show=False),
    ]

    def __init__(self, title: str, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._title = title

    def body(self) -> Iterable[Widget]:
        """Return the widgets inside the frame, from top to bottom."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        frame = Vertical(*self.body(), id="frame")
        frame.border_title = text(self._title)
        yield frame
        yield KeyBar()

    def action_back(self) -> None:
        self.close()

    def action_scroll(self, by: int) -> None:
        """Scroll the text while a button keeps the focus."""
        for document in self.query(Document):
            document.scroll_relative(y=by, animate=False, immediate=True)


class Question(Dialog[str]):
    """This dialog shows a text above buttons, and answers with a key of `answers`, or with None.

    `draw` is the text, or a function that draws it for a width. `answers` maps each answer to the
    label of its button. A button that declines comes first, and has the focus unless `focus` names
    an answer. `danger` names the answer that destroys something.
    """

    AUTO_FOCUS = "ActionButton"

    def __init__(
        self,
        title: str,
        draw: Callable[[int], Cell] | str,
        answers: Mapping[str, str],
        *,
        decline: str = "Cancel",
        danger: str = "",
        focus: str = "",
    ) -> None:
        super().__init__(title)
        self._document = Document((lambda _: draw) if isinstance(draw, str) else draw)
        self._document.can_focus = False
        self._buttons = [ActionButton(decline, "back")]
        for answer, label in answers.items():
            button = ActionButton(label, f"answer({answer!r})", danger=answer == danger, id=answer)
            self._buttons.append(button)
        self._focused_answer = focus

    def body(self) -> Iterable[Widget]:
        return self._document, Buttons(*self._buttons)

    def on_mount(self) -> None:
        if self._focused_answer:
            self.query_one(f"#{self._focused_answer}").focus()

    def action_answer(self, answer: str) -> None:
        self.close(answer)
