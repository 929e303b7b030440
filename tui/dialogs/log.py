"""This module holds the dialog that shows the log of one run."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from ...core.display.outcomes import describe_forgetting, describe_same_filter
from ...core.model.people import Permission
from ...core.model.results.run import Run
from ..background import call_in_thread, exclusive_worker
from ..outcomes import log_view
from ..view import key
from ..widgets.document import Document
from ..widgets.form import ActionButton, Buttons, Field, Input
from .dialog import Dialog, Question
from .form import FormDialog
from .trust import NOTHING_TO_TRUST, TRUST, offer_trust, untrusted_target

_POLL_SECONDS = 0.4
_PLAIN_TEXT_WIDTH = 200


class LogDialog(Dialog[None]):
    """This dialog shows what a run did, and follows the run while it goes on.

    It leads to the run dialog and the history, and both of them lead to it. So it does not open
    them itself, but posts a message to the app.
    """

    HELP = (
        "What one run did. Copying uses OSC 52, which tmux drops unless set-clipboard is on;"
        " saving always works."
    )
    AUTO_FOCUS = "Document"
    NEEDS = {Permission.RUN: ("stop", "undo", "forget"), Permission.TARGETS: ("trust",)}
    BINDINGS = [
        key("h", "history", "whole history", "Show whole history"),
        key("y", "copy", "copy trace", "Copy the stack trace, or the log if there is none"),
        key("w", "write", "save to file", "Save the log to a file"),
        key("s", "stop", "stop", "Stop this run"),
        key("u", "undo", "undo", "Put back what this run removed"),
        key("F", "forget", "forget", "Erase its undo archive and the values in its log", bar=False),
        TRUST,
        key("escape,q", "back", "close", "Close this dialog"),
    ]

    @dataclass
    class UndoRequested(Message):
        """The log has closed, and asks the app to offer the undo of its run."""

        run: Run

    @dataclass
    class HistoryRequested(Message):
        """The log has closed, and asks the app to show the history of its run's task."""

        run: Run

    def __init__(self, run: Run) -> None:
        super().__init__(f"Run {run.id} · {run.task}", classes="large")
        self._run = run
        self._document = Document(self._draw)
        self._undo_button = ActionButton("Undo", "undo")

    def body(self) -> Iterable[Widget]:
        self._update_undo_button()
        buttons = Buttons(
            self._undo_button,
            ActionButton("Show whole history", "history"),
            ActionButton("Copy", "copy"),
            ActionButton("Save to file", "write"),
            ActionButton("Close", "back"),
        )
        return self._document, buttons

    def why_not(self, action: str) -> str | None:
        run = self._run
        if action == "trust" and not untrusted_target([run]):
            return NOTHING_TO_TRUST
        if action == "stop" and not run.status.active:
            return "The run has ended."
        if action in ("undo", "forget") and run.status.active:
            return "It is still running."
        if action == "undo" and not run.undo_until:
            return (
                "It has no undo archive: it removed nothing or kept none, or the archive has"
                " expired."
            )
        return None

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self._reload_if_active)

    def _draw(self, width: int) -> Content:
        return log_view(self._run, width)

    def _plain_text(self) -> str:
        """Return the log without styles, for the clipboard or a file."""
        lines = self._draw(_PLAIN_TEXT_WIDTH).plain.splitlines()
        return "".join(f"{line.rstrip()}\n" for line in lines)

    def _update_undo_button(self) -> None:
        self._undo_button.display = not (self.why_not("undo") or self.permission_refusal("undo"))

    def _reload_if_active(self) -> None:
        if self._run.status.active:
            self._reload()

    @exclusive_worker
    async def _reload(self) -> None:
        self._run = await call_in_thread(self.workspace.history.get, self._run.id)
        self._document.show(self._draw)
        self._update_undo_button()
        self.refresh_bindings()

    def action_undo(self) -> None:
        self.close()
        self.app.post_message(self.UndoRequested(self._run))

    def action_history(self) -> None:
        self.close()
        self.app.post_message(self.HistoryRequested(self._run))

    @exclusive_worker
    async def action_forget(self) -> None:
        sentences = [describe_forgetting(self._run)]
        others = await call_in_thread(self.workspace.undo.with_same_filter, self._run.id)
        if others:
            sentences.append(describe_same_filter(others))
        question = Question(
            f"Erase the archive and values of run {self._run.id}?",
            " ".join(sentences),
            {"erase": "Erase"},
            danger="erase",
        )
        if await self.dialog(question):
            await call_in_thread(self.workspace.undo.forget, self._run.id)
            self._reload()

    @exclusive_worker
    async def action_trust(self) -> None:
        target = untrusted_target([self._run])
        if target:
            await offer_trust(self, target)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._run.stack_trace or self._plain_text())
        copied = "stack trace" if self._run.stack_trace else "log"
        self.notify(f"Copied the {copied}. If nothing arrives, press w.")

    @exclusive_worker
    async def action_write(self) -> None:
        async def submit(entries: dict[str, Any]) -> Path:
            return await call_in_thread(
                self.workspace.files.save_text, entries["file"], self._plain_text()
            )

        file_name = Input(f"besom-run-{self._run.id}.log")
        field = Field("file", "File", file_name, "An existing file is never replaced.")
        path = await self.dialog(FormDialog("Save the log", [field], submit))
        if path:
            self.notify(f"Saved {path}")

    @exclusive_worker
    async def action_stop(self) -> None:
        await call_in_thread(self.workspace.runs.stop, [self._run.id])
