"""The frame of every dialog. Esc always leaves it, and changes nothing."""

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
from ..widgets.form import Buttons, Key

R = TypeVar("R")


class Dialog(View[R], ModalScreen[R], Generic[R]):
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
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        frame = Vertical(*self.body(), id="frame")
        frame.border_title = text(self._title)
        yield frame
        yield KeyBar()

    def action_back(self) -> None:
        self.close()

    def action_scroll(self, by: int) -> None:
        """The text scrolls while a button keeps the focus."""
        for document in self.query(Document):
            document.scroll_relative(y=by, animate=False, immediate=True)


class Question(Dialog[str]):
    """Answers with the chosen key of `answers`, or None. The first button declines, and has the focus."""

    AUTO_FOCUS = "Key"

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
        self._keys = [Key(decline, "back")]
        self._keys += [
            Key(label, f"answer({a!r})", danger=a == danger, id=a) for a, label in answers.items()
        ]
        self._focus = focus

    def body(self) -> Iterable[Widget]:
        return self._document, Buttons(*self._keys)

    def on_mount(self) -> None:
        if self._focus:
            self.query_one(f"#{self._focus}").focus()

    def action_answer(self, answer: str) -> None:
        self.close(answer)
