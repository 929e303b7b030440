"""The form of a process: all of it but its steps."""

from collections.abc import Awaitable, Callable
from typing import Any

from ...core.model.process import Process
from ..widgets.form import Field, Input
from .form import FormDialog


def process_form(process: Process | None, submit: Callable[[dict[str, Any]], Awaitable[Any]]) -> FormDialog:
    old = process.plain() if process else {}
    fields = [
        Field("name", "Name", Input(old.get("name", "")), "A process is ordered steps, and a step holds tasks."),
        Field("description", "Description", Input(old.get("description", ""), "optional")),
    ]
    return FormDialog(f"Process {process.name}" if process else "New process", fields, submit)
