"""The form of a process: all of it but its steps."""

from collections.abc import Awaitable, Callable
from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.notify import EVENTS, Notify
from ...core.model.definitions.process import Process
from ..view import View
from ..widgets.form import Choice, Field, Input
from .form import FormDialog
from .keys import Plain, given
from .menu import Menu
from .picker import Picker, options


async def _edit_notify(view: View[Any], old: list[Plain]) -> list[Plain] | None:
    """One change: an address added, edited or removed."""
    entries = [("", f"${each['url_env']}", None, index) for index, each in enumerate(old)]
    index = (
        await view.dialog(Menu("Notify", [*entries, ("a", "Add an address", None, len(old))]))
        if old
        else 0
    )
    if index is None:
        return None
    keys = old[index] if index < len(old) else {}

    async def submit(entries: Plain) -> list[Plain]:
        return [validate(Notify, entries).to_dict()] if entries["url_env"].strip() else []

    def pick(now: list[str]) -> Awaitable[Any]:
        return view.dialog(Picker("Events", options(EVENTS), now, several=True))

    hint = "An environment variable that holds Apprise URLs. Leave it blank to remove this address."
    events = Choice(keys.get("events", list(Notify(url_env="X").events)), pick, ", ".join)
    fields = [
        Field("url_env", "Variable", Input(keys.get("url_env", ""), "e.g. PAGER_URL"), hint),
        Field("events", "Events", events, "Once for each incident, and not for each run."),
    ]
    new = await view.dialog(FormDialog("Notify", fields, submit, "Keep"))
    return None if new is None else [*old[:index], *new, *old[index + 1 :]]


def _addresses(notify: list[Plain]) -> str:
    return ", ".join(f"${each['url_env']}" for each in notify)


def process_form(
    view: View[Any], process: Process | None, submit: Callable[[dict[str, Any]], Awaitable[Any]]
) -> FormDialog:
    old = process.to_dict() if process else {}
    schedule = old.get("schedule", {})

    def timing(name: str, label: str, placeholder: str, hint: str) -> Field:
        return Field(f"schedule.{name}", label, Input(schedule.get(name, ""), placeholder), hint)

    async def nested(entries: dict[str, Any]) -> Any:
        timings = given(
            {name: entries[f"schedule.{name}"] for name in ("every", "cron", "timezone")}
        )
        own = {name: value for name, value in entries.items() if "." not in name}
        return await submit(own | given({"schedule": timings}))

    fields = [
        Field(
            "name",
            "Name",
            Input(old.get("name", "")),
            "A process is ordered steps, and a step holds tasks.",
        ),
        Field("description", "Description", Input(old.get("description", ""), "optional")),
        timing(
            "every",
            "Run every",
            "e.g. 7 days",
            "It is first due one period after you activate it. `besom serve` runs it.",
        ),
        timing(
            "cron",
            "Or by cron",
            "e.g. 0 3 * * *",
            "Minute, hour, day of month, month, day of week.",
        ),
        timing("timezone", "In time zone", "UTC", "For cron, such as Europe/Berlin."),
        Field(
            "notify",
            "Notify",
            Choice(
                old.get("notify", []), lambda now: _edit_notify(view, now), _addresses, "nobody"
            ),
        ),
    ]
    return FormDialog(f"Process {process.name}" if process else "New process", fields, nested)
