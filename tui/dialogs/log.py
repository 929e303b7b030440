"""The log of one run. It follows the run while that goes on."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textual.message import Message
from textual.widget import Widget

from ...core.model.people import Permission
from ...core.model.results.run import Run
from ...core.model.wording import counted
from ..background import ask, flow
from ..outcomes import log_view
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Buttons, Field, Input, Key
from .dialog import Dialog, Question
from .form import FormDialog


class LogDialog(Dialog[None]):
    HELP = "What one run did. Copying uses OSC 52, which tmux drops unless set-clipboard is on; saving always works."
    AUTO_FOCUS = "Document"
    NEEDS = {Permission.RUN: ("stop", "undo", "forget")}
    BINDINGS = [
        key("h", "history", "whole history", "Show whole history"),
        key("y", "copy", "copy trace", "Copy the stack trace, or the log if there is none"),
        key("w", "write", "save to file", "Save the log to a file"),
        key("s", "stop", "stop", "Stop this run"),
        key("u", "undo", "undo", "Put back what this run removed"),
        key("F", "forget", "forget", "Erase its undo archive and sample rows now", bar=False),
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
        self._document = Document(lambda width: log_view(self._run, width))
        self._undo = Key("Undo", "undo")

    def body(self) -> Iterable[Widget]:
        keys = (
            Key("Show whole history", "history"),
            Key("Copy", "copy"),
            Key("Save to file", "write"),
            Key("Close", "back"),
        )
        self._undo.display = not (self.why_not("undo") or self.refusal("undo"))
        return self._document, Buttons(self._undo, *keys)

    def why_not(self, action: str) -> str | None:
        run = self._run
        if action in ("undo", "forget") and run.status.active:
            return "It is still running."
        if (action == "undo" or (action == "forget" and not run.notice)) and not run.undo_until:
            return "It has no undo archive: it removed nothing or kept none, or the archive has expired."
        return "The run has ended." if action == "stop" and not run.status.active else None

    def on_mount(self) -> None:
        self.set_interval(0.4, lambda: self._run.status.active and self._reload())

    @flow
    async def _reload(self) -> None:
        self._run = await ask(self.workspace.history.get, self._run.id)
        self._document.show(lambda width: log_view(self._run, width))
        self._undo.display = not (self.why_not("undo") or self.refusal("undo"))
        self.refresh_bindings()

    def action_undo(self) -> None:
        self.close()
        self.app.post_message(self.UndoRequested(self._run))

    @flow
    async def action_forget(self) -> None:
        body = (
            f"The {counted(self._run.removed, 'row')} that it removed can then never be put back."
        )
        if await self.dialog(
            Question(
                f"Erase the archive of run {self._run.id}?",
                body,
                {"erase": "Erase"},
                danger="erase",
            )
        ):
            await ask(self.workspace.undo.forget, self._run.id)
            self._reload()

    def action_history(self) -> None:
        self.close()
        self.app.post_message(self.HistoryRequested(self._run))

    @property
    def _as_text(self) -> str:
        return "".join(f"{line.rstrip()}\n" for line in log_view(self._run, 200).plain.splitlines())

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._run.stack_trace or self._as_text)
        self.notify(
            f"Copied the {'stack trace' if self._run.stack_trace else 'log'}. If nothing arrives, press w."
        )

    @flow
    async def action_write(self) -> None:
        async def submit(entries: dict[str, Any]) -> Path:
            return await ask(self.workspace.files.save_text, entries["file"], self._as_text)

        field = Field(
            "file",
            "File",
            Input(f"besom-run-{self._run.id}.log"),
            "An existing file is never replaced.",
        )
        if path := await self.dialog(FormDialog("Save the log", [field], submit)):
            self.notify(f"Saved {path}")

    @flow
    async def action_stop(self) -> None:
        await ask(self.workspace.runs.stop, [self._run.id])
