"""The form of a process: all of it but its steps."""

from collections.abc import Awaitable, Callable
from typing import Any

from ...core.model.process import Process
from ..widgets.form import Field, Input
from .form import FormDialog
from .keys import given


def process_form(process: Process | None, submit: Callable[[dict[str, Any]], Awaitable[Any]]) -> FormDialog:
    old = process.plain() if process else {}
    schedule = old.get("schedule", {})

    def timing(name: str, label: str, placeholder: str, hint: str) -> Field:
        return Field(f"schedule.{name}", label, Input(schedule.get(name, ""), placeholder), hint)

    async def nested(entries: dict[str, Any]) -> Any:
        timings = given({name: entries[f"schedule.{name}"] for name in ("every", "cron", "timezone")})
        own = {name: value for name, value in entries.items() if "." not in name}
        return await submit(own | given({"schedule": timings}))

    fields = [
        Field("name", "Name", Input(old.get("name", "")), "A process is ordered steps, and a step holds tasks."),
        Field("description", "Description", Input(old.get("description", ""), "optional")),
        timing(
            "every",
            "Run every",
            "e.g. 7 days",
            "It is first due one period after you activate it. `besom serve` runs it.",
        ),
        timing("cron", "Or by cron", "e.g. 0 3 * * *", "Minute, hour, day of month, month, day of week."),
        timing("timezone", "In time zone", "UTC", "For cron, such as Europe/Berlin."),
    ]
    return FormDialog(f"Process {process.name}" if process else "New process", fields, nested)
