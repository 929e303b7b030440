"""This form edits a process: its name, its schedule and whom it notifies, but not its steps."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.notify import EVENTS, Notify
from ...core.model.definitions.process import Process
from ..view import View
from ..widgets.form import Choice, Field, Input
from .form import FormDialog
from .keys import PlainData, text_field, without_blanks
from .menu import choose_item_or_add
from .picker import Picker, options

_SCHEDULE_KEYS = ("every", "cron", "timezone")


def process_form(
    view: View[Any], process: Process | None, submit: Callable[[PlainData], Awaitable[Any]]
) -> FormDialog:
    """Build the form of a process, or of a new one. `submit` is given the definition's keys."""
    old = process.to_dict() if process else {}

    async def nest_and_submit(entries: PlainData) -> Any:
        schedule = without_blanks({name: entries[f"schedule.{name}"] for name in _SCHEDULE_KEYS})
        top_level = {name: value for name, value in entries.items() if "." not in name}
        return await submit(top_level | without_blanks({"schedule": schedule}))

    notify = Choice(old.get("notify", []), partial(_edit_notify, view), _notify_label, "nobody")
    fields = [
        text_field(old, "name", "Name", "", "A process is ordered steps, and a step holds tasks."),
        text_field(old, "description", "Description", "optional"),
        *_schedule_fields(old.get("schedule", {})),
        Field("notify", "Notify", notify),
    ]
    title = f"Process {process.name}" if process else "New process"
    return FormDialog(title, fields, nest_and_submit)


def _schedule_fields(schedule: PlainData) -> list[Field]:
    return [
        Field(
            "schedule.every",
            "Run every",
            Input(schedule.get("every", ""), "e.g. 7 days"),
            "It is first due one period after you activate it. `besom serve` runs it.",
        ),
        Field(
            "schedule.cron",
            "Or by cron",
            Input(schedule.get("cron", ""), "e.g. 0 3 * * *"),
            "Minute, hour, day of month, month, day of week.",
        ),
        Field(
            "schedule.timezone",
            "In time zone",
            Input(schedule.get("timezone", ""), "UTC"),
            "For cron, such as Europe/Berlin.",
        ),
    ]


async def _edit_notify(view: View[Any], addresses: list[PlainData]) -> list[PlainData] | None:
    """Let the user add, edit or remove one address. Return the new list, or None if cancelled."""
    labels = [_address_label(address) for address in addresses]
    index = await choose_item_or_add(view, "Notify", labels, "Add an address")
    if index is None:
        return None
    old = addresses[index] if index < len(addresses) else {}

    async def submit(entries: PlainData) -> list[PlainData]:
        if not entries["url_env"].strip():
            return []
        return [validate(Notify, entries).to_dict()]

    async def pick_events(current: list[str]) -> list[str] | None:
        return await view.dialog(Picker("Events", options(EVENTS), current, several=True))

    default_events = list(Notify(url_env="X").events)
    events = Choice(old.get("events", default_events), pick_events, ", ".join)
    hint = "An environment variable that holds Apprise URLs. Leave it blank to remove this address."
    fields = [
        text_field(old, "url_env", "Variable", "e.g. PAGER_URL", hint),
        Field("events", "Events", events, "Once for each incident, and not for each run."),
    ]
    replacement = await view.dialog(FormDialog("Notify", fields, submit, "Keep"))
    if replacement is None:
        return None
    return [*addresses[:index], *replacement, *addresses[index + 1 :]]


def _address_label(address: PlainData) -> str:
    return f"${address['url_env']}"


def _notify_label(addresses: list[PlainData]) -> str:
    return ", ".join(map(_address_label, addresses))
