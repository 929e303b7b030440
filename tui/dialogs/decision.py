"""This module holds the dialog in which a person decides on a suspended cleanup."""

from collections.abc import Iterable
from textwrap import shorten
from typing import Any, cast

from textual.content import Content
from textual.widget import Widget

from ...core.display.evidence import answers, loss_grid, notice_facts, release_label, sample_grid
from ...core.display.trust import production_warning
from ...core.model.people import Permission
from ...core.model.results.notice import Notice, Sample
from ..background import call_in_thread, exclusive_worker
from ..outcomes import grid
from ..text import Cell, block, diff, hanging, line, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import ActionButton, Buttons, Field, Form, Input
from ..widgets.table import Column, Row, Table
from .dialog import Dialog, Question

_MAX_DIFF_LINES = 4
_REASON_WIDTHS = 2
"""A reason is cut after this many widths of the dialog, to leave room for rows and buttons."""
_MIN_SAMPLE_WIDTH = 20
_SAMPLE_MARGINS = 3


class DecisionDialog(Dialog[Any]):
    """This dialog shows a notice's evidence, and releases or discards the cleanup.

    It answers with the runs of the decision, or with None if none was made.
    """

    HELP = (
        "Nothing has been cleaned up or overwritten, and the schedule goes on. A suspended load, or"
        " a route that asks before it overwrites, writes nothing until you decide. Cancel leaves"
        " the notice standing."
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
        key("t", "tables", "tables", "Show the count of every table, and the whole reason"),
        key("v", "change", "whole change", "Show the whole change to the definition"),
    ]

    def __init__(self, notice: Notice) -> None:
        super().__init__(f"Decide · {notice.task}", classes="large alert")
        self._notice = notice
        self._sample = sample_grid(notice.sample or Sample())
        self._evidence = Document(self._draw_evidence, classes="evidence")
        self._table = Table([], "Its sample rows were erased.", classes="rows")
        self._answers = Document(self._draw_answers)
        for widget in (self._evidence, self._table, self._answers):
            widget.can_focus = False
        self._reason = Input("", "optional; it is kept with your decision")
        self._deciding = False

    def body(self) -> Iterable[Widget]:
        reason = Form(Field("reason", "Reason", self._reason), classes="slim")
        buttons = Buttons(
            ActionButton("Cancel", "back", id="cancel"),
            ActionButton("Discard", "decide('discard')"),
            ActionButton(release_label(self._notice), "decide('release')", danger=True),
        )
        return self._evidence, self._table, self._answers, reason, buttons

    def permissions_changed(self) -> None:
        """Hide the sample rows and close, if the user may no longer decide."""
        if not self.has_permission(Permission.RUN):
            self._table.display = False
            self.close()

    def why_not(self, action: str) -> str | None:
        if action == "change" and not self._notice.edit:
            return "Its definition was never changed."
        return None

    def _draw_evidence(self, width: int) -> Content:
        notice = self._notice
        headline = text(f"▲ Cleanup suspended — {notice.headline}", "alert").stylize("bold")
        room = _REASON_WIDTHS * max(width, _MIN_SAMPLE_WIDTH)
        reason = shorten(notice.reason, room, placeholder=" … (t shows all)")
        parts: list[Cell] = [headline, pairs(notice_facts(notice.replace(reason=reason)), width)]
        if notice.definition_changed and notice.edit:
            changes = [diff_line for diff_line in notice.edit.diff if diff_line[0] in "+-"]
            parts.append(diff(changes[:_MAX_DIFF_LINES], width))
        return block(parts)

    def _draw_answers(self, width: int) -> Content:
        parts = [pairs(answers(self._notice), width)]
        if self._notice.production:
            parts.append(text(production_warning(self._notice.production), "danger"))
        return block(parts)

    def on_mount(self) -> None:
        self.call_after_refresh(self._show_sample)

    def on_resize(self) -> None:
        self._show_sample()

    def _show_sample(self) -> None:
        """Show the sample rows, with as many of their columns as fit."""
        shown = self._sample
        if shown.rows:
            width = max(_MIN_SAMPLE_WIDTH, self._table.size.width - _SAMPLE_MARGINS)
            shown = shown.fitted_to(width)
        self._table.columns = [Column(title) for title in shown.titles]
        self._table.show([Row(index, cells) for index, cells in enumerate(shown.rows)])

    def on_table_highlighted(self) -> None:
        sample_size = len(self._sample.rows)
        title = "Affected rows"
        if sample_size < self._notice.affected_rows:
            title += f", the first {sample_size:,} of {self._notice.affected_rows:,}"
        position = f"{self._table.cursor + 1:,} of {sample_size:,}" if sample_size else ""
        self._table.border_title = line(title)
        self._table.border_subtitle = text(position)

    def action_scroll(self, by: int) -> None:
        self._table.action_move(by)

    def action_page(self, by: int) -> None:
        self._table.action_page(by)

    def on_input_submitted(self) -> None:
        """Move the focus to Cancel, so that enter alone never makes a decision."""
        self.query_one("#cancel").focus()

    def action_change(self) -> None:
        edit = self._notice.edit
        if edit:
            title = f"{edit.what}, changed by {edit.by}"
            question = Question(title, lambda width: diff(edit.diff, width), {}, decline="Close")
            self.app.push_screen(question.add_class("wide"))

    def action_tables(self) -> None:
        def draw(width: int) -> Content:
            reason = hanging("", self._notice.reason, width)
            return block([reason, "", grid(loss_grid(self._notice), width)])

        self.app.push_screen(Question("The tables", draw, {}, decline="Close").add_class("wide"))

    def action_decide(self, answer: str) -> None:
        """Release or discard the cleanup. A second key press is ignored."""
        if not self._deciding:
            self._deciding = True
            self._send_decision(answer)

    @exclusive_worker
    async def _send_decision(self, answer: str) -> None:
        notices = self.workspace.notices
        decide = {"release": notices.release, "discard": notices.discard}[answer]
        notice_id = cast(int, self._notice.id)  # Only a plan's notice has no id.
        runs = None
        try:
            runs = await call_in_thread(decide, notice_id, self._reason.entry.strip() or None)
        finally:
            self.close(runs)
