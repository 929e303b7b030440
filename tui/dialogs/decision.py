"""The decision on a suspended cleanup, with its evidence."""

from collections.abc import Iterable
from typing import Any

from textual.content import Content
from textual.widget import Widget

from ...core.display.evidence import answers, notice_facts, sample_grid
from ...core.model.people import Permission
from ...core.model.results.notice import Notice, Sample
from ..background import ask, flow
from ..text import Cell, block, diff, line, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Buttons, Field, Form, Input, Key
from ..widgets.table import Column, Row, Table
from .dialog import Dialog, Question

_DIFF_LINES = 4


class DecisionDialog(Dialog[Any]):
    """Answers with the runs of the decision, or None."""

    HELP = (
        "Nothing has been cleaned up, and waiting costs nothing: the schedule and the rest of the task go on."
        " Cancel leaves the notice standing."
    )
    AUTO_FOCUS = "#cancel"
    BINDINGS = [
        key(
            "right_square_bracket,pagedown",
            "page(1)",
            "more rows",
            "Page through the affected rows",
        ),
        key("left_square_bracket,pageup", "page(-1)", "back", "Page back", bar=False),
        key("v", "change", "whole change", "Show the whole change to the definition"),
    ]

    def __init__(self, notice: Notice) -> None:
        super().__init__(f"Decide · {notice.task}", classes="large alert")
        self._notice = notice
        self._rows = sample_grid(notice.sample or Sample())
        self._table = Table([], "Its sample rows were erased.", classes="rows")
        self._reason = Input("", "optional; it is kept with your decision")
        self._evidence, self._answers = (
            Document(self._draw),
            Document(lambda width: pairs(answers(notice), width)),
        )
        self._table.can_focus = self._evidence.can_focus = self._answers.can_focus = False
        self._deciding = False

    def body(self) -> Iterable[Widget]:
        release = Key(f"Release {self._notice.rows:,}", "decide('release')", danger=True)
        buttons = Buttons(
            Key("Cancel", "back", id="cancel"), Key("Discard", "decide('discard')"), release
        )
        return (
            self._evidence,
            self._table,
            self._answers,
            Form(Field("reason", "Reason", self._reason), classes="slim"),
            buttons,
        )

    def permissions_changed(self) -> None:
        if not self.may(Permission.RUN):
            self._table.display = False
            self.close()

    def why_not(self, action: str) -> str | None:
        return (
            "Its definition was never changed."
            if action == "change" and not self._notice.edit
            else None
        )

    def _draw(self, width: int) -> Content:
        notice = self._notice
        parts: list[Cell] = [
            text(f"▲ Cleanup suspended — {notice.headline}", "alert").stylize("bold")
        ]
        parts.append(pairs(notice_facts(notice), width))
        if notice.definition_changed and notice.edit:
            parts.append(
                diff([each for each in notice.edit.diff if each[0] in "+-"][:_DIFF_LINES], width)
            )
        return block(parts)

    def on_mount(self) -> None:
        self.call_after_refresh(self.on_resize)

    def on_resize(self) -> None:
        grid = (
            self._rows.fitting(max(20, self._table.size.width - 3))
            if self._rows.rows
            else self._rows
        )
        self._table.columns = [Column(title) for title in grid.titles]
        self._table.show([Row(number, row) for number, row in enumerate(grid.rows)])

    def on_table_highlighted(self) -> None:
        shown, rows = len(self._rows.rows), self._notice.rows
        first = f", the first {shown:,} of {rows:,}" if shown < rows else ""
        self._table.border_title = line(f"Affected rows{first}")
        self._table.border_subtitle = text(
            f"{self._table.cursor + 1:,} of {shown:,}" if shown else ""
        )

    def action_scroll(self, by: int) -> None:
        self._table.action_move(by)

    def action_page(self, by: int) -> None:
        self._table.action_page(by)

    def on_input_submitted(self) -> None:
        self.query_one("#cancel").focus()

    def action_change(self) -> None:
        if edit := self._notice.edit:
            question = Question(
                f"{edit.what}, changed by {edit.by}",
                lambda width: diff(edit.diff, width),
                {},
                decline="Close",
            )
            self.app.push_screen(question.add_class("wide"))

    def action_decide(self, answer: str) -> None:
        if not self._deciding:
            self._deciding = True
            self._decide(answer)

    @flow
    async def _decide(self, answer: str) -> None:
        service, runs = self.workspace.notices, None
        try:
            runs = await ask(
                getattr(service, answer), self._notice.id, self._reason.entry.strip() or None
            )
        finally:
            self.close(runs)
